"""Finds text in commits' messages and changes.

git searches what is stored, so its matches are only candidates. Each is tested again on what may be
seen, or a search would confirm a guess at a masked value or at a hidden file's content.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator

from devtools_mcp.git.changes import MAX_FILE_BYTES, text_of
from devtools_mcp.git.confined import Git, as_lines
from devtools_mcp.git.differences import RAW, Difference, Side, blob_sizes, parse, read_blobs
from devtools_mcp.git.history.messages import clean, read_commits
from devtools_mcp.git.history.old_names import OldNames
from devtools_mcp.git.history.request import Request
from devtools_mcp.text import replace_surrogates


class Search:
    def __init__(self, git: Git, request: Request, paths: list[str]) -> None:
        self._git = git
        self._request = request
        self._paths = paths
        self._text = replace_surrogates(request.search)
        self._lowered = self._text.lower()

    def among(self, ids: list[str]) -> Iterator[tuple[str, bool]]:
        """Each commit, and whether it matches."""
        options = ["--stdin", "--root", "--find-renames", "--regexp-ignore-case", f"-S{self._text}"]
        output = self._git.run(["diff-tree", *RAW, *options, "--", *self._paths], input=as_lines(ids))
        candidates = defaultdict(list)
        for difference in parse(output.records):
            candidates[difference.commit].append(difference)
        for commit in read_commits(self._git, ids):
            matches = self._is_in_message(commit.message) or self._is_in(candidates[commit.id], commit.id)
            yield commit.id, matches

    @functools.cached_property
    def _old_names(self) -> OldNames:
        return OldNames(self._git, self._request.visibility())

    def _is_in_message(self, message: str) -> bool:
        if self._lowered not in message.lower():
            return False
        return self._lowered in clean(message, self._request.redactor).lower()

    def _is_in(self, differences: list[Difference], commit: str) -> bool:
        """Whether a visible file holds the text more or less often than before."""
        if not differences:
            return False
        visible = self._old_names.visible(differences, commit)
        return any(self._count_in(each.old) != self._count_in(each.new) for each in visible)

    def _count_in(self, file: Side) -> int:
        sizes = blob_sizes(self._git, [file.id] if file.is_blob else [])
        if not sizes or sizes[file.id] > MAX_FILE_BYTES:
            return 0
        [(_, data)] = read_blobs(self._git, sizes)
        return self._request.redactor.redact(text_of(data) or "").lower().count(self._lowered)
