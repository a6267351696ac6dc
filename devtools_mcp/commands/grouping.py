"""Fits any number of problems into one answer, so that no kind of problem is crowded out."""

import json
from collections import Counter

from devtools_mcp.commands.problems import Problem
from devtools_mcp.commands.spec import ProblemFields
from devtools_mcp.text import shorten

_MESSAGE = 500
_OTHER_PLACES = 8  # for one message, when not all fit
_RULES = 12


def fit(problems: list[Problem], chars_left: int) -> tuple[list[ProblemFields], bool]:
    """One entry for each message, within `chars_left` as JSON; and whether anything was left out."""
    groups: dict[str, list[Problem]] = {}
    for problem in problems:
        groups.setdefault(problem.message, []).append(problem)
    # Each problem takes at least 8 characters, so a flood is not tried whole.
    if len(problems) * 8 < chars_left:
        entries, cut = _fit(groups, chars_left, len(problems))
        if not cut:
            return entries, False
    return _fit(groups, chars_left, _OTHER_PLACES)


def _fit(groups: dict[str, list[Problem]], chars_left: int, places: int) -> tuple[list[ProblemFields], bool]:
    # Errors go first; among them, each rule's first message before any rule's second.
    turns = Counter[str]()
    ranked = []
    for position, (first, *_) in enumerate(groups.values()):
        turns[rule := first.rule] += 1
        ranked.append((not first.is_error, turns[rule], position, first.message))
    chosen = []
    for is_warning, _, position, message in sorted(ranked):
        entry = _entry(groups[message], places)
        chars_left -= len(json.dumps(entry)) + 2
        if chars_left < 0:
            break
        chosen.append((is_warning, position, entry))
    entries = [entry for *_, entry in sorted(chosen, key=lambda each: each[:2])]
    whole = sum(1 + len(entry["also"]) for entry in entries if entry["message"] in groups)
    return entries, whole < sum(map(len, groups.values()))


def tally(problems: list[Problem]) -> dict[str, int]:
    """The commonest rules."""
    return dict(Counter(problem.rule for problem in problems).most_common(_RULES))


def _entry(group: list[Problem], places: int) -> ProblemFields:
    first, *others = group
    return {
        "file": first.file,
        "line": first.line,
        "message": shorten(first.message, _MESSAGE),
        "count": len(group),
        "also": [each.place for each in others[:places]],
    }
