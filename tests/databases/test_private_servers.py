"""A private PostgreSQL leaves no shared memory behind, also where the sandbox has no namespace for it."""

import glob
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from devtools_mcp.databases.private_servers.shared_memory import free_segment_of
from tests.databases.servers import NOBODY, POSING, postgresql, process_of  # noqa: F401
from tests.support import wait_until

pytestmark = [pytest.mark.full, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

SERVE = """
import os, pathlib, sys
from devtools_mcp.databases.private_servers import janitor, postgresql
from devtools_mcp.settings.project import load_project
project = load_project(pathlib.Path.cwd())
if sys.argv[1] == "stopped":
    janitor.free_segment_of = lambda cluster: None  # the server has to free it by itself
with janitor.private_home(project) as home, postgresql.serve(home, postgresql.find(project.root, 1)):
    print((home.cluster / "postmaster.pid").read_text().split("\\n")[6].split()[1], flush=True)
    sys.stdin.read()
"""


def segments():
    return {line.split()[1] for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]}


@pytest.mark.parametrize("ending", ["stopped", "killed"])
def test_its_segment_is_freed(postgresql, ending):  # noqa: F811
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        root = Path(folder, "project")
        root.mkdir()
        user = {}
        if os.geteuid() == 0 and not POSING:  # PostgreSQL refuses root
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            os.chown(folder, NOBODY, NOBODY)
        env = {**os.environ, "HOME": folder, "TMPDIR": folder, "DEVTOOLS_SANDBOX": "off"}
        argv = [*POSING, sys.executable, "-c", SERVE, ending]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(argv, cwd=root, env=env, **pipes, **user) as worker:
            segment = worker.stdout.readline().strip()
            assert segment in segments()
            assert glob.glob(f"{folder}/.local/state/*/projects/*/copies/*/")
            if ending == "killed":
                worker.kill()
        wait_until(lambda: segment not in segments())
        wait_until(lambda: not glob.glob(f"{folder}/.local/state/*/projects/*/copies/*/"))


def test_another_servers_segment_is_spared(postgresql, tmp_path):  # noqa: F811
    data = Path(f"/proc/{process_of('postgresql').pid}/cwd").resolve()
    segment = (data / "postmaster.pid").read_text().split("\n")[6].split()[1]
    (tmp_path / "link").symlink_to(data)
    (tmp_path / "cluster").mkdir()
    shutil.copy(data / "postmaster.pid", tmp_path / "cluster")
    for name in ("link", "cluster"):
        free_segment_of(tmp_path / name)
    assert f"{data.stat().st_ino} {segment}" in " ".join(Path("/proc/sysvipc/shm").read_text().split())
