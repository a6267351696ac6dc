"""pytest's ids start at its rootdir. Ours start at the project's root."""

from __future__ import annotations

import os
from typing import Any

from .. import events

_ROOT: str = events.request()["root"]


def id_of(config: Any, nodeid: str) -> str:
    if not hasattr(config, "devtools_prefix"):  # worked out once, as every test needs it several times
        rootdir = _from_root(config.rootpath)
        config.devtools_prefix = "" if rootdir == "." else f"{rootdir}/"
    if config.devtools_prefix.startswith("../"):  # the rootdir is above the project
        path, separator, rest = nodeid.partition("::")
        return _from_root(config.rootpath / path) + separator + rest
    return f"{config.devtools_prefix}{nodeid}"


def _from_root(path: os.PathLike[str]) -> str:
    return os.path.relpath(path, _ROOT).replace(os.sep, "/")
