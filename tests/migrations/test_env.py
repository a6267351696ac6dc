"""The `env` of the migration tools: what it sets, what it may not, and how a plan is bound to it."""

import anyio
import pytest
from mcp import types

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.settings.project import project_state
from devtools_mcp.toolkit.call import Caller
from tests.migrations.projects import ITEMS
from tests.support import cli, connect, fake_secret, trust, write

ENV = {"SHOP_MODE": "given"}


@pytest.mark.full
def test_a_project_that_needs_a_variable_is_drafted_and_migrated(make_python_site):
    site = make_python_site("alembic")
    site.edit("models.py", "metadata =", "import os\nos.environ['SHOP_MODE']\nmetadata =")
    failed = site.call("run_migration", name="latest")
    assert "1 migration up to" in failed.text and 'env={"NAME": "value"}' in failed.text

    assert 'env={"NAME": "value"}' in site.call("draft_migration", message="title").text
    site.edit("models.py", '"label"', '"title"')
    draft = site.call("draft_migration", message="title", env=ENV)
    assert "DROPS the column items.label," in draft.data["notes"][0], draft.text

    site.add("row", "import os; run(f\"INSERT INTO items VALUES (1, '{os.environ['SHOP_MODE']}')\")")
    plan = site.call("run_migration", name="latest", env=ENV).data
    assert "the same `env`" in plan["next"]
    done = site.call("run_migration", name="latest", confirm=True, plan_id=plan["plan_id"], env=ENV)
    assert done.data["applied"] and site.rows("SELECT label FROM items") == [("given",)]


@pytest.mark.parametrize("other", [{"SHOP_MODE": "other"}, pytest.param({}, marks=pytest.mark.full)])
def test_a_plan_is_applied_only_with_its_own_env(site, other):
    site.add(1, "items", ITEMS)
    plan_id = site.call("run_migration", name="latest", env=ENV).data["plan_id"]
    again = site.call("run_migration", name="latest", confirm=True, plan_id=plan_id, env=other)
    assert "`env` is not the one" in again.text and not site.has("items")


@pytest.mark.full
@pytest.mark.anyio
async def test_a_person_sees_the_variables_and_no_secret_is_stored(site):
    secret = "ghp_" + fake_secret(2, 36)
    site.add(1, "items", ITEMS)
    site.configure(approval="always")
    arguments = {"name": "latest", "env": {"SHOP_MODE": "a\nb", "TOKEN": secret}}
    asked = []

    async def person(context, params):
        asked.append(params.message)
        return types.ElicitResult(action="cancel")

    async with connect(site.root, elicitation_callback=person) as client:
        await client.call_tool("run_migration", arguments)
        await client.call_tool("run_migration", {**arguments, "confirm": True})
    assert 'SHOP_MODE="a\\nb"' in asked[0] and "TOKEN=" in asked[0] and secret not in asked[0]
    stored = [path.read_bytes() for path in project_state(site.root).rglob("*") if path.is_file()]
    assert not any(secret.encode() in data for data in stored)


@pytest.mark.full
def test_the_command_takes_it(site):
    site.add(1, "items", ITEMS)
    done = cli(site.root, "migrate", "--yes", "--env", "SHOP_MODE=given")
    assert 'SHOP_MODE="given"' in done.stdout and "no effect" in done.stdout and site.has("items")


def test_env_replaces_no_url_secret_or_loader_of_a_migration(site, monkeypatch):
    monkeypatch.setenv("API_KEY", fake_secret(1))
    site.add(1, "items", ITEMS)
    settings = """
        databases.dev.url = "sqlite:///dev.db"
        databases.other.url = { env = "OTHER_DSN" }
        services.db = { kind = "postgresql", url_env = "TEST_DSN" }
        grants.env = ["API_KEY"]
    """
    trust(write(site.root, {"devtools.toml": settings}))

    def listing(env):
        return site.call("list_migrations", database="dev", env=env)

    names = "database_url OTHER_DSN TEST_DSN API_KEY HOME PYTHONPATH NODE_OPTIONS LD_LIBRARY_PATH PGOPTIONS"
    for name in names.split():
        assert f"cannot set {name}" in listing({name: "x"}).text
    assert "more than a plan can show" in listing({"KEY": "x" * 4000}).text
    assert not listing({"NODE_ENV": "test", "SECRET_KEY": "x"}).is_error


@pytest.mark.parametrize("server", [{"toolsets": "migrations"}, {"read_only": True}])
def test_migrations_take_env_only_beside_programs(site, server):
    site.add(1, "items", ITEMS)
    reply = anyio.run(Dispatcher(site.root, **server).call, "list_migrations", {"env": ENV}, Caller())
    assert reply.is_error and "[programs]" in reply.text
