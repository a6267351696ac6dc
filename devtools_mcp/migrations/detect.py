"""The formats, and which of them a database's migrations are in."""

import re
from dataclasses import dataclass, field

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.migrations import other_tools
from devtools_mcp.migrations.files import Folder, ProjectFiles
from devtools_mcp.migrations.formats.alembic import Alembic
from devtools_mcp.migrations.formats.dbmate import Dbmate
from devtools_mcp.migrations.formats.django import Django
from devtools_mcp.migrations.formats.drizzle import Drizzle
from devtools_mcp.migrations.formats.flyway import Flyway
from devtools_mcp.migrations.formats.golang_migrate import GolangMigrate
from devtools_mcp.migrations.formats.goose import Goose
from devtools_mcp.migrations.formats.knex import Knex
from devtools_mcp.migrations.formats.plain import Plain
from devtools_mcp.migrations.formats.prisma import Prisma, PrismaSchema
from devtools_mcp.migrations.formats.supabase import Supabase
from devtools_mcp.migrations.formats.typeorm import TypeOrm
from devtools_mcp.migrations.model import Format, listed
from devtools_mcp.migrations.target import Target
from devtools_mcp.settings.project import OWN_COMMAND
from devtools_mcp.workspace.skip_lists import is_skipped_for_migrations
from devtools_mcp.workspace.walk import walk_shallow

# The first that claims a folder has it: directives come before folder names, and `plain` last.
_FIRST: list[type[Format]] = [Alembic, Django, Prisma, Flyway, GolangMigrate, Dbmate, Goose, Supabase, Plain]
# Looked for where those find nothing to run: a project may use these for queries, and migrate with another.
_NODE: list[type[Format]] = [Knex, TypeOrm, Drizzle]
FORMATS = [*_FIRST, *_NODE]

MAX_DEPTH = 7
MAX_FOLDERS = 5000
_SEED_FOLDER = re.compile(r"(?i)((db|dev|test)[-_])?(seeds?|seeders|fixtures?)([-_]?(data|migrations))?")


@dataclass
class Search:
    """What the project's folders hold, nearest the root first."""

    found: list[tuple[type[Format], Folder]] = field(default_factory=list)
    # For each folder of a tool that we do not support, that tool's name.
    foreign: dict[str, str] = field(default_factory=dict)
    unnumbered: list[str] = field(default_factory=list)  # SQL files in folders that are named for migrations


def detect(target: Target, *, undo: bool = False) -> Format:
    files = ProjectFiles(target.project)
    if not target.settings.format:
        kind, folder = _guess(target, files)
    elif target.settings.migrations:
        kind, folder = _named_format(target.settings.format), files.folder(target.settings.migrations)
    else:
        kind, folder = _only_one(target, search(files, [_named_format(target.settings.format)]))
    if target.url.engine not in kind.engines:
        raise DevtoolsError(
            "unsupported",
            f"{kind.name} migrations are for {' or '.join(kind.engines)}, and `{target.name}` is "
            f"{target.url.engine}.",
            _how_to_choose(target),
        )
    source = kind(target, folder)
    source.undoing = undo
    return source


def _guess(target: Target, files: ProjectFiles) -> tuple[type[Format], Folder]:
    named = files.folder(target.settings.migrations) if target.settings.migrations else None
    try:
        if named:
            kind, folder = _format_of(named, _FIRST, named=True) or _plain_if_empty(target, named), named
        else:
            kind, folder = _only_one(target, search(files, _FIRST))
    except DevtoolsError as error:
        if error.code not in ("no_migrations", "foreign_history"):
            raise
        found = _find(target, files, named, _NODE)
        if not found and error.code == "no_migrations":
            found = _find(target, files, named, [PrismaSchema])
        if not found:
            raise
        return found
    if other_tools.mistaken_for(kind.name, folder) not in other_tools.NODE_TOOLS:
        return kind, folder
    # One tool wrote these files, and either may be the one that runs them. The database tells which.
    if _has_history(target, kind, folder):
        return kind, folder
    found = _find(target, files, folder, _NODE)
    if not found or (kind is Supabase and not _has_history(target, *found)):
        return kind, folder  # a listing then asks for `format`
    return found


def _find(
    target: Target, files: ProjectFiles, named: Folder | None, kinds: list[type[Format]]
) -> tuple[type[Format], Folder] | None:
    if named:
        kind = _format_of(named, kinds, named=True)
        return (kind, named) if kind else None
    result = search(files, kinds)
    return _only_one(target, result) if result.found else None


def _has_history(target: Target, kind: type[Format], folder: Folder) -> bool:
    if target.url.engine not in kind.engines:
        return False
    with target.reader() as connection:
        return bool(kind(target, folder).table(connection).columns())


