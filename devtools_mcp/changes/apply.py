"""Applies a stored change set, or undoes one. Nothing is run."""

import sys
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.changes import screen, transaction
from devtools_mcp.changes.deletions import MAX_UNASKED, count_deletions
from devtools_mcp.changes.diff import diff_of
from devtools_mcp.changes.model import (
    NOT_STORED,
    PAST_LIMIT,
    ChangeSet,
    Entry,
    Outcome,
    is_within,
    links_in,
    parents_of,
    with_parents,
)
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.renames import other_halves
from devtools_mcp.changes.rules import Rules
from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.store import KEEP_SECONDS, KEEP_SETS, ChangeStore, Packs, read_record
from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.jobs.store import JobStore, Record
from devtools_mcp.redaction import Redactor
from devtools_mcp.text import few, plural
from devtools_mcp.workspace.paths import display_path
from devtools_mcp.workspace.scan import scan

assert sys.platform != "win32"

_DIFF_CHARACTERS = 4000  # for the person who approves


@dataclass(frozen=True)
class Request:
    root: Path
    state: Path
    scope: Scope
    redactor: Redactor
    job_id: str
    paths: list[str]  # relative to the root; none means all
    approved: list[str]  # the risks that a person has accepted


def apply(request: Request) -> Outcome:
    store = ChangeStore(request.state)
    with transaction.writing_alone(request.root, store) as files, Packs(store) as packs:
        changes = store.load(request.job_id) or _no_change_set(request)
        rules = Rules(request.root, request.scope, scan(str(request.root), request.scope.hide))
        halves = _narrow(changes, request.paths)
        screen.screen(changes, rules, files, packs.chunks, request.redactor)
        outcome = _pending(changes, files)
        outcome.notes = _on_half_renames(halves, files) + _on_hard_links(changes.entries, files)

        risky = _risky_paths(changes.entries, rules)
        outcome.risks = _by_reason(risky) + _many_deletions(request.root, changes.entries)
        size = transaction.bytes_to_undo(changes.entries)
        outcome.can_undo = size is not None and size <= store.undo_bytes_left()
        if not outcome.can_undo:
            outcome.risks.append("What it replaces is too large to be stored, so it cannot be undone.")
        if not set(outcome.risks) <= set(request.approved):
            outcome.diff = _diff_for_approval(request, risky, files, packs)
            return outcome
        _write(outcome, files, store, "undoable" if outcome.can_undo else "forward")
    store.prune()
    return outcome


def undo(request: Request) -> Outcome:
    store = ChangeStore(request.state)
    with transaction.writing_alone(request.root, store) as files, Packs(store) as packs:
        records = {path: _entries_in(path) for path in store.undo_records(request.job_id)}
        if not records:
            raise DevtoolsError(
                "nothing_to_undo",
                f"Job `{request.job_id[:40]}` has no applied changes that can be undone.",
                f"An apply can be undone once, for {KEEP_SECONDS // 86400} days.",
            )
        by_path = {entry.path: entry for entries in records.values() for entry in entries}
        changes = ChangeSet(request.job_id, [by_path[path] for path in sorted(by_path)])
        rules = Rules(request.root, request.scope, scan(str(request.root), request.scope.hide))
        halves = _narrow(changes, request.paths)
        # The originals were the project's own, so only their paths are judged, not their content.
        refused = {each.path: rules.never(each.path, each.is_folder) for each in changes.entries}
        for entry in changes.entries:
            if entry.kind == "deleted" and rules.is_env_file(entry.path):  # the copy that a person approved
                refused[entry.path] = None
        screen.remove(changes, {path: match for path, match in refused.items() if match})
        try:
            outcome = _pending(changes, files)
        except transaction.Conflict as conflict:
            raise transaction.Conflict(conflict.paths, undoing=True) from None
        outcome.notes = _on_half_renames(halves, files)

        risky = _risky_paths(changes.entries, rules, undoing=True)
        outcome.risks = _by_reason(risky)
        if not set(outcome.risks) <= set(request.approved):
            outcome.diff = _diff_for_approval(request, risky, files, packs)
            return outcome
        size = transaction.bytes_to_undo(changes.entries)
        _write(outcome, files, store, "forward" if size is None else "atomic")
        for path, entries in records.items():
            if all(entry.is_folder or files.version(entry.path) == entry.after for entry in entries):
                store.discard_undo(path)
    return outcome


def _entries_in(record: Path) -> list[Entry]:
    stored = read_record(record)
    return stored["entries"] if stored else []


def _no_change_set(request: Request) -> ChangeSet:
    record = JobStore(request.state).load(request.job_id)  # raises for an unknown or expired job
    if record.status == "working":
        raise DevtoolsError("busy", "That job is still working.", "Wait for it with get_job.", retryable=True)
    if reasons := _skipped_by(record):
        raise DevtoolsError(
            "no_changes",
            f"Nothing was written: all that job {request.job_id} changed was skipped. {reasons}.",
            _after_skipping(reasons),
        )
    raise DevtoolsError(
        "no_changes",
        f"Job {request.job_id} ({record.tool}) has no changes that can be applied.",
        "Only programs, tests, checks, drafts and git hooks have them, when they reach their end and change "
        f"a file. The last {KEEP_SETS} change sets are kept, unless a person declined them.",
    )


