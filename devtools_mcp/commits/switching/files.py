"""Turns a switch into a change set for the whole checkout, and a new index. Paths are from its top."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from devtools_mcp.changes.model import Entry, Version, parents_of
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.store import ChangeStore
from devtools_mcp.commits import filters
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import differences, index
from devtools_mcp.git.confined import Git, with_nuls
from devtools_mcp.git.differences import ABSENT, RAW, SUBMODULE, Difference
from devtools_mcp.git.visibility import Visibility
from devtools_mcp.sandbox.views.change import state_of
from devtools_mcp.text import few
from devtools_mcp.workspace import protected

_PACK = "sets/switch.pack"
_NEW_FILES = "checked-out"  # in the private git folder
_FOLDER = Version("folder", 0o755)


class Planner:
    """`git`'s private index becomes that of the new branch."""

    def __init__(self, git: Git, files: ProjectFiles, visibility: Visibility) -> None:
        self.moved: list[Difference] = []  # what changes in the index
        self._git = git
        self._files = files
        self._visibility = visibility
        self._new_files = Path(git.paths.exchange_outside, _NEW_FILES)

    def plan(self, old: str, new: str, store: ChangeStore) -> list[Entry]:
        """From one commit to another. New content goes into `store`."""
        changed = differences.between(self._git, old, new, "--no-renames")
        self._refuse_unusual(changed)
        # Read before git looks, so that the write notices any later edit.
        before = {each.path: self._files.version(each.path) for each in changed}
        self._merge_index(old, new, changed)
        written = [each.path for each in self.moved if each.new.is_blob]
        filters.refuse_filtered(self._git, written, self._visibility, in_index="index")
        self._compare_replaced()
        self._check_out(written)

        with store.new_pack(_PACK) as pack:
            entries = {each.path: self._entry(each, before[each.path], pack) for each in self.moved}
        entries = {path: entry for path, entry in entries.items() if entry.before != entry.after}
        self._add_folders(entries)
        self._remove_emptied_folders(entries)
        if in_the_way := list(self._in_the_way(entries)):
            raise self._would_lose("overwrite what git does not track:", in_the_way, "Move that away first.")
        return [entries[path] for path in sorted(entries)]

    def _refuse_unusual(self, changed: list[Difference]) -> None:
        reason = ""
        if changed and self._git.checkout.config.is_on("core.sparsecheckout"):
            reason = "this is a sparse checkout"
        for each in changed:
            match = protected.find_never(each.path)
            if (match and match.reason == protected.GIT_DATA) or {"", ".", ".."} & set(each.path.split("/")):
                reason = "that branch has a path which could lead into `.git` or out of the checkout"
        if reason:
            message = f"Nothing was changed: {reason}."
            raise DevtoolsError("unsupported", message, "A person can switch in a terminal.")

    def _merge_index(self, old: str, new: str, changed: list[Difference]) -> None:
        """git decides what is carried over, and refuses where an edit would be lost."""
        git = self._git
        if conflicted := git.run(["ls-files", "--unmerged", "-z"]).records:
            paths = [record.partition("\t")[2] for record in conflicted]
            raise self._would_lose("leave a conflict behind in", paths, "Resolve it, and commit.")
        index.refresh(git, "index")
        old_index = git.run(["write-tree", "--missing-ok"]).line
        paths = [each.path for each in changed]
        merged = git.run(["read-tree", "-m", old, new], ok=(0, 128))
        if merged.exit_code:
            edited = differences.parse(git.run(["diff-index", *RAW, "--no-renames", old, "--"]).records)
            blocking = {each.path for each in edited}.intersection(paths)
            raise self._would_lose("discard the edits to", sorted(blocking), "Commit them first.")
        new_index = git.run(["write-tree", "--missing-ok"]).line
        self.moved = differences.between(git, old_index, new_index, "--no-renames")
        if dropped := {each.path for each in self.moved}.difference(paths):  # staged where a folder goes
            raise self._would_lose("discard the edits to", sorted(dropped), "Commit them first.")

    def _compare_replaced(self) -> None:
        """git goes by a file's size and times, and an edit can leave both as they were."""
        git = self._git
        replaced = [each.old for each in self.moved if each.old.is_blob]
        if not replaced:
            return
        filters.refuse_filtered(git, [side.path for side in replaced], self._visibility)
        index.set_entries(git, "replaced", replaced)
        index.refresh(git, "replaced")
        output = git.run(["diff-files", *RAW, "--diff-filter=d"], env=index.named(git, "replaced"))
        if edited := [each.path for each in differences.parse(output.records)]:
            raise self._would_lose("discard the edits to", edited, "Commit them first.")

    def _check_out(self, paths: list[str]) -> None:
        """Into an empty folder, so that line ends follow the new branch's attributes."""
        self._new_files.mkdir()
        env = {"GIT_WORK_TREE": os.path.join(self._git.paths.exchange, _NEW_FILES)}
        self._git.run(["checkout-index", "-z", "--stdin"], input=with_nuls(paths), env=env)

    def _entry(self, moved: Difference, before: Version | None, pack: BinaryIO) -> Entry:
        path = moved.path
        is_folder = before is not None and before.type == "folder"
        if moved.new.mode == SUBMODULE:
            return Entry(path, before, before if is_folder else _FOLDER)
        if moved.new.mode == ABSENT:
            stays = is_folder and (moved.old.mode != SUBMODULE or self._files.names_in(path))
            return Entry(path, before, before if stays else None)
        state = state_of(str(self._new_files / path))
        if state is None or state.type == "folder":
            message = "Nothing was changed: git did not write one of that branch's files."
            raise DevtoolsError("git_failed", message, "A person can switch in a terminal.")
        if state.type == "link":
            return Entry(path, before, Version("link", digest=state.target))
        data = (self._new_files / path).read_bytes()
        after = Version("file", state.mode, len(data), hashlib.sha256(data).hexdigest())
        entry = Entry(path, before, after, _PACK, pack.tell())
        pack.write(data)
        return entry

    def _add_folders(self, entries: dict[str, Entry]) -> None:
        needed = {parent for path, entry in entries.items() if entry.after for parent in parents_of(path)}
        for folder in sorted(needed):
            now = entries[folder].before if folder in entries else self._files.version(folder)
            if now is None or now.type != "folder":
                made = state_of(str(self._new_files / folder))
                entries[folder] = Entry(folder, now, Version("folder", made.mode) if made else _FOLDER)
            else:
                entries.pop(folder, None)

    def _remove_emptied_folders(self, entries: dict[str, Entry]) -> None:
        """As git does. The project's own folder stays."""
        kept = {parent for path, entry in entries.items() if entry.after for parent in parents_of(path)}
        kept.update(parents_of(self._git.checkout.prefix))
        removed = [path for path, entry in entries.items() if not entry.after]
        above = {parent for path in [*removed, *self._deleted_already()] for parent in parents_of(path)}
        for folder in sorted(above - kept - set(entries), reverse=True):
            now = self._files.version(folder)
            if now and now.type == "folder" and not self._left_in(folder, entries):
                entries[folder] = Entry(folder, now, None)

    def _deleted_already(self) -> Iterator[str]:
        """The files that the switch would remove, of which only the folder is left."""
        for each in self.moved:
            file = self._git.checkout.repository.top / each.path
            if each.new.mode == ABSENT and os.path.isdir(file.parent) and not os.path.lexists(file):
                yield each.path

    def _in_the_way(self, entries: dict[str, Entry]) -> Iterator[str]:
        """git itself would overwrite an ignored file, such as `.env`, without a word."""
        tracked = {each.path for each in self.moved if each.old.is_blob}
        for path, entry in entries.items():
            if entry.before is None:
                continue
            if entry.before.type == "folder":
                yield from self._left_in(path, entries)
            elif path not in tracked or entry.before.type == "unknown":
                yield path

    def _left_in(self, folder: str, entries: dict[str, Entry]) -> list[str]:
        paths = [f"{folder}/{name}" for name in self._files.names_in(folder)]
        return [path for path in paths if path not in entries or entries[path].after]

    def _would_lose(self, what: str, paths: list[str], step: str) -> DevtoolsError:
        names = dict.fromkeys(filters.described(self._git, path, self._visibility) for path in paths)
        listed = few(list(names), 10) or "a file that differs between the branches"
        return DevtoolsError(
            "would_lose_work", f"Nothing was changed: the switch would {what} {listed}.", step
        )
