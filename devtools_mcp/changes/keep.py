"""Writes at once the changes that a trusted `keep` names."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.changes import screen
from devtools_mcp.changes.deletions import MAX_UNASKED, count_deletions
from devtools_mcp.changes.model import ChangeSet, Entry, with_parents
from devtools_mcp.changes.rules import Rules
from devtools_mcp.changes.store import ChangeStore
from devtools_mcp.changes.summary import visible
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.workspace import hidden, protected
from devtools_mcp.workspace.protected import Match, one_spelling

MAX_FILE_BYTES = 64 << 20
MAX_FILES = 20_000

# No person sees what `keep` writes, so it never writes these, even by their exact names.
_REFUSED = {
    ".gitmodules", ".githooks", ".husky", ".pre-commit-config.yaml", ".github", ".gitlab-ci.yml",
    ".devcontainer", ".mcp.json", ".vscode", ".idea", ".zed", ".cursor",
    ".claude", ".claude-plugin", ".codex", ".gemini", "node_modules",
}  # fmt: skip
_REFUSED_ENDINGS = (".pth", ".code-workspace")
_RUNS_OUTSIDE = "`keep` never writes it, since it runs or steers something outside the sandbox"
_WILDCARD = re.compile(r"[*?\[]")


@dataclass
class Kept:
    entries: list[Entry] = field(default_factory=list)  # that landed, or would
    dropped: dict[str, str] = field(default_factory=dict)  # path under `keep` -> why it did not
    conflict: str = ""  # a file that was edited meanwhile, so that nothing landed

    def drop_all(self, reason: str, conflict: str = "") -> None:
        self.dropped |= {entry.path: reason for entry in self.entries if not entry.is_folder}
        self.entries = []
        self.conflict = conflict


def choose(
    root: Path, changes: ChangeSet, rules: Rules | None, patterns: list[str], may_delete: bool
) -> Kept:
    """`rules` is None if nothing has changed."""
    if rules is None or not patterns:
        return Kept()
    keeps = hidden.matcher(patterns, grants=True)
    exact = {one_spelling(pattern.removeprefix("./").lstrip("/")) for pattern in patterns}
    named = [each for each in changes.entries if keeps(each.path + "/" if each.is_folder else each.path)]
    chosen = ChangeSet(changes.job_id, with_parents(named, changes.entries))
    chosen.skipped = {path: why for path, why in changes.skipped.items() if _may_hold_kept(path, patterns)}

    refused = {}
    renamed_away = {entry.old_path for entry in set(changes.entries) - set(named)}
    for number, entry in enumerate(chosen.entries):
        reason = _why_not(entry, rules, one_spelling(entry.path) in exact, may_delete)
        if not reason and entry.path in renamed_away:
            reason = "it was moved to a path outside `keep`"
        if not reason and number >= MAX_FILES:
            reason = f"`keep` writes at most {MAX_FILES:,} files"
        if reason:
            refused[entry.path] = Match(entry.path, reason)
    screen.remove(chosen, refused)
    _refuse_many_deletions(root, chosen)
    # A folder goes without saying where the files in it are named.
    implied = {entry.path for entry in set(changes.entries) - set(visible(changes.entries))}
    return Kept(chosen.entries, {path: why for path, why in chosen.skipped.items() if path not in implied})


def write(root: Path, state: Path, job_id: str, kept: Kept) -> None:
    """All of `kept`, or nothing, in which case it says why."""
    if sys.platform == "win32" or not kept.entries:
        return
    from devtools_mcp.changes import transaction

    store = ChangeStore(state)
    try:
        with transaction.writing_alone(root, store) as files:
            pending = transaction.still_to_do(kept.entries, files)
            left = transaction.write(job_id, pending, files, store, "atomic")
    except DevtoolsError as error:
        conflict = error.paths[0] if isinstance(error, transaction.Conflict) else ""
        kept.drop_all(error.message.rstrip("."), conflict)
    else:
        kept.dropped |= dict.fromkeys(left, transaction.FOLDER_STAYS)
        kept.entries = [entry for entry in kept.entries if entry.path not in left]


def why_never_kept(pattern: str) -> str:
    """For a pattern that can match nothing which `keep` writes; else empty."""
    path = pattern.strip().removeprefix("./").strip("/")
    if not path or path.startswith("!"):
        return ""
    sample = _WILDCARD.sub("x", path.replace("**", "x"))
    if match := protected.find_never(sample):
        return match.reason
    if hidden.reason(sample, is_folder=False):
        return "it is a secret file"
    if _is_refused(sample):
        return _RUNS_OUTSIDE
    if protected.find_needing_approval(sample) and (_WILDCARD.search(path) or pattern.endswith("/")):
        return "it runs or steers something outside the sandbox, so `keep` needs each file's exact name"
    return ""


def _why_not(entry: Entry, rules: Rules, is_named_exactly: bool, may_delete: bool) -> str:
    before, after = entry.before, entry.after
    if _is_refused(entry.path) or rules.is_env_file(entry.path):
        return _RUNS_OUTSIDE
    if after and any(version and version.type == "link" for version in (before, after)):
        return "`keep` neither makes a link nor replaces one"
    is_new_folder = entry.is_folder and before is None
    if (match := rules.needs_approval(entry.path)) and not is_named_exactly and not is_new_folder:
        return f"{match.reason}, so `keep` needs its exact name"
    changes_type = before and after and before.type not in (after.type, "unknown")
    if (after is None or changes_type) and not may_delete:
        return "it was deleted, which needs the grant `delete = true`"
    if any(version and version.size > MAX_FILE_BYTES for version in (before, after)):
        return f"`keep` handles files of at most {MAX_FILE_BYTES >> 20} MB"
    return ""


def _is_refused(path: str) -> bool:
    spelled = one_spelling(path)
    return not _REFUSED.isdisjoint(spelled.split("/")) or spelled.endswith(_REFUSED_ENDINGS)


def _may_hold_kept(path: str, patterns: list[str]) -> bool:
    """A skipped path stands for all that is in it."""
    keeps = hidden.matcher(patterns, grants=True)
    below = any(pattern.removeprefix("./").lstrip("/").startswith(path + "/") for pattern in patterns)
    return path == "." or keeps(path) or keeps(path + "/") or below


def _refuse_many_deletions(root: Path, chosen: ChangeSet) -> None:
    if count_deletions(root, chosen.entries) > MAX_UNASKED:
        reason = f"only a person can approve deleting over {MAX_UNASKED} files that git does not ignore"
        deleted = [entry.path for entry in chosen.entries if entry.after is None]
        screen.remove(chosen, {path: Match(path, reason) for path in deleted})
