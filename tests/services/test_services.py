"""[services]: who gets which, and what stays out of reach. Every listener is the test's own."""

import os
import socket
from types import SimpleNamespace

import pytest

from devtools_mcp.cli.doctor import services as doctor
from devtools_mcp.settings.project import load_project, project_state
from devtools_mcp.toolchains import database_servers
from tests.sandbox.conftest import short_folder
from tests.sandbox.decoys import arrived
from tests.sandbox.setups import linux_only, on
from tests.servers.apps import BACKENDS, WORDS
from tests.services.projects import LOGIN, with_service
from tests.support import CHECKOUT, call, commit_all, trust, write

__all__ = ["short_folder"]
pytestmark = linux_only

COUNT = "import store\nprint(store.count())"
REAL_DATABASE = '[databases.dev]\nurl = "sqlite:///dev.db"\nmigrations = "migrations"\n'


def passes(reply):
    assert reply.data.get("passed"), reply.text
    return reply.data


@pytest.mark.full
@pytest.mark.parametrize("kind", ["postgresql", "mariadb", "mysql", "redis"])
def test_each_run_has_an_empty_one_and_programs_share_one(agent, root, kind, monkeypatch):
    if kind == "mysql":
        oracles = CHECKOUT / ".tools" / "newer-databases" / "bin"
        monkeypatch.setenv("PATH", f"{oracles}:{os.environ['PATH']}")
    with_service(root, kind)
    assert agent.python(COUNT) == "1"
    passes(agent.call("run_tests"))
    passes(agent.call("run_tests"))
    assert agent.python(COUNT) == "2"
    if kind != "redis":
        asked = agent.call("query_readonly", sql="SELECT count(*) FROM visits", database="service:db").data
        assert (asked["rows"], asked["warnings"]) == ([[2]], []), asked


@pytest.mark.full
@on(*BACKENDS)
def test_a_service_is_at_its_port_and_the_real_server_stays_out_of_reach(backend, agent, root, listener):
    port = listener.getsockname()[1]
    with_service(root, "redis", port, f"[grants]\nports = [{port}]\n[programs]\ngrants.ports = [{port}]\n")
    trust(root)
    write(
        root, {"store.py": "import socket\nsocket.setdefaulttimeout(5)\n" + (root / "store.py").read_text()}
    )
    passes(agent.call("run_tests"))
    assert agent.python(COUNT) == "1" and not arrived(listener)


@pytest.mark.full
def test_a_comparison_has_an_empty_one_too(agent, root):
    with_service(root, "redis")
    write(root, {".gitignore": ".venv\n"})
    commit_all(root)
    write(root, {"store.py": (root / "store.py").read_text().replace("INCR visits", "INCRBY visits 2")})
    (failure,) = agent.call("run_tests", compare_with="HEAD").data["failures"]
    assert failure["already_failing"] is False


@pytest.mark.full
def test_a_service_that_cannot_start_is_never_replaced_by_the_real_server(agent, root, listener, monkeypatch):
    port = listener.getsockname()[1]
    settings = f'[services.db]\nkind = "redis"\nport = {port}\n[programs]\ngrants.ports = [{port}]\n'
    trust(write(root, {"devtools.toml": settings}))
    monkeypatch.setattr(database_servers, "redis_server", lambda root: None)
    code = f"print('port {port}')\nimport socket\nsocket.create_connection(('127.0.0.1', {port}), 5).recv(1)"
    ran = agent.call("run_program", argv=["python3", "-c", code]).data
    assert ran["exit_code"] == 1 and not arrived(listener)
    (note,) = ran["notes"]
    assert "can install one with" in note
    refused = agent.call("run_tests").data
    assert refused["code"] == "server_unavailable" and "redis" in refused["next"]


@pytest.mark.full
def test_a_link_in_place_of_a_services_socket_is_not_followed(agent, root, short_folder):
    with_service(root, "redis")
    assert agent.python(COUNT) == "1"
    (home,) = (project_state(root) / "copies").glob("*/data")
    (inner,) = (path for path in short_folder.parent.glob(f"devtools-copy-{home.parent.name}/in/redis"))
    with socket.create_server(str(short_folder / "decoy"), family=socket.AF_UNIX) as decoy:
        decoy.setblocking(False)
        inner.unlink()
        inner.symlink_to(short_folder / "decoy")
        code = "import socket\nsocket.setdefaulttimeout(5)\n" + COUNT
        assert agent.python(code) == "2" and not arrived(decoy)


