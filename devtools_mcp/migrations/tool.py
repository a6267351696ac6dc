"""list_migrations, run_migration and draft_migration."""

from typing import Annotated

from pydantic import Field

from devtools_mcp.changes.scope import scope_of
from devtools_mcp.migrations import given_env
from devtools_mcp.migrations.results import Draft, MigrationRun, Migrations
from devtools_mcp.migrations.signs import seems_to_have_migrations
from devtools_mcp.migrations.spec import DraftSpec
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.tool import AnyTool, Arguments, Tool
from devtools_mcp.toolkit.variables import Variables
from devtools_mcp.toolkit.waiting import start_job

Name = Annotated[str, Field(max_length=1000)]


class ListArguments(Arguments):
    database: Name = ""
    env: Variables = {}


class RunArguments(Arguments):
    name: Annotated[Name, Field(min_length=1)]
    confirm: bool = False
    plan_id: Name = ""
    database: Name = ""
    undo: bool = False
    env: Variables = {}


class DraftArguments(Arguments):
    message: Annotated[str, Field(min_length=1, max_length=200)]
    database: Name = ""
    empty: bool = False
    env: Variables = {}


async def list_migrations(call: Call, given: ListArguments) -> Migrations:
    from devtools_mcp.migrations import flow

    return await flow.listing(call, given.database, given_env.admit(call, given.env))


async def draft_migration(call: Call, given: DraftArguments) -> Draft:
    database, settings = call.project.database(given.database)
    spec = DraftSpec(database, given.message, scope_of(call), given.empty, given_env.admit(call, given.env))
    return await start_job(call, spec, Draft, timeout=settings.timeout_seconds, summary=database)


async def run_migration(call: Call, given: RunArguments) -> MigrationRun:
    from devtools_mcp.migrations import flow

    env = given_env.admit(call, given.env)
    if given.confirm:
        return await flow.confirm(call, given.database, given.name, given.plan_id.strip(), given.undo, env)
    return await flow.preview(call, given.database, given.name, given.undo, env)


def _applies(project: Project) -> bool:
    """Also with no database yet: the answer says how to add one, and an agent calls only what is listed."""
    return project.has_database or seems_to_have_migrations(project.root)


def _choices(project: Project) -> dict[str, list[str]]:
    return {"database": project.database_choices(with_files=False)}


def _has_server(project: Project) -> bool:
    from devtools_mcp.settings.effective import sqlite_file

    return any(sqlite_file(project.root, each.url) is None for each in project.settings.databases.values())


TOOLS: list[AnyTool] = [
    Tool(
        name="list_migrations",
        title="List migrations",
        description="List the project's migrations and each one's state in the database's history: "
        "applied, pending, edited, missing or failed.",
        toolsets=("migrations",),
        arguments=ListArguments,
        result=Migrations,
        run=list_migrations,
        open_world=_has_server,
        applies=_applies,
        why_off=Project.why_no_database,
        choices=_choices,
        audited=("database",),
    ),
    Tool(
        name="run_migration",
        title="Rehearse or apply migrations",
        description="Bring the database up to and including `name` (as listed, or `latest`). Without "
        "confirm it changes nothing: it rehearses on a copy and returns the SQL, effects, data loss, hazards "
        "and a plan_id. confirm=true applies only a previewed plan, once; a person may have to approve it. "
        "undo=true takes back `name` and all after it, in the same two steps.",
        toolsets=("migrations",),
        arguments=RunArguments,
        result=MigrationRun,
        run=run_migration,
        read_only=False,
        changes_nothing=lambda arguments: not arguments.confirm,
        read_only_advice=lambda project, arguments: (
            f"Leave `confirm` out to preview. A person can apply with `{project.command_line('migrate')}`."
        ),
        destructive=True,
        idempotent=False,
        open_world=_has_server,
        applies=_applies,
        why_off=Project.why_no_database,
        choices=_choices,
        audited=("name", "confirm", "plan_id", "database", "undo"),
        calls_per_minute=60,
    ),
    Tool(
        name="draft_migration",
        title="Draft a migration",
        description="Draft the next migration from the models, or merge conflicts; empty=true "
        "for a blank one. Writes nothing: apply_changes saves it.",
        toolsets=("migrations",),
        arguments=DraftArguments,
        result=Draft,
        run=draft_migration,
        open_world=_has_server,
        applies=_applies,
        why_off=Project.why_no_database,
        choices=_choices,
        audited=("database",),
        calls_per_minute=60,
    ),
]
