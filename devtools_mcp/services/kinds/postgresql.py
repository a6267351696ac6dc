"""PostgreSQL. As in its Docker image, `user` is a superuser. Any password is accepted."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.databases.private_servers import program
from devtools_mcp.databases.private_servers.program import CannotStart, Program, ServerHome
from devtools_mcp.services import templates
from devtools_mcp.services.spec import ServiceSpec
from devtools_mcp.storage import read_small

PORT = 5432
USER = "postgres"
DATABASE = "postgres"
SOCKET = f".s.PGSQL.{PORT}"

_SETTINGS = (
    "--listen_addresses=",
    f"--port={PORT}",
    "--fsync=off",
    "--full_page_writes=off",
    "--synchronous_commit=off",
    "--shared_buffers=32MB",
    "--timezone=UTC",
    "--log_min_messages=fatal",
    "--dynamic_shared_memory_type=mmap",  # in its own folder, where a kill leaves nothing in /dev/shm
)
_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"  # each is always there
_OLDEST_TO_SUGGEST = 14
_STATE_LINE = 7  # of postmaster.pid
_SIGQUIT = 3  # it stops at once, and still frees its shared memory


def find(root: Path, written_kind: str) -> Path:
    from devtools_mcp.toolchains.database_servers import postgresql_folders
    from devtools_mcp.toolchains.server_packages import postgresql_command

    for folder in postgresql_folders(root):
        return folder / "postgres"
    remedy = f"A person can install one with `{postgresql_command(_OLDEST_TO_SUGGEST)}`"
    raise CannotStart("No PostgreSQL server is installed on this machine.", remedy)


@contextlib.contextmanager
def serve(home: ServerHome, spec: ServiceSpec) -> Iterator[Program]:
    needs = program.installation(spec.server)
    templates.fill(home, spec, lambda: _set_up(home, spec, needs))
    argv = [str(spec.server), "-D", str(home.cluster), "-k", str(home.sockets), *_SETTINGS]
    with program.start(home, argv, needs) as server:
        try:
            server.when_ready(lambda: _is_ready(home) or None)
            yield server
        finally:
            server.stop(_SIGQUIT)


def _set_up(home: ServerHome, spec: ServiceSpec, needs: list[Path]) -> None:
    cluster = str(home.cluster)
    initdb = [str(spec.server.with_name("initdb")), "-D", cluster, f"--username={USER}", "-A", "trust"]
    program.run(home, [*initdb, "-N", "-E", "UTF8", f"--locale={_LOCALE}", "--wal-segsize=1"], needs)
    # `user` is a second superuser, since initdb fails on a name with a quote in it.
    script = ""
    if spec.user != USER:
        script += f"CREATE ROLE {_name(spec.user)} SUPERUSER CREATEDB CREATEROLE LOGIN\n"
    if spec.database not in (DATABASE, "template1"):
        script += f"CREATE DATABASE {_name(spec.database)} OWNER {_name(spec.user)}\n"
    if script:
        alone = [str(spec.server), "--single", "-D", cluster, "--exit_on_error=on", *_SETTINGS, DATABASE]
        program.run(home, alone, needs, input=script.encode())


def _name(text: str) -> str:
    escaped = text.replace('"', '""')
    return f'"{escaped}"'


def _is_ready(home: ServerHome) -> bool:
    lines = (read_small(home.cluster / "postmaster.pid") or b"").split(b"\n")
    return len(lines) > _STATE_LINE and lines[_STATE_LINE].strip() == b"ready"
