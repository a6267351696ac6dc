"""Fits any number of problems into one answer, so that no kind of problem is crowded out."""

import json
from collections import Counter

from devtools_mcp.commands.problems import Problem
from devtools_mcp.commands.spec import ProblemFields
from devtools_mcp.text import shorten

_MAX_MESSAGE = 500
_MAX_OTHER_PLACES = 8  # for one message, when not all fit
_MAX_RULES = 12
_LEAST_CHARS_A_PROBLEM = 8

Groups = dict[str, list[Problem]]  # by message, in the order of the output


def fit(problems: list[Problem], chars_left: int) -> tuple[list[ProblemFields], bool]:
    """One entry for each message, within `chars_left` as JSON; and whether anything was left out."""
    groups: Groups = {}
    for problem in problems:
        groups.setdefault(problem.message, []).append(problem)
    all_may_fit = len(problems) * _LEAST_CHARS_A_PROBLEM < chars_left
    if all_may_fit:
        entries, cut = _fit(groups, chars_left, len(problems))
        if not cut:
            return entries, False
    return _fit(groups, chars_left, _MAX_OTHER_PLACES)


def _fit(groups: Groups, chars_left: int, places: int) -> tuple[list[ProblemFields], bool]:
    chosen = {}
    for message in _by_importance(groups):
        entry = _entry(groups[message], places)
        chars_left -= len(json.dumps(entry)) + len(", ")
        if chars_left < 0:
            break
        chosen[message] = entry

    # They are shown in the order of the output, but with the errors first.
    messages = [message for message in groups if message in chosen]
    messages.sort(key=lambda message: not groups[message][0].is_error)
    entries = [chosen[message] for message in messages]

    uncut = [entry for entry in entries if entry["message"] in groups]
    shown = sum(1 + len(entry["also"]) for entry in uncut)
    total = sum(len(group) for group in groups.values())
    return entries, shown < total


def _by_importance(groups: Groups) -> list[str]:
    """Errors go first. Among them, each rule's first message comes before any rule's second."""
    seen_of_rule = Counter[str]()
    ranks = {}
    for message, group in groups.items():
        first = group[0]
        rule = first.rule
        seen_of_rule[rule] += 1
        ranks[message] = (not first.is_error, seen_of_rule[rule])
    return sorted(groups, key=lambda message: ranks[message])


def tally(problems: list[Problem]) -> dict[str, int]:
    """The commonest rules."""
    counts = Counter(problem.rule for problem in problems)
    return dict(counts.most_common(_MAX_RULES))


def _entry(group: list[Problem], places: int) -> ProblemFields:
    first, *others = group
    return {
        "file": first.file,
        "line": first.line,
        "message": shorten(first.message, _MAX_MESSAGE),
        "count": len(group),
        "also": [each.place for each in others[:places]],
    }
