"""A Mac's installations, laid out as they are there. They are found by reading files, so any Unix will do."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from devtools_mcp.databases.private_servers.program import installation
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.toolchains import installs, macos
from devtools_mcp.toolchains.python import find_python
from tests.support import write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="lays installations out as on Unix")


@pytest.fixture
def mac(tmp_path):
    return tmp_path.resolve() / "mac"


def make_framework(folder, name, version):
    prefix = folder / f"{name}.framework/Versions/{version}"
    files = [f"lib/python{version}/os.py", f"bin/python{version}", name, "Resources/Info.plist"]
    write(prefix, dict.fromkeys(files, ""))
    (prefix / "bin/python3").symlink_to(f"python{version}")
    return prefix


def test_the_selected_developer_folder_comes_before_the_default(mac, monkeypatch):
    write(mac, {"Xcode_26.app/Contents/Developer/usr/bin/git": "", "CommandLineTools/usr/bin/git": ""})
    monkeypatch.setattr(macos, "_DEVELOPER_FOLDERS", [mac / "selected", mac / "CommandLineTools"])
    assert macos.developer_tools() == [str(mac / "CommandLineTools")]
    (mac / "selected").symlink_to(mac / "Xcode_26.app/Contents/Developer")
    assert macos.developer_tools() == [str(mac / "Xcode_26.app")]


def test_apples_python_is_found_behind_its_shim(root, mac, monkeypatch):
    tools = mac / "CommandLineTools"
    prefix = make_framework(tools / "Library/Frameworks", "Python3", "3.9")
    (tools / "usr/bin").mkdir(parents=True)
    (tools / "usr/bin/python3").symlink_to(prefix / "bin/python3")
    shim = write(mac, {"usr/bin/python3": ""}) / "usr/bin/python3"
    shim.chmod(0o755)
    monkeypatch.setattr(macos, "_PYTHON_SHIM", shim)
    monkeypatch.setattr(macos, "_DEVELOPER_FOLDERS", [tools])
    monkeypatch.setenv("PATH", str(shim.parent))
    python = find_python(root)
    assert (python.program, python.version) == (str(prefix / "bin/python3.9"), (3, 9))
    assert {str(prefix / name) for name in ("lib", "Python3", "Resources")} <= set(python.read)


@pytest.mark.parametrize(
    ("name", "folder"), [("Python", "Python"), ("Python3", "Python"), ("PythonT", "PythonT")]
)
def test_a_framework_build_has_its_own_user_site(root, mac, home, name, folder):
    prefix = make_framework(mac, name, "3.13")
    user_base = home / "Library" / folder / "3.13"
    write(user_base, {"lib/python/site-packages/pytest/__init__.py": ""})
    write(home, {".local/lib/python3.13/site-packages/other.py": ""})
    python = find_python(root, named=str(prefix))
    assert python.env["PYTHONUSERBASE"] == str(user_base)
    in_home = [path for path in python.read if Path(path).is_relative_to(home)]
    assert in_home == [str(user_base / "lib/python/site-packages")]


def test_all_that_homebrew_installs_gets_the_same_libraries_and_no_data(root, mac, monkeypatch):
    prefix = make_framework(mac / "Cellar/python@3.13/3.13.1/Frameworks", "Python", "3.13")
    write(mac, {f"{name}/a": "" for name in ("opt", "lib", "share", "Frameworks", "var", "etc")})
    monkeypatch.setattr(sys, "base_prefix", str(prefix))
    server = mac / "Cellar/postgresql@17/17.2/bin/postgres"
    pythons = [own_python()[1], find_python(root, named=str(prefix)).read]
    for needs in (*pythons, installation(server), installs.runtime_folders(server)):
        at_the_top = {Path(path).name for path in needs if Path(path).parent == mac}
        assert at_the_top == {"Cellar", "opt", "lib", "share", "Frameworks"}
    for needs in pythons:
        assert {str(prefix / "Python"), str(prefix / "Resources")} <= set(needs)


@pytest.mark.parametrize(("platform", "is_shown"), [("darwin", False), ("linux", True)])
def test_a_program_in_usr_local_must_be_shown_by_name_on_a_mac(monkeypatch, platform, is_shown):
    monkeypatch.setattr(installs, "sys", SimpleNamespace(platform=platform))
    assert installs.is_system(Path("/usr/local/texlive/bin/tex")) is is_shown
    assert installs.is_system(Path("/usr/bin/git"))
