"""The formats, and which of them a database's migrations are in."""

from collections.abc import Iterator

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.migrations.files import Folder, ProjectFiles
from devtools_mcp.migrations.formats.alembic import Alembic
from devtools_mcp.migrations.formats.dbmate import Dbmate
from devtools_mcp.migrations.formats.django import Django
from devtools_mcp.migrations.formats.flyway import Flyway
from devtools_mcp.migrations.formats.golang_migrate import GolangMigrate
from devtools_mcp.migrations.formats.goose import Goose
from devtools_mcp.migrations.formats.plain import Plain
from devtools_mcp.migrations.formats.prisma import Prisma
from devtools_mcp.migrations.formats.supabase import Supabase
from devtools_mcp.migrations.model import Format
from devtools_mcp.migrations.target import Target
from devtools_mcp.workspace.skip_lists import is_skipped_for_migrations
from devtools_mcp.workspace.walk import walk_shallow

# The first that claims a folder has it: directives come before folder names, and `plain` last.
FORMATS: list[type[Format]] = [Alembic, Django, Prisma, Flyway, GolangMigrate, Dbmate, Goose, Supabase, Plain]

MAX_DEPTH = 7
MAX_FOLDERS = 5000


def detect(target: Target) -> tuple[Format, Folder]:
    files = ProjectFiles(target.project)
    chosen = _named_format(target.settings.format) if target.settings.format else None
    if target.settings.migrations:
        folder = files.folder(target.settings.migrations)
        kind = chosen or _format_of(folder, FORMATS, named=True) or _plain_if_empty(target, folder)
    else:
        found = list(search(files, [chosen] if chosen else FORMATS))
        kind, folder = _only_one(target, found)
    if target.url.engine not in kind.engines:
        raise DevtoolsError(
            "unsupported",
            f"{kind.name} migrations are for {' or '.join(kind.engines)}, and `{target.name}` is "
            f"{target.url.engine}.",
            _how_to_choose(target),
        )
    return kind(target, folder), folder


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
    has_other_files = any(not name.lower().endswith((".md", ".txt", ".sql")) for name in folder.names)
    if folder.folders or has_other_files:
        raise DevtoolsError(
            "no_migrations",
            f"`{folder.path or '.'}` holds no migrations in a known format "
            f"({', '.join(kind.name for kind in FORMATS)}).",
            _how_to_choose(target),
        )
    return Plain


def search(files: ProjectFiles, kinds: list[type[Format]]) -> Iterator[tuple[type[Format], Folder]]:
    """Each folder that one of `kinds` claims, nearest the root first."""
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
        if kind:
            yield kind, folder
        if kind or "pyvenv.cfg" in folder.names:
            listing.folders.clear()


def _only_one(target: Target, found: list[tuple[type[Format], Folder]]) -> tuple[type[Format], Folder]:
    if len(found) == 1:
        return found[0]
    if not found:
        raise DevtoolsError(
            "no_migrations",
            "No migrations were found in the project.",
            f"Write one such as migrations/001_create_users.sql. Or: {_how_to_choose(target)}",
        )
    places = ", ".join(f"`{folder.path or '.'}` ({kind.name})" for kind, folder in found[:10])
    raise DevtoolsError(
        "ambiguous_migrations", f"Several folders hold migrations: {places}.", _how_to_choose(target)
    )


def _how_to_choose(target: Target) -> str:
    return f"Set `migrations` (the folder) and, if need be, `format` in [databases.{target.name}]."
