"""Where Apple's developer tools, Homebrew and framework builds of Python keep their files."""

import os
from pathlib import Path

HOMEBREW_PREFIXES = ("/opt/homebrew", "/usr/local")  # on Apple silicon, and on Intel
# Never `var` or all of `etc`, which hold its databases' files and passwords.
HOMEBREW_LIBRARIES = ("Cellar", "opt", "lib", "share", "Frameworks")

_PYTHON_SHIM = Path("/usr/bin/python3")
# The links that `xcode-select --switch` makes, then the places that are used without one.
_DEVELOPER_FOLDERS = (
    "/var/select/developer_dir",
    "/var/db/xcode_select_link",
    "/Applications/Xcode.app/Contents/Developer",
    "/Library/Developer/CommandLineTools",
)


def developer_folder() -> Path | None:
    """The folder with the real programs behind /usr/bin/git, cc, make and python3."""
    for folder in _DEVELOPER_FOLDERS:
        if os.path.isdir(folder):
            return Path(os.path.realpath(folder))
    return None


def developer_tools() -> list[str]:
    """What those programs read. Xcode's also load libraries from the rest of its app."""
    folder = developer_folder()
    if folder is None:
        return []
    is_in_app = folder.match("*.app/Contents/Developer")
    return [str(folder.parents[1] if is_in_app else folder)]


def behind_shim(python: Path) -> Path:
    """The interpreter that Apple's /usr/bin/python3 starts. Any other is given back as it is."""
    if python == _PYTHON_SHIM and (folder := developer_folder()):
        return Path(os.path.realpath(folder / "usr/bin/python3"))
    return python


def homebrew_libraries(path: Path) -> list[Path]:
    """What a program of Homebrew's links against. Empty if the real `path` is not one of Homebrew's."""
    for folder in path.parents:
        if folder.name == "Cellar":
            return [folder.parent / name for name in HOMEBREW_LIBRARIES]
    return []


def python_libraries(prefix: Path) -> list[Path]:
    """What a Python from Homebrew or in a framework needs, beyond the usual folders of its prefix."""
    needs = homebrew_libraries(prefix)
    if name := _framework_name(prefix):
        needs += [prefix / name, prefix / "Resources"]
    return needs


def framework_user_base(prefix: Path) -> Path | None:
    """Where `pip install --user` puts packages, if this Python is a framework build."""
    name = _framework_name(prefix)
    if not name:
        return None
    folder = "Python" if name == "Python3" else name  # Apple renamed its framework, but not this folder
    return Path.home() / "Library" / folder / prefix.name


def _framework_name(prefix: Path) -> str:
    return prefix.parents[1].stem if prefix.match("Python*.framework/Versions/*") else ""
