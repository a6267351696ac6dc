"""Names, graphs, settings and drafts of Alembic and Django, on SQLite."""

import json
import re

import pytest

from devtools_mcp.dispatch import catalog
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.target import open_target
from devtools_mcp.settings.project import load_project
from tests.migrations.python_projects import DJANGO, ENV, INI
from tests.support import add_environment, call, connect, fake_secret, write

full = pytest.mark.full
DATABASE = '[databases.dev]\nurl = "sqlite:///dev.db"\n'
FLASK_ENV = "from alembic import context\ncurrent_app.extensions['migrate']"
TOML = '[tool.alembic]\nscript_location = "%(here)s/db"\n'


@pytest.mark.parametrize(
    ("files", "named", "expected"),
    [
        ({"alembic.ini": INI, "migrations/env.py": ENV}, "", ("alembic", "")),
        ({"api/alembic.ini": INI, "api/migrations/env.py": ENV}, "api/migrations", ("alembic", "api")),
        ({"api/pyproject.toml": TOML, "api/db/env.py": ENV}, "", ("alembic", "api")),
        ({"a/db/alembic.ini": "[alembic]\nscript_location = a/db", "a/db/env.py": ENV}, "", ("alembic", "")),
        ({"wsgi.py": "", "a/m/alembic.ini": "[alembic]", "a/m/env.py": FLASK_ENV}, "", ("alembic", "")),
        ({"src/manage.py": DJANGO["manage.py"].encode("utf-16")}, "", ("django", "src")),
        ({"manage.py": "import flask_script", "migrations/1_a.sql": ""}, "", ("plain", None)),
    ],
)
def test_detection_finds_where_the_tool_runs(root, files, named, expected):
    write(root, {**files, "devtools.toml": f"{DATABASE}migrations = {named!r}"})
    project = load_project(root)
    source = detect(open_target(project))
    assert (source.name, getattr(source, "directory", None)) == expected
    assert catalog.TOOLS["draft_migration"].applies(project)


def test_a_missing_tool_is_named(root):
    write(root, {"devtools.toml": DATABASE, "alembic.ini": INI, "migrations/env.py": ENV})
    add_environment(root)
    error = call(root, "list_migrations").data
    assert error["code"] == "program_missing" and "install" in error["next"] and "alembic`" in error["next"]


@full
def test_in_a_fresh_clone_code_finds_the_databases_folder_and_the_programs_variables(make_python_site):
    site = make_python_site("django")
    settings = '[databases.dev]\nurl = "sqlite:///data/dev.db"\n[programs.env]\nQUEUE = "data/tasks"'
    settings += '\n[tests.env]\nQUEUE = "absent/tasks"'
    code = "import os; open(os.environ['QUEUE'], 'w').close()"
    write(site.root, {"devtools.toml": settings, "shop/__init__.py": code})
    assert site.states() == ["pending"] and not (site.root / "data").exists()


@full
def test_a_plan_says_when_django_runs_with_the_tests_settings(make_python_site):
    site = make_python_site("django")
    module = re.search(r"SETTINGS_MODULE\W+([\w.]+)", DJANGO["manage.py"])[1]
    write(site.root, {"devtools.toml": f'{DATABASE}[tests.env]\nDJANGO_SETTINGS_MODULE = "{module}"'})
    assert f"the tests' settings, {module}" in site.call("run_migration", name="latest").text


@full
def test_an_env_py_that_names_engines_works_with_only_the_default_one(make_python_site):
    site = make_python_site("alembic")
    env = site.root / "migrations/env.py"
    env.write_text(env.read_text().replace("run_migrations()", 'run_migrations(engine_name="a")'))
    assert "several databases" in site.call("run_migration", name="latest").text
    env.write_text(env.read_text().replace('engine_name="a"', 'engine_name=""'))
    for revision in (site.root / "migrations/versions").glob("*.py"):
        revision.write_text(revision.read_text().replace("grade()", "grade(engine_name)"))
    assert site.migrate().ran == site.names


@full
def test_names_and_steps_backwards(python_site):
    site = python_site
    first, second, third = site.names[0], site.add("second"), site.add("third")
    assert site.migrate(second[:-3]).ran == [first, second]
    assert site.states() == ["applied", "applied", "pending"]
    assert site.preview(second, rehearse=False).next.startswith("Nothing to do")
    assert site.refusal(first).code == "backwards"
    assert third in site.refusal(third + "s").message


@full
def test_two_heads_are_explained_and_a_draft_merges_them(python_site):
    site = python_site
    left, right = (site.add(side, after=site.names[:1]) for side in ("left", "right"))
    error = site.refusal()
    assert left in error.message and right in error.message and "draft_migration" in error.next
    (file,) = site.call("draft_migration", message="merge").data["files"]
    write(site.root, {file["path"]: file["content"]})
    assert len(site.migrate().ran) == 4


