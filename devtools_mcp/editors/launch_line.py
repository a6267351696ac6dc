"""The server's entry in a host's settings."""

import re
from typing import Any

from devtools_mcp.editors.files.document import listed

SERVER = "devtools"  # no underscore: Gemini splits tool names at them
PROGRAM = "devtools-mcp"
TOOLSETS_VARIABLE = "DEVTOOLS_TOOLSETS"

_OUR_PROGRAM = re.compile(r"(?:^|[\\/])devtools[-_]mcp(?:\.exe)?$")


def arguments(source: str, *options: str) -> list[str]:
    return ["--from", source, PROGRAM, *options]


def is_our_server(entry: Any) -> bool:
    """However it is started. Browser tools are often given the name `devtools` too."""
    if not isinstance(entry, dict):
        return False
    if not any(key in entry for key in ("command", "url", "httpUrl")):
        return True  # it starts nothing yet, so it is no other server's
    words = [entry.get("command"), *listed(entry, "args")]
    return any(isinstance(word, str) and _OUR_PROGRAM.search(word) for word in words)


def source_of(entry: Any) -> str | None:
    words = listed(entry, "args")
    if "--from" not in words[:-1] or not is_our_server(entry):
        return None
    source = words[words.index("--from") + 1]
    return source if isinstance(source, str) else None


def carry_over(old: list[Any], new: list[str]) -> list[Any]:
    """The new arguments, with the options that the user has given to uvx or to the server."""
    _, source, _, *options = new  # as `arguments` makes them
    words = _with_source(old, source)
    if options and options[0] not in words:
        words += options
    return words


def _with_source(old: list[Any], source: str) -> list[Any]:
    if "--from" in old:
        at = old.index("--from") + 1
        before, after = old[:at], old[at + 1 :]
        if PROGRAM in after:
            return [*before, source, *after]
    # It was started in another way. Only what follows the program's name is meant for the server.
    return [*arguments(source), *_after_program(old)]


def _after_program(words: list[Any]) -> list[Any]:
    start = 0
    for at, word in enumerate(words):
        is_root = at > 0 and words[at - 1] == "--root"  # a project's folder may have our name
        if _OUR_PROGRAM.search(str(word)) and not is_root:
            start = at + 1
    return words[start:]