def _named_format(name: str) -> type[Format]:
    known = {kind.name: kind for kind in FORMATS}
    spelling = name.strip().lower().replace("_", "-")
    if spelling in known:
        return known[spelling]
    raise DevtoolsError(
        "invalid_settings",
        f"`{name[:80]}` is not a migration format.{did_you_mean(name, known)}",
        f"Use one of: {', '.join(known)}.",
    )


def _format_of(folder: Folder, kinds: list[type[Format]], *, named: bool) -> type[Format] | None:
    for kind in kinds:
        if kind.claims(folder, named=named):
            return kind
    return None


def _plain_if_empty(target: Target, folder: Folder) -> type[Format]:
    """A folder that holds something unknown is refused, or a listing would call it up to date."""
    if tool := other_tools.owner_of(folder, named=True):
        raise other_tools.folder_is_foreign(folder.path, tool, target.section)
    has_other_files = any(not name.lower().endswith((".md", ".txt", ".sql")) for name in folder.names)
    if folder.folders or has_other_files:
        raise DevtoolsError(
            "no_migrations",
            f"`{folder.path or '.'}` holds no migrations in a known format "
            f"({', '.join(kind.name for kind in FORMATS)}).",
            _how_to_choose(target),
        )
    return Plain


def formats_by_folder(files: ProjectFiles) -> dict[str, str]:
    """For `init`, which has no database to ask yet."""
    for kinds in (_FIRST, _NODE):
        result = search(files, kinds)
        found = {folder.path: kind.name for kind, folder in result.found if folder.path not in result.foreign}
        if found:
            return found
    return {}


def search(files: ProjectFiles, kinds: list[type[Format]]) -> Search:
    result = Search()
    listings = walk_shallow(
        files.root, is_skipped_for_migrations, max_folders=MAX_FOLDERS, max_depth=MAX_DEPTH
    )
    for listing in listings:
        try:
            folder = files.folder(listing.path)
        except DevtoolsError:  # hidden, or unreadable
            listing.folders.clear()
            continue
        kind = _format_of(folder, kinds, named=False)
        tool = other_tools.owner_of(folder, named=False) if kind in (None, Plain) else ""
        if tool:
            result.foreign[folder.path] = tool
        if kind:
            result.found.append((kind, folder))
        elif not tool and "migrat" in folder.path.lower():
            paths = [folder.join(name) for name in folder.names if name.lower().endswith(".sql")]
            result.unnumbered += [path for path in paths if not files.is_hidden(path)]
        if kind or "pyvenv.cfg" in folder.names:
            listing.folders.clear()
    # Seeds are often written in the format of the migrations. They count only if nothing else is there.
    without_seeds = [(kind, folder) for kind, folder in result.found if not _holds_seeds(folder)]
    result.found = without_seeds or result.found
    return result


def _holds_seeds(folder: Folder) -> bool:
    return any(_SEED_FOLDER.fullmatch(name) for name in folder.path.split("/"))


def _only_one(target: Target, result: Search) -> tuple[type[Format], Folder]:
    # Another tool's folder is taken for plain files only if nothing else is there. A listing then says why
    # they cannot run, unless they have a history of ours from before.
    found = [(kind, folder) for kind, folder in result.found if folder.path not in result.foreign]
    found = found or result.found
    if not found and result.foreign:
        path, tool = next(iter(result.foreign.items()))
        raise other_tools.folder_is_foreign(path, tool, target.section)
    if not found:
        message = "No migrations were found in the project."
        if result.unnumbered:
            message += (
                f" These are not named or placed as any format wants them: {listed(result.unnumbered)}."
            )
        step = f"Write one such as migrations/001_create_users.sql. Or: {_how_to_choose(target)}"
        raise DevtoolsError("no_migrations", message, step)
    if len(found) == 1:
        [(kind, folder)] = found
        if kind is Plain and folder.path not in result.foreign:
            _refuse_beside_another_tool(target, folder, result.foreign)
        return kind, folder
    places = ", ".join(f"`{folder.path or '.'}` ({kind.name})" for kind, folder in found[:10])
    raise DevtoolsError(
        "ambiguous_migrations", f"Several folders hold migrations: {places}.", _how_to_choose(target)
    )


def _refuse_beside_another_tool(target: Target, folder: Folder, foreign: dict[str, str]) -> None:
    """A SQL file that turns up in a Knex project, say, is far likelier a mistake than a second database's."""
    if not foreign or _has_history(target, Plain, folder):
        return
    path, tool = next(iter(foreign.items()))
    step = (
        f"Only if they are for another database, and `{folder.path or '.'}` is for this one, "
        f"a person can set `migrations` to that folder in {target.section}."
    )
    raise other_tools.folder_is_foreign(path, tool, target.section, step)


def _how_to_choose(target: Target) -> str:
    return f"{OWN_COMMAND} A person can set `migrations` (the folder) and `format` in {target.section}."
