"""Builds projects, and drives the real server and CLI as users do."""

import contextlib
import json
import os
import random
import shutil
import string
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "devtools_mcp"]
REAL_HOME = Path.home()  # read before any test replaces it


def write(root, files):
    """Create files from {path: text or bytes}. Text is dedented."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
        )
    return root


def add_environment(root, name=".venv", source=Path(sys.prefix)):
    """Give a project the environment that runs these tests."""
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).symlink_to(source, target_is_directory=True)


def fake_secret(seed, length=32):
    """Made at run time, so that no scanner flags the repository."""
    return "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=length))


def missing(what):
    """Skip for want of a program, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed: see .ci/install")


def require(program):
    path = os.pathsep.join([str(CHECKOUT / ".tools" / "bin"), os.environ.get("PATH", "")])
    return shutil.which(program, path=path) or missing(program)


def git(root, *words, input=None):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]
    return subprocess.run(
        ["git", *identity, *words], cwd=root, input=input, check=True, capture_output=True, text=True
    ).stdout


def commit_all(root):
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--allow-empty", "-m", "Add files"]):
        git(root, *words)


def trust(root):
    from devtools_mcp.settings.project import load_project
    from devtools_mcp.settings.trust import entries_of, save_trusted

    save_trusted(root, entries_of(load_project(root).written))


def user_config(text):
    from devtools_mcp.settings.user import user_config_path

    write(user_config_path().parent, {"config.toml": text})


def cli(root, *words, env=None, input="", timeout=120):
    argv = [*COMMAND, *words, *(["--root", str(root)] if root else [])]
    env = {**os.environ, **(env or {})}
    return subprocess.run(argv, env=env, input=input, capture_output=True, encoding="utf-8", timeout=timeout)


@contextlib.asynccontextmanager
async def connect(root, *flags, mode="auto", env=None, **options):
    """The SDK's client on the real server over stdio. `mode="legacy"` picks the older era."""
    from mcp import Client, StdioServerParameters

    arguments = [*COMMAND[1:], "--root", str(root), *flags]
    server = StdioServerParameters(command=COMMAND[0], args=arguments, env={**os.environ, **(env or {})})
    async with Client(server, mode=mode, **options) as client:
        yield client


def call(root, tool, /, **arguments):
    """One call through the dispatcher in this process: quicker than a server. Returns its Reply."""
    import anyio

    from devtools_mcp.dispatch.dispatcher import Dispatcher
    from devtools_mcp.toolkit.call import Caller

    return anyio.run(Dispatcher(root).call, tool, arguments, Caller())


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def processes_with(marker):
    """The ids of the live processes whose command line holds `marker`."""
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "pid=,args="], capture_output=True, text=True).stdout
    return [int(line.split()[0]) for line in listing.splitlines() if marker in line]


class RawServer:
    """The server with nothing between the test and the wire."""

    def __init__(self, root, *flags, env=None, cwd=None, command=COMMAND):
        argv = [*command, *(["--root", str(root)] if root else []), *flags]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(argv, env={**os.environ, **(env or {})}, cwd=cwd, **pipes)
        self.notices = []
        self._last_id = 0

    def send_line(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def notify(self, method, params=None):
        self.send_line(json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}}).encode())

    def send(self, method, params=None):
        self._last_id += 1
        self.send_line(
            json.dumps({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}).encode()
        )
        return self._last_id

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def answer(self):
        while "method" in (message := self.receive()):
            self.notices.append(message)
        return message

    def request(self, method, params=None):
        self.send(method, params)
        return self.answer()

    def initialize(self, version="2025-11-25", capabilities=None):
        client = {"name": "raw", "version": "1"}
        params = {"protocolVersion": version, "capabilities": capabilities or {}, "clientInfo": client}
        answer = self.request("initialize", params)
        self.notify("notifications/initialized")
        return answer

    def call(self, tool, /, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})["result"][
            "structuredContent"
        ]

    def close(self):
        """End the input, and return the log."""
        try:
            return self.process.communicate(timeout=20)[1].decode()
        finally:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.close()


def modern(params=None, capabilities=None):
    """Parameters with the envelope that each request of the modern era carries."""
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": capabilities or {}}
    return {
        **(params or {}),
        "_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()},
    }