@full
def test_an_inconsistent_history_stops_everything(python_site):
    site = python_site
    second = site.add("second")
    site.migrate()
    if site.format == "django":
        site.rows("DELETE FROM django_migrations WHERE name = '0001_items'")
        assert site.refusal().code == "inconsistent_history"
    else:
        site.rows("UPDATE alembic_version SET version_num = 'from_a_branch'")
        assert site.refusal().code == "migration_missing"
    site.path(site.names[0]).unlink()
    error = site.refusal()
    assert error.code == "inconsistent_history" and "0001_items" in error.message, (error, second)


@full
@pytest.mark.anyio
@pytest.mark.parametrize("kind", ["alembic", "flask", "django"])
async def test_from_a_changed_model_to_the_database(make_python_site, kind):
    site = make_python_site(kind)
    if kind == "django":
        site.edit(
            "shop/models.py", "    class Meta", "    size = models.IntegerField(null=True)\n    class Meta"
        )
    else:
        site.edit("models.py", 'sa.Column("label"', 'sa.Column("size", sa.Integer), sa.Column("label"')
    async with connect(site.root) as client:

        async def ask(tool, **arguments):
            found = (await client.call_tool(tool, arguments)).structured_content
            while found.get("status") == "working":
                found = (await client.call_tool("get_job", {"job_id": found["job_id"]})).structured_content
            return found

        assert "size" in (await ask("run_migration", name="latest"))["warnings"][0]
        before = sorted(site.root.rglob("*"))
        (file,) = (await ask("draft_migration", message='../add """ size\\'))["files"]
        assert sorted(site.root.rglob("*")) == before
        assert (site.root / file["path"]).parent == site.path("any").parent and "size" in file["path"]
        write(site.root, {file["path"]: file["content"]})
        plan = await ask("run_migration", name="latest")
        assert plan["warnings"] == [] and plan["step_count"] == 2, plan
        assert (await ask("run_migration", name="latest", confirm=True))["applied"]
    assert site.rows("SELECT size FROM items") == []


@full
def test_a_draft_that_shows_a_mask_is_saved_exactly(make_python_site):
    site = make_python_site("django")
    example = f"Like https://user:{fake_secret('draft', 12)}@example.com"
    field = f"    link = models.TextField(null=True, help_text={example!r})\n"
    site.edit("shop/models.py", "    class Meta", field + "    class Meta")
    draft = site.call("draft_migration", message="link").data
    (file,) = draft["files"]
    assert "REDACTED" in file["content"] and draft["changes"] == [{"path": file["path"], "kind": "added"}]
    assert site.call("apply_changes", job_id=draft["job_id"]).data["applied"]
    assert example in (site.root / file["path"]).read_text()


@full
def test_the_code_that_writes_a_draft_sees_no_rows(make_python_site):
    site = make_python_site("alembic")
    site.fill()
    site.add("count", "assert not op.get_bind().scalar(sa.text('SELECT count(*) FROM items'))")
    site.edit("models.py", 'sa.Column("label"', 'sa.Column("price", sa.Float), sa.Column("label"')
    assert "price" in site.call("draft_migration", message="price").data["files"][0]["content"]


def test_a_draft_writes_nothing_even_without_a_sandbox(python_site, monkeypatch):
    monkeypatch.setenv("DEVTOOLS_SANDBOX", "off")
    python_site.path(python_site.names[0]).unlink()
    if python_site.format == "django":
        python_site.path("__init__").unlink()
    python_site.path("any").parent.rmdir()
    before = sorted(python_site.root.rglob("*"))
    draft = python_site.call("draft_migration", message="first")
    assert "items" in draft.data["files"][-1]["content"], draft.text
    assert sorted(python_site.root.rglob("*")) == before


@full
def test_offline_sql_is_marked_as_incomplete(python_site):
    plan = python_site.preview(rehearse=False)
    assert "CREATE TABLE" in plan.sql and "incomplete" in plan.steps[0].notes[0], plan.text()
    assert plan.data_loss and not plan.rehearsed and plan.approval_required


@full
def test_a_history_table_of_another_name(make_python_site):
    site = make_python_site("alembic")
    site.edit("migrations/env.py", "render_as_batch=True", 'version_table="ver" + "sions"')
    with pytest.raises(Exception, match="version_table = versions"):
        site.preview()
    site.edit("alembic.ini", "[alembic]", "[alembic]\nversion_table = versions")
    site.migrate()
    assert site.rows("SELECT * FROM versions") == [(site.names[0],)] and site.states() == ["applied"]


