"""Where a copy lives, how true it is, and that it is gone afterwards."""

# ruff: noqa: F811

import json
import os
import subprocess
import sys
import threading
from dataclasses import asdict
from pathlib import Path

import pytest

from devtools_mcp.databases.engine import ENGINES, SqlError
from devtools_mcp.migrations.rehearsal import shared_server
from devtools_mcp.migrations.rehearsal.copy import NoRehearsal
from devtools_mcp.migrations.rehearsal.rehearse import ProjectRun
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.process import open_process
from devtools_mcp.settings.project import project_state
from devtools_mcp.toolchains import database_servers
from tests.databases.servers import database, free_port, mysql, postgresql, server_database, sqlite  # noqa: F401
from tests.migrations.rehearsal.rehearsing import USERS, effects_of, rehearsing  # noqa: F401
from tests.support import CHECKOUT, processes_with, wait_until

RICH = {
    "postgresql": [
        "CREATE EXTENSION citext",
        "CREATE SCHEMA billing",
        "CREATE TYPE mood AS ENUM ('ok', 'it''s bad')",
        "CREATE DOMAIN positive AS int NOT NULL DEFAULT 1 CHECK (VALUE > 0)",
        "CREATE TYPE pair AS (a int, m mood)",
        "CREATE SEQUENCE tickets START 50",
        'CREATE TABLE "Odd Name" (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, who citext UNIQUE,'
        " m mood[],"
        " n positive, p pair, twice int GENERATED ALWAYS AS (n * 2) STORED, raw bytea, at timestamptz,"
        " ticket int DEFAULT nextval('tickets'), CHECK (n < 100))",
        'CREATE TABLE billing.lines (id serial, owner int REFERENCES "Odd Name", day date)'
        " PARTITION BY RANGE (day)",
        "CREATE TABLE billing.early PARTITION OF billing.lines FOR VALUES FROM (MINVALUE) TO ('2020-01-01')",
        "CREATE TABLE billing.late PARTITION OF billing.lines DEFAULT",
        "ALTER TABLE billing.lines FORCE ROW LEVEL SECURITY",
        "CREATE INDEX ON billing.lines (day) WHERE owner > 0",
        """INSERT INTO "Odd Name" (who, m, p, raw, at)"""
        """ VALUES (E'a\\t\\\\é\\n', '{ok}', '(1,ok)', '\\x00ff', now())""",
        "INSERT INTO billing.lines (owner, day) VALUES (1, '2019-01-01'), (1, '2024-01-01')",
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$",
        'CREATE TRIGGER frozen BEFORE INSERT ON "Odd Name" FOR EACH ROW EXECUTE FUNCTION refuse()',
        'CREATE VIEW seen AS SELECT id, who FROM "Odd Name" GROUP BY id',
        "CREATE MATERIALIZED VIEW kept AS SELECT count(*) AS n FROM seen",
        'CREATE POLICY mine ON "Odd Name" USING (id > 0)',
    ],
    "mysql": [
        "CREATE TABLE `Odd Name` (id INT AUTO_INCREMENT PRIMARY KEY, who VARCHAR(20) UNIQUE,"
        " m ENUM('ok', 'bad'),"
        " n INT CHECK (n < 100), twice INT AS (n * 2) STORED, raw BLOB, at TIMESTAMP(3) NULL,"
        " b BIT(9), f FLOAT,"
        " j JSON, g POINT, zero DATE NOT NULL DEFAULT '0000-00-00', old VARCHAR(9) CHARSET latin1, y YEAR)",
        "CREATE TABLE `A child` (id INT, owner INT, FOREIGN KEY (owner) REFERENCES `Odd Name` (id))",
        "INSERT INTO `Odd Name` (who, m, n, raw, at, b, f, j, g, old, y)"
        " VALUES ('a''\\\\😀\\n%s', 'bad', 2, x'00ff',"
        """ NOW(3), 300, 1.2345678, '{"a": 1}', POINT(1, 2), 'café', 2024)""",
        "INSERT INTO `Odd Name` () VALUES ()",
        "INSERT INTO `A child` VALUES (1, 1)",
        "CREATE VIEW seen AS SELECT id, who FROM `Odd Name`",
        "CREATE VIEW above AS SELECT id FROM seen",
    ],
}


