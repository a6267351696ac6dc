"""Drizzle's two layouts, its drafts, and the real drizzle-kit taking turns with us."""

import json

import pytest

from tests.migrations.node_projects import DRIZZLE_PACKAGES, ENGINES, add_drizzle_kit, run_tool, save_draft
from tests.migrations.projects import ITEMS
from tests.support import write

full = pytest.mark.full
JOURNAL = "drizzle/meta/_journal.json"
ROW = "INSERT INTO items VALUES ({}, 'a')".format
SCHEMA = """
    import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
    export const items = sqliteTable("items", { id: integer("id").primaryKey(), label: text("label") });
"""


def add_folder(site, number, sql):
    name = f"202601010000{number:02}_step"
    write(site.root, {f"drizzle/{name}/migration.sql": sql, f"drizzle/{name}/snapshot.json": "{}"})
    return name


def generate_folder(site, number, sql):
    """drizzle-kit 1.0 checks the snapshots before it migrates, so it has to write them."""
    write(site.root, {"schema.ts": "export {};"})
    run_tool(site, "drizzle-kit", "generate", "--custom", f"--name=step{number}")
    (file,) = site.root.glob(f"drizzle/*_step{number}/migration.sql")
    file.write_text(sql)


@full
@pytest.mark.parametrize(
    ("layout", "engine", "first"),
    [
        *(("journal", engine, first) for engine in ENGINES for first in ("us", "them")),
        *(("folders", engine, "us") for engine in ENGINES),
        ("folders", "postgresql", "them"),
    ],
)
def test_the_real_drizzle_kit_takes_turns(make_site, layout, engine, first):
    """Whoever goes first makes the history table. A file that ran twice would break the primary key."""
    site = make_site("drizzle", engine)
    add_drizzle_kit(site, layout)
    turns = [site.migrate, lambda: run_tool(site, "drizzle-kit", "migrate")]
    for number, turn in enumerate(turns if first == "us" else turns[::-1], 1):
        sql = f"{ITEMS}--> statement-breakpoint\n{ROW(1)}" if number == 1 else ROW(number)
        if layout == "journal":
            site.add(number, "step", sql)
        else:
            generate_folder(site, number, sql)
        turn()
    assert site.states() == ["applied"] * 2 and site.ids() == [1, 2]


@full
@pytest.mark.parametrize("layout", DRIZZLE_PACKAGES)
def test_drafts_and_the_answer_to_a_question(make_site, layout):
    site = make_site("drizzle")
    add_drizzle_kit(site, layout)
    write(site.root, {"schema.ts": SCHEMA})
    draft = save_draft(site, "Add items")
    (file,) = draft["files"]
    assert "add_items" in file["path"] and "snapshot.json" in str(draft["changes"])
    site.migrate()
    site.rows(ROW(1))

    site.edit("schema.ts", 'label: text("label")', 'title: text("title")')
    before = sorted(site.root.glob("drizzle/**/*"))
    asked = site.call("draft_migration", message="tidy")
    assert "created or renamed" in asked.text and "label to " in asked.text, asked.text
    assert sorted(site.root.glob("drizzle/**/*")) == before
    save_draft(site, "Rename label to title.")
    assert not site.migrate(rehearse=True).data_loss
    assert site.rows("SELECT title FROM items") == [("a",)]
    assert "nothing to draft" in site.call("draft_migration", message="again").text
    save_draft(site, "by hand", empty=True)
    assert site.states() == ["applied", "applied", "pending"]


@full
def test_a_schema_that_fails_is_not_called_unchanged(make_site):
    site = make_site("drizzle")
    add_drizzle_kit(site, "journal")
    write(site.root, {"schema.ts": 'throw new Error("no such column type");'})
    reply = site.call("draft_migration", message="any")
    assert "no such column type" in reply.text and "nothing to draft" not in reply.text


def test_a_breakpoint_ends_a_statement(make_site):
    site = make_site("drizzle")
    site.add(1, "items", f"{ITEMS[:-1]}\n--> statement-breakpoint\n{ROW(1)}--> statement-breakpoint {ROW(2)}")
    site.migrate()
    assert site.ids() == [1, 2]


def test_an_undo_is_refused_with_the_reason(make_site):
    site = make_site("drizzle")
    site.add(1, "items", ITEMS)
    site.migrate()
    error = site.refusal(undo=True)
    assert error.code == "no_way_down" and "drizzle migrations have no down steps" in error.message


def test_only_the_journal_says_what_runs(make_site):
    site = make_site("drizzle")
    first, second = site.add(1, "items", ITEMS), site.add(2, "row", ROW(1))
    entries = [{"tag": first, "when": 5}, {"tag": second, "when": 5}]
    write(site.root, {JOURNAL: json.dumps({"entries": entries}), "drizzle/0003_stray.sql": ROW(3)})
    assert "0003_stray.sql" in site.preview(rehearse=False).warnings[0]
    assert site.migrate().ran == [first, second] and site.preview(rehearse=False).plan_id is None
    write(site.root, {JOURNAL: "<<<<<<< HEAD"})
    assert "conflict marks" in site.refusal().next


def test_folders_go_on_from_a_history_of_the_older_layout(make_site):
    site = make_site("drizzle")
    site.add(1, "items", ITEMS)
    site.migrate()
    (site.root / JOURNAL).unlink()
    add_folder(site, 5, ITEMS)  # found by its checksum
    late = add_folder(site, 2, ROW(1))
    assert site.migrate().ran == [late] and site.preview(rehearse=False).plan_id is None


def test_the_history_table_that_the_config_names(make_site):
    site = make_site("drizzle")
    site.add(1, "items", ITEMS)
    write(site.root, {"drizzle.config.ts": "export default { migrations: { table: name } }"})
    assert "plain string" in site.refusal().next
    site.edit("drizzle.config.ts", "name", "'log'")
    site.migrate()
    assert site.has("log") and not site.has("__drizzle_migrations")


def test_a_folder_that_has_a_history_of_plain_files_keeps_it(site):
    site.add(1, "items", ITEMS)
    site.migrate()
    write(site.root, {"migrations/meta/_journal.json": '{"entries": []}', "knexfile.js": ""})
    site.add(2, "row", ROW(1))
    assert site.migrate().format == "plain"


def test_another_format_beside_it_is_still_the_one(make_site):
    site = make_site("dbmate")
    site.add(1, "items", ITEMS)
    add_folder(site, 1, ITEMS)
    assert site.migrate().format == "dbmate"


def test_it_is_never_run_as_plain_files(make_site):
    site = make_site("drizzle")
    site.add(1, "items", ITEMS)
    site.configure(migrations="drizzle", format="plain")
    assert 'format = "drizzle"' in site.refusal().next
    site.configure(migrations="drizzle")
    assert site.migrate().format == "drizzle"


@full
def test_in_supabases_folder_the_history_decides(make_site):
    site = make_site("supabase", "postgresql")
    name = site.add(1, "items", ITEMS)
    journal = json.dumps({"entries": [{"tag": name, "when": 1}]})
    write(site.root, {"supabase/migrations/meta/_journal.json": journal})
    assert 'format = "drizzle"' in site.refusal().next and 'format = "supabase"' in site.refusal().next
    site.configure(format="supabase")
    site.migrate()
    site.configure()
    assert site.listing()["format"] == "supabase" and site.states() == ["applied"]
