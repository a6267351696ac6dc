"""Finds the installed files that a project's scripts give to ts-node, as in `ts-node node_modules/a/cli.js`.

ts-node looks for tsconfig.json above the real path of such a file. Above the real node_modules lies the
real project, which a copy must not use. So these files are copied too.
"""

import itertools
import json
import os
import re
from collections.abc import Iterator

from devtools_mcp.storage import read_small
from devtools_mcp.toolchains.toolchain import table_at

_ARGUMENTS = re.compile(r"\bts-node[\w-]*(\s[^&|;]*)")
_WORD = re.compile(r"[\w@.+=/-]+")


def entry_files(module_folders: list[str]) -> set[str]:
    """By their real paths, each inside one of these node_modules folders."""
    inside = tuple(os.path.join(top, "") for top in module_folders)
    files = set()
    for package in map(os.path.dirname, module_folders):
        for path in _named_by_scripts(package):
            for ending in ("", ".js"):
                file = os.path.realpath(os.path.join(package, path + ending))
                if file.startswith(inside) and os.path.isfile(file):
                    files.add(file)
    return files


def _named_by_scripts(package: str) -> Iterator[str]:
    try:
        manifest = json.loads(read_small(os.path.join(package, "package.json")) or b"{}")
    except (ValueError, RecursionError):
        return
    if not isinstance(manifest, dict):
        return
    for command in table_at(manifest, "scripts").values():
        for arguments in _ARGUMENTS.findall(str(command)):
            for before, word in itertools.pairwise(["", *_WORD.findall(arguments)]):
                # A copy of a preloaded module would be loaded a second time, beside the real one.
                if "node_modules/" in word and before not in ("-r", "--require"):
                    yield word
