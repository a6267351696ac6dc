"""The one list of paths that an agent may not write freely: for change sets, `keep` and editors.

A pattern matches at any depth, in any letter case and Unicode form. One that ends in `/` is a folder.
Secret and hidden files, which are never written either, are in hidden.py.
"""

import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.workspace.hidden import fold

# Reason -> patterns.
Table = Mapping[str, tuple[str, ...]]

GIT_DATA = "it is git's own data"
INSTALLED = "it belongs to an environment or to installed packages"

NEVER: Table = {
    GIT_DATA: (".git/", "git~1/"),  # the second is its short name on a Windows disk
    "only a person changes what the tools may do": (SETTINGS_FILE,),
    INSTALLED: (
        ".venv/", "venv/", "conda-meta/", "site-packages/", "node_modules/", "__pycache__/", "pyvenv.cfg",
        ".pdm-python",
    ),
}  # fmt: skip

# What runs outside the sandbox by itself, or steers something that does.
NEEDS_APPROVAL: Table = {
    "git runs it, or is steered by it": (
        ".githooks/", ".husky/", ".lefthook/", ".lefthook-local/", ".huskyrc*", "husky.config.*",
        "lefthook.*", "lefthook-local.*", ".lefthook.*", ".lefthook-local.*", ".simple-git-hooks.*",
        ".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml", ".overcommit.yml",
        ".lintstagedrc*", "lint-staged.config.*", ".gitmodules", ".gitattributes", ".gitconfig",
        ".lfsconfig",
    ),
    "CI runs it": (
        ".github/", ".gitlab/", ".gitea/", ".forgejo/", ".circleci/", ".buildkite/", ".woodpecker/",
        ".gitlab-ci.yml", ".travis.yml", ".drone.yml", ".woodpecker.yml", ".cirrus.yml", "Jenkinsfile",
        "azure-pipelines.yml", "bitbucket-pipelines.yml", "appveyor.yml", ".appveyor.yml",
        "cloudbuild.yaml",
    ),
    "an editor runs it, or is steered by it": (
        ".vscode/", ".idea/", ".zed/", ".fleet/", ".helix/", ".devcontainer/", ".devcontainer.json",
        "*.code-workspace", ".gitpod.yml", ".exrc", ".nvim.lua", ".dir-locals.el",
    ),
    "it holds an agent's settings or instructions": (
        ".claude/", ".claude-plugin/", ".codex/", ".cursor/", ".gemini/", ".agents/", ".windsurf/",
        ".opencode/", ".continue/", ".roo/", ".kiro/", ".junie/", ".amazonq/", ".clinerules/", ".mcp.json",
        "opencode.json", "opencode.jsonc", ".aider.conf.yml", "AGENTS.md", "AGENTS.override.md",
        "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".cursorrules", ".windsurfrules", ".clinerules",
        ".rules",
    ),
    "a package manager or a toolchain runs it, or is steered by it": (
        ".cargo/", ".yarn/", ".mvn/", "gradle/wrapper/", ".bundle/", ".mise/", ".config/mise/", ".direnv/",
        ".yarnrc*", ".pnp.*", ".pnpmfile.*", "bunfig.toml", "uv.toml", "pip.conf", "poetry.toml",
        ".condarc", ".bazelrc", "mise.toml", "mise.*.toml", ".mise.toml", ".mise.*.toml", ".tool-versions",
        "rust-toolchain", "rust-toolchain.toml", "nuget.config",
    ),
}  # fmt: skip

# Code that a generator writes among the installed packages.
_GENERATED_CLIENT = re.compile(r"(?:^|/)node_modules/\.prisma(?:/|$)")
# A package of the project may be named venv. No environment has a module at its top.
_MODULE_IN_VENV = re.compile(r"(?<![^/])venv(?=/[^/]+\.pyi?\Z)")


class Match(NamedTuple):
    top: str  # the protected file or folder: the path itself, or a folder above it
    reason: str


def find_never(path: str) -> Match | None:
    path = _MODULE_IN_VENV.sub("package", path)
    return _find(path, _never())


def find_needing_approval(path: str) -> Match | None:
    return _find(path, _needing_approval())


def is_generated_client(path: str) -> bool:
    return bool(_GENERATED_CLIENT.search(path))


def one_spelling(path: str) -> str:
    """Equal for paths that some system takes for the same. Windows drops a name's final dots and spaces."""
    folded = fold(path)
    if ". " not in folded and "./" not in folded and " /" not in folded and not folded.endswith((".", " ")):
        return folded
    return "/".join(name.rstrip(". ") or name for name in folded.split("/"))


def as_globs(*tables: Table) -> list[str]:
    """For an editor's settings, with `**` for all that a folder holds."""
    patterns = [pattern for table in tables for group in table.values() for pattern in group]
    return [pattern + "**" if pattern.endswith("/") else pattern for pattern in patterns]


def _find(path: str, groups: dict[str, re.Pattern[str]]) -> Match | None:
    spelled = one_spelling(path)
    for reason, pattern in groups.items():
        if found := pattern.search(spelled):
            depth = spelled.count("/", 0, found.end()) + 1
            return Match("/".join(path.split("/")[:depth]), reason)
    return None


@functools.cache
def _never() -> dict[str, re.Pattern[str]]:
    return _compile(NEVER)


@functools.cache
def _needing_approval() -> dict[str, re.Pattern[str]]:
    return _compile(NEEDS_APPROVAL)


def _compile(table: Table) -> dict[str, re.Pattern[str]]:
    """A folder's pattern matches a file or a link of that name too."""
    compiled = {}
    for reason, patterns in table.items():
        names = [re.escape(fold(pattern).rstrip("/")).replace(r"\*", "[^/]*") for pattern in patterns]
        compiled[reason] = re.compile(rf"(?:^|/)(?:{'|'.join(names)})(?=/|\Z)")
    return compiled
