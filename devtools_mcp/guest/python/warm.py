"""Imports libraries ahead of a run, and notices when that could change the run's result."""

from __future__ import annotations

import contextlib
import functools
import glob
import importlib
import importlib.util
import os
import sys


class Misses:
    """The last finder: notes the top-level modules that were looked for and not found."""

    def __init__(self) -> None:
        self.names = {"sitecustomize", "usercustomize"} - set(sys.modules)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if path is None:
            self.names.add(name)


def preload(names: list[str], root: str) -> None:
    """Import installed libraries. Project code and pytest's plugins must be left to pytest."""
    for name in names:
        top = name.partition(".")[0]
        spec = importlib.util.find_spec(top)
        if spec and spec.origin and not in_project(spec.origin, root) and top not in _plugin_packages():
            with contextlib.suppress(Exception):  # the tests will meet the same error, and show it
                importlib.import_module(name)


def plugins_already_imported() -> set[str]:
    return _plugin_packages() & set(sys.modules)


def in_project(path: str, root: str) -> bool:
    return _under(path, root) and not _under(path, sys.prefix)


def is_outdated(root: str, since_ns: int, missed: set[str]) -> bool:
    """Whether a process started now, with the project in view, could have imported anything else."""
    importlib.invalidate_caches()
    sys.path_importer_cache.clear()
    loaded = {name.partition(".")[0] for name in sys.modules}
    watched = [sys.executable, os.path.join(sys.prefix, "pyvenv.cfg")]
    for folder in sys.path:
        if in_project(folder, root):
            if loaded & _modules_in(folder):
                return True
        elif os.path.isdir(folder):
            watched += [folder, *glob.glob(os.path.join(glob.escape(folder), "*.pth"))]
    for module in list(sys.modules.values()):
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str):
            if in_project(file, root) or not os.path.isfile(file):
                return True
            watched += [file, os.path.dirname(file)]
    for path in set(watched):
        with contextlib.suppress(FileNotFoundError):
            if os.stat(path).st_ctime_ns >= since_ns:
                return True
    return any(importlib.util.find_spec(name) for name in missed - loaded)


def _under(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(os.path.join(folder, ""))


def _modules_in(folder: str) -> set[str]:
    try:
        names = os.listdir(folder)
    except OSError:
        return set()
    files = {name.partition(".")[0] for name in names if name.endswith((".py", ".pyc", ".so", ".pyd"))}
    return files | {name for name in names if os.path.isfile(os.path.join(folder, name, "__init__.py"))}


@functools.cache
def _plugin_packages() -> set[str]:
    from importlib import metadata

    return {
        file.parts[0].removesuffix(".py")
        for distribution in metadata.distributions()
        if any(point.group == "pytest11" for point in distribution.entry_points)
        for file in distribution.files or ()
    }
