"""Removes what a private server or a copy leaves, however its user ends.

A small process waits for the end of its input, which comes when the worker finishes or is killed.
If that process is killed too, the next user sweeps up what nobody holds a lock on.
"""

import contextlib
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devtools_mcp import storage
from devtools_mcp.databases.private_servers.program import ServerHome, Site
from devtools_mcp.databases.private_servers.shared_memory import free_segment_of
from devtools_mcp.errors import DevtoolsError

if TYPE_CHECKING:
    from devtools_mcp.settings.project import Project

_WAIT = """import sys
request = sys.stdin.buffer.read()
if not request.endswith(b"done"):
    sys.path[:] = sys.argv[1:]
    from devtools_mcp.databases.private_servers.janitor import after_kill
    after_kill(request)
"""
_SOCKETS = "devtools-copy-"
_LONGEST_TEMP_PATH = 55  # the path of a socket may have about 100 bytes

CleanUp = tuple[Callable[[Any], None], object]  # a module's function, and its argument as JSON values


def private_home(
    project: "Project", if_killed: CleanUp | None = None
) -> contextlib.AbstractContextManager[ServerHome]:
    return home_at(Site.of(project), if_killed)


@contextlib.contextmanager
def home_at(site: Site, if_killed: CleanUp | None = None) -> Iterator[ServerHome]:
    """`if_killed` removes whatever else the caller makes, if the caller cannot."""
    copies = storage.private_folder(site.state / "copies").resolve()
    folder = copies / os.urandom(6).hex()
    janitor = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WAIT, str(Path(__file__).parents[3]), *filter(None, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )
    assert janitor.stdin
    with janitor, janitor.stdin as pipe:
        request: list[object] = [str(folder)]
        if if_killed:
            function, argument = if_killed
            request += [function.__module__, function.__name__, argument]
        pipe.write(json.dumps(request).encode())
        with storage.locked(copies / "lock", timeout=120):
            sweep(copies)
            held = storage.try_lock(storage.private_folder(folder) / "held")
        try:
            _sockets(folder).mkdir(mode=0o700)  # fails if another user has put something there
            yield ServerHome(site, folder, _sockets(folder))
        finally:
            if held is not None:
                os.close(held)
            _remove(folder)
            with contextlib.suppress(OSError):
                pipe.write(b"done")


def sweep(copies: Path) -> None:
    """Remove each home whose user has ended."""
    for folder in copies.glob("[0-9a-f]" * 12):
        with contextlib.suppress(OSError):
            if (held := storage.try_lock(folder / "held")) is not None:
                os.close(held)
                _remove(folder)


def after_kill(request: bytes) -> None:
    folder, *clean_up = json.loads(request)
    for pause in (0, 0.2, 1):  # the sandbox, and the sessions on a shared server, take a moment to end
        time.sleep(pause)
        _remove(Path(folder))
        if clean_up:
            module, function, argument = clean_up
            with contextlib.suppress(DevtoolsError):
                getattr(importlib.import_module(module), function)(argument)


def _sockets(folder: Path) -> Path:
    temp = os.path.realpath(tempfile.gettempdir())
    if len(temp) > _LONGEST_TEMP_PATH and os.name != "nt":
        temp = os.path.realpath("/tmp")
    return Path(temp, _SOCKETS + folder.name)


def _remove(folder: Path) -> None:
    free_segment_of(folder / "data" / "cluster")
    storage.remove_tree(_sockets(folder))
    storage.remove_tree(folder)
