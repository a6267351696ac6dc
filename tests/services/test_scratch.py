"""The scratch copy of a SQLite file, which programs and servers share."""

import contextlib
import sqlite3

import pytest

from devtools_mcp.settings.project import project_state
from tests.sandbox.setups import on, unix_only
from tests.servers.apps import BACKENDS, WORDS
from tests.support import write

pytestmark = unix_only

STORE = """
import sqlite3
def count():
    with sqlite3.connect("data/dev.db") as connection:
        connection.execute("PRAGMA journal_mode=wal")
        connection.execute("CREATE TABLE IF NOT EXISTS visits (n)")
        connection.execute("INSERT INTO visits VALUES (1)")
        return connection.execute("SELECT count(*) FROM visits").fetchone()[0]
"""
COUNT = "import store\nprint(store.count())"


def add_database(root, more=""):
    with open(root / "devtools.toml", "a") as settings:
        settings.write(f'[databases.dev]\nurl = "sqlite:///data/dev.db"\n{more}')
    write(root, {"store.py": STORE})


def add_rows(path, count):
    path.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE IF NOT EXISTS visits (n)")
        connection.executemany("INSERT INTO visits VALUES (?)", [(1,)] * count)


def rows_in(agent, database):
    return agent.call("query_readonly", sql="SELECT count(*) FROM visits", database=database).data.get("rows")


@pytest.mark.full
@on(*BACKENDS)
def test_the_folder_of_a_database_that_is_not_there_yet_can_be_made(backend, agent, root):
    add_database(root)
    assert agent.call("run_program", argv=["mkdir", "data"]).data["exit_code"] == 0
    script = agent.call("run_program", argv=["python3", "-c", "import os; os.mkdir('data')"])
    assert "data/ is not in the project" in script.text
    (root / "data").mkdir()
    script = agent.call("run_program", argv=["python3", "-c", "import os; os.mkdir('data')"])
    assert "File exists" in script.text and "not in the project" not in script.text


@on(*BACKENDS)
def test_programs_and_servers_share_a_copy_and_the_real_file_stays(backend, agent, root):
    add_database(root)
    add_rows(root / "data/dev.db", 10)
    before = (root / "data/dev.db").read_bytes()
    ran = agent.call("run_program", argv=["python3", "-c", COUNT]).data
    assert (ran["output"], ran["changes"]) == ("11", []) and "scratch copy" in ran["skipped"][0]["reason"]
    write(root, {"words.py": WORDS + "import store\nGREETING = str(store.count())\n"})
    agent.start()
    assert agent.send()["body"] == "12"
    assert (rows_in(agent, "service:dev"), rows_in(agent, "")) == ([[12]], [[10]])
    for database, other in (("dev", "service:dev"), ("service:dev", "dev")):
        assert f'database="{other}"' in agent.call("query_readonly", sql="SELECT 1", database=database).text
    assert (root / "data/dev.db").read_bytes() == before


@pytest.mark.full
def test_the_copy_follows_the_real_file(agent, root):
    add_database(root)
    idle = agent.call("run_program", argv=["true"]).data
    assert (idle["changes"], idle["skipped"], idle["notes"]) == ([], [], [])
    assert "scratch" not in agent.call("describe_schema", database="service:dev").text
    assert [agent.python(COUNT), agent.python(COUNT)] == ["1", "2"]
    assert "written to" in agent.call("describe_schema", database="service:dev").text
    add_rows(root / "data/dev.db", 10)
    assert "scratch" not in agent.call("describe_schema").text
    ran = agent.call("run_program", argv=["python3", "-c", COUNT]).data
    assert ran["output"] == "11" and "made afresh" in ran["notes"][0]


def test_a_database_with_hidden_data_has_no_copy(agent, root):
    add_database(root, 'hide = ["visits"]\n')
    add_rows(root / "data/dev.db", 10)
    assert rows_in(agent, "service:dev") is None


def test_a_link_in_the_copys_place_leads_no_query_to_another_file(agent, root, tmp_path):
    add_database(root)
    add_rows(root / "data/dev.db", 1)
    add_rows(tmp_path / "decoy.db", 7)
    assert rows_in(agent, "service:dev") == [[1]]
    (copy,) = (project_state(root) / "copies").glob("*/data/scratch.db")
    copy.unlink()
    copy.symlink_to(tmp_path / "decoy.db")
    assert rows_in(agent, "service:dev") is None
