"""Fits a change set of any size into a result: by file if it can, else by folder."""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import NotRequired, TypedDict

from devtools_mcp.changes.ignored import IgnoredPaths
from devtools_mcp.changes.model import ChangeSet, Entry, Kind, parents_of
from devtools_mcp.changes.renames import without_half_renames
from devtools_mcp.changes.screen import MOVED
from devtools_mcp.workspace.paths import display_path

_FEW = 10  # so few files of build output are named one by one
_GROUPS = ("deleted", "modified", "mode", "added", "renamed")


class ChangeFields(TypedDict):
    path: str  # a folder's ends in a slash
    kind: Kind
    count: NotRequired[int]  # of the files that a folder stands for
    old_path: NotRequired[str]


class SkippedFields(TypedDict):
    path: str
    reason: str


class ChangeSetFields(TypedDict, total=False):
    changes: list[ChangeFields]
    changes_count: int
    skipped: list[SkippedFields]
    skipped_count: int


def summarise(fields: ChangeSetFields, root: Path, changes: ChangeSet, characters: int) -> None:
    """`characters` is for the changes, and half as much again for what is skipped."""
    entries = without_half_renames(visible(changes.entries))
    fields["changes"] = _fit(entries, build_folders(root, entries), characters)
    fields["changes_count"] = len(entries)
    fields["skipped"] = fit_reasons(changes.skipped, characters // 2)
    fields["skipped_count"] = len(changes.skipped)


def visible(entries: list[Entry]) -> list[Entry]:
    """Without the folders that go without saying, since something in them changed."""
    implied = {entry.path.rpartition("/")[0] for entry in entries}
    return [each for each in entries if not (each.is_folder and each.kind != "mode" and each.path in implied)]


def build_folders(root: Path, entries: list[Entry], more_than: int = _FEW) -> dict[str, str]:
    """Path -> the git-ignored folder that it lies in, for folders with so many changes."""
    if len(entries) <= more_than:
        return {}
    ignored = IgnoredPaths(root)
    by_folder = defaultdict(list)
    for entry in entries:
        if parents := parents_of(entry.path):
            by_folder[ignored.top(parents[0], is_folder=True)].append(entry.path)
    large = {top: paths for top, paths in by_folder.items() if top and len(paths) > more_than}
    return {path: top for top, paths in large.items() for path in paths}


def fit_reasons(reasons: dict[str, str], characters: int) -> list[SkippedFields]:
    """By path if they fit, else one line for each reason."""
    listed: list[SkippedFields] = [
        {"path": display_path(path), "reason": why} for path, why in reasons.items()
    ]
    if len(json.dumps(listed)) <= characters:
        return listed
    by_reason = defaultdict(list)
    for path, why in reasons.items():
        by_reason[f"{MOVED} a path that is skipped" if why.startswith(MOVED) else why].append(path)
    listed = []
    for why, paths in by_reason.items():
        if len(paths) > 1:
            folder = os.path.commonpath(paths) or "."
            listed.append(
                {"path": f"{display_path(folder)[:200]}/", "reason": f"{len(paths):,} paths: {why}"}
            )
        else:
            listed.append({"path": display_path(paths[0])[:200], "reason": why})
    while len(listed) > 1 and len(json.dumps(listed)) > max(characters, 600):
        listed.pop()
    return listed


def first_paths(paths: list[str], characters: int) -> list[str]:
    """As many as fit, ready to show."""
    listed = []
    for path in map(display_path, paths):
        characters -= len(json.dumps(path)) + len(", ")
        if characters < 0:
            break
        listed.append(path)
    return listed


def _fit(entries: list[Entry], folded: dict[str, str], characters: int) -> list[ChangeFields]:
    """Sums up by folder, ever nearer the root, until the list fits. Deletions are summed up last."""
    old_paths = {entry.old_path for entry in entries}
    groups: dict[str, list[Entry]] = {name: [] for name in _GROUPS}
    for entry in entries:
        if entry.path not in old_paths:
            groups["renamed" if entry.old_path else entry.kind].append(entry)
    deepest = max((entry.path.count("/") + 1 for entry in entries), default=0)
    depths = dict.fromkeys(_GROUPS, deepest)
    lines = {name: _at_depth(groups[name], folded, deepest, characters) for name in _GROUPS}
    while sum(len(json.dumps(each)) for each in lines.values()) > characters:
        can_shrink = [name for name in _GROUPS if depths[name] > 0 and len(lines[name]) > 1]
        if not can_shrink:
            break
        others = [name for name in can_shrink if name != "deleted"]
        deletions_fit = len(json.dumps(lines["deleted"])) <= characters // 2
        longest = max(others if others and deletions_fit else can_shrink, key=lambda name: len(lines[name]))
        depths[longest] -= 1
        lines[longest] = _at_depth(groups[longest], folded, depths[longest], characters)
    return [line for name in _GROUPS for line in lines[name]]


def _at_depth(
    entries: list[Entry], folded: dict[str, str], depth: int, characters: int
) -> list[ChangeFields]:
    """A path of more than `depth` names is summed up in its folder of at most that many."""
    groups: dict[tuple[str, Kind], list[Entry]] = defaultdict(list)
    for entry in entries:
        if len(groups) > characters // 20:  # so many can never fit, and the caller will try fewer names
            break
        names = entry.path.split("/")
        shown = folded.get(entry.path) or entry.path
        if len(names) > depth:
            shown = min(shown, "/".join(names[:depth]), key=len)
        groups[shown, entry.kind].append(entry)
    lines = []
    for group in groups.values():
        line = _line(group)
        if "old_path" in line:  # both halves of a rename are summed up alike, so that they read as one
            lines.append(_deletion_of(line))
        lines.append(line)
    return lines


def _deletion_of(rename: ChangeFields) -> ChangeFields:
    line: ChangeFields = {"path": rename["old_path"], "kind": "deleted"}
    if "count" in rename:
        line["count"] = rename["count"]
    return line


def _line(group: list[Entry]) -> ChangeFields:
    first = group[0]
    if len(group) == 1:
        line: ChangeFields = {
            "path": display_path(first.path) + ("/" if first.is_folder else ""),
            "kind": first.kind,
        }
        if first.old_path:
            line["old_path"] = display_path(first.old_path)
        return line
    folder = _common_folder([entry.path for entry in group])
    line = {"path": f"{display_path(folder) or '.'}/", "kind": first.kind, "count": len(group)}
    if all(entry.old_path for entry in group):
        old_folder = _common_folder([entry.old_path for entry in group])
        line["old_path"] = f"{display_path(old_folder) or '.'}/"
    return line


def _common_folder(paths: list[str]) -> str:
    return os.path.commonpath(list({os.path.dirname(path) for path in paths}))
