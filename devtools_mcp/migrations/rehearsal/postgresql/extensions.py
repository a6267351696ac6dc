"""The extensions that the target has, and which of them a copy's server lacks."""

from collections.abc import Collection

from devtools_mcp.databases.engine import Connection, connect
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.rehearsal.copy import CopyRequest, Omissions

# The bare name of each type, function, table, access method and so on that these extensions bring.
_MEMBERS = r"""
SELECT substring(split_part(object.identity, '(', 1) FROM '([^."\s]+)"?(?: USING .*)?$')
FROM pg_extension e JOIN pg_depend d ON d.refobjid = e.oid AND d.deptype = 'e',
    pg_identify_object(d.classid, d.objid, 0) object
WHERE e.extname = ANY (?)"""


def installed(connection: Connection) -> set[str]:
    return {
        name for (name,) in connection.rows("SELECT extname FROM pg_extension WHERE extname <> 'plpgsql'")
    }


def available(connection: Connection) -> set[str]:
    return {name for (name,) in connection.rows("SELECT name FROM pg_available_extensions")}


def scratch_server_has(request: CopyRequest, extensions: Collection[str]) -> bool:
    server = request.scratch_server
    if server is None or server.engine != request.target.engine:
        return False
    try:
        with connect(server) as connection:
            return available(connection).issuperset(extensions)
    except DevtoolsError:
        return False


def note_missing(source: Connection, copy: Connection, omissions: Omissions) -> None:
    omissions.uninstallable_extensions = available(source) - available(copy)
    missing = sorted(installed(source) - installed(copy))
    if not missing:
        return
    omissions.missing_extensions = set(missing)
    omissions.missing_objects |= {name.casefold() for (name,) in source.rows(_MEMBERS, [missing]) if name}
    omissions.notes.insert(0, f"The copy lacks these extensions, and what needs them: {', '.join(missing)}.")
