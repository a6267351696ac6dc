"""The statements that make a database's schema: from pg_dump if it can, else from the catalogs."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.databases.connection import Connection
from devtools_mcp.databases.postgresql.connection import connect
from devtools_mcp.databases.postgresql.options import libpq_keywords
from devtools_mcp.databases.private_servers.postgresql import major_version
from devtools_mcp.databases.splitter import split
from devtools_mcp.migrations.rehearsal.copy import CopyRequest
from devtools_mcp.migrations.rehearsal.postgresql import ddl
from devtools_mcp.toolchains.database_servers import pg_dump_folders

_LEAVE_OUT = ("owner", "privileges", "tablespaces", "subscriptions", "security-labels", "password")
_AFTER_ROWS = re.compile(
    r"CREATE (UNIQUE INDEX|INDEX|(CONSTRAINT |EVENT )?TRIGGER|RULE|POLICY)"
    r"|ALTER (TABLE|DOMAIN) .*\s+ADD (CONSTRAINT|NOT NULL)"
)


@dataclass(frozen=True)
class Dump:
    before_rows: list[str]
    after_rows: list[str]
    notes: list[str] = field(default_factory=list)


def dump_schema(request: CopyRequest, major: int, pooled: bool) -> Dump:
    """pg_dump empties its session's search path for good, so it must not go through a pooler."""
    folders = [each for each in pg_dump_folders(request.home.site.root) if major_version(each) >= major]
    if folders and not pooled:
        script = _pg_dump(request, min(folders, key=major_version) / "pg_dump")
        if script is not None:
            return _from_script(script)
    # pg_dump may be missing, and it gives up on a table that the role may not read in full.
    with connect(request.target, write=False) as source:
        source.set_timeouts(lock_seconds=10, statement_seconds=request.seconds)
        source.begin()
        source.execute("SET LOCAL search_path = ''")
        before = _statements(source, ddl.BEFORE_ROWS)
        after = _statements(source, ddl.AFTER_ROWS)
    note = "The schema was copied without pg_dump, so it lacks any operators, casts and text search settings."
    return Dump(before, after, [note])


def _from_script(script: str) -> Dump:
    statements = [each.sql for each in split(script, "postgresql") if not each.sql.startswith(("\\", "SET "))]
    for at, sql in enumerate(statements):
        if _AFTER_ROWS.match(sql):
            return Dump(statements[:at], statements[at:])
    return Dump(statements, [])


def _statements(source: Connection, queries: tuple[str, ...]) -> list[str]:
    statements = []
    for query in queries:
        statements += [sql for (sql,) in source.rows(query)]
    return statements


def _pg_dump(request: CopyRequest, program: Path) -> str | None:
    """It runs no project code, so it needs no sandbox. The password stays off its command line."""
    from psycopg.conninfo import make_conninfo

    keywords = libpq_keywords(request.target)
    password = {"PGPASSWORD": keywords.pop("password")} if "password" in keywords else {}
    keywords.pop("sslpassword", None)
    argv = [str(program), "--schema-only", "--encoding=UTF8", "--lock-wait-timeout=10000"]
    argv += [*(f"--no-{each}" for each in _LEAVE_OUT), f"--dbname={make_conninfo(**keywords)}"]
    try:
        done = subprocess.run(
            argv,
            input=b"",
            capture_output=True,
            env={**os.environ, **password},
            timeout=request.seconds,
            cwd=request.home.folder,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None
