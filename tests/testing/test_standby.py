"""A run from the standby must give what a cold run gives, whatever changed while it waited."""

import itertools
import os
import random
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from devtools_mcp.settings.project import project_cache
from tests.support import RawServer, call, processes_with, require, trust, user_config, wait_until, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

OTHER_BACKENDS = [pytest.param(name, marks=pytest.mark.full) for name in ("bubblewrap", "landlock")]
PYTEST_NEEDS = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py")
METADATA = ("pytest-[0-9]*.dist-info", "pluggy-*.dist-info")
PROJECT = {
    "src/app.py": "V = 1\n",
    "conftest.py": "import pytest\n@pytest.fixture\ndef base(): return 1\n",
    "pytest.ini": "[pytest]\n",
    "test_a.py": """
        import os, app, library
        def test_source(): assert app.V == 0
        def test_fixture(base): assert base == 0
        def test_library(): assert (library.V, library.EXTRA) == 0
        def test_files(): assert sorted(name for name in os.listdir() if "data" in name or "env" in name) == 0
        def test_variable(): assert os.environ.get("MODE") == 0
        def test_passes(): ...
    """,
    "devtools.toml": "[tests]\npreload = ['library']\n",
}
LIBRARY = "V = {}\ntry:\n    from extra import EXTRA\nexcept ImportError:\n    EXTRA = None\n"


@pytest.fixture
def project(root):
    venv.create(root / ".venv", symlinks=True)
    for pattern in (*PYTEST_NEEDS, *METADATA):
        (source,) = Path(sysconfig.get_path("purelib")).glob(pattern)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, site(root) / source.name)
    write(site(root), {"library.py": LIBRARY.format(1), "app.pth": f"{root}/src\n"})
    return write(root, PROJECT)


def site(root):
    return next(root.glob(".venv/lib/*/site-packages"))


@pytest.fixture(params=["namespaces", *OTHER_BACKENDS])
def backend(request, monkeypatch):
    if request.param == "bubblewrap":
        require("bwrap")
    monkeypatch.setenv("DEVTOOLS_SANDBOX", request.param)
    return request.param


def interpreters_of(root):
    """A copy's path ends with the project's."""
    return set(processes_with("pytest_main ")) & set(processes_with(f"{root} "))


def standby_of(root):
    """Wait until the standby has imported everything, and give its interpreter's id."""

    def warm():
        for pid in interpreters_of(root):
            variables = Path(f"/proc/{pid}/environ").read_text().split("\0")
            exchange = dict(each.partition("=")[::2] for each in variables).get("DEVTOOLS_EXCHANGE")
            if Path(f"/proc/{pid}/root{exchange}/warm").exists():
                return pid
        return None

    return wait_until(lambda: _ignoring_races(warm))


def _ignoring_races(look):
    try:
        return look()
    except OSError:
        return None


def outcome(result):
    failures = sorted(
        (each["file"], each["line"], each["message"].partition("\n")[0]) for each in result["failures"]
    )
    return result["status"], result["counts"], failures


