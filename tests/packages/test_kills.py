"""A kill or a failure at any step leaves an environment that works."""

import os
import signal
import subprocess
import sys
import uuid

import pytest

from devtools_mcp.jobs.store import JobStore
from devtools_mcp.settings.project import project_state
from tests.packages.projects import Agent, ask, bare, check, confirm, install, make, preview, version_of
from tests.support import CHECKOUT, call, processes_with, wait_until, write

pytestmark = pytest.mark.full
BEFORE_THE_EXCHANGE = ["Resolving", "Downloading", "Asking the registry", "Building", "exchange"]


class Impatient(Agent):
    wait_seconds = 0


def worker_of(marker):
    """The worker above the sandboxed script that has `marker` in its command line."""
    pid = min(processes_with(marker))
    while "jobs.worker" not in bare(CHECKOUT, "ps", "-ww", "-o", "args=", "-p", str(pid)):
        pid = int(bare(CHECKOUT, "ps", "-o", "ppid=", "-p", str(pid)))
    return pid


def kill_at(root, step):
    argv = [sys.executable, "-m", "tests.packages.killed", str(root), step]
    done = subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == -9, done.stdout + done.stderr


def test_the_environment_works_after_a_kill_at_each_step(root, registry):
    make(root, "uv", settings='approval = "never"')
    bare(root, "uv", "sync")
    manifest = (root / "pyproject.toml").read_text()

    for step in BEFORE_THE_EXCHANGE:
        kill_at(root, step)
        assert version_of(root, "uv", "gamma") is None
        check(root, "uv")
    kill_at(root, "manifests")
    assert ask(root, add=["gamma"], confirm=True).data["code"] == "preview_required"
    assert (root / "pyproject.toml").read_text() == manifest and version_of(root, "uv", "alpha") == "1.0.0"

    install(root)
    check(root, "uv")
    names = {path.name for path in root.iterdir()}
    assert names == {".venv", "devtools.toml", "pyproject.toml", "src", "uv.lock"}


def test_a_kill_during_the_projects_own_script_says_that_the_packages_are_in(root, registry):
    marker = uuid.uuid4().hex
    script = f'node -e "setInterval(Date.now, 1000)" {marker}'
    make(root, "npm", scripts={"postinstall": script})
    preview(root)
    job_id = confirm(root, Impatient()).data["job_id"]
    wait_until(lambda: processes_with(marker), 300)

    os.kill(worker_of(marker), signal.SIGKILL)
    store = JobStore(project_state(root))
    wait_until(lambda: not store.is_alive(job_id), 300)

    reply = call(root, "get_job", job_id=job_id)
    assert reply.text.startswith("PARTLY APPLIED: 1 package change, but the project's own scripts were cut")
    assert (reply.data["applied"], reply.data["code"]) == (True, "worker_died")
    assert version_of(root, "npm", "alpha") == "1.0.0"
    check(root, "npm")


def test_a_build_that_fails_changes_nothing(root, registry):
    make(root, "uv", settings='approval = "never"')
    bare(root, "uv", "sync")
    write(root, {"build_hook.py": "raise SystemExit('no compiler')"})
    preview(root, add=["gamma"])

    reply = confirm(root, add=["gamma"])

    assert reply.text.startswith("NOT APPLIED (install_failed)") and "no compiler" in reply.text
    check(root, "uv")
