"""Turns a sandbox's view of the project into another revision, and then becomes the command.

Arguments: the exchange folder, then the command. git/restoring.py writes the plan.
"""

import contextlib
import json
import os
import shutil
import signal
import sys

_LINK = "120000"
_EXECUTABLE = "100755"


def main() -> None:
    exchange, *argv = sys.argv[1:]
    with open(os.path.join(exchange, "revision.json"), encoding="ascii") as file:
        plan = json.load(file)
    here = os.getcwd()
    os.chdir(plan["root"])
    for path in plan["remove"]:
        _remove(path)
        with contextlib.suppress(OSError):  # git has no empty folders, and Python could import one
            os.removedirs(os.path.dirname(path))
    with open(os.path.join(exchange, "revision.data"), "rb") as data:
        for path, mode, size in plan["restore"]:
            _write(path, mode, data.read(size))
    with open(os.path.join(exchange, "revision.done"), "w"):
        pass
    os.chdir(here)
    if sys.platform != "win32":  # Python ignores these, and the command would inherit that
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execvp(argv[0], argv)


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def _write(path: str, mode: str, content: bytes) -> None:
    _remove(path)
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    if mode == _LINK:
        os.symlink(os.fsdecode(content), path)
        return
    with open(path, "wb") as file:
        file.write(content)
    os.chmod(path, 0o755 if mode == _EXECUTABLE else 0o644)


if __name__ == "__main__":
    main()
