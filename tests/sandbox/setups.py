"""Every way in which a sandbox can be set up, and a way to run a few lines of Python in one."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox import guarantees
from devtools_mcp.sandbox.backends.registry import BACKENDS
from devtools_mcp.sandbox.base import Sandbox
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.process import Process, open_process
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.sandbox.views.view import DirectView
from tests.support import CHECKOUT, missing, require

CONTAINER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("container.py"))]
PYTHON, PYTHON_NEEDS = own_python()
PRELUDE = """
import json, os, socket, subprocess, sys, time
globals().update(json.load(open(sys.argv[1])))
def attempt(action):
    try:
        return action() or True
    except (OSError, MemoryError):
        return False
def say(value):
    print("\\nsaid", json.dumps(value), flush=True)
def read(path):
    return attempt(lambda: open(path).read())
def put(path, text="changed"):
    def action():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w") as file:
            file.write(text)
    return attempt(action)
def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.01)
"""
UNSHARE = """
import json, os, pathlib, sys
from devtools_mcp.launcher import linux
uid, gid = os.geteuid(), os.getegid()
maps = {"setgroups": "deny", "uid_map": f"{uid} {uid} 1", "gid_map": f"{gid} {gid} 1"}
try:
    linux.call("unshare", 0x10000000 | 0x20000 | 0x40000000)
    for name, text in maps.items():
        pathlib.Path("/proc/self", name).write_text(text)
except OSError:
    sys.exit(77)
"""


@dataclass(frozen=True)
class Setup:
    id: str
    backend: str  # "bare" is a plain subprocess: the control for what even `off` guards
    view: str = "auto"
    abi: int = 0  # Landlock's, capped
    quick: bool = False

    @property
    def confined(self):
        return self.backend not in ("off", "bare")

    def gives(self, guarantee):
        assert guarantee in guarantees.GUARANTEES
        return self.backend != "bare" and guarantee not in guarantees.missing(self.backend)

    def apply(self, monkeypatch):
        if self.id == "namespaces-disk":
            monkeypatch.setattr(
                "devtools_mcp.sandbox.backends.namespaces.tmpfs_has_user_attributes", lambda: False
            )
        if self.backend == "bubblewrap":
            monkeypatch.setenv("PATH", os.path.dirname(require("bwrap")) + os.pathsep + os.environ["PATH"])
        if self.abi:
            from devtools_mcp.sandbox.backends import landlock

            if landlock.abi() < self.abi:
                pytest.skip(f"this kernel has no Landlock ABI {self.abi}")
            spawn = landlock.LandlockSandbox._spawn
            wrapper = [*CONTAINER, "docker" if "docker" in self.id else "ubuntu"]
            monkeypatch.setattr(landlock, "abi", lambda: self.abi)
            monkeypatch.setattr(
                landlock.LandlockSandbox, "_spawn", lambda sandbox, name: spawn(sandbox, name, wrapper)
            )


SETUPS = [
    Setup("namespaces-overlay", "namespaces", quick=True),
    Setup("namespaces-copy", "namespaces", "copy"),
    Setup("namespaces-disk", "namespaces"),
    Setup("bubblewrap-overlay", "bubblewrap"),
    Setup("bubblewrap-copy", "bubblewrap", "copy"),
    Setup("landlock", "landlock"),
    Setup("landlock-3-docker", "landlock", abi=3, quick=True),
    *(Setup(f"landlock-{abi}", "landlock", abi=abi) for abi in range(3, 11)),
    Setup("seatbelt", "seatbelt", quick=True),
    Setup("off", "off", quick=True),
]
BARE = Setup("bare", "bare", quick=True)


def on(*setups):
    """Run a test on each of these setups that is for this system."""
    here = [setup for setup in setups if setup is BARE or sys.platform in BACKENDS[setup.backend]]
    cases = [pytest.param(each, id=each.id, marks=[] if each.quick else pytest.mark.full) for each in here]
    return pytest.mark.parametrize("setup", cases)


def named(*prefixes):
    return [setup for setup in SETUPS if setup.id.startswith(prefixes)]


# One of each view, for what does not turn on Landlock's ABI.
VIEWS = [setup for setup in SETUPS if setup.confined and (not setup.abi or setup.quick)]
OFF = named("off")[0]
# One of each backend and ABI, for what does not turn on the view.
CONFINEMENTS = [setup for setup in SETUPS if not setup.id.endswith(("-copy", "-disk"))]
everywhere, each_view, each_confinement = on(*SETUPS), on(*VIEWS), on(*CONFINEMENTS)
backends_and_controls = on(*(setup for setup in VIEWS if setup in CONFINEMENTS), OFF, BARE)
unix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@dataclass
class Outcome:
    process: Process
    output: str
    exit_code: int | None
    stopped: str | None
    written: list[str]  # the files that it made or edited in its view

    @property
    def said(self):
        lines = [line for line in self.output.splitlines() if line.startswith("said ")]
        assert lines, f"{self.stopped or self.exit_code}: {self.output}"
        return json.loads(lines[-1][5:])


@dataclass
class Bench:
    setup: Setup
    root: Path
    cache: Path

    def policy(self, **changes):
        changes = {"env": {"PATH": os.defpath}, **changes}
        changes["read"] = [*PYTHON_NEEDS, *map(str, changes.get("read", ()))]
        return Policy(str(self.root), str(self.cache), self.setup.backend, self.setup.view, **changes)

    def open(self, **changes):
        policy = self.policy(**changes)
        try:
            return Process(BareSandbox(policy)) if self.setup == BARE else open_process(policy)
        except DevtoolsError as error:
            if error.code != "no_sandbox" or self.setup.backend == "seatbelt":
                raise
            missing(f"A working {self.setup.backend} sandbox ({error.message})")

    def run(self, script, values=None, during=lambda: None, **changes):
        """`values` become the script's variables, as they are: a sandbox would rewrite paths in its argv."""
        with self.open(**changes) as process:
            process.start(script_command(process, script, values))
            return finish(process, during)

    def command(self, command, **changes):
        with self.open(**changes) as process:
            process.start(command)
            return finish(process)

    def elsewhere(self, script, first=""):
        """The argv of a process of its own that runs `script` with this bench."""
        again = f"""
            from pathlib import Path
            import pytest
            from tests.sandbox.setups import Bench, Setup
            bench = Bench({self.setup!r}, Path({str(self.root)!r}), Path({str(self.cache)!r}))
            bench.setup.apply(pytest.MonkeyPatch())
        """
        self.run("")  # skips where there is no such sandbox
        return [sys.executable, "-c", "\n".join(map(textwrap.dedent, (first, again, script)))]

    def in_own_namespaces(self, script):
        """The `result` of a script that may mount, and has a network that holds only itself."""
        argv = self.elsewhere(textwrap.dedent(script) + "print(json.dumps(result))", first=UNSHARE)
        done = subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True)
        if done.returncode == 77:
            missing("A system on which a test may make namespaces of its own")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def expect(self, guarantee, breached):
        """A backend must stop what it promises to stop. Where it does not, the attempt must succeed."""
        assert bool(breached) is not self.setup.gives(guarantee), breached


