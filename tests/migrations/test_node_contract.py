"""What holds for Knex and TypeORM on every engine, with the real tools taking turns with us."""

import pytest

from tests.migrations.node_projects import ENGINES, FIRST_LINE

pytestmark = pytest.mark.full
FORMATS = ("knex", "typeorm")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("format", FORMATS)
def test_we_go_first_and_the_real_tool_takes_it_back(make_node_site, format, engine):
    site = make_node_site(format, engine)
    site.add_row(7)
    plan = site.preview()
    assert plan.rehearsed and plan.loss_measured and not plan.data_loss, plan.text()
    assert "CREATE TABLE" in plan.sql and "(7, 'a')" in plan.sql
    assert "batch" not in plan.sql and "timestamp" not in plan.sql and "migrations" not in str(plan.effects)
    assert plan.warnings == [] and plan.risks == []
    assert [step.transactional for step in plan.steps] == [engine != "mysql"] * 2
    assert not site.has("items")

    done = site.apply(plan)
    assert done.applied and done.ran == site.names, done.text()
    assert site.ids() == [7] and not list(site.root.rglob("elsewhere.db"))
    site.own_tool("down")
    assert site.states() == ["applied", "pending"] and site.ids() == []


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("format", FORMATS)
def test_the_real_tool_goes_first_and_goes_on_after_our_undo(make_node_site, format, engine):
    site = make_node_site(format, engine)
    second, third = site.add_row(1), site.add_row(2)
    site.own_tool("up")
    plan = site.preview(second, undo=True, rehearse=engine == "sqlite")
    assert plan.data_loss and plan.approval_required and site.ids() == [1, 2], plan.text()
    done = site.apply(plan)
    assert done.ran == [third, second] and site.ids() == [], done.text()
    site.own_tool("up")  # a history that was wrong would leave a row out, or make `items` twice
    assert site.ids() == [1, 2]


def test_the_plan_names_what_a_down_step_leaves(node_site):
    code = 'await run("CREATE TABLE IF NOT EXISTS a (id INT)"); await run("CREATE TABLE b (id INT)");'
    name = node_site.add("two", code, down="DROP TABLE b")
    node_site.migrate()
    left = node_site.preview(undo=True).left_behind
    assert left == [f"{name} creates what is still there after the undo: table a."]


CONNECTS_AS_IT_LOADS = {
    "knex": (
        "knexfile.js",
        """const config = module.exports;
        const own = require("knex")({ client: "pg", connection: {} });
        module.exports = () => own.raw("SELECT 1").then(() => config);""",
    ),
    "typeorm": ("data-source.js", "module.exports = module.exports.initialize();"),
}


@pytest.mark.parametrize("format", FORMATS)
def test_a_config_that_connects_as_it_loads_is_listed(make_node_site, format):
    site = make_node_site(format, "postgresql")
    path, code = CONNECTS_AS_IT_LOADS[format]
    with (site.root / path).open("a") as file:
        file.write(code)
    listing = site.call("list_migrations")
    assert "1 pending" in listing.text
    assert not site.has("items")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_apply_says_what_stays(make_node_site, format, engine):
    site = make_node_site(format, engine)
    code = """
        await run("CREATE TABLE half (id INT)");
        await run("INSERT INTO nowhere VALUES (1)");
    """
    first, bad = site.names[0], site.add("bad", code)
    done = site.apply(site.preview(rehearse=False))
    failure = done.failure
    assert (done.status, failure.migration, failure.line) == ("failed", bad, FIRST_LINE + 1), done.text()
    assert "nowhere" in failure.message and failure.statement == "INSERT INTO nowhere VALUES (1)"
    stays = engine == "mysql"
    assert done.ran == [first] * stays and site.has("items") == stays
    assert failure.partial == site.has("half") == stays
    assert site.states() == (["applied", "failed"] if stays else ["pending", "pending"])


@pytest.mark.parametrize("format", FORMATS)
def test_a_migration_that_opts_out_of_its_transaction(make_node_site, format):
    site = make_node_site(format, "postgresql")
    if format == "typeorm":
        site.edit("data-source.js", "synchronize", 'migrationsTransactionMode: "each", synchronize')
    code = """
        await run("CREATE INDEX CONCURRENTLY by_label ON items (label)");
        process.exit(3);
    """
    site.add("index", code, transaction="false")
    done = site.apply(site.preview(rehearse=False))
    assert done.failure.partial and done.ran == site.names[:1] and "exit code 3" in done.failure.message
    listing = site.listing()
    assert [each["state"] for each in listing["migrations"]] == ["applied", "failed"]
    assert ("migrate:unlock" in str(listing["problems"])) == (format == "knex")


@pytest.mark.parametrize("format", FORMATS)
def test_a_lock_that_is_held_ends_the_apply(make_node_site, format):
    site = make_node_site(format, "postgresql")
    site.configure(lock_timeout_seconds=0.1)
    site.rows("CREATE TABLE busy (id INT)")
    site.add("column", 'await run("ALTER TABLE busy ADD size INT")')
    plan = site.preview(rehearse=False)
    with site.database.connect() as other, other.transaction():
        other.execute("SELECT * FROM busy")
        done = site.apply(plan)
    assert (done.code, done.retryable) == ("lock_timeout", True), done.text()
