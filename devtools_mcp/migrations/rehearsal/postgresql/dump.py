"""The statements that make a database's schema: from pg_dump if it can, else from the catalogs."""

import functools
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.databases.postgresql.connection import connect, libpq_keywords
from devtools_mcp.databases.splitter import split
from devtools_mcp.migrations.rehearsal.copy import CopyRequest
from devtools_mcp.migrations.rehearsal.postgresql import ddl
from devtools_mcp.toolchains.database_servers import pg_dump_folders
from devtools_mcp.toolchains.versions import parse_version

_LEAVE_OUT = ("owner", "privileges", "tablespaces", "subscriptions", "security-labels", "password")
_AFTER_ROWS = re.compile(
    r"CREATE (UNIQUE INDEX|INDEX|(CONSTRAINT |EVENT )?TRIGGER|RULE|POLICY)|ALTER TABLE .*\s+ADD CONSTRAINT"
)


@dataclass(frozen=True)
class Dump:
    before_rows: list[str]
    after_rows: list[str]
    notes: list[str] = field(default_factory=list)


def dump_schema(order: CopyRequest, major: int, pooled: bool) -> Dump:
    """pg_dump empties its session's search path for good, so it must not go through a pooler."""
    folders = [folder for folder in pg_dump_folders(order.project.root) if version_of(folder) >= major]
    if (
        folders
        and not pooled
        and (script := _pg_dump(order, min(folders, key=version_of) / "pg_dump")) is not None
    ):
        statements = [
            each.sql for each in split(script, "postgresql") if not each.sql.startswith(("\\", "SET "))
        ]
        first = next((at for at, sql in enumerate(statements) if _AFTER_ROWS.match(sql)), len(statements))
        return Dump(statements[:first], statements[first:])
    # pg_dump may be missing, and it gives up on a table that the role may not read in full.
    with connect(order.target, write=False) as source:
        source.set_timeouts(lock_seconds=10, statement_seconds=order.seconds)
        source.begin()
        source.execute("SET LOCAL search_path = ''")
        before, after = ([sql for query in part for (sql,) in source.rows(query)] for part in ddl.QUERIES)
    note = "The schema was copied without pg_dump, so it lacks any operators, casts and text search settings."
    return Dump(before, after, [note])


@functools.cache
def version_of(folder: Path) -> int:
    try:
        said = subprocess.run(
            [folder / "pg_dump", "--version"], capture_output=True, timeout=20, input=b""
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    version = parse_version(said.decode(errors="replace"))
    return version[0] if version else 0


def _pg_dump(order: CopyRequest, program: Path) -> str | None:
    """It runs no project code, so it needs no sandbox. The password stays off its command line."""
    from psycopg.conninfo import make_conninfo

    keywords = libpq_keywords(order.target)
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
            timeout=order.seconds,
            cwd=order.folder,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None
