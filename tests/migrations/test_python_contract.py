"""What holds for Alembic and Django on every engine."""

import threading

import pytest

from devtools_mcp.jobs.store import JobStore
from devtools_mcp.settings.project import project_state
from tests.migrations.python_projects import ENV, FIRST_LINE, ONLINE
from tests.support import wait_until, write

pytestmark = pytest.mark.full
ENGINES = ("sqlite", "postgresql", "mysql")
PAIRS = [(kind, engine) for kind in ("alembic", "async", "django") for engine in ENGINES]


@pytest.mark.parametrize(("kind", "engine"), [*PAIRS, ("flask", "sqlite"), ("flask", "postgresql")])
def test_preview_then_apply_on_the_configured_database(make_python_site, kind, engine):
    site = make_python_site(kind, engine)
    last = site.add("seed", """run("INSERT INTO items (id, label) VALUES (7, 'seven')")""")
    plan = site.preview()
    assert plan.rehearsed and plan.loss_measured and not plan.data_loss, plan.text()
    assert "CREATE TABLE" in plan.sql and "(7, 'seven')" in plan.sql and plan.step_count == 2
    assert "django_migrations" not in plan.sql and "alembic_version" not in plan.sql
    assert plan.warnings == [] and plan.risks == []
    assert [step.transactional for step in plan.steps] == [engine != "mysql"] * 2
    assert not site.has("items")

    done = site.apply(plan)
    assert done.applied and done.ran == site.names and done.migration == last, done.text()
    assert site.ids() == [7]
    assert not list(site.root.rglob("elsewhere.db"))
    assert site.apply(plan).code == "plan_stale"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("kind", ["alembic", "django"])
def test_a_failed_apply_says_what_stays(make_python_site, kind, engine):
    site = make_python_site(kind, engine)
    code = """
        run("CREATE TABLE half (id INT)")
        run("INSERT INTO nowhere VALUES (1)")
    """
    first, bad = site.names[0], site.add("bad", code, atomic=engine != "mysql")
    done = site.apply(site.preview(rehearse=False))
    failure = done.failure
    assert (done.status, failure.migration, failure.line) == ("failed", bad, FIRST_LINE + 1), done.text()
    assert "nowhere" in failure.message and failure.statement == "INSERT INTO nowhere VALUES (1)"
    first_stays = engine == "mysql" or (kind, engine) == ("django", "postgresql")
    assert done.ran == [first] * first_stays and site.has("items") == first_stays
    assert failure.partial == site.has("half") == (engine == "mysql")
    states = ["applied" if first_stays else "pending", "failed" if failure.partial else "pending"]
    assert site.states() == states


@pytest.mark.parametrize("kind", ["alembic", "django"])
def test_a_lock_that_is_held_ends_the_apply(make_python_site, kind):
    site = make_python_site(kind, "postgresql")
    site.configure(lock_timeout_seconds=1)
    site.migrate()
    site.add("column", 'run("ALTER TABLE items ADD size INT")')
    plan = site.preview(rehearse=False)
    with site.database.connect() as other, other.transaction():
        other.execute("SELECT * FROM items")
        done = site.apply(plan)
    assert (done.code, done.retryable) == ("lock_timeout", True), done.text()


def test_a_cancel_ends_the_statement_on_the_server(make_python_site):
    site = make_python_site("async", "postgresql")
    site.add("slow", 'run("SELECT pg_sleep(60)")')
    plan, results = site.preview(rehearse=False), []
    applying = threading.Thread(target=lambda: results.append(site.apply(plan)))
    applying.start()
    sleeping = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    wait_until(lambda: site.rows(sleeping) or results)
    store = JobStore(project_state(site.root))
    for record in store.recent(5):
        store.cancel(record.id)
    applying.join()
    assert (results[0].status, results[0].ran) == ("cancelled", []), results[0].text()
    assert not site.rows(sleeping) and not site.has("items")


def test_a_write_that_follows_a_read_in_one_string_is_shown(make_python_site):
    site = make_python_site("alembic", "postgresql")
    site.fill()
    site.add("empties", 'run("SELECT 1; DELETE FROM items")')
    site.add("drops", 'run("SHOW search_path; DROP TABLE items")')
    plan = site.preview()
    assert "DELETE FROM items" in plan.sql and "DROP TABLE items" in plan.sql, plan.text()


