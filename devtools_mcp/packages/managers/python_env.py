"""Reads and edits a virtual environment by its files. Starting its Python would run its .pth files."""

import contextlib
import csv
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import trees
from devtools_mcp.packages.commit import check_place
from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.packages.model import Unsupported
from devtools_mcp.packages.originals import Originals
from devtools_mcp.storage import read_small, remove_tree
from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.python import find_python
from devtools_mcp.toolchains.toolchain import Toolchain

SITES = "lib/*/site-packages"
_FOLDERS = (".venv", "venv", "env")
_MINOR_VERSIONS = range(20, 8, -1)
# The first line that both installers write, and the three that they write for a path with a space.
_SHEBANG = re.compile(rb"#!(?:/bin/sh\n'''exec' .*python.*\n' '''|.*/bin/(?:python|pypy)[\d.]*)\n")


class Installed(NamedTuple):
    version: str
    info: Path  # its .dist-info
    is_local: bool  # from a folder or a URL


def environment_name(top: Path) -> str:
    return next((name for name in _FOLDERS if (top / name / "pyvenv.cfg").is_file()), ".venv")


def distributions(environment: Path) -> dict[str, Installed]:
    found = {}
    for info in environment.glob(f"{SITES}/*.dist-info"):
        name, _, version = info.name.removesuffix(".dist-info").rpartition("-")
        found[normal(name)] = Installed(version, info, (info / "direct_url.json").exists())
    return found


def versions(environment: Path) -> set[tuple[str, str]]:
    return {(name, each.version) for name, each in distributions(environment).items()}


def clone_if_there(real: Path, staged: Path) -> bool:
    check_place(real)
    if (real / "pyvenv.cfg").is_file():
        trees.clone(real, staged)
        return True
    if real.is_dir() and any(real.iterdir()):
        raise Unsupported(f"{real} is no virtual environment, and would be lost.")
    return False


def uninstall(environment: Path, names: Iterable[str]) -> None:
    present = distributions(environment)
    for info in [present[name].info for name in names if name in present]:
        emptied = set()
        for row in csv.reader(_record(info).splitlines()):
            path = Path(os.path.normpath(info.parent / row[0])) if row else info
            folder = Path(os.path.realpath(path.parent))
            if folder.is_relative_to(environment) and (path.is_symlink() or path.is_file()):
                path.unlink()
                emptied.update([folder, *folder.parents])
        if Path(os.path.realpath(info.parent)).is_relative_to(environment):
            remove_tree(info)
        # An empty folder could still be imported, as a namespace package.
        for folder in sorted(emptied, reverse=True):
            if info.parent in folder.parents:
                with contextlib.suppress(OSError):
                    if set(os.listdir(folder)) <= {"__pycache__"}:
                        remove_tree(folder)


def _record(info: Path) -> str:
    return (read_small(info / "RECORD", 64 << 20) or b"").decode(errors="replace")


def take_in(prefix: Path, environment: Path, real: Path) -> list[Path]:
    """Moves what was installed under `prefix` into an environment that will lie at `real`."""
    uninstall(environment, distributions(prefix))
    moved = trees.merge(prefix, environment)
    point_scripts([path for path in moved if path.parent == environment / "bin"], real)
    return moved


def point_scripts(scripts: Iterable[Path], real: Path) -> None:
    python = str(real / "bin/python")
    first = f"#!{python}\n"
    if len(python) > 120 or not re.fullmatch(r"\S+", python):  # the kernel could not read such a line
        quoted = re.sub(r'(["$`\\])', r"\\\1", python)
        first = f"#!/bin/sh\n'''exec' \"{quoted}\" \"$0\" \"$@\"\n' '''\n"
    for script in scripts:
        data = b"" if script.is_symlink() else read_small(script) or b""
        if found := _SHEBANG.match(data):
            trees.rewrite(script, os.fsencode(first) + data[found.end() :])


def relocate(environment: Path, made_at: Path, real: Path) -> None:
    """For an environment that is new, so that all of its scripts name where it was made."""
    scripts = list((environment / "bin").iterdir())
    point_scripts(scripts, real)
    trees.replace_text([*scripts, environment / "pyvenv.cfg"], str(made_at), str(real))


def base_python(originals: Originals, environment: Path, required: str = "") -> tuple[Toolchain, list[str]]:
    """A Python outside the project: that of the environment, or else one that suits. Also gives notes."""
    root = originals.root
    if (environment / "pyvenv.cfg").is_file():
        base = _outside(root, environment / "bin/python")
        if base is None:
            raise Unsupported(f"The Python that {environment} was made from is gone, or lies in the project.")
        return base, []
    pinned = re.search(r"(?m)^\s*(?:\w+[-@])?(\d+)\.(\d+)", originals.text(".python-version"))
    wanted = (int(pinned[1]), int(pinned[2])) if pinned else None
    fitting = []
    for program in _pythons():
        base = _outside(root, program)
        if base and allows(required, base.version):
            if wanted in (None, base.version):
                return base, []
            fitting.append(base)
    if not fitting:
        raise Unsupported(
            f"No Python {required or '3.9 or later'} is installed, and none is ever downloaded."
        )
    return fitting[0], [
        f".python-version names a Python that is not installed, so {fitting[0].program} is used."
    ]


def _pythons() -> Iterator[Path]:
    data = installs.home_folder("XDG_DATA_HOME", ".local/share")
    of_uv = installs.home_folder("UV_PYTHON_INSTALL_DIR", str(data / "uv/python"))
    for name in ("python3", *(f"python3.{minor}" for minor in _MINOR_VERSIONS)):
        yield from installs.installed_programs(name)
    yield from sorted(of_uv.glob("*/bin/python3"), reverse=True)
    yield from sorted(
        installs.home_folder("PYENV_ROOT", ".pyenv").glob("versions/*/bin/python3"), reverse=True
    )


def _outside(root: Path, program: Path) -> Toolchain | None:
    target = installs.real(program)
    if target.is_relative_to(root) or (target.parent.parent / "pyvenv.cfg").exists():
        return None
    try:
        found = find_python(root, named=str(target))
    except DevtoolsError:
        return None
    return Toolchain(found.program, found.description, found.read, found.path, version=found.version)


def allows(required: str, version: tuple[int, ...]) -> bool:
    """The patch number is not known without running it, so the manager has the last word on that."""
    try:
        specifiers = SpecifierSet(required)
    except InvalidSpecifier:
        return True
    return any(f"{version[0]}.{version[1]}.{patch}" in specifiers for patch in range(30))
