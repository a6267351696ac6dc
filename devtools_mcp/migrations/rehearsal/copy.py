"""A throwaway copy of a database, wherever it lives."""

from dataclasses import dataclass, field
from typing import Protocol

from devtools_mcp.databases.connection import Connection
from devtools_mcp.databases.private_servers.program import ServerHome
from devtools_mcp.databases.schema import Schema, Table
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.rehearsal.counters import IdCounter
from devtools_mcp.migrations.rehearsal.lineage.follow import ObjectIds
from devtools_mcp.migrations.rehearsal.lineage.tables import Naming
from devtools_mcp.sandbox.policy import Relay


class NoRehearsal(DevtoolsError):
    """There can be no copy, or a statement may not run on it. `next` says how to get a rehearsal."""

    def __init__(self, message: str, next: str) -> None:
        super().__init__("no_rehearsal", message, next)


@dataclass(frozen=True)
class DatabaseEndpoint:
    """How sandboxed project code gets to the copy: add `relays` and `write` to its Policy."""

    url: DatabaseUrl  # as seen from inside; `url.host` may be the path of a socket
    relays: list[Relay] = field(default_factory=list)
    write: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class CopyRequest:
    """What is to be copied, and where to."""

    home: ServerHome
    target: DatabaseUrl  # the read credential
    scratch_server: DatabaseUrl | None
    limit_mb: int
    history: frozenset[str]  # tables whose rows are copied even above the limit
    seconds: float
    extensions: frozenset[str] = frozenset()  # no server will do that lacks one of these

    @property
    def too_large(self) -> str:
        return f"the database is over `copy_limit_mb` ({self.limit_mb}), so only its schema was copied"


@dataclass
class Omissions:
    """Where the copy falls short of the target."""

    tables: dict[str, str] = field(default_factory=dict)  # label -> why its rows are not in the copy
    notes: list[str] = field(default_factory=list)
    unseen_tables: bool = False  # the target may have tables of which the read credential knows nothing
    # Case-folded names of what the target has, or can install, and the copy has not.
    missing_objects: set[str] = field(default_factory=set)
    missing_extensions: set[str] = field(default_factory=set)  # of those that the target has installed
    uninstallable_extensions: set[str] = field(default_factory=set)


class Inspector(Protocol):
    """Looks at the copy from a session of its own, which no migration has changed."""

    def schema(self) -> Schema: ...

    def naming(self) -> Naming: ...

    def object_ids(self) -> ObjectIds:
        """Empty where the engine has none."""

    def counters(self, schema: Schema) -> list[IdCounter]: ...

    def hashes(self, table: Table) -> list[bytes]:
        """For each column, eight bytes a row, with rows in one order. Zeros stand for NULL.

        A value has the same hash in every type that holds it faithfully.
        """

    def storage(self) -> dict[str, object]:
        """For each table's label, something that changes when the table is written anew."""

    def after_statement(self, sql: str, changed: int) -> None:
        """Note the locks that are held now."""

    def locks(self) -> dict[str, str]:
        """For each table that was there at the start (or "" for all), its strongest lock in words."""


class Original(Protocol):
    """A second copy that nothing changes. With one, only the tables that differ need be hashed."""

    def is_intact(self, old: Table, new: Table) -> bool:
        """Whether the table has the rows that it had, each with all its values. False if in doubt."""

    def hashes(self, table: Table) -> list[bytes]:
        """As `Inspector.hashes` would have given them at the start."""


@dataclass(frozen=True)
class Copy:
    connection: Connection
    inspector: Inspector
    endpoint: DatabaseEndpoint
    omissions: Omissions
    shared: bool = False  # on the server of `rehearsal_url`, beside other databases
    neighbours: frozenset[str] = frozenset()  # their names, folded, where SQL can name them
    original: Original | None = None
