import os
import signal
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and the processes under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A fake home, so that no test sees or changes the user's settings, state or keyring."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("DEVTOOLS_", "STAGING_", "XDG_")) or name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    if sys.platform == "win32":
        for name in ("USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA", "WIN_PD_OVERRIDE_APPDATA"):
            monkeypatch.setenv(name, str(folder))
        monkeypatch.setenv("DEVTOOLS_SANDBOX", "off")
    return folder


@pytest.fixture
def root(tmp_path):
    """An empty project."""
    folder = tmp_path / "project"
    folder.mkdir()
    return folder.resolve()


@pytest.fixture(scope="session")
def warm_bytecode(tmp_path_factory):
    """One cache of compiled libraries for all projects: filling a new one takes a second."""
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture
def python_root(root, warm_bytecode):
    """A project with a .venv in which pytest is installed."""
    from devtools_mcp.settings.project import project_cache
    from tests.support import add_environment

    add_environment(root)
    if sys.platform != "win32":
        project_cache(root).mkdir(parents=True)
        (project_cache(root) / "shared").symlink_to(warm_bytecode)
    return root


@pytest.fixture(params=["overlay", "copy"])
def view(request, home, monkeypatch):
    """Runs a test twice: on an overlay, and on a copy at another path, which is the less like a terminal."""
    if sys.platform == "linux":
        monkeypatch.setenv("DEVTOOLS_SANDBOX", "namespaces" if request.param == "overlay" else "landlock")
    elif request.param == "overlay":
        pytest.skip("only Linux has overlays")
    return request.param