@full
def test_an_env_py_that_never_commits_is_not_called_a_success(make_python_site):
    site = make_python_site("alembic")
    site.edit("migrations/env.py", "    migrate(connection)", "    connection.begin(); migrate(connection)")
    plan = site.preview()
    assert plan.plan_id is None and "must commit" in plan.failure.message


@full
def test_latest_covers_apps_that_do_not_depend_on_each_other(make_python_site):
    site = make_python_site("django")
    site.edit("settings.py", '["shop"]', '["shop", "django.contrib.sessions"]')
    squash = site.path(site.names[0]).read_text() + '    replaces = [("shop", "0001_items")]\n'
    write(site.root, {site.path("0001_squashed"): squash})
    plan = site.preview()
    assert 'name="latest"' in plan.next
    assert sorted(site.apply(plan).ran) == ["sessions.0001_initial", "shop.0001_squashed"]
    assert site.states() == ["applied", "applied"]


def test_the_draft_tool_is_small():
    tool = catalog.describe(catalog.TOOLS["draft_migration"])
    assert len(json.dumps([tool["name"], tool["description"], tool["inputSchema"]])) < 500


@pytest.mark.full
@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
def test_djangos_renames_and_rebuilds_lose_nothing_and_have_their_lines(make_python_site, engine):
    site = make_python_site("django", engine)
    site.edit("settings.py", '["shop"]', '["django.contrib.contenttypes", "shop"]')
    site.fill()
    operations = """
        migrations.AlterField("item", "label", models.CharField(max_length=50, null=True)),
        migrations.AlterField("item", "label", models.CharField(max_length=60, null=True, db_index=True)),
        migrations.RenameField(
            "item", "label", "title"),
        migrations.RenameModel("Item", "Thing"),
        migrations.AlterModelTable("thing", None),"""
    name = site.add("renames", operations=operations)
    plan = site.preview()
    assert (plan.data_loss, plan.approval_required) == (False, False), plan.text()
    assert {"Renames table items to shop_thing.", "Renames column shop_thing.label to title."} <= set(
        plan.effects
    )
    lines = site.path(name).read_text().split("\n")
    renames = [
        lines[hazard.line - 1].split("(")[0].strip() for hazard in plan.hazards if hazard.rule == "rename"
    ]
    assert renames == ["migrations.RenameField", "migrations.AlterModelTable"]

    site.apply(plan)
    site.add("ruin", "run(\"UPDATE django_content_type SET model = 'x' WHERE model = 'thing'\")")
    assert site.preview().data_loss
    name = site.add(
        "bad",
        operations="""
        migrations.AddField("thing", "n", models.IntegerField(default=1, unique=True)),""",
    )
    assert "AddField" in site.path(name).read_text().split("\n")[site.preview().failure.line - 1]


@pytest.mark.full
def test_an_alembic_draft_and_warning_leave_out_what_is_hidden(make_python_site):
    site = make_python_site("alembic")
    site.fill()
    site.database.run(
        "CREATE TABLE payments (id INT PRIMARY KEY, card TEXT DEFAULT 'default-card')",
        "CREATE TABLE receipts (payment INT REFERENCES payments (id))",
        "CREATE TABLE leftover (a INT)",
        "ALTER TABLE items ADD ssn TEXT",
        "CREATE INDEX by_ssn ON items (ssn)",
    )
    site.configure(hide=["payments", "items.ssn"])
    draft = site.call("draft_migration", message="tidy")
    assert "drop_table('leftover')" in draft.text and "`hide`" in draft.text
    plan = site.preview()
    assert "leftover" in plan.warnings[0]
    assert [word for word in ("payments", "card", "ssn") if word in f"{draft.data} {plan.text()}"] == []


@full
def test_an_app_that_migrates_as_it_starts_runs_only_the_plan(make_python_site):
    site = make_python_site("flask")
    site.add("second")
    site.edit("web.py", "import Migrate", "import Migrate, upgrade")
    site.edit("web.py", "    return app", "    with app.app_context():\n        upgrade()\n    return app")
    plan = site.preview(site.names[0])
    assert "CREATE TABLE" in plan.sql and "its own migrations" in plan.warnings[0], plan.text()
    assert site.apply(plan).ran == site.names[:1] and site.states() == ["applied", "pending"]

    query = (
        "app.extensions['sqlalchemy'].session.execute(__import__('sqlalchemy').text('SELECT * FROM later'))"
    )
    site.edit("web.py", "upgrade()", f"upgrade(); {query}")
    refused = site.call("run_migration", name="latest").data
    assert refused["message"].startswith("web.py:") and "no such table: later" in refused["message"]
    assert "FLASK_RUN_FROM_CLI" in refused["next"] and "run_program" in refused["next"]