def script_command(process, script, values=None):
    program = process.paths.put("attempt.py", (PRELUDE + textwrap.dedent(script)).encode())
    variables = json.dumps({"cache": process.paths.cache, **(values or {})}, default=str)
    return Command([PYTHON, "-S", program, process.paths.put("values.json", variables.encode())])


def finish(process, during=lambda: None):
    chunks, deadline = [], time.monotonic() + 60
    ending = process.wait(
        chunks.append, lambda: during() or ("hung" if time.monotonic() > deadline else None)
    )
    assert ending.stopped != "hung", b"".join(chunks)
    output = b"".join(chunks).decode(errors="replace")
    return Outcome(
        process,
        output,
        ending.exit_code,
        ending.stopped,
        sorted(change.path for change in process.view.changes() if change.written),
    )


class BareSandbox(Sandbox):
    """What a terminal does: the caller's environment and input, no caps, and only the child is killed."""

    backend = name = "bare"

    def __init__(self, policy):
        super().__init__(policy)
        self.view = DirectView(policy)
        os.makedirs(policy.cache, exist_ok=True)
        cache, exchange = policy.cache, tempfile.mkdtemp(dir=policy.cache)
        self.paths = SandboxPaths(policy, policy.root, cache, cache, cache, exchange, exchange)
        self._lines = queue.Queue()

    def start(self, command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._process = subprocess.Popen(command.argv, cwd=self.policy.root, bufsize=0, **pipes)
        with contextlib.suppress(BrokenPipeError), self._process.stdin as typed:
            typed.write(b"typed")
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self):
        with self._process.stdout as pipe:
            while chunk := pipe.read(1 << 16):
                self._lines.put(chunk)

    def read(self, timeout):
        with contextlib.suppress(queue.Empty):
            return self._lines.get(timeout=timeout or 0.2)
        return b""

    def poll(self):
        return self._process.poll()

    def signal(self, number):
        self._process.send_signal(number)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def exceeded(self):
        return None

    close = kill
