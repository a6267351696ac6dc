"""Runs pytest as `python -m pytest` would. Arguments: the root, `cold` or a time, libraries to preload.

Given a time, it is a standby: it imports pytest, then waits for its input to end, which means
that the project is in view and the request is there.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import runpy
import sys

from .. import events
from . import bytecode, warm


def main() -> None:
    root, started, *libraries = sys.argv[1:]
    here = os.getcwd()
    sys.path.insert(0, here)
    bytecode.drop_stale(root)
    if started == "cold":
        _import_ahead(root, libraries)
    else:
        _stand_by(root, here, int(started), libraries)
    out = events.Events()
    out.emit("begin", standby=started != "cold")
    if problem := _missing_pytest():
        out.emit("missing", message=problem)
        sys.exit(4)
    # Importing pytest's plugins early was our doing, so its warning about that is not the project's.
    quiet = (
        ["-W", "ignore::pytest.PytestAssertRewriteWarning"]
        if libraries and warm.plugins_already_imported()
        else []
    )
    sys.argv[1:] = [*quiet, *events.request()["arguments"]]
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as leaving:
        out.emit("end", exit_code=int(leaving.code) if isinstance(leaving.code, int) else 1)
        raise


def _import_ahead(root: str, libraries: list[str]) -> None:
    """A cold start does this too, so that both kinds of run give one result."""
    gc.disable()
    with contextlib.suppress(ImportError):
        importlib.import_module("pytest")
    warm.preload(libraries, root)
    gc.freeze()  # spares pytest's own collections, and the exit, a walk through all of it
    gc.enable()


def _stand_by(root: str, here: str, started_ns: int, libraries: list[str]) -> None:
    misses = warm.Misses()
    sys.meta_path.append(misses)
    _import_ahead(root, libraries)
    for name in getattr(sys.modules.get("_pytest.config"), "default_plugins", ()):
        importlib.import_module(f"_pytest.{name}")
    sys.meta_path.remove(misses)
    with open(os.path.join(events.EXCHANGE, "warm"), "w"):
        pass
    os.read(0, 1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.chdir(here)  # the same path, now with the project at it
    if "pytest" not in sys.modules or warm.is_outdated(root, started_ns, misses.names):
        os.execv(
            sys.executable, [sys.executable, sys.argv[0], "python.pytest_main", root, "cold", *libraries]
        )
    bytecode.drop_stale(root)


def _missing_pytest() -> str | None:
    try:
        version = importlib.import_module("pytest").__version__
    except ModuleNotFoundError as error:
        return f"{error.name} is not installed"
    major = version.partition(".")[0]
    return (
        f"pytest {version} is too old (7 or later is needed)" if major in ("2", "3", "4", "5", "6") else None
    )
