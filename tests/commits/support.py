import os
import shutil
import subprocess

import anyio

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.toolkit.call import Caller
from tests.changes.helpers import SETUPS
from tests.sandbox.setups import on
from tests.support import call, write

on_every_backend = on(*(setup for setup in SETUPS if setup.id != "namespaces-copy"))


def run_git(root, *words):
    """As the person, with the identity of their config."""
    return subprocess.run(["git", *words], cwd=root, capture_output=True, text=True)


def git(root, *words):
    done = run_git(root, *words)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def git_commit(root, files, message="Change files"):
    write(root, files)
    git(root, "add", "--force", "--", *files)
    git(root, "commit", "-q", "--no-verify", "-m", message)


def head(root):
    return run_git(root, "rev-parse", "--quiet", "--verify", "HEAD").stdout.strip()


def commit(root, message="Change it", **arguments):
    reply = call(root, "commit_changes", message=message, **arguments)
    assert reply.data.get("committed") and reply.data["commit"] == head(root), reply.text
    return reply.data


def refused_commit(root, message="Change it", **arguments):
    before = state(root)
    reply = call(root, "commit_changes", message=message, **arguments)
    assert not reply.data.get("committed"), reply.text
    assert state(root) == before
    return reply.data


def switch(root, name, **arguments):
    reply = call(root, "switch_branch", name=name, **arguments)
    assert reply.data.get("switched"), reply.text
    assert git(root, "branch", "--show-current").strip() == name == reply.data["branch"]
    return reply.data


def refused_switch(root, name, **arguments):
    before = state(root)
    reply = call(root, "switch_branch", name=name, **arguments)
    assert not reply.data.get("switched"), reply.text
    assert state(root) == before
    return reply.data


class Person(Caller):
    def __init__(self, answer):
        self.answer = answer
        self.questions = []

    async def ask(self, question, timeout):
        self.questions.append(question.message)
        return self.answer

    def call(self, root, tool, /, **arguments):
        return anyio.run(Dispatcher(root).call, tool, arguments, self).data


def add_hook(root, name, script, folder=".git/hooks"):
    write(root, {f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})
    (root / folder / name).chmod(0o755)


def twin_of(root):
    return shutil.copytree(root, root.with_name("twin"), symlinks=True)


def files_on_disk(top):
    found = {}
    for folder, folders, files in os.walk(top):
        folders[:] = [name for name in folders if name != ".git"]
        for name in set(folders + files) - {".git"}:
            path = top / folder / name
            if path.is_symlink():
                content = os.readlink(path)
            else:
                content = (path.stat().st_mode, None if path.is_dir() else path.read_bytes())
            found[str(path.relative_to(top))] = content
    return found


def state(root):
    """All that a commit or a switch may change."""
    places = git(
        root, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"
    )
    top, git_dir, common = (root / line for line in places.splitlines())
    logs = {str(path.relative_to(common)): path for path in common.glob("logs/refs/heads/**/*")}
    logs["HEAD"] = git_dir / "logs/HEAD"
    leftovers = [path.name for path in common.rglob("*") if path.suffix == ".lock" or "devtools" in path.name]
    return {
        "HEAD": (git_dir / "HEAD").read_text(),
        "branches": git(top, "for-each-ref", "refs/heads"),
        "index": git(top, "ls-files", "--stage", "-t"),
        "status": git(top, "--no-optional-locks", "status", "--porcelain", "--untracked-files=all"),
        "logs": {name: path.read_text() for name, path in logs.items() if path.is_file()},
        "files": files_on_disk(top),
        "leftovers": leftovers,
    }


def assert_sound(root):
    done = run_git(root, "fsck", "--strict", "--no-dangling", "--no-progress")
    complaints = [line for line in (done.stdout + done.stderr).splitlines() if not line.startswith("notice:")]
    assert (done.returncode, complaints) == (0, []), complaints