def test_an_autocommit_block_is_not_called_transactional(make_python_site):
    site = make_python_site("alembic", "postgresql")
    code = """
        with op.get_context().autocommit_block():
            run("CREATE INDEX CONCURRENTLY by_label ON items (label)")
    """
    site.add("index", code)
    plan = site.preview()
    assert [step.transactional for step in plan.steps] == [True, False] and not plan.hazards, plan.text()
    assert site.apply(plan).applied


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_sqlite_keeps_other_writers_out_and_its_readers_current(make_python_site, mode):
    site = make_python_site("django")
    site.fill()
    site.rows(f"PRAGMA journal_mode = {mode}")
    site.add("slow", "import time; time.sleep(1); run(\"UPDATE items SET label = 'new'\")")
    plan, results = site.preview(rehearse=False), []
    with site.database.connect() as app:
        app.set_timeouts(lock_seconds=0.05, statement_seconds=5)
        applying = threading.Thread(target=lambda: results.append(site.apply(plan)))
        applying.start()
        wait_until(lambda: list(project_state(site.root).glob("backups/*/*.sqlite")) or results)
        with pytest.raises(Exception, match="locked"):
            app.execute("INSERT INTO items VALUES (4, 'would be lost')")
        applying.join()
        assert results[0].applied, results[0].text()
        assert app.rows("SELECT DISTINCT label FROM items") == [("new",)]
    assert site.rows("PRAGMA journal_mode") == [(mode,)]


def test_a_half_run_migration_on_a_branch_shows_as_failed(make_python_site):
    site = make_python_site("django", "postgresql")
    site.edit("settings.py", '["shop"]', '["shop", "django.contrib.sessions"]')
    last = site.add("dies", 'run("CREATE TABLE half (id INT)"); __import__("os")._exit(1)', atomic=False)
    done = site.apply(site.preview(last, rehearse=False))
    assert done.failure.partial and done.ran == site.names[:1] and site.has("half"), done.text()
    assert site.states() == ["pending", "applied", "failed"]


WRAPPED = """
    import asyncio
    from sqlalchemy.ext.asyncio import AsyncEngine
    async def main():
        engine = AsyncEngine(sa.create_engine({url}, poolclass=sa.NullPool))
        assert engine.driver == {driver!r}, engine.driver
        async with engine.connect() as connection:
            await connection.run_sync(migrate)
    asyncio.run(main())
"""
FROM_INI = 'context.config.get_main_option("sqlalchemy.url")'


@pytest.mark.parametrize(
    ("engine", "url", "in_ini", "driver"),
    [
        ("postgresql", '"postgresql+asyncpg://elsewhere/app"', "", "asyncpg"),
        ("postgresql", FROM_INI, "postgresql+psycopg://elsewhere/app", "psycopg"),
        ("mysql", FROM_INI, "", "aiomysql"),
        ("sqlite", FROM_INI, "", "aiosqlite"),
    ],
)
def test_an_engine_that_env_py_wraps_gets_an_async_driver(make_python_site, engine, url, in_ini, driver):
    site = make_python_site("alembic", engine)
    site.edit("alembic.ini", "[alembic]", f"[alembic]\nsqlalchemy.url = {in_ini}")
    write(site.root, {"migrations/env.py": ENV + WRAPPED.format(url=url, driver=driver)})
    assert site.migrate().applied and site.has("items")


def test_an_async_driver_alone_serves_only_async_code(make_python_site):
    site = make_python_site("alembic", "postgresql")
    hide = "import sys; sys.modules.update(psycopg=None, psycopg2=None)\n"
    write(site.root, {"migrations/env.py": hide + ENV + ONLINE["alembic"]})
    assert "psycopg is not installed" in site.call("run_migration", name="latest").text
    write(site.root, {"migrations/env.py": hide + ENV + WRAPPED.format(url=FROM_INI, driver="asyncpg")})
    assert site.migrate().applied and site.has("items")