@pytest.fixture
def no_programs(monkeypatch):
    """As on a machine whose only database is in Docker."""
    monkeypatch.setattr(database_servers, "_find", lambda *_: [])


def contents(connection):
    schema = ENGINES[connection.url.engine].read_schema(connection)
    for table in schema.tables.values():
        table.rows, table.schema = None, table.schema.replace(connection.url.database, "")
    return schema, {
        label: connection.rows(f"SELECT * FROM {connection.quote(table.schema, table.name)} ORDER BY 1")
        for label, table in schema.tables.items()
    }


@pytest.mark.parametrize("shared", [False, True])
def test_the_copy_has_the_targets_schema_and_rows(server_database, rehearsing, request, shared):
    server_database.run(*RICH[server_database.engine])
    if shared:
        request.getfixturevalue("no_programs")
    with rehearsing(server_database, rehearsal_url=server_database.admin) as rehearsal:
        assert rehearsal.shared == shared
        with server_database.connect() as target:
            assert contents(rehearsal.connection) == contents(target)
        if server_database.engine == "postgresql":
            assert rehearsal.connection.rows(
                "SELECT nextval('tickets'), nextval('billing.lines_id_seq')"
            ) == [(51, 3)]
        effects = rehearsal.finish()
    assert (effects.data, effects.schema, effects.locks, effects.rewritten) == ([], [], [], [])
    assert not [note for note in effects.notes if "of the schema" in note]
    with server_database.connect("admin") as admin:
        assert rehearsal.endpoint.url.database not in shared_server.database_names(admin) or not shared


def test_without_programs_or_a_scratch_server_it_says_how_to_get_one(
    server_database, rehearsing, no_programs
):
    with pytest.raises(NoRehearsal, match="rehearsal_url"), rehearsing(server_database):
        pass
    down = server_database.admin.replace(f":{server_database.url().port}/", f":{free_port()}/")
    with (
        pytest.raises(NoRehearsal, match="Start that server"),
        rehearsing(server_database, rehearsal_url=down),
    ):
        pass


def test_on_a_shared_server_nothing_reaches_the_target(server_database, rehearsing, no_programs):
    server_database.run(*USERS)
    name = server_database.url().database
    escapes = {
        "postgresql": f"DO $$ BEGIN ALTER DATABASE {name} CONNECTION LIMIT 0; END $$",
        "mysql": f"DELETE FROM {name}.users",
    }
    with rehearsing(server_database, rehearsal_url=server_database.admin) as rehearsal:
        with pytest.raises(NoRehearsal, match="outside the copy"):
            rehearsal.connection.execute(escapes[server_database.engine])
        assert effects_of(rehearsal, "DELETE FROM users").data == ["Loses 3 rows of users."]
    assert server_database.run("SELECT count(*) FROM users") == [(3,)]


def test_a_table_that_the_reader_may_not_read_is_not_measured(server_database, rehearsing):
    reader, name = server_database.url("reader").user, server_database.url().database
    server_database.run(*USERS, "CREATE TABLE posts (author INT, FOREIGN KEY (author) REFERENCES users (id))")
    server_database.run("INSERT INTO posts VALUES (1)")
    revoke = "users" if server_database.engine == "postgresql" else f"{name}.*"
    grants = [f"GRANT SELECT (id, age) ON users TO {reader}", f"GRANT SELECT ON posts TO {reader}"]
    server_database.run(f"REVOKE ALL ON {revoke} FROM {reader}", *grants, role="admin")
    with rehearsing(server_database) as rehearsal:
        harmless = effects_of(rehearsal, "ALTER TABLE users ADD born INT", "INSERT INTO posts VALUES (NULL)")
        harmful = effects_of(rehearsal, "UPDATE users SET age = 1")
    assert (harmless.data_loss, harmless.data, harmful.data_loss) == (False, ["Adds 1 row to posts."], True)
    assert "may not read every row and column" in harmless.notes[0]


def test_rows_under_row_security_are_not_taken_for_all(postgresql, rehearsing):
    postgresql.run(*USERS, "ALTER TABLE users ENABLE ROW LEVEL SECURITY")
    with rehearsing(postgresql) as rehearsal:
        effects = effects_of(rehearsal, "DROP TABLE users")
    assert (effects.data_loss, effects.measured) == (True, False)


