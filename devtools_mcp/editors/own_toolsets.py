"""A list of toolsets that the user gave to the server's entry. It stays, as far as the profile allows."""

from typing import Any

from devtools_mcp.dispatch.catalog import TOOLSETS, parse_toolsets
from devtools_mcp.editors.files.document import Keys, listed, lookup
from devtools_mcp.editors.launch_line import TOOLSETS_VARIABLE
from devtools_mcp.errors import DevtoolsError

_OPTION = "--toolsets"


def given_in(entry: Any, our_values: list[Any]) -> str | None:
    """The user's list, if the server will go by one. Its option counts before the variable."""
    words = listed(entry, "args")
    if positions := _positions(words):
        return str(words[positions[-1]]).removeprefix(f"{_OPTION}=")
    variable = lookup(entry, "env", TOOLSETS_VARIABLE)
    return variable if isinstance(variable, str) and variable not in our_values else None


def narrowed(entry: Any, allowed: tuple[str, ...]) -> dict[Keys, Any]:
    """The values of the entry to replace, so that `all` does not take in toolsets that are newer than it."""
    replacements: dict[Keys, Any] = {}
    variable = lookup(entry, "env", TOOLSETS_VARIABLE)
    if isinstance(variable, str) and _within(variable, allowed) != variable:
        replacements["env", TOOLSETS_VARIABLE] = _within(variable, allowed)

    words = listed(entry, "args").copy()
    for at in _positions(words):
        option, equals, names = str(words[at]).rpartition("=")
        words[at] = option + equals + _within(names, allowed)
    if words != listed(entry, "args"):
        replacements[("args",)] = words
    return replacements


def _positions(words: list[Any]) -> list[int]:
    """Where the option's values stand, as `--toolsets a` or as `--toolsets=a`."""
    positions = []
    for at, word in enumerate(words):
        follows_option = at > 0 and words[at - 1] == _OPTION
        if follows_option or str(word).startswith(f"{_OPTION}="):
            positions.append(at)
    return positions


def _within(names: str, allowed: tuple[str, ...]) -> str:
    try:
        chosen = parse_toolsets(names.strip())
    except DevtoolsError:  # such as a `${NAME}`, which only the host can expand
        return names
    if chosen <= set(allowed):
        return names
    kept = [name for name in TOOLSETS if name in chosen and name in allowed]
    return ",".join(kept or allowed)  # an empty list would mean all
