"""What a plan is bound to, and what an apply may touch."""

import json
import sqlite3
import time
from pathlib import Path

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations import apply
from devtools_mcp.settings.project import project_state
from tests.databases.servers import fresh_database
from tests.migrations.projects import ITEMS

ROW = "INSERT INTO items VALUES ({}, 'a');".format


@pytest.fixture
def plan(site):
    site.add(1, "items", ITEMS)
    site.migrate()
    site.add(5, "row", ROW(1))
    return site.preview(rehearse=False)


def edit_plan(site, plan, **fields):
    path = project_state(site.root) / "plans" / f"{plan.plan_id}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda site, plan: site.add(5, "row", ROW(1) + " "), "005_row.sql` changed"),
        (lambda site, plan: site.path("005_row").unlink(), "005_row.sql` changed"),
        (lambda site, plan: site.add(3, "between", ROW(3)), "other migrations"),
        (lambda site, plan: site.rows("DELETE FROM devtools_migrations"), "history changed"),
        (lambda site, plan: site.configure(url="sqlite:///other.db", migrator_url=None), "settings changed"),
        (lambda site, plan: site.configure(approval="never"), "settings changed"),
        (lambda site, plan: edit_plan(site, plan, expires=time.time() - 1), "expired"),
        (lambda site, plan: edit_plan(site, plan, version=2), "another version"),
        (lambda site, plan: edit_plan(site, plan, expires=None), "damaged"),
        (lambda site, plan: setattr(plan, "plan_id", "../plans/" + plan.plan_id), "not a plan's id"),
    ],
)
def test_a_change_voids_the_plan(site, plan, change, why):
    change(site, plan)
    done = site.apply(plan)
    assert (done.applied, done.code) == (False, "plan_stale") and why in done.warnings[0]
    assert site.ids() == []


def test_a_plan_works_once_even_if_the_history_is_put_back(site, plan):
    assert site.apply(plan).applied
    site.database.run("DELETE FROM items", "DELETE FROM devtools_migrations WHERE name = '005_row'")
    assert "used already" in site.apply(plan).warnings[0]
    assert site.ids() == []


def test_the_job_itself_refuses_a_risky_plan_without_approval(site, plan):
    assert plan.approval_required and not site.apply(plan, approved=False).applied
    assert site.ids() == []


def test_the_bytes_that_were_checked_are_the_bytes_that_run(site, plan, monkeypatch):
    connect = apply.connect

    def edit_then_connect(*arguments, **options):
        site.add(5, "row", ROW(666))
        return connect(*arguments, **options)

    monkeypatch.setattr(apply, "connect", edit_then_connect)
    assert site.apply(plan).applied
    assert site.ids() == [1]
    assert site.states() == ["applied", "edited"]


def test_a_sqlite_file_is_backed_up_first_with_its_log(site, plan):
    with site.database.connect() as application:
        application.execute("PRAGMA journal_mode = WAL")
        application.execute(ROW(7))
        backup = Path(site.apply(plan).backup)
    assert sqlite3.connect(backup).execute("SELECT id FROM items").fetchall() == [(7,)]
    for number in range(10, 10 + apply.KEPT_BACKUPS):
        site.add(number, "row", ROW(number))
        site.migrate()
    assert len(list(backup.parent.glob("*.sqlite"))) == apply.KEPT_BACKUPS and not backup.exists()


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH '{}' AS other; CREATE TABLE other.t (a);",
        "VACUUM; ATTACH '{}' || '' AS other; CREATE TABLE other.t (a);",
        "VACUUM INTO '{}';",
        "SELECT load_extension('{}');",
    ],
)
def test_sqlite_migrations_reach_no_other_file(site, tmp_path, sql):
    site.add(1, "escape", sql.format(tmp_path / "decoy.db"))
    assert "authoriz" in site.preview().failure.message
    assert "authoriz" in site.apply(site.preview(rehearse=False)).failure.message
    assert not (tmp_path / "decoy.db").exists()


def test_a_failed_rehearsal_gives_the_line_and_no_plan(site, plan):
    site.rows(ROW(1))
    site.add(5, "row", f"SELECT 1;\n\n{ROW(1)}")
    failed = site.preview()
    assert (failed.plan_id, failed.rehearsed, failed.failure.line) == (None, True, 3)
    assert "UNIQUE" in failed.failure.message and failed.failure.statement == ROW(1)[:-1]


