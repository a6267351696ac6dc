"""Judges the paths of a change set in one project. workspace/protected.py has the names."""

import functools
import os
import re
from pathlib import Path

from devtools_mcp.changes.model import Entry, parents_of
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.scope import SQLITE_SIDE_FILES, Scope
from devtools_mcp.settings import git_settings
from devtools_mcp.settings.git_config import read_section
from devtools_mcp.settings.repository import Repository, find_repository
from devtools_mcp.workspace import hidden, protected
from devtools_mcp.workspace.paths import in_roots
from devtools_mcp.workspace.protected import Match, one_spelling
from devtools_mcp.workspace.scan import Scan

SECRET = "it is a secret or hidden file"
DATABASE = "it is a configured database's file, which only run_migration changes"

_MOST_LINKS = 40
_ENV_FILE = re.compile(r"\.env(?:\.local|\.development|\.test)?")
_GIT_READS_IT = "git runs it, or is steered by it"
_HOOKS = (
    "pre-commit",
    "commit-msg",
    "prepare-commit-msg",
    "post-commit",
    "post-checkout",
    "post-merge",
    "pre-push",
)


class Rules:
    def __init__(self, root: Path, scope: Scope, scan: Scan) -> None:
        self._root = root
        self._scope = scope
        self._scan = scan
        # Paths that are protected in this project alone, each in its one spelling.
        self._never = {one_spelling(path): SECRET for path in scan.hidden}
        for path in scope.databases:
            self._never |= {one_spelling(path + ending): DATABASE for ending in ("", *SQLITE_SIDE_FILES)}
        for link in scan.links:
            if (match := protected.find_never(link)) and (target := self._inside(root / link)):
                self._never[one_spelling(target)] = match.reason
        self.folders_with_hidden = {os.path.dirname(path) for path in scan.hidden}
        self._installed = {one_spelling(path): protected.INSTALLED for path in scan.installed}

    def never(self, path: str, is_folder: bool) -> Match | None:
        """Why nothing may be written at this path."""
        by_name = protected.find_never(path)
        is_client = bool(
            by_name and by_name.reason == protected.INSTALLED and protected.is_generated_client(path)
        )
        if by_name and not is_client:
            return by_name
        if hidden.reason(path, is_folder, self._scope.hide):
            return Match(path, SECRET)
        if self._scope.roots and not in_roots(path, is_folder, self._scope.roots):
            return Match(path, "it lies outside `[files] roots`")
        if is_client:
            return _look_up(path, self._never)
        return _look_up(path, self._never) or _look_up(path, self._installed)

    def needs_approval(self, path: str) -> Match | None:
        if protected.is_generated_client(path):  # a package may ship a .vscode of its own
            return None
        return protected.find_needing_approval(path) or _look_up(path, self._approval_here)

    def is_env_file(self, path: str) -> bool:
        return bool(_ENV_FILE.fullmatch(os.path.basename(path)))

    def is_missing_env_file(self, entry: Entry) -> bool:
        """Whether it is a new `.env` that is only a copy of the example beside it."""
        folder, _, name = entry.path.rpartition("/")
        if not self.is_env_file(name) or entry.kind != "added" or not entry.writes_content:
            return False
        if (folder and self.never(folder, is_folder=True)) or hidden.matcher(self._scope.hide)(entry.path):
            return False
        assert entry.after
        with ProjectFiles(self._root) as files:
            names = files.names_in(folder)
            examples = [each for each in names if "env" in each and hidden.is_example(each)]
            versions = [files.version(os.path.join(folder, each)) for each in examples]
        return name not in names and any(each and each.digest == entry.after.digest for each in versions)

    def link_target(self, path: str, text: str, new_links: dict[str, str]) -> str | None:
        """Where a link leads once `new_links` exist too. None if that is outside the project, or could be."""
        names = path.split("/")[:-1]
        pending = self._link_steps(text, names)
        for _ in range(_MOST_LINKS):
            while pending:
                name = pending.pop(0)
                if name == ".." and not names:
                    return None
                if name == "..":
                    names.pop()
                    continue
                step = "/".join([*names, name])
                if step in new_links or os.path.islink(self._root / step):
                    text = new_links.get(step) or os.readlink(self._root / step)
                    pending = self._link_steps(text, names) + pending
                    break
                names.append(name)
            else:
                return "/".join(names)
        return None

    def _link_steps(self, text: str, names: list[str]) -> list[str]:
        """A link's text as steps from its folder, `names`. One that is not safe to follow steps outside."""
        to_root, outside = [".."] * len(names), [".."] * (len(names) + 1)
        steps = [name for name in text.split("/") if name not in ("", ".")]
        # Where `a/..` leads depends on what `a` is, and a later change could make that a link.
        climbs_late = ".." in steps[steps.count("..") :]
        if climbs_late:
            return outside
        if not text.startswith("/"):
            return steps
        top = list(self._root.parts[1:])
        return to_root + steps[len(top) :] if steps[: len(top)] == top else outside

    @functools.cached_property
    def _approval_here(self) -> dict[str, str]:
        """What git's config names in the project, and what links with a protected name lead to."""
        repository = find_repository(self._root)
        named = _named_by_git(repository) if repository else []
        reasons = dict.fromkeys(named, _GIT_READS_IT)
        for link in self._scan.links:
            if match := protected.find_needing_approval(link):
                reasons[self._root / link] = match.reason
        inside = {self._inside(path): reason for path, reason in reasons.items()}
        return {one_spelling(path): reason for path, reason in inside.items() if path}

    def _inside(self, path: Path) -> str:
        """The real path, relative to the root. Empty for the root itself and for what lies outside."""
        real = Path(os.path.realpath(path))
        return "/".join(real.relative_to(self._root).parts) if real.is_relative_to(self._root) else ""


def _named_by_git(repository: Repository) -> list[Path]:
    """The folders of hooks, each hook (it may be a link), and included config files."""
    paths = []
    folders = [git_settings.hooks_path()]
    for config in (repository.common_dir / "config", repository.git_dir / "config.worktree"):
        folders.append(read_section(config, "core", follow_includes=False).get("hookspath", ""))
        if included := read_section(config, "include", follow_includes=False).get("path"):
            paths.append(config.parent / included)
            folders.append(read_section(paths[-1], "core", follow_includes=False).get("hookspath", ""))
    hooks = [repository.top / os.path.expanduser(folder) for folder in folders if folder]
    for folder in (*hooks, repository.common_dir / "hooks"):
        paths.append(folder)
        paths += [folder / name for name in _HOOKS]  # the folder may be the project's own
        paths += [path for path in folder.glob("*") if path.is_symlink() and folder != repository.top]
    return paths


def _look_up(path: str, reasons: dict[str, str]) -> Match | None:
    """The path or a folder above it, among paths in their one spelling."""
    if not reasons:
        return None
    for top in (*reversed(parents_of(path)), path):
        if reason := reasons.get(one_spelling(top)):
            return Match(top, reason)
    return None
