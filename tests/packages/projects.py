"""A small project for each manager, and the bare commands that a person would check it with."""

import json
import math
import subprocess

import anyio

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.packages import trusting
from devtools_mcp.toolkit.call import Caller
from tests.packages.registry import BUILD_SYSTEM
from tests.support import trust, write

MANAGERS = ["uv", "pip", "npm", "pnpm"]
NODE = ["npm", "pnpm"]
MANIFEST = {"uv": "pyproject.toml", "pip": "requirements.txt", "npm": "package.json", "pnpm": "package.json"}
LOCK = {"uv": "uv.lock", "npm": "package-lock.json", "pnpm": "pnpm-lock.yaml"}
_LOCKING = {
    "uv": ["uv", "lock"],
    "npm": ["npm", "install", "--package-lock-only", "--ignore-scripts"],
    "pnpm": ["pnpm", "install", "--lockfile-only", "--ignore-scripts"],
}
_PROGRAMS = {
    "uv": [".venv/bin"],
    "pip": [".venv/bin"],
    "npm": ["node_modules/.bin"],
    "pnpm": ["node_modules/.bin", "node_modules/.pnpm/node_modules/.bin"],
}
_CHECK = {
    "uv": ["uv", "sync", "--check", "--locked"],
    "pip": [".venv/bin/pip", "check"],
    "npm": ["npm", "ls", "--all"],
    "pnpm": ["pnpm", "install", "--frozen-lockfile"],
}


class Agent(Caller):
    wait_seconds = math.inf


class Person(Agent):
    def __init__(self, answer="accept"):
        self.answer = answer
        self.questions = []

    async def ask(self, question, timeout):
        self.questions.append(question)
        return self.answer


def pyproject(needs, name="app", extra=BUILD_SYSTEM):
    return f'[project]\nname = "{name}"\nversion = "1.0"\ndependencies = {json.dumps(needs)}\n\n{extra}'


def package_json(needs, **more):
    return json.dumps(
        {"name": "app", "version": "1.0.0", "dependencies": dict.fromkeys(needs, "^1.0.0"), **more}
    )


def make(root, manager, needs=("alpha",), settings="", **more):
    """A fresh clone with a lock file, in which [packages] has just been trusted."""
    if manager == "uv":
        write(root, {"pyproject.toml": pyproject(list(needs)), "src/app.py": ""})
    elif manager == "pip":
        write(root, {"requirements.txt": "".join(f"{name}==1.0.0\n" for name in needs)})
    else:
        write(root, {"package.json": package_json(needs, **more)})
    lock(root, manager)
    switch_on(root, settings)


def lock(root, manager):
    if manager in _LOCKING:
        bare(root, *_LOCKING[manager])


def switch_on(root, settings=""):
    write(root, {"devtools.toml": f"[packages]\n{settings}\n"})
    trusting.record(root, trusting.held_now(root))
    trust(root)


def bare(root, *argv):
    done = subprocess.run(argv, cwd=root, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def check(root, manager):
    bare(root, *_CHECK[manager])


def version_of(root, manager, name):
    """As the package's own program prints it. None if it is not installed."""
    for folder in _PROGRAMS[manager]:
        if (root / folder / name).exists():
            return bare(root, str(root / folder / name))
    return None


def ask(root, caller=None, **arguments):
    return anyio.run(Dispatcher(root).call, "install_packages", arguments, caller or Agent())


def preview(root, **arguments):
    reply = ask(root, **arguments)
    assert reply.data.get("status") == "completed", reply.text
    return reply.data


def confirm(root, person=None, **arguments):
    return ask(root, person, confirm=True, **arguments)


def install(root, person=None, **arguments):
    preview(root, **arguments)
    reply = confirm(root, person, **arguments)
    assert reply.data.get("applied"), reply.text
    return reply.data


def changes(result):
    return {row["name"]: row["change"] for row in result["packages"]}
