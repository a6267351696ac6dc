"""What every format does on every engine that it supports."""

import codecs

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.target import open_target
from devtools_mcp.settings.project import load_project
from tests.migrations.projects import ALONE, ITEMS

WITH_CHECKSUMS = ("plain", "prisma", "flyway", "drizzle")


def test_list_rehearse_and_apply(any_site):
    site = any_site
    first = site.add(1, "items", f"{ITEMS}\nINSERT INTO items VALUES (1, '100%; ?'), (2, 'b');")
    second = site.add(2, "prune", "DELETE FROM items WHERE id = 2;")
    third = site.add(10, "more", "ALTER TABLE items ADD COLUMN note VARCHAR(9);")
    listing = site.listing()
    assert listing["format"] == site.format
    assert [(each["name"], each["state"]) for each in listing["migrations"]] == [
        (name, "pending") for name in (first, second, third)
    ]
    assert site.migrate(first).ran == [first]
    assert site.states() == ["applied", "pending", "pending"]

    plan = site.preview()
    assert (plan.rehearsed, plan.data_loss, plan.applied, plan.migration) == (True, True, False, third), plan
    assert "DELETE FROM items" in plan.sql and "never" not in plan.sql
    assert any("note" in effect for effect in plan.effects)
    assert site.ids() == [1, 2]
    assert site.states() == ["applied", "pending", "pending"]

    assert site.apply(plan).ran == [second, third]
    assert site.rows("SELECT * FROM items") == [(1, "100%; ?", None)]
    assert site.states() == ["applied"] * 3
    assert site.preview().plan_id is None


def test_a_failure_in_a_transaction_leaves_nothing(any_site):
    site = any_site
    first = site.add(1, "items", ITEMS)
    bad = site.add(2, "bad", "INSERT INTO items VALUES (1, 'a');\n\nINSERT INTO items VALUES (1, 'b');")
    site.add(3, "after", "INSERT INTO items VALUES (3, 'c');")
    done = site.apply(site.preview(rehearse=False))
    assert (done.status, done.applied, done.ran, done.failure.migration) == ("failed", False, [first], bad)
    assert site.path(bad).read_text().split("\n")[done.failure.line - 1].endswith("(1, 'b');")
    assert not done.failure.partial
    assert site.ids() == []
    assert site.states() == ["applied", "pending", "pending"]


def test_a_failure_outside_one_says_what_stays(any_site):
    site = any_site
    site.add(1, "items", ITEMS)
    insert = "INSERT INTO items VALUES (1, 'a');"
    bad = site.add(2, "bad", f"{insert}\n{ALONE[site.engine]};\n{insert}", bare=True)
    plan = site.preview(rehearse=False)
    assert not plan.steps[1].transactional and "statement by statement" in plan.steps[1].notes[0]
    done = site.apply(plan)
    assert done.failure.partial and done.failure.left.startswith("2 of its 3 statements committed")
    assert site.ids() == [1]
    listed = site.listing()["migrations"][1]
    assert listed["state"] == "failed" and done.failure.left in listed["detail"]

    site.add(2, "bad", "INSERT INTO items VALUES (2, 'b');")
    if site.format in ("prisma", "flyway", "golang-migrate"):  # their tools stop there too
        assert site.refusal().code == "migration_failed"
    else:
        assert site.migrate().ran == [bad]
        assert site.states() == ["applied", "applied"]


def test_a_files_own_transaction_holds_the_history_row(any_site):
    site = any_site
    site.add(1, "items", ITEMS)
    site.add(2, "own", "BEGIN;\nINSERT INTO items VALUES (1, 'a');\nCOMMIT;")
    site.add(3, "undone", "BEGIN;\nDELETE FROM items;\nROLLBACK;\nINSERT INTO items VALUES (2, 'b');")
    site.add(4, "empty", "-- nothing yet")
    assert [step.transactional for step in site.migrate().steps[1:]] == [True, False, True]
    assert site.ids() == [1, 2]


def test_edited_missing_and_late_files(any_site):
    site = any_site
    first = site.add(1, "items", ITEMS)
    last = site.add(22, "row", "INSERT INTO items VALUES (22, 'a');")
    site.migrate()

    site.add(1, "items", ITEMS.replace("40", "41"))
    assert site.states() == ["edited" if site.format in WITH_CHECKSUMS else "applied", "applied"]
    if site.format in ("plain", "flyway"):
        assert first in site.refusal().message
    site.add(1, "items", ITEMS)

    site.add(17, "late", "INSERT INTO items VALUES (17, 'a');")
    if site.format in ("dbmate", "prisma"):
        assert "Out of order" in site.listing()["warnings"][0]
        site.migrate()
        assert site.ids() == [17, 22]
    elif site.format != "golang-migrate":  # whose one row cannot show it
        assert "Out of order" in site.listing()["migrations"][1]["detail"]
        assert site.refusal().code == "out_of_order"

    site.path(last).unlink()
    if site.format == "prisma":
        site.path(last).parent.rmdir()
    if site.format == "drizzle":
        site.write_journal()
    assert site.states().count("missing") == 1


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["bom-crlf", "utf-16"],
)
def test_files_as_people_save_them(any_site, save):
    site = any_site
    first = site.add(1, "items", f"{ITEMS}\n")
    site.migrate()
    second = site.add(2, "row", "INSERT INTO items VALUES (1, 'caf\u00e9\nbar');\n")
    clean = site.path(second).read_bytes()
    for name in (first, second):
        site.path(name).write_bytes(save(site.path(name).read_bytes().decode()))
    assert site.states() == ["applied", "pending"]
    site.migrate()
    assert site.rows("SELECT label FROM items") == [("caf\u00e9\nbar",)]
    site.path(second).write_bytes(clean)
    assert site.states() == ["applied", "applied"]


def test_it_waits_for_the_lock_of_the_formats_own_tool(any_site):
    site = any_site
    site.configure(lock_timeout_seconds=0.05)
    site.add(1, "items", ITEMS)
    plan = site.preview(rehearse=False)
    source = detect(open_target(load_project(site.root)))
    with site.database.connect() as other:
        keys = source.lock_keys(other) if site.engine != "sqlite" else ["devtools-mcp:migrate"]
        if keys:
            assert other.try_lock(keys[0])
            with pytest.raises(DevtoolsError, match="Something else is migrating"):
                site.apply(plan)
            assert not site.has("items")
            other.unlock(keys[0])
    assert site.apply(plan).applied
