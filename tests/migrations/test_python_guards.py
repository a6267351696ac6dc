"""What migrations written in Python may reach, and what a plan for them is bound to."""

import json
import socket
import threading

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations import findings, preview
from devtools_mcp.migrations.target import open_target
from devtools_mcp.settings.project import load_project, project_state
from devtools_mcp.toolchains import database_servers
from tests.migrations.python_projects import FIRST_LINE
from tests.support import fake_secret, trust, wait_until, write

pytestmark = pytest.mark.full


def grant(site, text):
    path = site.root / "devtools.toml"
    path.write_text(f"{path.read_text()}\n[grants]\n{text}\n")
    trust(site.root)


def test_a_batch_change_that_ruins_dates_is_data_loss(make_python_site):
    site = make_python_site("alembic")
    site.add("events", 'run("CREATE TABLE events (id INTEGER PRIMARY KEY, day DATE)")')
    site.migrate()
    site.rows("INSERT INTO events VALUES (1, '2024-05-06')")
    code = """
        with op.batch_alter_table("events") as batch:
            batch.alter_column("day", type_=sa.DateTime())
    """
    site.add("moment", code)
    plan = site.preview()
    assert plan.data_loss and plan.loss_measured and plan.approval_required, plan.text()
    assert "day" in plan.effects[0] and "CAST" in plan.sql
    assert site.rows("SELECT day FROM events") == [("2024-05-06",)]


def test_a_run_python_that_deletes_rows_is_data_loss(make_python_site):
    site = make_python_site("django")
    site.fill()
    site.add("prune", 'for item in apps.get_model("shop", "Item").objects.filter(id__gt=1): item.delete()')
    plan = site.preview()
    assert plan.data_loss and plan.risks == ["it loses data"] and "2 " in plan.effects[0], plan.text()
    assert 'DELETE FROM "items" WHERE "items"."id" IN (%s) /* 2 times */' in plan.sql
    assert site.apply(plan, approved=False).code == "plan_stale" and site.ids() == [1, 2, 3]

    site.configure(copy_limit_mb=0)  # without the rows the loop does nothing
    plan = site.preview()
    assert plan.data_loss and not plan.loss_measured and plan.approval_required


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_a_real_url_in_env_py_is_left_untouched(make_python_site, engine):
    site = make_python_site("alembic", engine)
    site.edit("migrations/env.py", "sqlite:///elsewhere.db", site.database.migrator)
    plan = site.preview()
    assert plan.plan_id and any("items" in effect for effect in plan.effects), plan.text()
    assert not site.has("items") and not site.has("alembic_version")


def test_a_connection_that_env_py_makes_by_itself_is_refused(make_python_site):
    site = make_python_site("alembic")
    listener = (
        "sa.event.listen(sa.Engine, 'do_connect', lambda *_: __import__('sqlite3').connect('other.db'))"
    )
    site.edit("migrations/env.py", "def migrate", f"{listener}\ndef migrate")
    with pytest.raises(DevtoolsError) as raised:
        site.preview()
    assert raised.value.code == "wrong_database"


def test_a_preview_cannot_reach_the_target_even_if_the_tests_may(make_python_site):
    site = make_python_site("django", "postgresql")
    url = site.database.url()
    grant(site, f"ports = [{url.port}]\nnetwork = true")
    site.add("direct", f"__import__('psycopg').connect({site.database.migrator!r}, autocommit=True)"
        ".execute('CREATE TABLE reached (id INT)')")  # fmt: skip
    plan = site.preview()
    assert plan.plan_id is None and plan.failure.line == FIRST_LINE, plan.text()
    assert "only the database meant for that step" in plan.failure.detail
    assert not site.has("reached") and url.password not in plan.failure.statement


def test_a_preview_finds_no_sqlite_target_and_an_apply_no_granted_port(make_python_site):
    site = make_python_site("alembic")
    site.fill()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        grant(site, f"ports = [{port}]")
        code = f"""
            import os, socket
            assert not os.path.exists({str(site.root / "dev.db")!r})
            assert socket.socket().connect_ex(("127.0.0.1", {port}))
        """
        site.add("look", code)
        site.migrate(rehearse=True)


