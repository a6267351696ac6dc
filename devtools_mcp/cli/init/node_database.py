"""The database that a Drizzle config or a knexfile names. They are read as text, never run."""

import re
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.toolchains.toolchain import text_of

# A format's file, and the key that holds the database.
_CONFIGS = {"drizzle": ("drizzle.config.*", "url"), "knex": ("knexfile.*", "filename")}
_STRING = r"""["'`]([^"'`\n]*)["'`]"""
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(?P<comment>//.*|/\*(?s:.*?)\*/)")
_PATH = rf"(?:{_STRING}|(?:path\.)?(?:join|resolve)\(\s*__dirname(?:\s*,\s*{_STRING})+\s*\))"
_FALLBACK = r"[\w.]+\s*(?:\?\?|\|\|)\s*"


def fixed_urls(format: str, folders: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each with the folder that it counts from."""
    return _urls(format, folders, before="")


def fallback_urls(format: str, folders: list[Path]) -> Iterator[tuple[Path, str]]:
    """Those that hold while a variable is not set, as in `process.env.URL ?? "file:dev.db"`."""
    return _urls(format, folders, before=_FALLBACK)


def _urls(format: str, folders: list[Path], before: str) -> Iterator[tuple[Path, str]]:
    if format not in _CONFIGS:
        return
    name, key = _CONFIGS[format]
    setting = re.compile(rf"""\b{key}["']?\s*:\s*{before}(?P<path>{_PATH})\s*[,}}]""")
    for folder in folders:
        for file in folder.glob(name):
            code = _STRING_OR_COMMENT.sub(lambda found: "" if found["comment"] else found[0], text_of(file))
            for found in setting.finditer(_for_development(code)):
                yield folder, "/".join(re.findall(_STRING, found["path"]))


def _for_development(code: str) -> str:
    """That section, if the file has one for each environment."""
    start = re.search(r"""\bdevelopment["']?\s*:\s*\{""", code)
    if start is None:
        return "" if re.search(r"""\b(?:production|staging|test)["']?\s*:""", code) else code
    section = code[start.end() :]
    depth = 1
    for brace in re.finditer("[{}]", section):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return section[: brace.end()]
    return ""
