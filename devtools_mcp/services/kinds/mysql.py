"""MySQL or MariaDB. `user` and root have every right, and `password`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.databases.mysql import connect
from devtools_mcp.databases.private_servers import mysql as private
from devtools_mcp.databases.private_servers import program
from devtools_mcp.databases.private_servers.program import CannotStart, Program, ServerHome
from devtools_mcp.databases.url import DatabaseUrl
from devtools_mcp.services import templates
from devtools_mcp.services.spec import ServiceSpec

PORT = 3306
USER = "root"
DATABASE = "test"
SOCKET = "mysql"

_OPTIONS = ("--character-set-server=utf8mb4", "--innodb-buffer-pool-size=64M")


def find(root: Path, written_kind: str) -> Path:
    """For "mysql", MariaDB stands in where Oracle's server is not installed."""
    from devtools_mcp.toolchains.database_servers import mariadb_server, mysql_servers

    is_mariadb = written_kind == "mariadb" or (not mysql_servers(root) and mariadb_server(root) is not None)
    return private.find(root, mariadb=is_mariadb).server


@contextlib.contextmanager
def serve(home: ServerHome, spec: ServiceSpec) -> Iterator[Program]:
    programs = private.find(spec.site.root, mariadb=spec.server.name == "mariadbd")
    if programs.server != spec.server:
        raise CannotStart("The installed MySQL servers have just changed.", "Try again")
    needs = program.installation(spec.server)
    # The installer splits its options at spaces, and a state folder's path may have one.
    data = home.sockets / "data"
    os.symlink(home.data, data)
    common = ["--no-defaults", f"--datadir={data}/cluster", f"--tmpdir={data}"]
    common += [*private.FOR_SPEED, *_OPTIONS, *programs.options]
    install = [str(programs.installer), *common, *programs.install_options]
    templates.fill(home, spec, lambda: program.run(home, install, needs))

    (home.data / "start.sql").write_text(_start_script(spec), encoding="utf-8")
    socket = str(home.sockets / SOCKET)
    argv = [
        str(spec.server),
        *common,
        *private.SERVING,
        f"--socket={socket}",
        f"--init-file={data}/start.sql",
    ]
    with program.start(home, argv, needs) as server:
        # Until a user has logged in once, MySQL wants an exchange of keys that fails through a relay.
        for user in dict.fromkeys([spec.user, "root"]):
            _log_in(server, DatabaseUrl("mysql", spec.database, socket, PORT, user, spec.password))
        yield server


def _log_in(server: Program, url: DatabaseUrl) -> None:
    server.when_ready(lambda: connect(url, write=True)).close()


def _start_script(spec: ServiceSpec) -> str:
    database = spec.database.replace("`", "``")
    lines = ["SET NAMES utf8mb4;", f"CREATE DATABASE IF NOT EXISTS `{database}`;"]
    for user in dict.fromkeys([spec.user, "root"]):
        account = f"{_text(user)}@localhost"
        lines += [
            f"CREATE USER IF NOT EXISTS {account};",
            f"ALTER USER {account} IDENTIFIED BY {_text(spec.password)};",
            f"GRANT ALL ON *.* TO {account} WITH GRANT OPTION;",
        ]
    return "\n".join([*lines, ""])


def _text(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "''")
    return f"'{escaped}'"
