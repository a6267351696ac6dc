"""Redis, or Valkey in its place. It stores nothing on disk."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.databases.private_servers import program
from devtools_mcp.databases.private_servers.program import CannotStart, Program, ServerHome
from devtools_mcp.services.kinds.kind import listens
from devtools_mcp.services.spec import ServiceSpec

PORT = 6379
USER = ""
DATABASE = "0"
SOCKET = "redis"


def find(root: Path, written_kind: str) -> Path:
    from devtools_mcp.toolchains.database_servers import redis_server
    from devtools_mcp.toolchains.server_packages import redis_command

    if server := redis_server(root):
        return server
    remedy = f"A person can install one with `{redis_command()}`"
    raise CannotStart("No Redis server is installed on this machine.", remedy)


@contextlib.contextmanager
def serve(home: ServerHome, spec: ServiceSpec) -> Iterator[Program]:
    path = str(home.sockets / SOCKET)
    lines = ["port 0", 'save ""', f"unixsocket {_text(path)}", f"dir {_text(str(home.data))}"]
    if spec.user not in ("", "default"):
        password = _text(f">{spec.password}") if spec.password else "nopass"
        lines.append(f"user {_text(spec.user)} on {password} ~* &* +@all")
    elif spec.password:
        lines.append(f"requirepass {_text(spec.password)}")
    settings = home.data / "redis.conf"
    settings.write_text("\n".join([*lines, ""]))
    with program.start(home, [str(spec.server), str(settings)], program.installation(spec.server)) as server:
        server.when_ready(lambda: listens(home.sockets / SOCKET) or None)
        yield server


def _text(value: str) -> str:
    """Every byte as an escape, so that nothing in it can be a setting."""
    return '"' + "".join(f"\\x{byte:02x}" for byte in value.encode(errors="surrogateescape")) + '"'
