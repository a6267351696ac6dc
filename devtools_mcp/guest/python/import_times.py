"""Times the installed libraries that a pytest suite imports. Arguments: the root, those already preloaded.

One process collects the tests, to see what the project's own modules import. Another then imports
those libraries as a standby would, and times each.
"""

from __future__ import annotations

import builtins
import contextlib
import gc
import importlib
import json
import os
import sys
import time
from typing import Any

from .. import events
from . import bytecode, warm

_WANTED = "--wanted"


def main() -> None:
    root, *names = sys.argv[1:]
    if _WANTED in names:
        at = names.index(_WANTED)
        _time(root, names[:at], names[at + 1 :])
    else:
        _restart(root, names, _imported_by_tests(root))


def _restart(root: str, ahead: list[str], wanted: list[str]) -> None:
    os.execv(
        sys.executable, [sys.executable, sys.argv[0], "python.import_times", root, *ahead, _WANTED, *wanted]
    )


def _imported_by_tests(root: str) -> list[str]:
    sys.path.insert(0, os.getcwd())
    bytecode.drop_stale(root)
    asked: list[str] = []
    original = builtins.__import__

    def noting(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level == 0 and warm.in_project(str((globals or {}).get("__file__")), root):
            asked.extend([name, *(f"{name}.{part}" for part in fromlist or ())])
        return original(name, globals, locals, fromlist, level)

    builtins.__import__ = noting
    importlib.import_module("pytest").main(["--collect-only", "-qqq"])
    return [name for name in dict.fromkeys(asked) if _is_installed(_file_of(sys.modules.get(name)), root)]


def _time(root: str, ahead: list[str], wanted: list[str]) -> None:
    gc.disable()
    importlib.import_module("pytest")
    warm.preload(ahead, root)
    warm.plugins_already_imported()  # reads every package's metadata once, which no library is to be charged
    times = {}
    for name in wanted:
        before, wall, busy = set(sys.modules), time.perf_counter(), time.process_time()
        with contextlib.suppress(SystemExit):
            warm.preload([name], root)  # leaves pytest's plugins alone
        # The lesser clock, so that neither a busy machine nor a library's threads inflate the gain.
        seconds = min(time.perf_counter() - wall, time.process_time() - busy)
        if any(warm.in_project(_file_of(sys.modules[new]), root) for new in set(sys.modules) - before):
            _restart(root, ahead, [other for other in wanted if other != name])  # it brings project code
        if name in sys.modules:
            times[name] = seconds
    with open(os.path.join(events.EXCHANGE, "import-times.json"), "w") as file:
        json.dump(times, file)
    os._exit(0)  # a library's thread may never end


def _file_of(module: object) -> str:
    return str(getattr(module, "__dict__", {}).get("__file__"))


def _is_installed(path: str, root: str) -> bool:
    return not warm.in_project(path, root) and any(
        folder in path.split(os.sep) for folder in ("site-packages", "dist-packages")
    )
