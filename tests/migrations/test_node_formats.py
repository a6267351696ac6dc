"""Knex and TypeORM as projects have them, and what their code may reach."""

import json

import pytest

from devtools_mcp.errors import DevtoolsError
from tests.migrations.node_projects import save_draft
from tests.support import write

pytestmark = pytest.mark.full

TYPESCRIPT = {
    "package.json": json.dumps(
        {"scripts": {"migrate": "typeorm-ts-node-commonjs -d src/db.ts migration:run"}}
    ),
    "tsconfig.json": json.dumps(
        {
            "compilerOptions": {"target": "es2021", "module": "commonjs", "moduleResolution": "node"}
            | {"experimentalDecorators": True, "emitDecoratorMetadata": True},
            "ts-node": {"transpileOnly": True},
        }
    ),
    "src/db.ts": """
        import { Column, DataSource, Entity, PrimaryColumn } from "typeorm";
        @Entity("items")
        class Item {
          @PrimaryColumn() id: number;
          @Column() label: string;
        }
        const source = new DataSource({
          type: process.env.UNSET as any,
          entities: [Item],
          migrations: ["src/changes/migrations/*.ts"],
        });
        source.initialize();
        export default source;
        """,
}


def test_typeorm_drafts_from_decorators_in_typescript(make_node_site):
    site = make_node_site("typeorm")
    site.path(site.names[0]).unlink()
    (site.root / "data-source.js").unlink()
    write(site.root, TYPESCRIPT)
    (file,) = save_draft(site, "add items")["files"]
    assert file["path"].startswith("src/changes/migrations/") and file["path"].endswith("-AddItems.ts")
    assert '"label" varchar NOT NULL' in file["content"] and 'DROP TABLE "items"' in file["content"]
    plan = site.preview()
    assert plan.warnings == [] and site.apply(plan).applied and site.has("items"), plan.text()


def test_a_typeorm_draft_sees_pending_migrations_but_no_rows_and_nothing_hidden(make_node_site):
    site = make_node_site("typeorm")
    site.database.run(
        "CREATE TABLE cards (id integer PRIMARY KEY, ssn text)", "INSERT INTO cards VALUES (1, 'x')"
    )
    site.configure(hide=["cards.ssn"])
    site.add("peek", 'if ((await run("SELECT * FROM cards")).length) throw new Error("it has rows")')
    cards = 'new EntitySchema({ name: "cards", columns: { id: columns.id } }), '
    site.edit("data-source.js", "entities: [", f"entities: [{cards}")
    site.edit("data-source.js", "label: {", 'size: { type: "int", nullable: true }, label: {')
    draft = site.call("draft_migration", message="size")
    assert '"size"' in draft.text and "temporary_items" in draft.text, draft.text
    assert "ssn" not in str(draft.data) and "`hide`" in draft.text


def test_knex_in_typescript_as_es_modules(make_node_site):
    site = make_node_site("knex")
    site.path(site.names[0]).unlink()
    (site.root / "knexfile.js").unlink()
    files = {
        "package.json": json.dumps({"type": "module", "scripts": {"up": "knex --knexfile db/config.ts"}}),
        "db/config.ts": 'export default async () => ({ client: "pg", migrations: { tableName: "log" } });',
        "db/name.ts": 'export const name: string = "items";',
    }
    write(site.root, files)
    (file,) = save_draft(site, "Add items", empty=True)["files"]
    assert file["path"].startswith("db/migrations/") and file["path"].endswith("_add_items.ts")
    create = (
        'await knex.schema.createTable((await import("../name.ts")).name, (table) => table.increments());'
    )
    site.edit(file["path"], "up(knex: Knex): Promise<void> {", f"up(knex: Knex) {{ {create}")

    plan = site.preview()
    assert "create table `items`" in plan.sql, plan.text()
    assert site.apply(plan).applied and site.has("log")
    assert "down() is empty" in site.refusal(undo=True).message


def test_a_late_migration_runs_and_is_the_first_to_be_undone(node_site):
    site = node_site
    last = site.add_row(1)
    site.add_row(2)
    site.migrate(last)
    late = site.add_row(3, number=15)
    plan = site.preview(late, rehearse=False)
    assert "Out of order" in plan.warnings[0] and site.apply(plan).ran == [late]
    assert site.undo().ran == [late] and site.ids() == [1]


def test_a_missing_file_stops_an_undo_past_it(node_site):
    site = node_site
    gone = site.add_row(1)
    site.migrate()
    site.path(gone).unlink()
    error = site.refusal(site.names[0], undo=True)
    assert error.code == "no_way_down" and gone in error.message