def test_listing_and_previewing_hold_no_write_credential(make_python_site, monkeypatch):
    site = make_python_site("django", "postgresql")
    monkeypatch.setenv("MIGRATOR", site.database.migrator)
    settings = f'url = {json.dumps(site.database.reader)}\nmigrator_url = {{ env = "MIGRATOR" }}'
    write(site.root, {"devtools.toml": f"[databases.dev]\n{settings}"})
    grant(site, 'env = ["MIGRATOR"]')
    password = site.database.url().password
    check = f"""
import os
seen = open(os.environ["DEVTOOLS_EXCHANGE"] + "/request.json").read() + open("/proc/self/environ").read()
assert {password[::-1]!r}[::-1] not in seen + os.environ["MIGRATOR"]
"""
    site.edit("settings.py", "INSTALLED_APPS", f"{check}\nINSTALLED_APPS")
    assert site.states() == ["pending"]
    plan = site.preview()
    assert plan.plan_id, plan.text()
    with pytest.raises(DevtoolsError, match="AssertionError"):  # so the check can fail
        site.apply(plan)


def test_django_that_queries_as_it_loads_is_listed_and_drafted_without_seeing_a_row(make_python_site):
    site = make_python_site("django", "postgresql")
    site.fill()
    with (site.root / "shop/models.py").open("a") as file:
        file.write("""
from django.db import connection
with connection.cursor() as cursor:
    cursor.execute("SELECT * FROM items")
    assert cursor.fetchall() == []
""")
    assert "1 applied" in site.call("list_migrations").text
    assert "nothing to draft" in site.call("draft_migration", message="none").text


def test_flask_that_connects_as_it_loads_is_listed_on_a_service(make_python_site):
    site = make_python_site("flask")
    write(site.root, {"devtools.toml": '[services.db]\nkind = "postgresql"'})
    connects = """with app.app_context():
        app.extensions["sqlalchemy"].engine.connect().close()
    return app"""
    site.edit("web.py", "return app", connects)
    assert "1 pending" in site.call("list_migrations").text


def test_a_failure_in_the_data_gets_no_advice_to_reveal_an_env_file(make_python_site, view):
    site = make_python_site("alembic")
    write(site.root, {".env": "DATABASE_URL=sqlite:///other.db\n"})
    site.add("empty", 'run("CREATE TABLE a (b INTEGER NOT NULL)")\nrun("INSERT INTO a VALUES (NULL)")')
    said = site.call("run_migration", name="latest").text
    assert "NOT NULL" in said and "reveal" not in said


def test_settings_that_need_a_hidden_env_file_name_the_grant(make_python_site):
    site = make_python_site("django")
    secret = fake_secret(1)
    write(site.root, {".env": f"SECRET_KEY={secret}\n"})
    load = """import os
if os.path.exists(".env"): os.environ.update([open(".env").read().strip().split("=")])
SECRET_KEY = os.environ["SECRET_KEY"]; print(SECRET_KEY)
"""
    site.edit("settings.py", "INSTALLED_APPS", f"{load}INSTALLED_APPS")
    error = site.listing()
    assert error["code"] == "project_code_failed" and error["message"].startswith("settings.py:3: KeyError")
    assert 'reveal = [".env"]' in error["next"] and "trust" in error["next"]
    grant(site, 'reveal = [".env"]')
    listing = site.listing()
    assert listing["counts"] == {"pending": 1}
    assert secret not in site.call("read_job_output", job_id=listing["job_id"]).text
    site.migrate(rehearse=True)


