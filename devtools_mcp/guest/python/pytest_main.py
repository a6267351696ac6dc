"""Runs pytest as `python -m pytest` would. Arguments: the root, `cold` or a time, libraries to preload.

Given a time (when it was started), it is a standby: it imports pytest, then waits for its input to end.
That means that the project is mounted and the request has been written.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import runpy
import sys

from .. import events
from ..failures import Describer
from . import bytecode, warm

_TOO_OLD = ("2", "3", "4", "5", "6")  # major versions of pytest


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
        sys.exit(events.EXIT_MISSING)

    arguments = events.request()["arguments"]
    if libraries and warm.plugins_already_imported():
        # A preloaded library imported a plugin. pytest would warn of that, but the project is not to blame.
        arguments = ["-W", "ignore::pytest.PytestAssertRewriteWarning", *arguments]
    sys.argv[1:] = arguments
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as leaving:
        code = int(leaving.code) if isinstance(leaving.code, int) else 1
        out.emit("end", exit_code=code)
        raise
    except Exception as error:  # as from a plugin that sets up the project before pytest reports anything
        out.emit("failure", id="", **Describer(root).describe(error))
        raise


def _import_ahead(root: str, libraries: list[str]) -> None:
    """A cold start does this too, so that both kinds of run give one result."""
    gc.disable()
    with contextlib.suppress(ImportError):
        importlib.import_module("pytest")
    warm.preload(libraries, root)
    gc.freeze()  # so that later garbage collections, and the one at exit, skip all that was imported
    gc.enable()


def _stand_by(root: str, here: str, started_ns: int, libraries: list[str]) -> None:
    missing = warm.MissingModules()
    sys.meta_path.append(missing)
    _import_ahead(root, libraries)
    builtin_plugins = getattr(sys.modules.get("_pytest.config"), "default_plugins", ())
    for name in builtin_plugins:
        importlib.import_module(f"_pytest.{name}")
    sys.meta_path.remove(missing)

    _wait_for_request()
    os.chdir(here)  # the same path, now with the project at it
    if "pytest" not in sys.modules or warm.is_outdated(root, started_ns, missing.names):
        arguments = [sys.argv[0], "python.pytest_main", root, "cold", *libraries]
        os.execv(sys.executable, [sys.executable, *arguments])
    bytecode.drop_stale(root)


def _wait_for_request() -> None:
    with open(os.path.join(events.EXCHANGE, "warm"), "w"):
        pass  # the file tells the worker that this standby is ready
    os.read(0, 1)
    with open(os.devnull, "rb") as nothing:  # the tests get the same input as in a cold run
        os.dup2(nothing.fileno(), 0)


def _missing_pytest() -> str | None:
    try:
        version = importlib.import_module("pytest").__version__
    except ModuleNotFoundError as error:
        return f"{error.name} is not installed"
    except (AttributeError, OSError):  # an empty folder of its name, or links to files that are not shown
        return "pytest's files cannot be read"
    major = version.partition(".")[0]
    if major in _TOO_OLD:
        return f"pytest {version} is too old (7 or later is needed)"
    return None