@pytest.mark.parametrize(("sql", "loss"), [("DELETE FROM items WHERE id = 9;", True), (ROW(2), False)])
def test_without_a_measure_a_destructive_statement_counts_as_loss(site, plan, sql, loss):
    site.rows(ROW(9))
    site.add(5, "row", sql)
    static = site.preview(rehearse=False)
    assert (static.rehearsed, static.data_loss, static.approval_required) == (False, loss, True)
    site.configure(copy_limit_mb=0)
    empty = site.preview()
    assert (empty.loss_measured, empty.data_loss, empty.approval_required) == (False, loss, loss)


def test_a_pasted_no_break_space_is_named(site):
    site.add(1, "items", ITEMS.replace(" ", "\u00a0"))
    assert "no-break space" in site.preview().failure.detail


def test_emptying_the_history_is_data_loss(site, plan):
    site.add(5, "row", "DELETE FROM devtools_migrations;")
    reset = site.preview()
    assert reset.data_loss and reset.approval_required and "history" in reset.effects[0]


def test_an_error_of_the_apply_quotes_nothing_hidden(site, plan):
    site.configure(hide=["items.label"])
    site.rows("INSERT INTO items VALUES (1, 'hiddenword')")
    site.add(5, "row", "SELECT json_extract('{}', label) FROM items;")
    for result in (site.preview(), site.apply(site.preview(rehearse=False))):
        assert result.failure and "hiddenword" not in result.model_dump_json()


def test_a_note_of_an_unfinished_run_does_not_outlive_the_database(make_site):
    site = make_site("dbmate")
    site.add(1, "half", f"{ITEMS} SELECT nothing;", bare=True)
    site.apply(site.preview(rehearse=False))
    assert site.states() == ["failed"]
    site.database.url().path.unlink()
    assert site.states() == ["pending"]
    site.add(1, "half", "SELECT nothing;")
    site.apply(site.preview(rehearse=False))
    assert site.states() == ["pending"]


def test_a_note_of_an_unfinished_run_does_not_outlive_a_repair(make_site):
    site = make_site("golang-migrate")
    site.add(1, "half", f"{ITEMS} VACUUM; SELECT nothing;")
    site.apply(site.preview(rehearse=False))
    assert site.states() == ["failed"]
    site.database.run("DROP TABLE items", "DELETE FROM schema_migrations")  # as `migrate force` does
    assert site.states() == ["pending"]


def test_a_lock_that_the_application_holds_times_out(site, plan):
    site.configure(lock_timeout_seconds=0.05)
    plan = site.preview(rehearse=False)
    with site.database.connect() as application:
        application.begin()
        done = site.apply(plan)
    assert (done.code, done.retryable, done.ran) == ("lock_timeout", True, [])


@pytest.mark.full
@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
class TestOnServers:
    def test_the_write_credential_must_lead_to_the_same_database(self, make_site, engine, tmp_path):
        site = make_site("plain", engine)
        site.add(1, "items", ITEMS)
        with fresh_database(engine, tmp_path) as other:
            site.configure(migrator_url=other.migrator)
            with pytest.raises(DevtoolsError, match="different databases"):
                site.apply(site.preview(rehearse=False))

    def test_a_table_that_is_in_use_times_out_and_stays_pending(self, make_site, engine):
        site = make_site("flyway", engine)
        site.configure(lock_timeout_seconds=0.2)
        site.add(1, "items", ITEMS)
        site.migrate()
        site.add(2, "note", "ALTER TABLE items ADD note INT;")
        with site.database.connect() as application:
            application.begin()
            application.rows("SELECT * FROM items")
            assert site.apply(site.preview(rehearse=False)).code == "lock_timeout"
        assert site.states() == ["applied", "pending"]
        site.migrate()


@pytest.mark.parametrize(
    "damage",
    [
        {"risks": None},
        {"risks": ""},
        {"files": []},
        {"steps": []},
        {"steps": "001_items"},
        {"expires": True},
        {"only_as_asked": 0},
        {"findings": {}},
        {"findings": {"applied": True}},
        {"findings": {"data_loss": "no"}},
        {"id": "0" * 16},
        {"must_be_empty": [["items"]]},
    ],
    ids=str,
)
def test_a_plan_with_a_field_of_the_wrong_type_is_not_applied(site, damage):
    site.add(1, "items", ITEMS)
    plan = site.preview(rehearse=False)
    path = project_state(site.root) / "plans" / f"{plan.plan_id}.json"
    stored = json.loads(path.read_text())
    if damage.get("findings"):
        damage = {"findings": stored["findings"] | damage["findings"]}
    path.write_text(json.dumps(stored | damage))
    done = site.apply(plan)
    assert (done.applied, done.code) == (False, "plan_stale") and "damaged" in done.warnings[0]
    assert not site.has("items")
