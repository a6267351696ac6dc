"""Taking back migrations that are SQL files."""

import pytest

from devtools_mcp.databases.splitter import split
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations import job
from devtools_mcp.migrations.created import created_by
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.journal import Journal
from devtools_mcp.migrations.listing import read_status
from devtools_mcp.migrations.model import Step
from devtools_mcp.migrations.spec import ApplySpec
from devtools_mcp.migrations.target import open_target
from devtools_mcp.settings.project import load_project
from tests.migrations.projects import ALONE, EVERY_PAIR, ITEMS
from tests.support import call

NO_WAY_DOWN = ("prisma", "supabase", "drizzle")
WITH_A_WAY_DOWN = [pair for pair in EVERY_PAIR if pair.values[0][0] not in NO_WAY_DOWN]
TAGS = "CREATE TABLE tags (id INT PRIMARY KEY);"
PRICE = "ALTER TABLE items ADD COLUMN price INT;"


def add(site, n, words, up, down):
    """A migration with its down step, where this format keeps one."""
    name = site.add(n, words, up)
    path = site.path(name)
    if site.format in ("dbmate", "goose"):
        path.write_text(path.read_text().replace("DROP TABLE never;", down))
    elif site.format == "flyway":
        path.with_name("U" + path.name[1:]).write_text(down)
    else:
        path.with_name(f"{name}.down.sql").write_text(down)
    return name


def three_applied(site):
    names = [
        add(site, 1, "items", ITEMS, "DROP TABLE items;"),
        add(site, 2, "tags", TAGS, "DROP TABLE tags;"),
        add(site, 3, "price", PRICE, "ALTER TABLE items DROP COLUMN price;"),
    ]
    site.migrate()
    site.rows("INSERT INTO items (id, label) VALUES (1, 'first')")
    return names


@pytest.mark.parametrize("pair", WITH_A_WAY_DOWN)
def test_a_migration_and_all_after_it_are_taken_back_and_can_be_applied_again(make_site, pair):
    site = make_site(*pair)
    first, second, third = three_applied(site)

    plan = site.preview(second, undo=True, rehearse=site.engine == "sqlite" or site.format == "dbmate")
    assert [step.name for step in plan.steps] == [third, second]
    assert "DROP TABLE tags" in plan.sql and "CREATE TABLE" not in plan.sql
    assert site.has("tags")
    if plan.rehearsed:
        assert (plan.data_loss, plan.loss_measured, plan.approval_required) == (False, True, False)

    done = site.apply(plan)
    assert done.text().startswith("DOWN STEPS RAN in dev") and done.ran == [third, second]
    assert done.left_behind == [] and "INCOMPLETE" not in done.text()
    assert ("applied again" if plan.rehearsed else "was not checked") in done.text()
    assert site.states() == ["applied", "pending", "pending"]
    assert not site.has("tags") and site.rows("SELECT * FROM items") == [(1, "first")]

    site.undo(first)
    assert site.states() == ["pending"] * 3
    assert site.migrate().ran == [first, second, third]


@pytest.mark.parametrize("engine", ["sqlite", pytest.param("postgresql", marks=pytest.mark.full)])
def test_the_plan_and_the_result_name_what_a_down_step_leaves(make_site, engine):
    site = make_site("dbmate", engine)
    add(site, 1, "items", ITEMS, "DROP TABLE items;")
    up = f"CREATE TABLE IF NOT EXISTS notes (id INT); CREATE INDEX by_label ON items (label); {TAGS} {PRICE}"
    name = add(site, 2, "more", up, "DROP TABLE tags;")
    site.migrate()

    plan = site.preview(undo=True)
    for result in (plan, site.apply(plan)):
        still_there, fails = result.left_behind
        assert still_there.endswith(": table notes, index items.by_label, column items.price.")
        assert fails.startswith(f"{name} no longer applies") and "by_label" in fails
        assert "INCOMPLETE" in result.text().splitlines()[0] and still_there in result.text()
    assert not site.has("tags") and site.states() == ["applied", "pending"]


