"""Runs programs through the tools, and compares trees."""

import os
import stat
import textwrap

import pytest

from tests.sandbox.setups import named
from tests.support import call, write

PYTHON = "python3"
# One of each view. The first two are quick enough for every run of the tests.
SETUPS = [*named("namespaces-overlay", "seatbelt"), *named("namespaces-copy", "bubblewrap-copy")]
SETUPS += [setup for setup in named("landlock") if setup.id == "landlock"]


@pytest.fixture
def backend(setup, root, monkeypatch):
    """For a test that is run on SETUPS: makes the tools use that sandbox."""
    setup.apply(monkeypatch)
    monkeypatch.setenv("DEVTOOLS_SANDBOX", setup.backend)
    if setup.view == "copy":
        write(root, {"devtools.toml": '[tests]\nview = "copy"\n'})
    return setup


def run(root, *argv, **more):
    reply = call(root, "run_program", argv=list(argv), **more)
    assert reply.data.get("status") == "completed", reply.text
    return reply


def snippet(root, code, **more):
    prelude = "import os, shutil\nfrom pathlib import Path\n" + textwrap.dedent(
        """
        def put(path, text="new"):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(text)
        """
    )
    reply = run(root, PYTHON, "-", input=prelude + textwrap.dedent(code), **more)
    assert reply.data["exit_code"] == 0, reply.text
    return reply


def apply(root, ran, **more):
    return call(root, "apply_changes", job_id=ran.data["job_id"], **more)


def kinds(reply):
    return {change["path"]: change["kind"] for change in reply.data["changes"]}


def skipped(reply):
    return {each["path"]: each["reason"] for each in reply.data["skipped"]}


def tree(root, without=(".git", "node_modules", ".venv")):
    """Path -> its type, permissions and content."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in without]
        for name in (*folders, *files):
            path = os.path.join(folder, name)
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            else:
                content = None
            found[os.path.relpath(path, root)] = stat.filemode(mode), content
    return found
