"""Hooks start at the top of the checkout. For a project in a subfolder, their view is wider than it."""

import glob
import os
from collections.abc import Iterator
from dataclasses import replace

from devtools_mcp.changes.model import is_within
from devtools_mcp.commits.hooks.finding import Hooks
from devtools_mcp.git.confined import Git
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.views.change import FileChange
from devtools_mcp.sandbox.views.view import View
from devtools_mcp.workspace.scan import Scan

_NEEDED_BY_HOOKS = ("node_modules", ".venv", "venv")


def of_checkout(git: Git, hooks: Hooks, policy: Policy, project: Scan) -> Policy:
    """Outside the project it shows only what git tracks, the hooks and installed packages."""
    prefix, top = git.checkout.prefix, git.checkout.repository.top
    if not prefix:
        return policy
    hidden = [prefix + path for path in project.hidden]
    needed = [prefix, *(os.path.relpath(path, top) for path in hooks.sources)]
    for record in git.run(["ls-files", "--others", "--directory", "-z"]).records:
        path = record.removesuffix("/")
        is_needed = os.path.basename(path) in _NEEDED_BY_HOOKS or any(
            is_within(each, path) for each in needed
        )
        if not is_needed and not path.startswith(prefix):
            hidden.append(path)
    patterns = ["/" + glob.escape(path) for path in hidden]
    return replace(policy, root=str(top), hide=patterns, reveal=[])


class ProjectPart(View):
    """What a view of the checkout says about the project in it. `.git` is the hooks' to play with."""

    def __init__(self, whole: View, prefix: str, project: Scan) -> None:
        super().__init__(whole.policy)
        self.scan = project if prefix else whole.scan
        self.outside: list[FileChange] = []  # filled by `changes`
        self._whole = whole
        self._prefix = prefix

    def prepare(self) -> None:
        self._whole.prepare()

    def touched(self) -> Iterator[str]:
        return self._whole.touched()

    def changes(self) -> Iterator[FileChange]:
        for change in self._whole.changes():
            if is_within(change.path, ".git"):
                continue
            if change.path.startswith(self._prefix):
                yield replace(change, path=change.path.removeprefix(self._prefix))
            else:
                self.outside.append(change)