def test_what_an_undo_leaves_is_not_named_if_it_is_hidden(site):
    add(site, 1, "items", ITEMS, "DROP TABLE items;")
    add(site, 2, "more", PRICE, "SELECT 1;")
    site.migrate()
    site.configure(hide=["items.price"])
    left = site.preview(undo=True).left_behind
    assert left and "price" not in str(left)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ('CREATE TABLE public."Tags" (id INT)', ["table tags"]),
        ("CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS i ON ONLY t (a)", ["index t.i"]),
        (
            "ALTER TABLE t ADD a INT, ADD CONSTRAINT c CHECK (a > 0), ADD UNIQUE (a)",
            ["column t.a", "constraint t.c"],
        ),
        ("CREATE OR REPLACE VIEW v AS SELECT 1", []),
        ("DROP VIEW v; CREATE VIEW v AS SELECT 1", []),
        ("ALTER TABLE t RENAME TO old; CREATE TABLE t (a INT); CREATE INDEX i ON t (a)", []),
        ("ALTER TABLE t DROP COLUMN a; ALTER TABLE t ADD a TEXT, ADD b TEXT", ["column t.b"]),
    ],
)
def test_what_a_migration_only_replaces_is_not_its_own(sql, expected):
    created = created_by([Step("one", "", split(sql, "postgresql"), True)], "postgresql")
    assert [str(each) for each in created.get("one", [])] == expected


def test_an_undo_that_loses_rows_needs_a_person(site):
    three_applied(site)
    site.rows("UPDATE items SET price = 5")
    plan = call(site.root, "run_migration", name="latest", undo=True).data
    assert plan["data_loss"] and plan["risks"] == ["it loses data"]
    assert "undo=true" in plan["next"]

    asked = call(site.root, "run_migration", name="latest", undo=True, confirm=True, plan_id=plan["plan_id"])
    assert asked.data["code"] == "approval_required" and "--undo" in asked.data["next"]
    assert site.rows("SELECT price FROM items") == [(5,)]


@pytest.mark.parametrize("plan_is_undo", [False, True])
def test_a_plan_is_never_confirmed_in_the_other_direction(site, plan_is_undo):
    name = add(site, 1, "items", ITEMS, "DROP TABLE items;")
    if plan_is_undo:
        site.migrate()
    before = site.states()
    plan = site.preview(name, undo=plan_is_undo)

    spec = {"name": name, "plan_id": plan.plan_id, "approved": True, "undo": not plan_is_undo}
    in_the_job = site._job(job.apply, ApplySpec, **spec)
    assert in_the_job.code == "plan_stale" and "and this call is not" in in_the_job.text()
    arguments = {"name": name, "plan_id": plan.plan_id, "confirm": True, "undo": not plan_is_undo}
    reply = call(site.root, "run_migration", **arguments)
    assert not reply.data["applied"] and "and this call is not" in reply.text
    assert site.states() == before


def test_a_down_step_that_changed_after_the_preview_does_not_run(site):
    *_, third = three_applied(site)
    plan = site.preview(undo=True)
    site.path(f"{third}.down").write_text("DROP TABLE items;")
    assert site.apply(plan).code == "plan_stale"
    assert site.ids() == [1]


@pytest.mark.parametrize(
    ("format", "reason"),
    [
        ("prisma", "prisma migrations have no down steps"),
        ("plain", "has no rollback file"),
        ("golang-migrate", "has no down file"),
        ("flyway", "has no undo file"),
    ],
)
def test_no_way_down_is_refused_with_the_reason(make_site, format, reason):
    site = make_site(format)
    site.add(1, "items", ITEMS)
    site.migrate()
    refusal = site.refusal(undo=True)
    assert refusal.code == "no_way_down" and reason in refusal.message


@pytest.mark.parametrize(
    ("format", "down"),
    [
        ("dbmate", "-- nothing yet"),
        ("goose", "-- nothing yet"),
        ("plain", "-- nothing yet"),
        ("golang-migrate", "BEGIN; COMMIT;"),
    ],
)
def test_an_empty_down_step_is_no_way_down(make_site, format, down):
    site = make_site(format)
    first = add(site, 1, "items", ITEMS, down)
    second = add(site, 2, "tags", TAGS, "DROP TABLE tags;")
    site.migrate()
    refusal = site.refusal(first, undo=True)
    assert "is empty" in refusal.message and f"pass `{second}`" in refusal.next


def test_nothing_is_undone_past_a_migration_whose_file_is_gone(site):
    first, _, third = three_applied(site)
    site.path(third).unlink()
    assert "its file is gone" in site.refusal(first, undo=True).message


def test_a_pending_migration_has_nothing_to_undo(site):
    name = add(site, 1, "items", ITEMS, "DROP TABLE items;")
    for asked in (name, "latest"):
        result = site.preview(asked, undo=True)
        assert result.plan_id is None and "Nothing to undo" in result.next


def test_an_edited_migration_can_be_undone_and_applied_as_it_is_now(site):
    name = add(site, 1, "items", ITEMS, "DROP TABLE items;")
    site.migrate()
    site.path(name).write_text(ITEMS + PRICE)
    plan = site.preview(undo=True)
    assert "may not fit" in plan.text()
    site.apply(plan)
    site.migrate()
    assert site.rows("SELECT price FROM items") == []


