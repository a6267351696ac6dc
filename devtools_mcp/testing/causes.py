"""Fits the causes of failure into an answer: every one is named before any gets detail."""

import json
from collections.abc import Callable
from typing import Any, Literal

from devtools_mcp.testing.ids import without_parameters
from devtools_mcp.testing.report import Cause
from devtools_mcp.testing.spec import FailureFields
from devtools_mcp.testing.variables import Clean, start_of
from devtools_mcp.text import shorten

MAX_ID = 300
_MESSAGE_CHARACTERS = 2400
_SMALLEST_ENTRY = 60
_CHARS_FOR_DETAIL = 600  # kept free however many causes there are
_SOURCE_LINES = 30
_FILES_NAMED = 10
_LOCALS_CHARACTERS = 700  # for one cause
_LOCAL_CHARACTERS = 240  # for one variable
# Ways to name a cause, longest first: the width of its headline, and how many of its tests.
_BRIEF_FORMS = ((240, 1), (120, 1), (120, 0), (70, 0))


def in_order(causes: list[Cause]) -> list[Cause]:
    """Hangs and crashes, then faults in the code, then assertions in tests; the widest first.

    After a comparison, that is the order within what the change broke, what is unknown and what is old.
    """

    def rank(cause: Cause) -> tuple[int, bool, bool, int]:
        age = (False, None, True).index(cause.already_failing)
        return age, not cause.urgent, cause.first.is_in_its_test, -cause.count

    return sorted(causes, key=rank)


def fit(
    causes: list[Cause], soft: int, hard: int, clean: Clean, source_of: Callable[[Cause], str]
) -> tuple[list[FailureFields], bool]:
    """Entries within `soft` characters, or `hard` if naming them all takes more; and whether any was cut."""
    full = [_full_entry(cause, clean) for cause in causes[: hard // _SMALLEST_ENTRY]]
    entries = _brief_entries(full, causes, soft, hard, clean)
    limit = max(soft, min(size(entries) + _CHARS_FOR_DETAIL, hard))
    chars_left = limit - size(entries)

    def set_if_it_fits(index: int, key: Literal["source", "tests", "message"], value: Any) -> None:
        nonlocal chars_left
        cost = size({key: value}) - size({key: entries[index][key]})
        if cost <= chars_left:
            entries[index][key] = value
            chars_left -= cost

    named = [index for index, entry in enumerate(entries) if "causes" not in entry]
    for index in named[:_SOURCE_LINES]:
        source = clean(source_of(causes[index]))
        set_if_it_fits(index, "source", shorten(source, 200))
        set_if_it_fits(index, "tests", full[index]["tests"][:1])
    with_locals = [index for index in named if causes[index].first.locals is not None]
    for position, index in enumerate(with_locals):
        # Half of what is left goes to the remaining causes' variables, in equal shares.
        share = max(chars_left // 2 // (len(with_locals) - position), 100)
        shown = _first_variables(causes[index].first.locals or {}, min(share, _LOCALS_CHARACTERS))
        if (cost := size({"locals": shown})) <= chars_left - _CHARS_FOR_DETAIL // 2:
            entries[index]["locals"] = shown
            chars_left -= cost
    for position, index in enumerate(named):
        # Two thirds of what is left go to the remaining messages, in equal shares.
        share = chars_left * 2 // 3 // (len(named) - position)
        share = min(max(share, 300), _MESSAGE_CHARACTERS)
        width = len(entries[index]["message"]) + share
        set_if_it_fits(index, "message", shorten(full[index]["message"], width))
    for index in named:
        set_if_it_fits(index, "tests", full[index]["tests"])

    message_was_cut = any(entries[index]["message"] != full[index]["message"] for index in named)
    return entries, message_was_cut or len(named) < len(causes)


def size(value: object) -> int:
    """Its length as JSON, with the spaces and escapes that a client may add."""
    return len(json.dumps(value))


def _first_variables(variables: dict[str, str], room: int) -> dict[str, str]:
    shown: dict[str, str] = {}
    width = min(max(room // 2, 60), _LOCAL_CHARACTERS)
    for name, text in variables.items():
        entry = {name: start_of(text, width)}
        room -= size(entry)
        if room < 0 and shown:
            break
        shown |= entry
    return shown


def _full_entry(cause: Cause, clean: Clean) -> FailureFields:
    tests = [_within_id_limit(clean(test)) for test in cause.tests[:3]]
    entry: FailureFields = {
        "message": clean(cause.first.message).strip(),
        "file": clean(cause.first.file) or None,
        "line": cause.first.line or None,
        "count": cause.count,
        "tests": list(dict.fromkeys(tests)),
        "source": "",
    }
    if cause.compared:
        entry["already_failing"] = cause.already_failing
    return entry


def _within_id_limit(test: str) -> str:
    """A cut id could not be sent back, but the test without its parameters can."""
    if len(test) <= MAX_ID:
        return test
    return without_parameters(test)[:MAX_ID]


def _brief_entries(
    full: list[FailureFields], causes: list[Cause], soft: int, hard: int, clean: Clean
) -> list[FailureFields]:
    """The longest form in which all causes fit. If none does, the last causes are counted by file."""
    if len(full) == len(causes):
        for limit in (soft, hard):
            for width, test_count in _BRIEF_FORMS:
                entries = [_brief_entry(entry, width, test_count) for entry in full]
                if size(entries) <= limit:
                    return entries
    shortest = [_brief_entry(entry, *_BRIEF_FORMS[-1]) for entry in full]
    for count in range(len(shortest), 0, -1):
        if size(shortest[:count]) >= hard:
            continue
        entries = shortest[:count] + _counted_by_file(causes[count:], clean)
        if size(entries) <= hard - _CHARS_FOR_DETAIL:
            return entries
    return _counted_by_file(causes, clean)[:1]


def _brief_entry(entry: FailureFields, width: int, test_count: int) -> FailureFields:
    headline, _, rest = entry["message"].partition("\n")
    if headline.rstrip().endswith(":") and rest.strip():  # it only announces the next line
        headline += "\n" + rest.strip().partition("\n")[0]
    return {**entry, "message": shorten(headline, width), "tests": entry["tests"][:test_count]}


def _counted_by_file(causes: list[Cause], clean: Clean) -> list[FailureFields]:
    """One entry for each of the files with most causes, and one for the rest."""
    by_file: dict[str, list[Cause]] = {}
    for cause in causes:
        by_file.setdefault(cause.first.file, []).append(cause)
    groups = sorted(by_file.items(), key=lambda group: -len(group[1]))
    entries = [_group_entry(file, group, clean) for file, group in groups[:_FILES_NAMED]]
    rest = [cause for _, group in groups[_FILES_NAMED:] for cause in group]
    if rest:
        entries.append(_group_entry("", rest, clean))
    return entries


def _group_entry(file: str, causes: list[Cause], clean: Clean) -> FailureFields:
    where = "in this file" if file else "elsewhere"
    return {
        "message": f"{len(causes)} more causes {where}",
        "file": shorten(clean(file), 120) or None,
        "line": None,
        "count": sum(cause.count for cause in causes),
        "tests": [],
        "source": "",
        "causes": len(causes),
    }
