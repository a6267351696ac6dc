"""Records plain migrations as applied without running them, for a database that already has them."""

from devtools_mcp.databases.engine import connect
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.formats.plain import Plain
from devtools_mcp.migrations.listing import Listing, refuse_if_blocked
from devtools_mcp.migrations.locks import migration_lock
from devtools_mcp.migrations.model import Format
from devtools_mcp.migrations.plans import Stale
from devtools_mcp.migrations.target import Target, fingerprint


def candidates(listing: Listing, name: str) -> list[str]:
    """The migrations that a baseline up to and including `name` would record."""
    if listing.status.has_history:
        raise DevtoolsError(
            "has_history", "This database already has a history.", "A baseline is only for one that has none."
        )
    refuse_if_blocked(listing.status)
    return listing.source.pick(listing.status, name)


def record(target: Target, listing: Listing, names: list[str]) -> None:
    plain = require_plain(listing.source)
    with connect(target.write_url(), write=True) as connection, migration_lock(target, plain, connection):
        target.set_migration_timeouts(connection)
        if fingerprint(connection) != listing.server:
            raise target.mismatch()
        if plain.history(connection) != listing.status.history:
            raise Stale("the database's history changed meanwhile")
        ledger = plain.ledger(plain.table(connection))
        with connection.transaction():
            for name in names:
                ledger.write(plain.files[name], "baseline")


def require_plain(source: Format) -> Plain:
    if not isinstance(source, Plain):
        raise DevtoolsError(
            "unsupported",
            f"A baseline is for plain SQL folders, and these are {source.name} migrations.",
            "Use that tool's own command.",
        )
    return source
