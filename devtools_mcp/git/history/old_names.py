"""Tells which files of a commit are hidden: by their name then, or by what became of them."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.confined import Git, as_lines
from devtools_mcp.git.differences import RAW, Difference, Side, blob_id, parse
from devtools_mcp.git.visibility import Visibility
from devtools_mcp.storage import read_small
from devtools_mcp.workspace.paths import display_path
from devtools_mcp.workspace.walk import walk_project

MAX_COMPARED_FILES = 2000  # hidden ones on disk, whose content is compared with that of deleted files
MAX_COMPARED_BYTES = 1 << 20  # of each

_MOST_PATHSPECS = 200  # with more, it is quicker to list every deletion
_RENAMES = ("--find-renames", "-l5000", "--diff-filter=R")


class OldNames:
    """Paths are git's, from the top of the checkout."""

    def __init__(self, git: Git, visibility: Visibility) -> None:
        self._git = git
        self._visibility = visibility
        self._prefix = git.checkout.prefix

    def is_hidden_name(self, path: str) -> bool:
        return not path.startswith(self._prefix) or self._visibility.hides(path.removeprefix(self._prefix))

    def visible(self, differences: list[Difference], commit: str) -> list[Difference]:
        """Those of a commit's changes that may be seen."""
        by_name = [
            each
            for each in differences
            if not (self.is_hidden_name(each.old.path) or self.is_hidden_name(each.new.path))
        ]
        hidden = self.hidden_later([each.new for each in by_name if each.new.is_blob], commit)
        gone = [each.old for each in by_name if each.letter == "D"]
        hidden |= self._moved_on_disk(gone)
        return [each for each in by_name if each.path not in hidden]

    def refuse_if_hidden(self, file: Side, commit: str) -> None:
        if self.is_hidden_name(file.path) or self.hidden_later([file], commit):
            raise DevtoolsError(
                "hidden",
                f"`{display_path(file.path.removeprefix(self._prefix))}` is hidden in that commit: "
                "it is an old name of a hidden file.",
                "Go on without it, or ask a person for what you need.",
            )

    def hidden_later(self, files: list[Side], commit: str) -> set[str]:
        """The paths that got a hidden name after `commit`: on any branch, in the index or on disk."""
        renames: set[tuple[str, str]] = set()
        hidden = self._moved_on_disk(files)
        followed: set[str] = set()
        names = {file.path for file in files}
        while names:
            followed |= names
            deletions = self._deletions(names, commit)
            hidden |= self._moved_on_disk([each.old for each in deletions])
            found = [*self._renames_in({each.commit for each in deletions}), *self._staged_renames]
            renames |= {(each.old.path, each.new.path) for each in found if each.old.path in names}
            new_names = {new for _, new in renames} - followed
            hidden |= set(filter(self.is_hidden_name, new_names))
            names = new_names - hidden
        while earlier := {old for old, new in renames if new in hidden} - hidden:
            hidden |= earlier
        return hidden & {file.path for file in files}

    def _deletions(self, names: set[str], commit: str) -> list[Difference]:
        """In the commits that `commit` does not descend from, which are few if it is recent."""
        pathspecs = sorted(names) if len(names) <= _MOST_PATHSPECS else []
        options = ["--format=%H", "--full-history", "--no-renames", "--diff-filter=D", "--no-color"]
        output = self._git.run(["log", *RAW, *options, "--all", f"^{commit}", "--", *pathspecs])
        return [each for each in parse(output.records) if each.path in names]

    def _renames_in(self, commits: set[str]) -> list[Difference]:
        if not commits:
            return []
        output = self._git.run(["diff-tree", *RAW, *_RENAMES, "--stdin"], input=as_lines(sorted(commits)))
        return parse(output.records)

    @functools.cached_property
    def _staged_renames(self) -> list[Difference]:
        output = self._git.run(["diff-index", *RAW, *_RENAMES, "--cached", "HEAD", "--"], ok=(0, 128))
        return parse(output.records)

    def _moved_on_disk(self, files: Iterable[Side]) -> set[str]:
        """Those that are gone, and whose content is that of a hidden file which git may not track."""
        top = self._git.checkout.repository.top
        gone = [file for file in files if not os.path.lexists(top / file.path)]
        return {file.path for file in gone if file.id in self._hidden_contents}

    @functools.cached_property
    def _hidden_contents(self) -> set[str]:
        ids = set()
        for path in itertools.islice(self._hidden_files(), MAX_COMPARED_FILES):
            if not os.path.islink(path) and (data := read_small(path, MAX_COMPARED_BYTES)):
                ids.add(blob_id(data, self._git.checkout.hash_name))
        return ids

    def _hidden_files(self) -> Iterator[str]:
        paths = [str(self._git.checkout.root / path) for path in self._visibility.scan.hidden]
        yield from filter(os.path.isfile, paths)
        for folder in paths:
            if os.path.isdir(folder) and not os.path.islink(folder):
                yield from (entry.path for _, entry, is_folder in walk_project(folder) if not is_folder)