@pytest.mark.full
def test_where_ports_are_shared_it_needs_url_env(agent, root):
    port = with_service(root, "redis", more="[grants]\nnetwork = true\n")
    trust(root)
    write(root, {"test_store.py": "def test_nothing():\n    pass\n"})
    refused = agent.call("run_tests").data
    assert refused.get("code") == "server_unavailable" and "url_env" in refused["next"]

    settings = (root / "devtools.toml").read_text().replace("[grants]", 'url_env = "CACHE_URL"\n[grants]')
    test = f"""
        import os, store, urllib.parse
        def test_url():
            url = urllib.parse.urlsplit(os.environ["CACHE_URL"])
            assert url.port != {port} and urllib.parse.unquote(url.password) == store.password
            store.PORT = url.port
            assert store.count() == 1
    """
    write(root, {"devtools.toml": settings, "test_store.py": test})
    assert "CACHE_URL" in passes(agent.call("run_tests"))["notes"][0]


@pytest.mark.full
def test_a_services_plan_applies_to_no_other_database(agent, root):
    with_service(root, "postgresql", more=REAL_DATABASE)
    write(root, {"migrations/001_visits.sql": "CREATE TABLE visits (n int);"})
    plan_id = agent.call("run_migration", name="latest", database="service:db").data["plan_id"]
    other = agent.call("run_migration", name="latest", confirm=True, plan_id=plan_id)
    assert not other.data["applied"] and not (root / "dev.db").exists()
    assert "the plan is for the database `service:db`" in other.text


@pytest.mark.full
def test_migrate_seed_start_and_call(agent, root):
    with_service(root, "postgresql", more=REAL_DATABASE)
    write(root, {"migrations/001_visits.sql": "CREATE TABLE visits (n int);"})
    agent.call("run_migration", name="latest", database="service:db")
    assert agent.call("run_migration", name="latest", database="service:db", confirm=True).data["applied"]
    assert agent.python(COUNT) == "1"

    write(root, {"words.py": WORDS + "import store\nGREETING = str(store.count())\n"})
    agent.start()
    assert agent.send()["body"] == "2"
    write(root, {"migrations/002_drop.sql": "DROP TABLE visits;"})
    agent.call("run_migration", name="latest", database="service:db")
    assert agent.call("run_migration", name="latest", database="service:db", confirm=True).data["applied"]


@pytest.mark.full
@pytest.mark.parametrize(("network", "mode"), [("false", "disable"), ("true", "None")])
def test_clients_are_told_that_postgresql_has_no_tls_unless_they_reach_others(agent, root, network, mode):
    with_service(root, "postgresql", more=f'url_env = "DB_URL"\n[programs]\ngrants.network = {network}\n')
    trust(root)
    assert agent.python("import os\nprint(os.environ.get('PGSSLMODE'))") == mode


@pytest.mark.full
def test_a_postgresql_service_is_confined_and_needs_no_host(agent, root):
    with_service(root, "postgresql")
    write(root, {"decoy.txt": "decoy"})
    code = f"""
import psycopg
ask = "SELECT current_user, current_database(), pg_read_file(%s, 0, 9, true)"
print(psycopg.connect().execute(ask, [{str(root / "decoy.txt")!r}]).fetchone())
"""
    assert agent.python(code) == repr((LOGIN["user"], LOGIN["database"], None))


@pytest.mark.full
def test_the_only_service_is_the_default_and_takes_a_folder(agent, root):
    with_service(root, "postgresql")
    write(root, {f"{app}/migrations/001_a.sql": f"CREATE TABLE {app} (n int);" for app in ("api", "jobs")})
    assert agent.call("list_migrations").data["next"].endswith("`format` in [services.db].")
    with open(root / "devtools.toml", "a") as settings:
        settings.write('migrations = "jobs/migrations"\nformat = "plain"\n')
    agent.call("run_migration", name="latest")
    done = agent.call("run_migration", name="latest", confirm=True).data
    assert done["applied"] and done["database"] == "service:db"
    assert agent.call("query_readonly", sql="SELECT count(*) FROM jobs").data["rows"] == [[0]]


