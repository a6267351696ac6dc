"""Imports libraries ahead of a run, and notices when that could change the run's result."""

from __future__ import annotations

import contextlib
import functools
import glob
import importlib
import importlib.util
import os
import sys


class MissingModules:
    """Goes last in sys.meta_path, so it is asked only for modules that no other finder has. Notes them."""

    def __init__(self) -> None:
        # Python looked for these two at its start.
        self.names = {"sitecustomize", "usercustomize"} - set(sys.modules)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if path is None:  # a top-level module
            self.names.add(name)


def preload(names: list[str], root: str) -> None:
    """Import installed libraries. Project code and pytest's plugins must be left to pytest."""
    for name in names:
        top = name.partition(".")[0]
        spec = importlib.util.find_spec(top)
        if not spec or not spec.origin:
            continue
        if in_project(spec.origin, root) or top in _plugin_packages():
            continue
        with contextlib.suppress(Exception):  # the tests will meet the same error, and show it
            importlib.import_module(name)


def plugins_already_imported() -> set[str]:
    return _plugin_packages() & set(sys.modules)


def in_project(path: str, root: str) -> bool:
    return _under(path, root) and not _under(path, sys.prefix)


def file_of(module: object) -> str | None:
    """Read from `__dict__`, because asking a lazy module for an attribute would load it."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


def is_outdated(root: str, since_ns: int, missing: set[str]) -> bool:
    """Whether a process started now, with the project mounted, could have imported anything else."""
    importlib.invalidate_caches()
    sys.path_importer_cache.clear()
    loaded = {name.partition(".")[0] for name in sys.modules}
    watched = {sys.executable, os.path.join(sys.prefix, "pyvenv.cfg")}
    for folder in sys.path:
        if in_project(folder, root):
            if loaded & _modules_in(folder):  # the project shadows a module that is loaded
                return True
        elif os.path.isdir(folder):
            watched.add(folder)
            watched.update(glob.glob(os.path.join(glob.escape(folder), "*.pth")))

    for module in list(sys.modules.values()):
        file = file_of(module)
        if file is None:
            continue
        if in_project(file, root) or not os.path.isfile(file):
            return True
        watched.add(file)
        watched.add(os.path.dirname(file))

    if any(_has_changed(path, since_ns) for path in watched):
        return True
    return any(importlib.util.find_spec(name) for name in missing - loaded)


def _has_changed(path: str, since_ns: int) -> bool:
    try:
        return os.stat(path).st_ctime_ns >= since_ns
    except FileNotFoundError:
        return False


def _under(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(os.path.join(folder, ""))


def _modules_in(folder: str) -> set[str]:
    try:
        names = os.listdir(folder)
    except OSError:
        return set()
    files = {name.partition(".")[0] for name in names if name.endswith((".py", ".pyc", ".so", ".pyd"))}
    packages = {name for name in names if os.path.isfile(os.path.join(folder, name, "__init__.py"))}
    return files | packages


@functools.cache
def _plugin_packages() -> set[str]:
    """The top-level names of every installed distribution that has a pytest plugin."""
    from importlib import metadata

    names = set()
    for distribution in metadata.distributions():
        if any(point.group == "pytest11" for point in distribution.entry_points):
            for file in distribution.files or ():
                names.add(file.parts[0].removesuffix(".py"))
    return names