def test_a_plan_is_bound_to_all_that_the_rehearsal_loaded(python_site):
    site = python_site
    write(site.root, {"helper.py": "SQL = open('seed.sql').read()", "unused.py": ""})
    write(site.root, {"seed.sql": "INSERT INTO items VALUES (1, 'a')"})
    site.add("seed", "import helper; run(helper.SQL)")
    plan = site.preview()
    configs = (
        ["manage.py", "settings.py"] if site.format == "django" else ["alembic.ini", "migrations/env.py"]
    )
    for path in ("helper.py", "seed.sql", *configs):
        before = (site.root / path).read_bytes()
        (site.root / path).write_bytes(before + b"\n")
        refused = site.apply(plan)
        assert refused.code == "plan_stale" and path in refused.warnings[0]
        (site.root / path).write_bytes(before)
    write(site.root, {"unused.py": "changed = True"})
    assert site.apply(plan).applied and site.ids() == [1]


def test_a_module_that_arrives_after_the_preview_does_not_run(make_python_site):
    site = make_python_site("alembic")
    write(site.root, {"helper.py": "SQL = 'SELECT 1'"})
    site.add("seed", "import helper; run(helper.SQL)")
    plan = site.preview()
    write(site.root, {"helper/__init__.py": "SQL = 'DROP TABLE items'"})
    refused = site.apply(plan)
    assert refused.code == "plan_stale" and "helper/__init__.py" in refused.warnings[0], refused.text()
    assert not site.has("alembic_version")


def test_an_edit_during_the_preview_leaves_no_plan(make_python_site):
    site = make_python_site("alembic")
    name = site.add("slow", "import time; print('asleep', flush=True); time.sleep(1)")

    def edit():
        logs = project_state(site.root).glob
        wait_until(lambda: any("asleep" in log.read_text() for log in logs("jobs/*/output.log")))
        site.edit(site.path(name), "time.sleep(1)", "run('DROP TABLE items')")

    editor = threading.Thread(target=edit)
    editor.start()
    with pytest.raises(DevtoolsError, match="changed during the preview"):
        site.preview()
    editor.join()


def test_nothing_hidden_is_quoted(make_python_site):
    site = make_python_site("alembic")
    site.fill()
    site.configure(hide=["items.label"])
    code = """
        label = op.get_bind().exec_driver_sql("SELECT label FROM items WHERE id = 2").scalar()
        print(label)
        run(f"UPDATE items SET label = '{label}' WHERE id = 2")
        raise ValueError(label)
    """
    site.add("tell", code)
    plan = site.call("run_migration", name="latest")
    assert "ValueError" in plan.text and "UPDATE items" in plan.text
    assert "second" not in plan.text + site.call("read_job_output", job_id=plan.data["job_id"]).text


def test_emptying_the_history_is_data_loss(make_python_site):
    site = make_python_site("django")
    site.migrate()
    site.add("reset", "run(\"DELETE FROM django_migrations WHERE app = 'other'\")")
    assert site.preview().data_loss


def test_on_a_shared_server_each_statement_is_checked_first(make_python_site, monkeypatch):
    site = make_python_site("alembic", "postgresql")
    site.configure(rehearsal_url=site.database.admin)
    monkeypatch.setattr(database_servers, "_find", lambda *_: [])
    assert site.preview().rehearsed
    site.add("outside", f'run("ALTER DATABASE {site.database.url().database} SET work_mem = 1234")')
    plan = site.preview()
    assert not plan.rehearsed and "reach outside the copy" in plan.warnings[0], plan.text()
    assert site.rows("SHOW work_mem") != [("1234kB",)]
    assert "ALTER DATABASE" in plan.sql


def test_another_machine_is_risky_and_gets_no_rehearsal(root, monkeypatch):
    """Nothing connects: the address is only looked at."""
    url = '"postgresql://user@db.invalid/app"'
    write(root, {"devtools.toml": f"[databases.dev]\nurl = {url}\nrehearsal_url = {url}"})
    trust(root)
    target, source = (
        open_target(load_project(root)),
        type("Code", (), {"code": object(), "table_name": "", "side_tables": ()}),
    )
    assert "another machine" in findings.find_risks(target, source, findings.RehearsalResult(), False)[-1]
    monkeypatch.setattr(preview, "rehearse", lambda project, settings, *_: settings.rehearsal_url)
    job = type("Job", (), {"progress": lambda *_, **__: None})
    assert preview.make_copy(job, target, source) is None
