"""Joins causes on different lines that come from one change: snapshots, and files that do not load."""

import posixpath
import re
from collections.abc import Hashable
from dataclasses import replace

from devtools_mcp.testing.report import Cause, Failure

# With more than these, one change has most likely altered each snapshot in its own way.
_KINDS_OF_DIFFERENCE = 3
_SNAPSHOT = re.compile(r"Snapshot .* mismatched|\.to\w*Snapshot\w*\(|== \[- snapshot\]|== snapshot\b")
_DIFF_HEADING = re.compile(r"\s*[-+] (?:Expected|Received|Snapshot)(?: +[-+] \d+)?")
_REMOVED = re.compile(r"\s*(?:- |Snapshot: )(.*)")
_ADDED = re.compile(r"\s*(?:\+ |Received: )(.*)")
_WORD = re.compile(r"[^\W\d]+|\S")
_UNRESOLVED = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to resolve import|Failed to load url|No module named)"""
    r""" ['"]?([^'"\s]+)"""
)
_IN_ITS_OWN_TEXT = re.compile(r"(?i)syntax|indentation|transform|parse")


def merge(causes: list[Cause]) -> list[Cause]:
    """What a change broke is never joined with what was failing already."""
    merged = []
    for already_failing in (False, None, True):
        merged += _merge_alike([cause for cause in causes if cause.already_failing is already_failing])
    return merged


def _merge_alike(causes: list[Cause]) -> list[Cause]:
    snapshots: dict[Hashable, list[Cause]] = {}
    groups: dict[Hashable, list[Cause]] = {}
    for index, cause in enumerate(causes):
        if _SNAPSHOT.search(_headline(cause.first)):
            snapshots.setdefault(_difference(cause.first), []).append(cause)
        else:
            groups.setdefault(_load_error(cause) or index, []).append(cause)
    merged = [_joined(group, group[0].first) for group in groups.values()]
    if len(snapshots) <= _KINDS_OF_DIFFERENCE:
        return merged + [_joined(group, _example(group)) for group in snapshots.values()]
    commonest_first = sorted(snapshots.values(), key=len, reverse=True)
    example = _example(commonest_first[0])
    example.message += f"\nThe snapshots differ in {len(snapshots)} ways, of which this is one."
    return [*merged, _joined([cause for group in commonest_first for cause in group], example)]


def _joined(group: list[Cause], first: Failure) -> Cause:
    tests = [first.test] if first.test else []
    tests += [test for cause in group[:3] for test in cause.tests if test != first.test]
    return replace(group[0], first=first, tests=tests, count=sum(cause.count for cause in group))


def _headline(failure: Failure) -> str:
    return failure.message.partition("\n")[0][:500]


def _load_error(cause: Cause) -> Hashable:
    """What a file's failure to load has in common with others like it. None for any other failure."""
    failure = cause.first
    if cause.urgent or not failure.test or "::" in failure.test:
        return None
    headline = _headline(failure)
    if unresolved := _UNRESOLVED.search(headline):
        module = unresolved[1]
        if module.startswith("."):  # each file has its own way to it
            module = posixpath.normpath(posixpath.join(posixpath.dirname(failure.file), module))
        return "unresolved", module
    if failure.file == failure.test and not _IN_ITS_OWN_TEXT.search(f"{failure.kind} {headline}"):
        return "load", headline
    return None


def _difference(failure: Failure) -> Hashable:
    """The words that a snapshot lost and gained. Any number is like any other."""
    removed: set[str] = set()
    added: set[str] = set()
    for line in failure.message.split("\n")[1:200]:
        for pattern, words in ((_REMOVED, removed), (_ADDED, added)):
            if (found := pattern.match(line)) and not _DIFF_HEADING.fullmatch(line):
                words.update(_WORD.findall(re.sub(r"\d+", "0", found[1])))
    return frozenset(removed - added), frozenset(added - removed)


def _example(group: list[Cause]) -> Failure:
    """The shortest of them, with only the lines at and next to a change."""
    failure = min((cause.first for cause in group), key=lambda each: len(each.message))
    headline, *lines = failure.message.split("\n")
    changed = {at for at, line in enumerate(lines) if _REMOVED.match(line) or _ADDED.match(line)}
    kept = [line for at, line in enumerate(lines) if changed & {at - 1, at, at + 1}]
    return replace(failure, message="\n".join([headline, *(kept or lines)]))