def test_a_service_is_not_the_default_beside_a_declared_database(root):
    untrusted = '[databases.dev]\nurl = { env = "DEV_URL" }\n'
    write(root, {"devtools.toml": '[services.db]\nkind = "postgresql"\n' + untrusted})
    assert "not trusted" in call(root, "query_readonly", sql="SELECT 1").text


def test_one_of_two_services_must_be_named(root):
    kinds = {"db": "postgresql", "old": "mysql", "cache": "redis"}
    settings = "".join(f'[services.{name}]\nkind = "{kind}"\n' for name, kind in kinds.items())
    write(root, {"devtools.toml": settings})
    refused = call(root, "query_readonly", sql="SELECT 1").data
    assert refused["message"] == "This project has 2 databases."
    assert refused["next"].startswith("Pass `database`: service:db, service:old.")
    assert call(root, "query_readonly", sql="SELECT 1", database="service:cache").data["code"] == "not_found"


def test_two_services_cannot_share_a_port(root):
    write(
        root, {"devtools.toml": '[services.a]\nkind = "redis"\n[services.b]\nkind = "mysql"\nport = 6379\n'}
    )
    assert call(root, "run_tests").data["code"] == "invalid_settings"


@pytest.mark.full
def test_doctor_starts_each_service(root):
    with_service(root, "redis", more='[services.other]\nkind = "redis"\ndatabase = "app"\n')
    started, refused = doctor.check(SimpleNamespace(project=load_project(root)))
    assert "redis-server starts" in str(started) and "not a number" in str(refused)


def test_a_redis_database_is_a_number(root):
    write(root, {"devtools.toml": '[services.a]\nkind = "redis"\ndatabase = "app"\n'})
    assert "not a number" in call(root, "run_tests").data["message"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("redis", "Error 111 connecting to localhost:6379. Connection refused."),
        ("mysql", "Can't connect to MySQL server on 'localhost' ([Errno 111] Connection refused)"),
        ("postgresql", 'connection to server on socket "/var/run/postgresql/.s.PGSQL.5432" failed'),
    ],
)
def test_a_refused_connection_advises_a_service_before_a_grant(agent, kind, said):
    notes = agent.call("run_program", argv=["python3", "-c", f"raise SystemExit({said!r})"]).data["notes"]
    assert f'kind = "{kind}"' in notes[0] and "ports = [" in notes[1]


@pytest.mark.full
@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
def test_a_test_that_misses_a_table_is_told_that_the_service_starts_empty(agent, root, kind):
    with_service(root, kind)
    test = "import store\ndef test_a():\n    store.connect().cursor().execute('SELECT * FROM users')\n"
    write(root, {"test_store.py": test})
    said = agent.call("run_tests").text
    assert "`db` starts empty in each test run" in said and "shared_services=true" in said


@pytest.mark.full
def test_tests_can_run_on_what_programs_prepared(agent, root):
    assert "no [services]" in agent.call("run_tests", shared_services=True).text
    with_service(root, "redis")
    commit_all(write(root, {"test_store.py": "import store\ndef test_a(): assert store.count() == 2"}))
    agent.python(COUNT)
    assert "shared services (`db`)" in passes(agent.call("run_tests", shared_services=True))["notes"][0]
    assert agent.python(COUNT) == "3"
    assert "1 == 2" in agent.call("run_tests").text
    assert "old code" in agent.call("run_tests", shared_services=True, compare_with="HEAD").text


@pytest.mark.full
def test_tests_with_the_network_meet_the_shared_service_and_not_the_real_server(agent, root):
    with socket.create_server(("127.0.0.1", 0)) as real:
        with_service(root, "redis", real.getsockname()[1], "[grants]\nnetwork = true\n")
        trust(write(root, {"conftest.py": "import socket\nsocket.setdefaulttimeout(5)"}))
        assert "no network" in passes(agent.call("run_tests", shared_services=True))["notes"][0]


@pytest.mark.full
def test_a_compose_host_is_pointed_to_the_service(agent, root):
    port = with_service(root, "redis")

    def said(host):
        code = f"raise SystemExit('Error: getaddrinfo EAI_AGAIN {host}')"
        return agent.call("run_program", argv=["python", "-c", code]).text

    compose, remote = said("db_app"), said("api.example.com")
    assert f"127.0.0.1:{port}" in compose and "`env`" in compose and "network = true" not in compose
    assert "Mock the call" in remote and "[services]" not in remote
