"""No second history is started beside another tool's, or in a file that may be another database."""

import pytest

from tests.migrations.projects import ITEMS, LAYOUTS
from tests.support import call, cli, write

TABLES = [
    "__drizzle_migrations (id, hash, created_at)",
    "knex_migrations (id, name, batch)",
    '"SequelizeMeta" (name)',
    "schema_migrations (version)",
    "DATABASECHANGELOG (id)",
    "atlas_schema_revisions (version)",
    "alembic_version (version_num)",
    "migrations (id, timestamp, name)",  # TypeORM
    "migrations (id, migration, batch)",  # Laravel
    "_migrations (name, applied_at)",
    "schema_version (version)",
]
FOLDERS = {
    "Atlas": {"migrations/20240101_a.sql": ITEMS, "migrations/atlas.sum": "h1:"},
    "Liquibase": {"db/changelog/001_a.sql": f"--liquibase formatted sql\n{ITEMS}"},
    "sqlx": {"migrations/20240101_a.sql": ITEMS, "Cargo.toml": '[dependencies]\nsqlx = "0.8"'},
    "Cloudflare D1": {"migrations/0001_a.sql": ITEMS, "wrangler.toml": "[[d1_databases]]"},
    "Flask-Alembic": {"app/migrations/script.py.mako": "", "app/migrations/1_a.py": "revision = '1'"},
    "Diesel": {"migrations/2024-01-01-000000_a/up.sql": ITEMS},
    "Sequelize": {"migrations/20240101-a.js": "module.exports = { up(queryInterface) {} }"},
    "Rails": {"db/migrate/20240101_a.rb": "class A < ActiveRecord::Migration[7.1]\nend"},
}


@pytest.mark.parametrize("table", TABLES)
def test_a_history_table_stops_a_first_migration(site, table):
    site.add(1, "items", ITEMS)
    site.rows(f"CREATE TABLE {table}")
    site.configure(format="plain")
    refusal = site.refusal()
    assert refusal.code == "foreign_history" and table.split()[0].strip('"') in refusal.message
    assert "baseline" not in str(site.listing())


@pytest.mark.parametrize("format", [name for name in LAYOUTS if name != "supabase"])
def test_it_stops_every_format(make_site, format):
    site = make_site(format)
    site.add(1, "items", ITEMS)
    site.rows(f"CREATE TABLE {TABLES[1]}")
    assert "Knex" in site.refusal().message


@pytest.mark.full
def test_it_stops_django_and_a_baseline(make_python_site):
    site = make_python_site("django")
    site.rows("CREATE TABLE knex_migrations (id)")
    assert "Knex" in site.refusal().message
    write(site.root, {"sql/001_a.sql": ITEMS})
    site.configure(migrations="sql")
    assert "Knex" in cli(site.root, "migrate", "--baseline", "--yes").stderr
    assert not site.has("devtools_migrations")


@pytest.mark.full
def test_a_history_in_a_schema_of_its_own(make_site):
    site = make_site("supabase", "postgresql")
    site.add(1, "items", ITEMS)
    site.database.run("CREATE SCHEMA auth", "CREATE TABLE auth.schema_migrations (version text)")
    assert not site.listing()["problems"]
    site.database.run("CREATE SCHEMA drizzle", "CREATE TABLE drizzle.__drizzle_migrations (id int)")
    assert "drizzle.__drizzle_migrations" in site.refusal().message


@pytest.mark.parametrize("tool", FOLDERS)
def test_a_folder_stops_it_whatever_the_settings(site, tool):
    write(site.root, FOLDERS[tool])
    folder = next(iter(FOLDERS[tool])).removesuffix("/2024-01-01-000000_a/up.sql")
    folder = folder.rpartition("/")[0] or folder
    for settings in (
        {},
        {"format": "plain"},
        {"migrations": folder},
        {"migrations": folder, "format": "plain"},
    ):
        site.configure(**settings)
        refusal = site.refusal()
        assert refusal.code == "foreign_history" and tool in refusal.message, settings
        assert "`format`" not in refusal.next


