"""Whatever is killed, a PostgreSQL service leaves nothing behind."""

import contextlib
import os
import signal
import subprocess

import pytest

from devtools_mcp.services.planning import plan
from devtools_mcp.services.running import RunningService
from devtools_mcp.settings.project import load_project, project_state
from devtools_mcp.toolchains.database_servers import postgresql_folders
from tests.sandbox.setups import linux_only, on
from tests.servers.apps import BACKENDS, free_port, is_open, worker_of
from tests.support import RawServer, add_environment, missing, processes_with, wait_until, write

pytestmark = [linux_only, pytest.mark.full]

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
LANDLOCK = [setup for setup in BACKENDS if setup.id == "landlock"]
# As root, PostgreSQL does not start under Landlock. .ci/run runs those cases as another user.
USABLE = [setup for setup in BACKENDS if not (IS_ROOT and setup in LANDLOCK)]


@pytest.fixture
def port(backend, root):
    if not postgresql_folders():
        missing("PostgreSQL")
    port = free_port()
    with open(root / "devtools.toml", "a") as settings:
        settings.write(f'[services.db]\nkind = "postgresql"\nport = {port}\n')
    return port


def notes_of_a_program(server):
    ran = server.call("run_program", argv=["true"])
    while ran["status"] == "working":
        ran = server.call("get_job", job_id=ran["job_id"])
    return ran["notes"]


def shared_memory_of(pid):
    rows = subprocess.run(["ipcs", "-m", "-p"], capture_output=True, text=True).stdout.splitlines()
    return [row for row in rows if row.split()[2:3] == [str(pid)]]


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state[:1] in ("", "Z")


@on(*USABLE)
def test_a_dead_service_is_noticed_before_its_sandbox_has_ended(backend, root, port):
    from devtools_mcp.launcher.processes import parent_of  # which Windows cannot import

    with contextlib.closing(RunningService(plan(load_project(root), "db", network=False))) as running:
        assert running.is_running
        (pid_file,) = project_state(root).glob("copies/*/data/cluster/postmaster.pid")
        service = min(processes_with(f"postgres -D {pid_file.parent}"))
        launcher = parent_of(service)
        os.kill(launcher, signal.SIGSTOP)
        try:
            os.kill(service, signal.SIGKILL)
            wait_until(lambda: has_ended(service))
            assert not running.is_running
        finally:
            os.kill(launcher, signal.SIGCONT)


@on(*USABLE)
def test_a_kill_leaves_no_process_port_file_or_shared_memory(backend, root, port):
    copies = project_state(root) / "copies"
    add_environment(root)
    slow_test = "import time\ndef test_slow():\n    time.sleep(600)\n"
    write(root, {"test_slow.py": slow_test})

    def the_service():
        wait_until(lambda: list(copies.glob("*/data/cluster/postmaster.opts")), 300)
        service = min(wait_until(lambda: processes_with(f"postgres -D {copies}")))
        (home,) = copies.glob("*/data")
        return service, home

    def wait_until_gone(service, home):
        wait_until(lambda: not home.exists() and not processes_with(str(home)), 120)
        assert not shared_memory_of(service) and not is_open(port)

    with RawServer(root) as server:
        server.initialize()
        assert not [note for note in notes_of_a_program(server) if "service" in note]
        service, home = the_service()
        os.kill(service, signal.SIGKILL)
        wait_until(lambda: has_ended(service))
        assert "started afresh" in notes_of_a_program(server)[0]
        wait_until_gone(service, home)

        service, home = the_service()
        server.process.kill()
        wait_until_gone(service, home)

    with RawServer(root) as server:
        server.initialize()
        server.send("tools/call", {"name": "run_tests", "arguments": {}})
        service, home = the_service()
        os.kill(worker_of(service), signal.SIGKILL)
        wait_until_gone(service, home)
    wait_until(lambda: not processes_with(f"postgres -D {copies}"))


@on(*LANDLOCK)
def test_as_root_under_landlock_the_refusal_names_the_way_out(backend, agent, port):
    notes = agent.call("run_program", argv=["true"]).data["notes"]
    assert any("a user other than root" in note for note in notes) == IS_ROOT, notes