def test_the_private_server_is_in_the_sandbox(server_database, rehearsing, tmp_path):
    decoy = tmp_path / "decoy"
    decoy.write_text("outside\n")
    decoy.chmod(0o644)
    read = "pg_read_file(?, 0, 99, true)" if server_database.engine == "postgresql" else "LOAD_FILE(?)"
    with rehearsing(server_database) as rehearsal:
        assert rehearsal.connection.value(f"SELECT {read}", ["/etc/passwd"])
        assert rehearsal.connection.value(f"SELECT {read}", [str(decoy)]) is None


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_sqlite_copy_can_be_cancelled_and_keeps_values_exact(sqlite, rehearsing, monkeypatch, sandbox):
    monkeypatch.setenv("DEVTOOLS_SANDBOX", sandbox)
    with rehearsing(sqlite) as rehearsal:
        row = (2**62 + 1, b"\0\xff", "é", 0.1, None)
        assert rehearsal.connection.rows("SELECT ?, ?, ?, ?, ?", row) == [row]
        threading.Timer(0.2, rehearsal.connection.cancel).start()
        with pytest.raises(SqlError, match="cancelled"):
            rehearsal.connection.execute(
                "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT max(i) FROM n"
            )
        assert bool(processes_with(str(rehearsal.endpoint.url.path))) == (sandbox == "auto")
    assert not sqlite.url().path.exists()


PROJECT_CODE = """
import json, sys
from devtools_mcp.databases.engine import connect
from devtools_mcp.databases.url import DatabaseUrl
with connect(DatabaseUrl(**json.loads(sys.argv[1])), write=True) as connection:
    connection.execute("ALTER TABLE users DROP COLUMN email")
"""


@pytest.mark.parametrize("shared", [False, pytest.param(True, marks=pytest.mark.full)])
def test_sandboxed_project_code_reaches_the_copy(database, rehearsing, request, root, tmp_path, shared):
    database.run(*USERS)
    if shared:
        request.getfixturevalue("no_programs")
    with rehearsing(database, rehearsal_url=database.admin) as rehearsal:
        reach = rehearsal.endpoint
        read = [sys.prefix, sys.base_prefix, str(CHECKOUT / "devtools_mcp")]
        policy = Policy(str(root), str(tmp_path / "cache"), read=read, write=reach.write, relays=reach.relays)
        output = []
        with open_process(policy) as process:
            process.start(Command([sys.executable, "-c", PROJECT_CODE, json.dumps(asdict(reach.url))]))
            assert process.wait(output.append).exit_code == 0, output
        effects = rehearsal.finish(ProjectRun(["ALTER TABLE users DROP COLUMN email"]))
    assert effects.data == ["Loses 3 values of users.email with the column."]
    assert effects.locks


HOLD = """
import json, pathlib, sys, time
from devtools_mcp.toolchains import database_servers
from devtools_mcp.migrations.rehearsal.rehearse import rehearse
from devtools_mcp.settings.project import load_project
from devtools_mcp.settings.schema import Database
root, url, scratch = sys.argv[1:]
if scratch:
    database_servers._find = lambda *_: []
database = Database(url=url, rehearsal_url=scratch or None)
with rehearse(load_project(pathlib.Path(root)), database) as rehearsal:
    print(json.dumps([rehearsal.endpoint.write, rehearsal.endpoint.url.database]), flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("shared", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_kill_leaves_nothing_behind(database, root, shared):
    database.run(*USERS)
    argv = [sys.executable, "-c", HOLD, str(root), database.reader, database.admin if shared else ""]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as worker:
        try:
            folders, name = json.loads(worker.stdout.readline())
            (copy,) = [each for each in (project_state(root) / "copies").iterdir() if each.is_dir()]
        finally:
            worker.kill()
    wait_until(lambda: not any(map(os.path.exists, [copy, *folders])) and not processes_with(copy.name))
    if shared and database.engine != "sqlite":
        with database.connect("admin") as admin:
            wait_until(lambda: name not in shared_server.database_names(admin))


def test_the_next_rehearsal_sweeps_up_but_spares_a_live_one(sqlite, rehearsing, root):
    with rehearsing(sqlite) as first:
        stale = Path(project_state(root), "copies", "0123456789ab")
        stale.mkdir()
        with rehearsing(sqlite):
            assert not stale.exists()
            assert first.endpoint.url.path.exists()
    assert [each.name for each in stale.parent.iterdir()] == ["lock"]