def test_a_history_table_whose_name_is_computed(node_site):
    site = node_site
    config, key = (
        ("knexfile.js", "tableName") if site.format == "knex" else ("data-source.js", "migrationsTableName")
    )
    setting = f'{key}: "hist" + "ory",'
    old = "useNullAsDefault" if site.format == "knex" else "synchronize"
    site.edit(
        config, old, f"migrations: {{ {setting} }}, {old}" if site.format == "knex" else f"{setting} {old}"
    )
    line = site.refusal().next.split("`")[1]
    site.edit(config, "const elsewhere", f"{line}\nconst elsewhere")
    site.migrate()
    assert site.rows("SELECT name FROM history") == [(site.names[0],)]


def test_a_migration_that_typeorm_does_not_load_is_named(make_node_site):
    site = make_node_site("typeorm")
    write(site.root, {"src/migrations/1800000000000-New.ts": "class New implements MigrationInterface {}"})
    assert "1800000000000-New.ts" in site.listing()["warnings"][0]


def test_each_statement_of_one_call_is_reviewed(make_node_site):
    site = make_node_site("knex", "postgresql")
    site.add("reset", 'await run("SELECT 1 FROM items; DELETE FROM knex_migrations WHERE id < 0; COMMIT")')
    plan = site.preview()
    assert plan.data_loss and "history" in plan.effects[0] and not plan.steps[1].transactional, plan.text()


def test_a_preview_cannot_reach_the_target(make_node_site):
    site = make_node_site("knex")
    site.database.run("CREATE TABLE kept (id INT)", "INSERT INTO kept VALUES (1)")
    code = """
        const real = require("path").resolve("dev.db");
        if (require("fs").existsSync(real)) throw new Error("the target is in sight");
        await knex.raw("COMMIT");
        const own = require("knex")({ client: "better-sqlite3", connection: { filename: real } });
        await own.raw("DELETE FROM kept");
        await knex.raw("BEGIN");
    """
    site.add("own", code)
    plan = site.preview()
    assert plan.data_loss and not plan.failure, plan.text()
    assert site.rows("SELECT * FROM kept") == [(1,)]


@pytest.mark.parametrize("helper", ["helper.cjs", "helper.mjs"])
def test_an_apply_runs_no_module_that_the_preview_did_not(make_node_site, helper):
    site = make_node_site("knex")
    write(site.root, {helper: ""})
    site.rows("CREATE TABLE switch (id INT)")
    site.add("sly", f'if ((await run("SELECT * FROM switch")).length) await import("../{helper}")')
    plan = site.preview()
    site.rows("INSERT INTO switch VALUES (1)")
    done = site.apply(plan)
    assert done.code == "plan_stale" and helper in done.warnings[0] and not site.has("items"), done.text()


def test_a_changed_data_file_voids_the_plan(make_node_site):
    site = make_node_site("knex")
    write(site.root, {"seed.sql": "INSERT INTO items VALUES (1, 'a')"})
    site.add("seed", 'await run(await require("fs/promises").readFile("seed.sql", "utf8"))')
    plan = site.preview()
    write(site.root, {"seed.sql": "DROP TABLE items"})
    assert site.apply(plan).code == "plan_stale"


def test_an_error_quotes_no_bound_value_and_with_hide_no_text(make_node_site):
    site = make_node_site("knex")
    name = site.add("bad", 'await knex("nowhere").insert({ label: "bound" + "-value" })')
    plan = site.preview()
    assert "nowhere" in plan.failure.message and "bound-value" not in plan.text()
    site.path(name).unlink()
    site.configure(hide=["items.label"])
    site.add("throws", 'throw new Error("row" + "-value")')
    assert "withheld" in site.preview().failure.message


def test_a_tool_that_is_not_installed(node_site):
    (node_site.root / "node_modules").unlink()
    with pytest.raises(DevtoolsError, match=f"{node_site.format} is not installed.*npm install"):
        node_site.preview(rehearse=False)


def test_a_plan_without_a_rehearsal_is_bound_to_its_migrations(node_site):
    plan = node_site.preview(rehearse=False)
    assert plan.data_loss and "unknown" in plan.steps[0].notes[0]
    node_site.edit(node_site.path(node_site.names[0]), "CREATE TABLE items", "CREATE TABLE other")
    assert node_site.apply(plan).code == "plan_stale"
