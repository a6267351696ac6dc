"""Keeps a server's files as they are just after its set-up, since a copy is many times quicker."""

import os
import shutil
import zlib
from collections.abc import Callable

from devtools_mcp.databases.private_servers.program import ServerHome
from devtools_mcp.services.spec import ServiceSpec
from devtools_mcp.storage import locked, private_folder, remove_tree, signature

KEEP_TEMPLATES = 6
_FORMAT = 1  # raise it when a kind's set-up changes
_WAIT_SECONDS = 200


def fill(home: ServerHome, spec: ServiceSpec, set_up: Callable[[], None]) -> None:
    """Makes `home.cluster`. `set_up` does that the slow way, and must run no project code."""
    identity = [_FORMAT, str(spec.server), signature(spec.server), spec.user, spec.database]
    folder = private_folder(spec.templates)
    template = folder / f"{spec.kind}-{zlib.crc32(ascii(identity).encode()):08x}"
    with locked(folder / "lock", timeout=_WAIT_SECONDS):
        if template.is_dir():
            os.utime(template)
            shutil.copytree(template, home.cluster, copy_function=shutil.copyfile)
            return
        set_up()
        partial = folder / "partial"
        remove_tree(partial)
        shutil.copytree(home.cluster, partial, copy_function=shutil.copyfile)
        partial.rename(template)
        newest_first = sorted(folder.glob("*-*"), key=os.path.getmtime, reverse=True)
        for old in newest_first[KEEP_TEMPLATES:]:
            old.rename(partial)  # or a kill could leave half of one under its name
            remove_tree(partial)
