"""What a project's settings say about change sets, in a form that can travel to a worker."""

import glob
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from devtools_mcp.settings.environment import variable

if TYPE_CHECKING:
    from devtools_mcp.settings.project import Project
    from devtools_mcp.settings.schema import Database
    from devtools_mcp.toolkit.call import Call

SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")


@dataclass(frozen=True)
class Scope:
    hide: list[str] = field(default_factory=list)
    databases: list[str] = field(default_factory=list)  # the configured SQLite files, relative to the root
    roots: list[str] = field(default_factory=list)
    # What a person runs to apply a change set. Empty where the agent has apply_changes.
    person_command: str = ""


def scope_of(call: "Call") -> Scope:
    project = call.project
    databases = (*project.written.databases.values(), *project.settings.databases.values())
    files = {path for database in databases for path in sqlite_files(project, database)}
    agent_applies = "apply_changes" in call.offered() and not call.session.read_only
    return Scope(
        hide=list(project.settings.files.hide),
        databases=sorted(files),
        roots=list(project.settings.files.roots),
        person_command="" if agent_applies else project.command_line("changes", "--apply"),
    )


def sqlite_files(project: "Project", database: "Database") -> list[str]:
    """The files in the project that a database's URLs name."""
    from devtools_mcp.settings.effective import sqlite_file

    files = []
    for source in filter(None, (database.url, database.migrator_url)):
        url = source if isinstance(source, str) else variable(source.env)
        file = sqlite_file(project.root, url)
        if file and file.is_relative_to(project.root):
            files.append(file.relative_to(project.root).as_posix())
    return files


def sqlite_patterns(path: str) -> list[str]:
    """For `hide`: a database's file and those beside it."""
    return [f"/{glob.escape(path)}{ending}" for ending in ("", *SQLITE_SIDE_FILES)]
