"""Fits the causes of failure into an answer: every one is named before any gets detail."""

import json
from collections.abc import Callable
from typing import Any, Literal

from devtools_mcp.testing.report import Cause
from devtools_mcp.testing.spec import FailureFields
from devtools_mcp.text import shorten

MAX_ID = 300
MESSAGE_ROOM = 2400  # for all messages together


def in_order(causes: list[Cause]) -> list[Cause]:
    """Hangs and crashes, then faults in the code, then assertions in tests; the widest first."""

    def rank(cause: Cause) -> tuple[bool, bool, int]:
        in_its_test = cause.first.test.startswith(f"{cause.first.file}::")
        return not cause.urgent, in_its_test, -cause.count

    return sorted(causes, key=rank)


def fit(
    causes: list[Cause], soft: int, hard: int, clean: Callable[[str], str], source_of: Callable[[Cause], str]
) -> tuple[list[FailureFields], bool]:
    """Entries within `soft` characters, or `hard` if naming them all takes more; and whether any was cut."""
    most = hard // 60  # no more than these could ever be named
    full = [_full(cause, clean) for cause in causes[:most]]
    entries = _named(full, causes, soft, hard, clean)
    room = max(soft, min(size(entries) + 600, hard)) - size(entries)

    def offer(at: int, key: Literal["source", "tests", "message"], value: Any) -> None:
        nonlocal room
        cost = size({key: value}) - size({key: entries[at][key]})
        if cost <= room:
            entries[at][key] = value
            room -= cost

    named = [at for at, entry in enumerate(entries) if "causes" not in entry]
    for at in named[:30]:
        full[at]["source"] = shorten(clean(source_of(causes[at])), 200)
        offer(at, "source", full[at]["source"])
        offer(at, "tests", full[at]["tests"][:1])
    for position, at in enumerate(named):
        share = min(max(room * 2 // 3 // (len(named) - position), 300), MESSAGE_ROOM)
        offer(at, "message", shorten(full[at]["message"], share + len(entries[at]["message"])))
    for at in named:
        offer(at, "tests", full[at]["tests"])
    cut = len(named) < len(causes) or any(entries[at]["message"] != full[at]["message"] for at in named)
    return entries, cut


def size(value: object) -> int:
    """As a client that adds spaces and escapes would show it."""
    return len(json.dumps(value))


def _full(cause: Cause, clean: Callable[[str], str]) -> FailureFields:
    tests = [clean(test) for test in cause.tests[:3]]
    # A cut id could not be sent back, but the test without its parameters can.
    tests = [test if len(test) <= MAX_ID else test.partition("[")[0][:MAX_ID] for test in tests]
    return {
        "message": clean(cause.first.message).strip(),
        "file": clean(cause.first.file) or None,
        "line": cause.first.line or None,
        "count": cause.count,
        "tests": list(dict.fromkeys(tests)),
        "source": "",
    }


def _named(
    full: list[FailureFields], causes: list[Cause], soft: int, hard: int, clean: Callable[[str], str]
) -> list[FailureFields]:
    def brief(width: int, ids: int) -> list[FailureFields]:
        return [
            {
                **each,
                "message": shorten(each["message"].partition("\n")[0], width),
                "tests": each["tests"][:ids],
            }
            for each in full
        ]

    for budget in (soft, hard) if len(full) == len(causes) else ():
        for width, ids in ((240, 1), (120, 1), (120, 0), (70, 0)):
            if size(entries := brief(width, ids)) <= budget:
                return entries
    entries = brief(70, 0)
    for keep in range(len(entries), 0, -1):
        if (
            size(entries[:keep]) < hard
            and size(folded := entries[:keep] + _folded(causes[keep:], clean)) <= hard - 600
        ):
            return folded
    return _folded(causes, clean)[:1]


def _folded(causes: list[Cause], clean: Callable[[str], str]) -> list[FailureFields]:
    """Too many to name: one entry for each of the files with most, and one for the rest."""
    by_file: dict[str, list[Cause]] = {}
    for cause in causes:
        by_file.setdefault(cause.first.file, []).append(cause)
    groups = sorted(by_file.items(), key=lambda group: -len(group[1]))
    if rest := [cause for _, group in groups[10:] for cause in group]:
        groups[10:] = [("", rest)]
    return [
        {
            "message": f"{len(group)} more causes " + ("in this file" if file else "elsewhere"),
            "file": shorten(clean(file), 120) or None,
            "line": None,
            "count": sum(cause.count for cause in group),
            "tests": [],
            "source": "",
            "causes": len(group),
        }
        for file, group in groups
    ]