def _after_skipping(reasons: str) -> str:
    if NOT_STORED in reasons:
        return "Run it again once that is mended. If the disk is full, ask the user to free some space."
    if PAST_LIMIT in reasons:
        return "Run it again on fewer files at a time."
    return "Running it again will not help. Tell the user what is left to do."


def _skipped_by(record: Record) -> str:
    """The first reasons, for a job that has no other changes."""
    result = record.result
    if result.get("changes_count"):
        return ""
    return "; ".join(f"`{each['path']}`: {each['reason']}" for each in result.get("skipped", [])[:3])


def _narrow(changes: ChangeSet, asked: list[str]) -> list[Entry]:
    """Keeps what lies under those paths. Returns the halves of its renames that lie elsewhere."""
    if not asked:
        return []
    known = [*(entry.path for entry in changes.entries), *changes.skipped]
    touched = {"", *known, *(parent for path in known for parent in parents_of(path))}
    as_shown = {display_path(path): path for path in touched}  # a result escapes odd bytes
    paths = {path if path in touched else as_shown.get(path, path) for path in asked}
    for path in sorted(paths - touched):
        if not any(is_within(path, top) for top in changes.skipped):
            raise DevtoolsError(
                "not_found",
                f"Nothing was written: that job changed nothing at `{display_path(path)}`."
                + did_you_mean(path, known[:2000]),
                "Use paths from its `changes`, relative to the project root.",
            )

    def is_asked_for(path: str) -> bool:
        return not paths.isdisjoint([path, *parents_of(path), ""])

    chosen = [entry for entry in changes.entries if is_asked_for(entry.path)]
    halves = other_halves(chosen, changes.entries)
    changes.entries = with_parents(chosen, changes.entries)
    above = {parent for path in paths for parent in parents_of(path)}
    changes.skipped = {top: why for top, why in changes.skipped.items() if is_asked_for(top) or top in above}
    return halves


def _on_half_renames(halves: list[Entry], files: ProjectFiles) -> list[str]:
    to_do = [display_path(entry.path) for entry in halves if files.version(entry.path) != entry.after]
    return [f"`paths` holds only one side of a rename. To finish it, name {few(to_do)}."] if to_do else []


def _on_hard_links(entries: list[Entry], files: ProjectFiles) -> list[str]:
    linked = []
    for entry in entries:
        status = files.status(entry.path) if entry.writes_content and entry.removes_content else None
        if status and status.st_nlink > 1:
            linked.append(display_path(entry.path))
    return [f"The other hard links to {few(linked)} keep the old content."] if linked else []


def _pending(changes: ChangeSet, files: ProjectFiles) -> Outcome:
    wanted = sum(not entry.is_folder for entry in changes.entries)
    changes.entries = transaction.still_to_do(changes.entries, files)
    return Outcome(changes, unchanged=wanted - sum(not entry.is_folder for entry in changes.entries))


def _write(outcome: Outcome, files: ProjectFiles, store: ChangeStore, safety: transaction.Safety) -> None:
    changes = outcome.changes
    if changes.entries:
        left = set(transaction.write(changes.job_id, changes.entries, files, store, safety))
        changes.entries = [entry for entry in changes.entries if entry.path not in left]
        innermost = left - {path.rpartition("/")[0] for path in left}
        changes.skipped |= dict.fromkeys(sorted(innermost), transaction.FOLDER_STAYS)
    outcome.written = True


def _risky_paths(entries: list[Entry], rules: Rules, undoing: bool = False) -> dict[Entry, str]:
    new_links = links_in(entries)
    risky = {}
    for entry in entries:
        match = rules.needs_approval(entry.path)
        if not match and entry.path in new_links and not undoing:
            # An editor's rule against that path does not see through the link.
            target = rules.link_target(entry.path, new_links[entry.path], new_links)
            match = rules.needs_approval(target) if target else None
        makes_or_removes_folder = entry.is_folder and entry.kind != "mode"
        if match and not makes_or_removes_folder:
            risky[entry] = match.reason
        elif rules.is_env_file(entry.path):
            risky[entry] = "programs outside the sandbox read their settings from it"
    return risky


def _by_reason(risky: dict[Entry, str]) -> list[str]:
    return [
        f"It changes `{display_path(entry.path)}` ({entry.kind}): {reason}."
        for entry, reason in risky.items()
    ]


def _many_deletions(root: Path, entries: list[Entry]) -> list[str]:
    count = count_deletions(root, entries)
    return [f"It deletes {plural(count, 'file')} that git does not ignore."] if count > MAX_UNASKED else []


def _diff_for_approval(request: Request, risky: dict[Entry, str], files: ProjectFiles, packs: Packs) -> str:
    return diff_of(list(risky), files, packs, request.redactor, _DIFF_CHARACTERS)