def test_a_down_step_that_fails_in_rehearsal_names_its_line(make_site):
    site = make_site("dbmate")
    name = add(site, 1, "items", ITEMS, "DROP TABLE items;\nDROP TABLE other;")
    site.migrate()
    result = site.preview(undo=True)
    assert result.plan_id is None and "Nothing was undone" in result.text()
    assert (result.failure.path, result.failure.line) == (f"db/migrations/{name}.sql", 5)


def test_an_undo_that_stopped_half_way_is_listed_so_and_can_be_finished(site):
    add(site, 1, "items", ITEMS, "DROP TABLE items;")
    name = add(site, 2, "tags", TAGS, f"DROP TABLE tags;\n{ALONE['sqlite']};\nDROP TABLE other;")
    site.migrate()
    failed = site.apply(site.preview(undo=True, rehearse=False))
    assert not failed.applied and failed.failure.partial

    assert site.states() == ["applied", "failed"]
    assert "Its undo did not finish" in site.listing()["migrations"][1]["detail"]
    add(site, 3, "price", PRICE, "SELECT 1;")
    assert site.refusal().code == "undo_unfinished"

    site.path(f"{name}.down").write_text("DROP TABLE IF EXISTS tags;")
    site.undo()
    assert site.states() == ["applied", "pending", "pending"]
    site.migrate()
    assert site.states() == ["applied"] * 3


@pytest.mark.parametrize("in_the_job", [False, True])
def test_a_stored_plan_is_not_applied_after_an_undo_stopped_half_way(site, in_the_job):
    add(site, 1, "tags", TAGS, "DROP TABLE tags;\nVACUUM;\nDROP TABLE other;")
    site.migrate()
    add(site, 2, "items", ITEMS, "DROP TABLE items;")
    plan = site.preview(rehearse=False)
    assert site.apply(site.preview(undo=True, rehearse=False)).failure.partial

    if in_the_job:
        assert site.apply(plan).code == "plan_stale"
    else:
        reply = site.call("run_migration", name="latest", confirm=True, plan_id=plan.plan_id)
        assert "did not finish" in reply.text
    assert not site.has("items")


def test_a_plan_made_while_an_undo_ran_is_not_applied_if_that_was_killed(site):
    name = add(site, 1, "tags", TAGS, "DROP TABLE tags;")
    site.migrate()
    add(site, 2, "items", ITEMS, "DROP TABLE items;")
    target = open_target(load_project(site.root))
    listing = read_status(target, detect(target))
    journal = Journal(target, listing.server, undoing=True)
    with journal.writing(listing.status):
        journal.note(name, "1 of its 2 statements committed.")
        plan = site.preview(rehearse=False)

    with pytest.raises(DevtoolsError, match="did not finish"):
        site.apply(plan)
    assert not site.has("items")


def test_a_rehearsal_does_not_count_after_another_attempt_stopped_half_way(make_site):
    site = make_site("dbmate")
    site.add(1, "items", f"{ITEMS}\nVACUUM;\nDROP TABLE other;", bare=True)
    first, second = site.preview(rehearse=False), site.preview(rehearse=False)
    assert site.apply(first).failure.partial
    assert site.apply(second).code == "plan_stale"


def test_nothing_is_undone_from_under_a_file_that_only_the_journal_knows_to_be_half_run(make_site):
    site = make_site("dbmate")
    add(site, 1, "items", ITEMS, "DROP TABLE items;")
    site.migrate()
    site.add(2, "price", f"{PRICE}\nVACUUM;\nDROP TABLE other;", bare=True)
    assert site.apply(site.preview(rehearse=False)).failure.partial
    assert "did not finish" in site.refusal(undo=True).message


def test_what_was_applied_out_of_order_is_undone_in_the_order_of_the_history(make_site):
    site = make_site("flyway")
    (site.root / "flyway.conf").write_text("flyway.outOfOrder=true\n")
    add(site, 1, "items", ITEMS, "DROP TABLE items;")
    third = add(site, 3, "price", PRICE, "ALTER TABLE items DROP COLUMN price;")
    site.migrate()
    second = add(site, 2, "tags", TAGS, "DROP TABLE tags;")
    site.migrate()
    assert site.preview(undo=True, rehearse=False).migration == second
    assert site.undo(third).ran == [second, third]


def test_an_old_file_that_was_pruned_does_not_stop_the_undo_of_a_later_one(make_site):
    site = make_site("dbmate")
    first, _, third = three_applied(site)
    site.path(first).unlink()
    assert site.undo().ran == [third]