def keeping_times(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def save_by_rename(path, text):
    path.with_name("saving").write_text(text)
    path.with_name("saving").replace(path)


def toggle(path, text):
    path.unlink() if path.exists() else path.write_text(text)


def replace_folder(root, n):
    shutil.rmtree(root / "src")
    write(root, {"src/app.py": f"V = {n}\n"})


EDITS = {
    "source": lambda root, n: save_by_rename(root / "src/app.py", f"V = {n}\n"),
    "same size and second": lambda root, n: keeping_times(root / "src/app.py", f"V = {n}\n"),
    "folder replaced": replace_folder,
    "test file": lambda root, n: toggle(root / "test_b.py", f"def test_b(): assert {n} == 0\n"),
    "conftest": lambda root, n: keeping_times(
        root / "conftest.py", PROJECT["conftest.py"].replace("1", str(n))
    ),
    "pytest settings": lambda root, n: write(
        root, {"pytest.ini": f"[pytest]\naddopts = -k 'not {('passes', 'variable')[n % 2]}'\n"}
    ),
    "data file": lambda root, n: toggle(root / "data.txt", ""),
    "secret file": lambda root, n: toggle(root / ".env", "A=1"),
    "package installed": lambda root, n: toggle(site(root) / "extra.py", f"EXTRA = {n}\n"),
    "package upgraded": lambda root, n: (
        keeping_times(site(root) / "library.py", LIBRARY.format(n)),
        toggle(site(root) / "library-2.dist-info", ""),
    ),
    "library shadowed": lambda root, n: toggle(root / "library.py", f"V = EXTRA = -{n}\n"),
    "optional import appears": lambda root, n: toggle(root / "src/extra.py", f"EXTRA = -{n}\n"),
    "our settings": lambda root, n: write(
        root, {"devtools.toml": PROJECT["devtools.toml"] + f"env.MODE = '{n}'\n"}
    ),
}


def compare(root, edits):
    """Returns, for each edit, whether the standby served the run."""
    served = []
    with RawServer(root) as server:
        server.initialize()
        assert server.call("run_tests")["counts"]["failed"] == 5  # each shows what one kind of edit changes
        for n, name in zip(itertools.cycle(range(2, 10)), edits):
            standby_of(root)
            EDITS[name](root, n)
            warm = server.call("run_tests")
            # Without the project's cached bytecode, which both runs would otherwise share.
            for cached in (project_cache(root) / "shared/bytecode").rglob("*.pyc"):
                if cached.name.startswith(("app.", "library.", "extra.", "conftest.", "test_")):
                    cached.unlink()
            cold = call(root, "run_tests").data
            assert not cold["standby"] and outcome(warm) == outcome(cold), name
            assert cold["counts"]["failed"] >= 3, cold
            served.append(warm["standby"])
    return served


@pytest.mark.full
def test_the_standby_serves_edits_to_the_project_but_not_to_the_environment(project, backend):
    served = compare(project, ["same size and second", "package installed", "secret file"])
    assert served == [True, False, backend != "bubblewrap"]  # its overlay cannot hide a file later


@pytest.mark.full
def test_standby_and_cold_runs_agree_after_random_edits(project, backend):
    edits = [*EDITS, *EDITS] if backend == "namespaces" else list(EDITS)
    random.Random(9).shuffle(edits)
    if backend != "namespaces":  # made only once, these stay, and rightly rule the standby out from then on
        edits.sort(key=lambda name: name in ("library shadowed", "optional import appears"))
    assert sum(compare(project, edits)) >= len(edits) // 3


@pytest.mark.full
def test_a_standby_runs_no_project_code_and_ends_with_its_server(project, backend):
    with RawServer(project) as server:
        server.initialize()
        server.call("run_tests")
        pid = standby_of(project)
        assert sorted(os.listdir(f"/proc/{pid}/cwd")) == [".venv", "src"]
        assert os.listdir(f"/proc/{pid}/cwd/src") == []
    wait_until(lambda: not interpreters_of(project))


@pytest.mark.full
def test_a_withdrawn_grant_does_not_live_on_in_the_standby(project):
    settings = {"devtools.toml": "[grants]\nreveal = ['.env']", ".env": "A=1"}
    trust(write(project, {**settings, "test_env.py": "def test_env(): open('.env').close()"}))
    with RawServer(project) as server:
        server.initialize()
        assert server.call("run_tests", test_path="test_env.py")["passed"]
        standby_of(project)
        write(project, {"devtools.toml": ""})
        assert not server.call("run_tests", test_path="test_env.py")["passed"]


@pytest.mark.full
def test_a_run_after_clean_starts_afresh(project, backend):
    with RawServer(project) as server:
        server.initialize()
        first = server.call("run_tests")
        standby_of(project)
        shutil.rmtree(project_cache(project))
        assert outcome(call(project, "run_tests").data) == outcome(first)
        second = server.call("run_tests")
        assert not second["standby"] and outcome(second) == outcome(first)


@pytest.mark.full
def test_the_standby_can_be_switched_off(project):
    user_config("standby = false")
    with RawServer(project) as server:
        server.initialize()
        assert [server.call("run_tests")["standby"] for _ in range(2)] == [False, False]


@pytest.mark.full
def test_a_standby_serves_only_a_run_with_its_own_variables(project):
    write(project, {"test_a.py": "import os\ndef test_a(): print(os.environ.get('MODE', 'unset'))"})
    with RawServer(project) as server:
        server.initialize()
        server.call("run_tests", env={"MODE": "one"})
        for mode, is_warm in [("one", True), ("two", False), ("", False)]:
            standby_of(project)
            result = server.call("run_tests", env={"MODE": mode} if mode else {})
            assert (result["printed"].split()[-1], result["standby"]) == (mode or "unset", is_warm)