def test_a_sql_file_in_another_tools_project_needs_a_setting(site):
    write(site.root, {**FOLDERS["Rails"], "migrations/001_a.sql": ITEMS})
    assert "Rails" in site.refusal().message
    site.configure(migrations="migrations")
    site.migrate()


def test_files_that_one_tool_writes_for_another(make_site):
    site = make_site("golang-migrate")
    site.add(1, "items", ITEMS)
    write(site.root, {"db/migrations/atlas.sum": "h1:"})
    assert not site.listing()["problems"]
    write(site.root, {"db/Cargo.toml": "sqlx = 1", "db/migrations/atlas.sum": ""})
    (site.root / "db/migrations/atlas.sum").unlink()
    assert 'format = "golang-migrate"' in site.refusal().next
    site.configure(format="golang-migrate")
    site.migrate()


def test_a_history_that_has_begun_goes_on_and_lookalikes_do_not_count(site):
    site.rows("CREATE TABLE migrations (bird, distance)")
    site.add(1, "items", ITEMS)
    site.migrate()
    site.rows("CREATE TABLE knex_migrations (id)")
    write(site.root, {**FOLDERS["Rails"], "migrations/atlas.sum": ""})
    site.add(2, "more", "CREATE TABLE more (a INT);")
    site.migrate()


@pytest.mark.parametrize("format", ["plain", "dbmate", "goose", "golang-migrate"])
def test_a_first_apply_to_a_file_with_tables_needs_approval(make_site, format):
    site = make_site(format)
    site.rows("CREATE TABLE search_index (word TEXT)")
    site.add(1, "items", ITEMS)
    plan = site.preview()
    assert plan.approval_required and "tables but no history" in plan.risks[0]
    refused = call(site.root, "run_migration", name="latest", confirm=True, plan_id=plan.plan_id).data
    assert refused["code"] == "approval_required" and not site.has("items")
    site.apply(plan)
    site.add(2, "more", "CREATE TABLE more (a INT);")
    assert not site.preview().approval_required


@pytest.mark.full
def test_so_it_does_with_alembic_and_django(python_site):
    python_site.rows("CREATE TABLE search_index (word TEXT)")
    assert python_site.preview().approval_required


def test_revisions_without_an_env_py_are_not_run_as_alembics(site):
    settings = '[databases.dev]\nurl = "sqlite:///dev.db"\nmigrations = "app/migrations"\nformat = "alembic"'
    write(site.root, {**FOLDERS["Flask-Alembic"], "devtools.toml": settings})
    assert "Flask-Alembic, which devtools-mcp does not run" in site.refusal().message


TYPEORM = {
    "src/migrations/1590521920166-A.ts": "export class A1590521920166 implements MigrationInterface {}"
}


@pytest.mark.parametrize(
    "settings",
    [{}, {"format": "typeorm"}, {"migrations": "src/migrations"}, {"format": "typeorm", "migrations": "src"}],
)
def test_typeorm_with_no_data_source_class_is_refused_at_once(site, settings):
    manifest = '{"scripts": {"typeorm": "ts-node cli.js"}, "dependencies": {"typeorm": "^0.2.45"}}'
    write(site.root, {**TYPEORM, "package.json": manifest})
    site.configure(**settings)
    for more in ({}, {"src/data-source.ts": "export default new DataSource({})"}):
        write(site.root, more)
        refusal = site.refusal()
        assert "TypeORM before 0.3" in refusal.message and "run_program" in refusal.next


def test_a_newer_typeorm_is_told_which_table_takes_the_format(site):
    write(site.root, {**TYPEORM, "package.json": '{"dependencies": {"typeorm": "^0.3.20"}}'})
    assert '`format = "typeorm"` in [databases.' in site.refusal().next
