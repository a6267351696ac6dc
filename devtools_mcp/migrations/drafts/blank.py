"""A blank SQL migration, numbered as the folder's others are."""

import re
from datetime import UTC, datetime

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.drafts.model import Drafted, snake_case
from devtools_mcp.migrations.formats.plain_names import version_of
from devtools_mcp.migrations.sql.format import SqlFormat
from devtools_mcp.settings.project import OWN_COMMAND

_UP = "-- Write the migration here.\n"
_DOWN = "-- Write here what takes it back.\n"
# For each format: the version of a first migration (empty for the time), and its files.
_TEMPLATES = {
    "plain": ("001", {"{version}_{words}.sql": _UP}),
    "dbmate": ("", {"{version}_{words}.sql": "-- migrate:up\n\n\n-- migrate:down\n\n"}),
    "goose": ("", {"{version}_{words}.sql": "-- +goose Up\n\n\n-- +goose Down\n\n"}),
    "golang-migrate": ("000001", {"{version}_{words}.up.sql": _UP, "{version}_{words}.down.sql": _DOWN}),
    "prisma": ("", {"{version}_{words}/migration.sql": _UP}),
    "flyway": ("1", {"V{version}__{words}.sql": _UP}),
    "supabase": ("", {"{version}_{words}.sql": _UP}),
}
_POSTGRATOR = {"{version}.do.{words}.sql": _UP, "{version}.undo.{words}.sql": _DOWN}
_POSTGRATOR_NAME = re.compile(r"[0-9]+\.do(?:\.|$)")
_VERSION = re.compile(r"[VB]?([0-9]+(?:[._-][0-9]+(?![^._-]))*)")


def draft(source: SqlFormat, message: str, foreign: bool = False) -> Drafted:
    """`foreign`: another tool runs these migrations."""
    first, templates = _TEMPLATES[source.name]
    if source.name == "plain" and any(map(_POSTGRATOR_NAME.match, source.files)):
        templates = _POSTGRATOR
    elif foreign:
        raise DevtoolsError(
            "foreign_history",
            f"Another tool runs the migrations in `{source.folder.path or '.'}`, and might skip a draft.",
            f"Make the file with that tool, or write it like the others there. {OWN_COMMAND}",
        )
    version = next_version(source, first)
    words = snake_case(message)
    files = {
        source.folder.join(name.format(version=version, words=words)): text
        for name, text in templates.items()
    }
    return Drafted(files, is_foreign=foreign)


def next_version(source: SqlFormat, first: str = "") -> str:
    now = datetime.now(UTC).strftime("%Y%m%d%H%M%S")
    # Only these two have versions of several parts. In the others, a name can go on with a number.
    pattern = _VERSION if source.name in ("plain", "flyway") else re.compile("([0-9]+)")
    versions = [found[1] for found in map(pattern.match, source.files) if found]
    if not versions:
        return first or now
    last = max(versions, key=version_of)
    is_a_time = last.isdigit() and len(last) == len(now) and last.startswith("20")
    if is_a_time and last < now:
        return now
    start, number = last.rstrip("0123456789"), re.split("[._-]", last)[-1]
    return start + str(int(number) + 1).zfill(len(number))
