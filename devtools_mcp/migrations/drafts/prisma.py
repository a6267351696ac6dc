"""A draft by `prisma migrate diff`: from what the migrations make, to the schema."""

import contextlib
import posixpath
from dataclasses import replace

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations import node_configs
from devtools_mcp.migrations.code import guest, runtimes
from devtools_mcp.migrations.code.access import Access
from devtools_mcp.migrations.drafts.blank import next_version
from devtools_mcp.migrations.drafts.model import Drafted, snake_case
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.formats.prisma import LOCK_FILE, Prisma
from devtools_mcp.migrations.loading import without_rows
from devtools_mcp.migrations.preview import make_copy

_RENAMES = "Prisma takes a rename for a drop and an add, which loses the values: edit the SQL, or use @map."


def draft(job: RunningJob, source: Prisma, message: str) -> Drafted:
    folder = source.folder
    target = without_rows(source.target)
    # Prisma's statements cannot be checked one by one, so its copy is never on a shared server.
    target = replace(target, settings=target.settings.model_copy(update={"rehearsal_url": None}))
    runtime = runtimes.node(target.project, node_configs.package_of(folder).path, "prisma_main.cjs", [])
    request = {"schema": _schema(source), "folder": folder.path}
    with contextlib.ExitStack() as stack:
        access = Access()
        if not target.url.is_file:  # Prisma replays the migrations there. For SQLite it makes its own.
            access = Access(stack.enter_context(make_copy(job, target, source)).endpoint)
        job.progress("Running Prisma", now=True)
        prisma = stack.enter_context(guest.start(job, target, access, runtime, request))
        sql = prisma.ask("draft").texts.get("sql", "")
    if not sql:
        return Drafted({})
    path = folder.join(f"{next_version(source)}_{snake_case(message)}", "migration.sql")
    drafted = Drafted({path: sql}, [_RENAMES] if "DROP " in sql else [])
    if LOCK_FILE not in folder.names:
        drafted.files[folder.join(LOCK_FILE)] = f'provider = "{target.url.engine}"\n'
    return drafted


def _schema(source: Prisma) -> str:
    """Its file, or the folder of its files."""
    files = source.folder.files
    home = node_configs.folder_at(files, posixpath.dirname(source.folder.path))
    package = node_configs.package_of(home)
    settings = node_configs.files_called(package, rf"prisma\.config{node_configs.EXTENSION}")
    for path in (*settings, package.join("package.json")):
        named = node_configs.literal("schema", node_configs.without_comments(files.text_or_nothing(path)))
        if named and " " not in named and files.exists(node_configs.resolve(package, named)):
            return node_configs.resolve(package, named)
    schemas = node_configs.files_called(home, r".*\.prisma")
    if len(schemas) == 1 and not _has_more_schemas(home):
        return schemas[0]
    if schemas:
        return home.path
    if "schema" in home.folders:
        return home.join("schema")
    raise DevtoolsError(
        "no_migrations",
        f"There is no schema.prisma beside `{source.folder.path}`.",
        'Name it in prisma.config.ts with a plain string, as in `schema: "db/schema.prisma"`.',
    )


def _has_more_schemas(home: Folder) -> bool:
    """In a folder such as `models`. A generated client holds a copy of the schema, which does not count."""
    for name in home.folders:
        names = home.files.folder(home.join(name)).names
        if any(each.endswith(".prisma") and each != "schema.prisma" for each in names):
            return True
    return False
