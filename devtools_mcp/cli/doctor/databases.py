"""Logs in to each trusted database, and looks at what its credentials may do. Nothing is written."""

from collections.abc import Iterator

from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.doctor.finding import Finding, from_error, ok, problem, warning
from devtools_mcp.databases.engine import ENGINES, connect
from devtools_mcp.databases.reader import open_reader
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.target import Target, fingerprint, open_target
from devtools_mcp.text import plural

_LOCK_SECONDS = 5


def check(context: DoctorContext) -> Iterator[Finding]:
    for name in context.project.settings.databases:
        try:
            target = open_target(context.project, name)
            yield from _check_read_credential(target)
            yield from _check_migrations(context, target)
        except DevtoolsError as error:
            yield from_error(error, name)


def _check_read_credential(target: Target) -> Iterator[Finding]:
    with open_reader(target.project, target.settings) as reader:
        tables = len(reader.hiding.visible().tables)
    yield ok(f"{target.name}: {target.display} shows {plural(tables, 'table')}.")
    for text in reader.warnings:  # one sentence, and perhaps a second that says what to do
        fact, _, step = text.partition(". ")
        otherwise = f"Unless that is meant, correct [databases.{target.name}] in devtools.toml."
        yield warning(f"{target.name}: {fact.rstrip('.')}.", step or otherwise)


def _check_migrations(context: DoctorContext, target: Target) -> Iterator[Finding]:
    if not context.offers("list_migrations"):
        return
    try:
        listing = context.call("list_migrations", database=target.name)
    except DevtoolsError as error:
        # Having none that we can run is only a warning, unless the settings say where they are.
        if error.code not in ("no_migrations", "foreign_history") or target.settings.migrations:
            raise
        yield warning(f"{target.name}: {error.message}", error.next)
    else:
        counts = ", ".join(f"{count:,} {state}" for state, count in listing["counts"].items()) or "none yet"
        yield ok(f"{target.name}: {listing['format']} migrations in {listing['folder'] or '.'}: {counts}.")
        for text in listing["problems"]:
            yield problem(f"{target.name}: {text}", "No migration can run until that is resolved.")
    if target.url.engine != "sqlite" and not context.dispatcher.session.read_only:
        yield _check_write_credential(target)


def _check_write_credential(target: Target) -> Finding:
    try:
        url = target.write_url()
        seconds = target.settings.query_timeout_seconds
        with connect(url) as connection, target.reader() as reader:  # both sessions are read-only
            connection.set_timeouts(lock_seconds=_LOCK_SECONDS, statement_seconds=seconds)
            if fingerprint(connection) != fingerprint(reader):
                raise target.mismatch()
            rights = ENGINES[url.engine].excess_rights(connection)
    except DevtoolsError as error:
        if error.code == "no_migrator":
            return warning(error.message, error.next)
        return from_error(error, f"{target.name}, migrator_url")
    if "is a superuser" in rights:
        step = "Use a role that owns only this database: a migration can do all that its role can."
        return warning(f"{target.name}: the write credential is a superuser.", step)
    if not rights:
        step = "If an apply is refused, make that role the owner of the database."
        return warning(f"{target.name}: the write credential logs in, but shows no right to write.", step)
    return ok(f"{target.name}: the write credential logs in and {' and '.join(rights)}.")
