"""Real database servers on loopback, each started once in a test process.

from tests.databases.servers import database, postgresql  # noqa: F401

def test_on_every_engine(database): ...
def test_on_one(postgresql): ...
"""

import atexit
import contextlib
import ctypes
import functools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from devtools_mcp.databases.engine import connect
from devtools_mcp.databases.url import DatabaseUrl, parse_url
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.toolchains.database_servers import mariadb_server, postgresql_folders
from tests.support import CHECKOUT, missing

SERVERS = [pytest.param(name, marks=pytest.mark.full) for name in ("postgresql", "mysql")]
ENGINES = ["sqlite", *SERVERS]
NOBODY = 65534
NEWER = CHECKOUT / ".tools" / "newer-databases"  # PostgreSQL 18 with pgvector, and Oracle's MySQL
ENGINE_OF = {"postgresql-18": "postgresql", "mysql-9": "mysql"}  # its servers, which have TLS
# No server runs as root. If another user cannot reach the checkout, root only poses as one, in a namespace.
_IS_CLOSED = any(
    not folder.stat().st_mode & 1
    for folder in (*CHECKOUT.parents, *NEWER.resolve().parents)
    if folder.exists()
)
POSING = (
    ["unshare", f"--map-user={NOBODY}"] if _IS_CLOSED and sys.platform == "linux" and not os.geteuid() else []
)
_RUNNING = {}  # engine -> its process, and how to start it again


@dataclass(frozen=True)
class Database:
    """A fresh database. The three URLs are text, as a person would write them."""

    engine: str
    reader: str  # may only read, also what the migrator makes later
    migrator: str  # owns the database
    admin: str  # the server's superuser, in this database

    def url(self, role="migrator"):
        return parse_url(getattr(self, role), Path("/"))

    def connect(self, role="migrator"):
        return connect(self.url(role), write=role != "reader")

    def run(self, *statements, role="migrator"):
        """The rows of the last statement."""
        with self.connect(role) as connection:
            return [connection.rows(statement) for statement in statements][-1]


@contextlib.contextmanager
def fresh_database(engine, folder):
    """For SQLite, the file is `folder`/dev.db. `engine` may also be one of ENGINE_OF."""
    if engine == "sqlite":
        url = f"sqlite:///{(Path(folder).resolve() / 'dev.db').as_posix()}"
        yield Database(engine, url, url, url)
        return
    admin = server(engine)
    engine = admin.engine
    name = f"app_{secrets.token_hex(4)}"
    reader, migrator = (
        replace(admin, database=name, user=f"{name}_{role}", password=secrets.token_hex(12))
        for role in ("reader", "migrator")
    )
    found = Database(engine, reader.render(), migrator.render(), replace(admin, database=name).render())
    with connect(admin, write=True) as connection:
        if engine == "postgresql":
            for role in (reader, migrator):
                connection.execute(f"CREATE ROLE {role.user} LOGIN PASSWORD '{role.password}'")
            connection.execute(f"CREATE DATABASE {name} OWNER {migrator.user}")
            rights = ("SELECT ON TABLES", "SELECT ON SEQUENCES", "USAGE ON SCHEMAS")
            found.run(*(f"ALTER DEFAULT PRIVILEGES GRANT {right} TO {reader.user}" for right in rights))
        else:
            connection.execute(f"CREATE DATABASE {name}")
            for role, rights in ((reader, "SELECT, SHOW VIEW"), (migrator, "ALL")):
                connection.execute(f"CREATE USER {role.user} IDENTIFIED BY '{role.password}'")
                connection.execute(f"GRANT {rights} ON {name}.* TO {role.user}")
    try:
        yield found
    finally:
        with connect(admin, write=True) as connection, contextlib.suppress(DevtoolsError):
            connection.set_timeouts(lock_seconds=2, statement_seconds=20)
            connection.execute(f"DROP DATABASE {name}{' WITH (FORCE)' if engine == 'postgresql' else ''}")


@pytest.fixture(params=ENGINES)
def database(request, tmp_path):
    with fresh_database(request.param, tmp_path) as found:
        yield found


@pytest.fixture(params=SERVERS)
def server_database(request, tmp_path):
    with fresh_database(request.param, tmp_path) as found:
        yield found


@pytest.fixture
def sqlite(tmp_path):
    with fresh_database("sqlite", tmp_path) as found:
        yield found


@pytest.fixture(params=SERVERS[:1])
def postgresql(tmp_path):
    with fresh_database("postgresql", tmp_path) as found:
        yield found


@pytest.fixture(params=SERVERS[1:])
def mysql(tmp_path):
    with fresh_database("mysql", tmp_path) as found:
        yield found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@functools.cache
def server(engine):
    """The superuser's URL on this process's server."""
    installed = {"postgresql": postgresql_folders(), "mysql": mariadb_server()}
    if not installed.get(engine, (NEWER / "installed").exists()):
        missing(engine)
    folder, user = _home_of_a_server()
    port, password = free_port(), secrets.token_hex(12)
    prepare = {
        "postgresql": _postgresql,
        "mysql": _mariadb,
        "postgresql-18": _postgresql_18,
        "mysql-9": _mysql_9,
    }[engine]
    url, install, serve = prepare(folder, port, password)
    done = subprocess.run([*POSING, *install], cwd=folder, capture_output=True, text=True, **user)
    assert done.returncode == 0, done.stdout + done.stderr
    _RUNNING[engine] = _start(url, folder, serve, user), (url, folder, serve, user)
    atexit.register(_stop, engine)
    return url


@contextlib.contextmanager
def crashed(engine):
    """This process's server dies with no clean-up, and recovers afterwards."""
    _stop(engine)
    try:
        yield
    finally:
        _RUNNING[engine] = _start(*_RUNNING[engine][1]), _RUNNING[engine][1]


