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
    if _WANTED in names:  # the second process
        at = names.index(_WANTED)
        _time_imports(root, preloaded=names[:at], wanted=names[at + 1 :])
    else:
        _restart(root, preloaded=names, wanted=_imported_by_tests(root))


def _restart(root: str, preloaded: list[str], wanted: list[str]) -> None:
    """Go on in a fresh interpreter, since an import cannot be undone."""
    arguments = [sys.argv[0], "python.import_times", root, *preloaded, _WANTED, *wanted]
    os.execv(sys.executable, [sys.executable, *arguments])


def _imported_by_tests(root: str) -> list[str]:
    sys.path.insert(0, os.getcwd())
    bytecode.drop_stale(root)
    imported: list[str] = []
    original = builtins.__import__

    def record(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        importer = str((globals or {}).get("__file__"))
        if level == 0 and warm.in_project(importer, root):
            imported.append(name)
            imported.extend(f"{name}.{part}" for part in fromlist or ())  # these may be submodules
        return original(name, globals, locals, fromlist, level)

    builtins.__import__ = record
    importlib.import_module("pytest").main(["--collect-only", "-qqq"])
    return [name for name in dict.fromkeys(imported) if _is_installed(_file_of(name), root)]


def _time_imports(root: str, preloaded: list[str], wanted: list[str]) -> None:
    gc.disable()
    importlib.import_module("pytest")
    warm.preload(preloaded, root)
    warm.plugins_already_imported()  # its first call is slow, and must not count as a library's time
    times = {}
    for name in wanted:
        modules_before = set(sys.modules)
        seconds = _time_import(name, root)
        new_modules = set(sys.modules) - modules_before
        if any(warm.in_project(_file_of(module), root) for module in new_modules):
            # It imports project code, so it cannot be preloaded. Start again without it.
            _restart(root, preloaded, [other for other in wanted if other != name])
        if name in sys.modules:
            times[name] = seconds
    with open(os.path.join(events.EXCHANGE, "import-times.json"), "w") as file:
        json.dump(times, file)
    os._exit(0)  # a library's thread may never end


def _time_import(name: str, root: str) -> float:
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    with contextlib.suppress(SystemExit):
        warm.preload([name], root)  # leaves pytest's plugins alone
    # Take the lesser clock, so that neither a busy machine nor a library's threads inflate the gain.
    return min(time.perf_counter() - wall_start, time.process_time() - cpu_start)


def _file_of(module_name: str) -> str:
    return warm.file_of(sys.modules.get(module_name)) or ""


def _is_installed(path: str, root: str) -> bool:
    if warm.in_project(path, root):
        return False
    folders = path.split(os.sep)
    return "site-packages" in folders or "dist-packages" in folders
