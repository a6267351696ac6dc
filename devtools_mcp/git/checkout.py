"""All that running git needs to know of a project, in a form that can travel to a worker."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.config import GitConfig, read_config
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.settings.repository import Repository, find_repository
from devtools_mcp.storage import private_folder
from devtools_mcp.toolchains import installs

if TYPE_CHECKING:
    from devtools_mcp.settings.project import Project

_EMPTY_TREES = {
    "sha1": "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}


@dataclass(frozen=True)
class Checkout:
    root: Path
    state: Path  # the project's
    repository: Repository
    program: Path  # git
    config: GitConfig
    policy: Policy  # shows git's own files, and an empty folder in place of the project

    @property
    def prefix(self) -> str:
        """The way from the top of the checkout to the root, such as "" or "web/"."""
        return "".join(f"{part}/" for part in self.root.relative_to(self.repository.top).parts)

    @property
    def hash_name(self) -> str:
        return "sha256" if self.config.local.get("extensions.objectformat") == "sha256" else "sha1"

    @property
    def empty_tree(self) -> str:
        return _EMPTY_TREES[self.hash_name]

    @property
    def null_id(self) -> str:
        """What git writes for "no object"."""
        return "0" * len(self.empty_tree)


def checkout_of(project: "Project") -> Checkout:
    from devtools_mcp.sandbox.confinement import policy_for
    from devtools_mcp.settings.schema import Grants

    repository = find_repository(project.root)
    if repository is None:
        raise DevtoolsError("no_repository", "The project is in no git repository.", "Go on without git.")
    program = _find_git(repository.top)
    real = installs.real(program)
    policy = replace(
        policy_for(project, Grants(), may_keep=False, test_env=False),
        root=str(private_folder(project.cache / "git" / "empty").resolve()),
        cache=str(private_folder(project.cache / "git" / "cache")),  # tests write to the usual one
        hide=[],
        read=installs.existing([program, real, *installs.runtime_folders(real)]),
    )
    return Checkout(
        project.root, project.state, repository, program, read_config(repository, program), policy
    )


def _find_git(top: Path) -> Path:
    for program in installs.installed_programs("git"):
        if not installs.is_in_project(program, top):
            return program
    raise DevtoolsError("program_missing", "git was not found on PATH.", "A person can install it.")
