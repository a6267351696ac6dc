"""A private MySQL or MariaDB server, which listens on a socket alone."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.databases.mysql import connect
from devtools_mcp.databases.private_servers import program
from devtools_mcp.databases.private_servers.program import CannotStart, ServerHome
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.toolchains.database_servers import mariadb_server, mysql_servers
from devtools_mcp.toolchains.server_packages import mariadb_command, mysql_command
from devtools_mcp.toolchains.versions import Version, parse_version

FOR_SPEED = ("--innodb-flush-log-at-trx-commit=0", "--skip-innodb-doublewrite", "--innodb-use-native-aio=0")
SERVING = ("--skip-networking", "--skip-log-bin", "--max-allowed-packet=1G", "--loose-mysqlx=OFF")
_MYSQL_OPTIONS = ("--loose-innodb-redo-log-capacity=32M",)


@dataclass(frozen=True)
class Programs:
    server: Path
    installer: Path
    install_options: tuple[str, ...]
    options: tuple[str, ...] = ()  # for both


def find(root: Path, *, mariadb: bool, version: Version = (8,)) -> Programs:
    """Of several of Oracle's servers: the nearest from `version` upward, or else the newest."""
    kind = "MariaDB" if mariadb else "MySQL"
    if sys.platform == "win32":
        raise CannotStart(f"No {kind} server can be started on Windows.", "A person can work in WSL")
    programs = _mariadb(root) if mariadb else _mysql(root, version)
    if programs is None:
        command = mariadb_command() if mariadb else mysql_command(version)
        remedy = f"A person can install one with `{command}`"
        raise CannotStart(f"No {kind} server can be started on this machine.", remedy)
    return programs


@contextlib.contextmanager
def serve(home: ServerHome, programs: Programs, options: Sequence[str] = ()) -> Iterator[DatabaseUrl]:
    """Runs a new, empty server, and gives its superuser's URL."""
    needs = program.installation(programs.server)
    # The installer splits its options at spaces, and a state folder's path may have one.
    data = home.sockets / "data"
    os.symlink(home.data, data)
    common = ["--no-defaults", f"--datadir={data}/cluster", f"--tmpdir={data}"]
    common += [*FOR_SPEED, *options, *programs.options]
    program.run(home, [str(programs.installer), *common, *programs.install_options], needs)

    # A name that no other server knows, in case the socket is made to lead to one.
    user = f"rehearsal_{os.urandom(6).hex()}"
    (home.data / "start.sql").write_text(
        f"CREATE USER {user}@localhost;\nGRANT ALL ON *.* TO {user}@localhost WITH GRANT OPTION;\n"
    )
    url = DatabaseUrl("mysql", "", str(home.sockets / "mysql"), 3306, user)
    argv = [str(programs.server), *common, *SERVING, f"--socket={url.host}", f"--init-file={data}/start.sql"]
    with program.start(home, argv, needs) as server:
        server.when_ready(lambda: connect(url, write=True)).close()
        yield url


def _mariadb(root: Path) -> Programs | None:
    server = mariadb_server(root)
    if server is None:
        return None
    for folder in ("bin", "scripts"):
        installer = server.parent.parent / folder / "mariadb-install-db"
        if installer.is_file():
            install_options = ("--skip-test-db", "--skip-name-resolve")
            return Programs(server, installer, install_options, ("--innodb-log-file-size=32M",))
    return None


def _mysql(root: Path, wanted: Version) -> Programs | None:
    oldest_first = sorted(mysql_servers(root), key=_version_of)
    if not oldest_first:
        return None
    server = next((each for each in oldest_first if _version_of(each) >= wanted[:2]), oldest_first[-1])
    return Programs(server, server, ("--initialize-insecure",), _MYSQL_OPTIONS)


def _version_of(server: Path) -> Version:
    """It prints its own path first, which may hold digits too."""
    return parse_version(program.ask(server, "--version").rpartition(" Ver ")[2])
