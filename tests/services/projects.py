"""Projects whose code uses a service, through the real drivers."""

import json
import shutil

from devtools_mcp.toolchains.database_servers import mariadb_server, postgresql_folders
from tests.servers.apps import free_port
from tests.support import CHECKOUT, add_environment, missing, write

TOOLS = (CHECKOUT / ".tools" / "servers").resolve()
INSTALLED = {
    "postgresql": postgresql_folders,
    "mariadb": mariadb_server,
    "mysql": mariadb_server,
    "redis": lambda: shutil.which("redis-server"),
}
LOGIN = {"user": "o'neil", "password": "p@ss \\word", "database": "my app"}

# Each has `count()`, which adds one to a stored number and returns it.
_SQL = """
def count():
    with connect() as connection, connection.cursor() as cursor:
        cursor.execute("CREATE TABLE IF NOT EXISTS visits (n int)")
        cursor.execute("INSERT INTO visits VALUES (1)")
        cursor.execute("SELECT count(*) FROM visits")
        return cursor.fetchone()[0]
"""
_POSTGRESQL = """
import psycopg
def connect():
    login = {"user": user, "password": password, "dbname": database}
    return psycopg.connect(host="localhost", port=PORT, autocommit=True, **login)
"""
_MYSQL = """
import pymysql
def connect():
    return pymysql.connect(port=PORT, user=user, password=password, database=database, autocommit=True)
"""
_REDIS = """
import socket
def count():
    with socket.create_connection(("localhost", PORT)) as link, link.makefile("rb") as replies:
        link.sendall(f"AUTH {json.dumps(user)} {json.dumps(password)}\\r\\nINCR visits\\r\\n".encode())
        assert replies.readline() == b"+OK\\r\\n"
        return int(replies.readline()[1:])
"""
_CLIENTS = {
    "postgresql": _POSTGRESQL + _SQL,
    "mariadb": _MYSQL + _SQL,
    "mysql": _MYSQL + _SQL,
    "redis": _REDIS,
}
TEST = "import store\ndef test_it_is_empty():\n    assert store.count() == 1\n"


def with_service(root, kind, port=0, more=""):
    """Adds [services.db], and `store.py` that uses it. Returns the port."""
    if not INSTALLED[kind]() or not (TOOLS / "installed").exists():
        missing(f"{kind}, with its driver,")
    port = port or free_port()
    values = {**LOGIN, "database": "0"} if kind == "redis" else LOGIN
    login = "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())
    with open(root / "devtools.toml", "a") as settings:
        settings.write(f'[services.db]\nkind = "{kind}"\nport = {port}\n{login}{more}')
    add_environment(root, source=TOOLS / "python")
    write(root, {"store.py": f"import json\nPORT = {port}\n{login}{_CLIENTS[kind]}", "test_store.py": TEST})
    return port
