"""What an answer keeps of a long plan. The project's newest migration stays, and each cut is marked."""

import itertools
import posixpath
import re

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.model import Format, Step
from devtools_mcp.text import plural, shorten

_LEAST_SQL = 300  # a shorter piece of a migration tells nothing
_FOR_A_MARK = 60
_ADDED_TO = re.compile(r"(?:Creates \w+|Adds column|Adds .*? on) (?:\w+\.)??(\w+)(?:\.\w+)?[ :.]")


def by_interest(source: Format, steps: list[Step]) -> list[Step]:
    """The newest of each folder, then the older ones. Those of installed packages come last."""
    newest_first = steps if source.undoing else steps[::-1]
    newest: dict[str, str] = {}
    for step in newest_first:
        newest.setdefault(posixpath.dirname(step.path), step.name)
    last_ones = set(newest.values())

    def rank(step: Step) -> tuple[bool, bool]:
        return not _is_in_project(source, step), step.name not in last_ones

    return sorted(newest_first, key=rank)


def _is_in_project(source: Format, step: Step) -> bool:
    try:
        return source.folder.files.exists(step.path)
    except DevtoolsError:  # it lies outside, or is hidden
        return False


def sql_that_fits(texts: dict[str, str], ranked: list[Step], limit: int) -> str:
    """`texts` has the SQL of each step by its name, in the order in which they run."""
    whole = "\n\n".join(texts.values())
    if len(whole) <= limit:
        return whole
    kept = {}
    left = limit - _FOR_A_MARK
    for step in ranked:
        # One long migration leaves some room for the others.
        room = (left if step is ranked[-1] else left * 2 // 3) - _FOR_A_MARK
        if room < _LEAST_SQL:
            break
        kept[step.name] = shorten(texts[step.name], room)
        left -= len(kept[step.name]) + _FOR_A_MARK

    parts = []
    for is_kept, names in itertools.groupby(texts, key=lambda name: name in kept):
        if is_kept:
            parts += [kept[name] for name in names]
        else:
            parts.append(f"-- [The SQL of {plural(len(list(names)), 'migration')} is left out here.]")
    return "\n\n".join(parts)


def first_effects(effects: list[str], limit: int, newest_sql: str = "") -> list[str]:
    """Only additions are cut if that is enough, and those to a table that `newest_sql` names are cut last."""
    if len(effects) <= limit:
        return effects
    words = set(re.findall(r"\w+", newest_sql))

    def rank(index: int) -> int:
        added = _ADDED_TO.match(effects[index])
        if not added:
            return 0
        return 1 if added[1] in words else 2

    kept = sorted(sorted(range(len(effects)), key=rank)[: limit - 1])
    return [*(effects[index] for index in kept), f"[{len(effects) - len(kept):,} more effects are left out.]"]