@contextlib.contextmanager
def pooled(url, mode="transaction"):
    """The same login through PgBouncer. In transaction mode it has one session for all its clients."""
    program = shutil.which("pgbouncer", path=f"{os.defpath}:/usr/sbin") or missing("pgbouncer")
    folder, user = _home_of_a_server()
    through = replace(url, port=free_port())
    _write(folder / "users", f'"{url.user}" "{url.password}"')
    _write(
        folder / "settings.ini",
        f"[databases]\n* = host={url.host} port={url.port}\n[pgbouncer]\nlisten_addr = {url.host}\n"
        f"listen_port = {through.port}\nunix_socket_dir =\nauth_file = users\n"
        f"pool_mode = {mode}\ndefault_pool_size = {1 if mode == 'transaction' else 9}\n",
    )
    with _start(through, folder, [program, "settings.ini"], user) as process:
        try:
            yield through
        finally:
            process.kill()


def _home_of_a_server():
    """A folder, and Popen's arguments for the user who owns it: no server runs as root."""
    folder = Path(tempfile.mkdtemp(prefix="devtools-db-", dir="/tmp"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if os.geteuid() != 0 or POSING:
        return folder, {}
    os.chown(folder, NOBODY, NOBODY)
    return folder, {"user": NOBODY, "group": NOBODY, "extra_groups": []}


def process_of(engine):
    return _RUNNING[engine][0]


def _start(url, folder, serve, user):
    with open(folder / "log", "wb") as log:
        process = subprocess.Popen(
            [*POSING, *serve],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            preexec_fn=_end_with_us,
            **user,
        )
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(DevtoolsError), connect(url):
            return process
        time.sleep(0.05)
    raise AssertionError((folder / "log").read_text())


@functools.cache
def certificates():
    """A folder with an authority (ca.pem), and its certificate for `localhost` alone."""
    folder, user = _home_of_a_server()
    openssl = [
        NEWER.resolve() / "bin" / "openssl",
        "req",
        "-x509",
        "-days",
        "2",
        "-noenc",
        "-newkey",
        "rsa:2048",
    ]
    authority = ["-subj", "/CN=Test authority", "-keyout", "ca.key", "-out", "ca.pem"]
    authority += ["-addext", "keyUsage=keyCertSign"]
    leaf = ["-subj", "/CN=localhost", "-keyout", "server.key", "-out", "server.pem", "-CA", "ca.pem"]
    leaf += [
        "-CAkey",
        "ca.key",
        "-addext",
        "subjectAltName=DNS:localhost",
        "-addext",
        "basicConstraints=CA:FALSE",
    ]
    for arguments in (authority, leaf):
        subprocess.run([*openssl, *arguments], cwd=folder, check=True, capture_output=True, **user)
    return folder


def _postgresql_18(folder, port, password):
    url, install, serve = _postgresql(folder, port, password, NEWER.resolve() / "bin")
    files = [f"--ssl_cert_file={certificates()}/server.pem", f"--ssl_key_file={certificates()}/server.key"]
    return url, install, [*serve, "--ssl=on", *files]


def _mysql_9(folder, port, password):
    url = _mysql_admin(folder, port, password)
    common = [
        NEWER.resolve() / "bin" / "mysqld",
        "--no-defaults",
        f"--datadir={folder}/data",
        f"--tmpdir={folder}",
    ]
    common += ["--innodb-flush-log-at-trx-commit=2", "--skip-innodb-doublewrite", "--performance-schema=OFF"]
    serve = [
        *(*common, "--bind-address=127.0.0.1", f"--port={port}", "--skip-name-resolve", "--skip-log-bin"),
        *(f"--socket={folder}/socket", f"--init-file={folder}/init.sql", "--mysqlx=OFF"),
        *(f"--ssl-cert={certificates()}/server.pem", f"--ssl-key={certificates()}/server.key"),
    ]
    return url, [*common, "--initialize-insecure"], serve


def _postgresql(folder, port, password, programs=None):
    programs = programs or postgresql_folders()[0]
    _write(folder / "password", password)
    install = [programs / "initdb", "-D", "data", "-U", "admin", "--pwfile=password", "-A", "md5", "-N"]
    serve = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", folder]
    url = DatabaseUrl("postgresql", "postgres", "127.0.0.1", port, "admin", password)
    return url, [*install, "-E", "UTF8", "--locale=C"], [*serve, "-c", "password_encryption=md5"]


def _mysql_admin(folder, port, password):
    _write(
        folder / "init.sql",
        f"CREATE USER admin IDENTIFIED BY '{password}';\nGRANT ALL ON *.* TO admin WITH GRANT OPTION;\n",
    )
    return DatabaseUrl("mysql", "mysql", "127.0.0.1", port, "admin", password)


def _mariadb(folder, port, password):
    url = _mysql_admin(folder, port, password)
    common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", "--innodb-log-file-size=16M"]
    install = [shutil.which("mariadb-install-db"), *common, "--skip-test-db", "--skip-name-resolve"]
    serve = [
        *(mariadb_server(), *common, "--bind-address=127.0.0.1", f"--port={port}", "--skip-name-resolve"),
        *(f"--socket={folder}/socket", f"--init-file={folder}/init.sql", "--character-set-server=utf8mb4"),
        "--innodb-flush-log-at-trx-commit=2",
    ]
    return url, install, serve


def _write(path, text):
    path.write_text(text)
    path.chmod(0o644)


def _end_with_us():
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(1, signal.SIGQUIT)  # PR_SET_PDEATHSIG


def _stop(engine):
    process = process_of(engine)
    process.send_signal(signal.SIGQUIT if engine.startswith("postgresql") else signal.SIGKILL)
    process.wait()
