"""Blank drafts in every format, and Prisma's drafts."""

import pytest

from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.drafts import blank, drops
from devtools_mcp.migrations.engines import ENGINES
from devtools_mcp.migrations.target import open_target
from devtools_mcp.settings.project import load_project
from tests.migrations.node_projects import link_packages, save_draft
from tests.migrations.projects import ITEMS, LAYOUTS
from tests.migrations.test_real_tools import PRISMA
from tests.support import write

full = pytest.mark.full


def blank_files(site):
    source = detect(open_target(load_project(site.root)))
    return blank.draft(source, "Add a price!").files


@pytest.mark.parametrize(
    "format",
    [pytest.param(name, marks=[full] * (name == "supabase")) for name in LAYOUTS if name != "drizzle"],
)
def test_a_blank_migration_is_the_next_to_run(make_site, format):
    site = make_site(format, "postgresql" if format == "supabase" else "sqlite")
    first = site.add(9, "items", ITEMS)
    write(site.root, blank_files(site))
    ran = site.migrate().ran
    assert len(ran) == 2 and ran[0] == first and ran[1].endswith("_add_a_price")


@pytest.mark.parametrize(
    ("last", "next"),
    [
        ("009_a", "010"),
        ("1.9_a", "1.10"),
        ("2024-01-05_a", "2024-01-06"),
        ("20990101000000_a", "20990101000001"),
    ],
)
def test_it_is_numbered_as_the_others_are(site, last, next):
    write(site.root, {f"migrations/{last}.sql": ITEMS})
    assert list(blank_files(site)) == [f"migrations/{next}_add_a_price.sql"]


@full
def test_without_models_only_a_blank_one_can_be_drafted(site):
    site.add(1, "items", ITEMS)
    assert "empty=true" in site.call("draft_migration", message="more").text
    assert save_draft(site, "more", empty=True)["changes"] == [
        {"path": "migrations/002_more.sql", "kind": "added"}
    ]


@full
def test_a_blank_one_in_python_leaves_the_models_out(python_site):
    site = python_site
    models = "shop/models.py" if site.format == "django" else "models.py"
    site.edit(models, "label", "title")
    (file,) = save_draft(site, "by hand", empty=True)["files"]
    assert "title" not in file["content"]
    assert site.states() == ["pending", "pending"]


@full
def test_a_blank_one_in_typeorm_leaves_the_entities_out(make_node_site):
    site = make_node_site("typeorm")
    site.edit("data-source.js", "length: 40", "length: 77")
    (file,) = save_draft(site, "by hand", empty=True)["files"]
    assert "varchar" not in file["content"] and site.states() == ["pending", "pending"]


@full
def test_prisma_drafts_what_the_migrations_lack(make_site):
    site = make_site("prisma")
    link_packages(site.root, "migration-tools")
    write(site.root, {path: text for path, text in PRISMA.items() if "/migrations/" not in path})
    site.edit("prisma/schema.prisma", "datasource", "model items {\n id Int @id\n}\ndatasource")
    first, lock = save_draft(site, "add items")["files"]
    assert 'CREATE TABLE "items"' in first["content"] and lock["content"] == 'provider = "sqlite"\n'

    site.edit("prisma/schema.prisma", "@id", "@id\n label String?")
    (second,) = save_draft(site, "add label")["files"]
    assert 'ALTER TABLE "items" ADD COLUMN "label" TEXT' in second["content"]
    assert site.migrate().ran[1].endswith("_add_label")
    assert "nothing to draft" in site.call("draft_migration", message="again").text


ALEMBIC = """
def upgrade():
    op.drop_index(op.f('ix_a'), table_name='tokens')
    op.drop_table('tokens')
    op.drop_column('users', 'age', schema='app')
    with op.batch_alter_table("items", schema=None) as batch_op:
        batch_op.drop_column('label')
def downgrade():
    op.drop_table('added')
"""
DJANGO = """
    migrations.RemoveField(
        model_name='item',
        name='label',
    ),
    migrations.DeleteModel(
        name='Token',
    ),
"""
TYPEORM = r"""
    async up(queryRunner) { await queryRunner.query(`ALTER TABLE \`items\` DROP COLUMN \`label\``); }
    async down(queryRunner) { await queryRunner.query(`DROP TABLE \`added\``); }
"""


@pytest.mark.parametrize(
    ("format", "text", "dropped"),
    [
        ("alembic", ALEMBIC, "the table tokens, the column users.age, the column items.label"),
        ("django", DJANGO, "the field item.label, the model Token"),
        ("typeorm", TYPEORM, "the column items.label"),
        ("prisma", "-- DropTable\nDROP TABLE `tokens`;", "the table tokens"),
    ],
    ids=["alembic", "django", "typeorm", "prisma"],
)
def test_a_draft_names_what_its_up_step_drops(format, text, dropped):
    (note,) = drops.notes_on({"1.sql": text}, format, ENGINES["mysql"])
    assert f"DROPS {dropped}, with the values" in note


@full
def test_postgrators_folder_gets_its_names_and_no_state(site):
    files = {"migrations/005.do.items.sql": ITEMS, "migrations/005.undo.items.sql": "DROP TABLE items;"}
    write(site.root, {**files, "package.json": '{"devDependencies": {"postgrator": "8"}}'})
    listing = site.call("list_migrations")
    assert "pending" not in listing.text and "005.do.items" in listing.text
    assert not listing.data["states_known"]
    draft = site.call("draft_migration", message="price", empty=True).data
    paths = [file["path"] for file in draft["files"]]
    assert paths == ["migrations/006.do.price.sql", "migrations/006.undo.price.sql"]
    assert "run_program" in draft["next"] and "run_migration" not in draft["next"]


@full
def test_another_tools_folder_gets_no_draft(site):
    write(site.root, {"migrations/001_items.sql": f"--liquibase formatted sql\n{ITEMS}"})
    site.configure(format="plain")
    assert "Make the file with that tool" in site.call("draft_migration", message="more", empty=True).text
