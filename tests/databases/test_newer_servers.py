"""A small contract on PostgreSQL 18 and Oracle's MySQL: queries, rehearsals, applies and TLS."""

import os
import re
from dataclasses import replace

import pytest

from devtools_mcp.databases.engine import SqlError
from devtools_mcp.migrations.rehearsal.rehearse import rehearse
from devtools_mcp.settings.project import load_project
from devtools_mcp.toolchains.database_servers import own_conda_folder
from tests.databases.servers import ENGINE_OF, NEWER, certificates, fresh_database, server
from tests.migrations.conftest import install_each_server_once, installed_clusters  # noqa: F401
from tests.migrations.projects import ITEMS, Site
from tests.migrations.python_projects import ENVIRONMENT, PythonSite
from tests.support import call, missing

pytestmark = pytest.mark.full
IS_ENCRYPTED = {
    "postgresql": "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    "mysql": "SHOW SESSION STATUS LIKE 'Ssl_cipher'",
}
DOCS = ["CREATE TABLE docs (id INT PRIMARY KEY, v VECTOR(2))", "INSERT INTO docs VALUES (1, {}), (2, NULL)"]


def site_on(name, root):
    with fresh_database(name, root) as database:
        yield Site(root, database)


@pytest.fixture(params=ENGINE_OF)
def site(request, root):
    yield from site_on(request.param, root)


@pytest.fixture
def postgresql(root):
    yield from site_on("postgresql-18", root)


@pytest.fixture
def mysql(root):
    yield from site_on("mysql-9", root)


def install_newer_servers():
    """Where the command in our error message puts them."""
    own_conda_folder().mkdir(parents=True)
    (own_conda_folder() / "newer").symlink_to(NEWER.resolve())


def query(site, sql, **arguments):
    return call(site.root, "query_readonly", sql=sql, **arguments).data


def with_options(site, options, role="reader", host="localhost"):
    return f"{replace(site.database.url(role), host=host).render()}?{options}"


def test_from_no_server_to_an_applied_plan(site):
    site.add(1, "items", f"{ITEMS} INSERT INTO items VALUES (1, 'Zoë'), (2, 'b');")
    plan = site.preview()
    assert not plan.rehearsed and plan.approval_required
    command = re.search(r"install one with `(.*?)`", plan.warnings[-1])[1]
    assert re.search(r"postgresql[=@-]18|mysql(-server=9|$)", command)
    assert "conda-forge" not in command or f"-p {own_conda_folder()}/" in command
    site.apply(plan)

    install_newer_servers()
    site.add(2, "rename", "ALTER TABLE items RENAME COLUMN label TO title; DELETE FROM items WHERE id = 2;")
    plan = site.preview()
    assert (plan.loss_measured, plan.data_loss, plan.effects[0]) == (True, True, "Loses 1 row of items.")
    assert "Renames column items.label to title." in plan.effects
    assert not [effect for effect in plan.effects if "The copy ran on" in effect]
    assert site.apply(plan).applied and site.states() == ["applied", "applied"]
    assert query(site, "SELECT * FROM items WHERE id = ?", params=[1])["rows"] == [[1, "Zoë"]]
    assert call(site.root, "describe_schema", table="items").data["tables"][0]["rules"] == [
        "primary key (id)"
    ]
    assert query(site, "WITH x AS (SELECT 1) DELETE FROM items")["code"] == "sql_error"


def test_a_vector_on_mysql_is_read_copied_and_measured(mysql):
    install_newer_servers()
    mysql.database.run(DOCS[0], DOCS[1].format("STRING_TO_VECTOR('[1.5, -2]')"))
    assert query(mysql, "SELECT * FROM docs")["rows"] == [[1, "0x0000c03f000000c0"], [2, None]]
    mysql.add(
        1,
        "wider",
        "ALTER TABLE docs ADD d INT; UPDATE docs SET v = STRING_TO_VECTOR('[1.5, 2]') WHERE id = 1;",
    )
    plan = mysql.preview()
    assert plan.loss_measured and plan.effects[0] == "Overwrites 1 value of docs.v.", plan.text()


@pytest.fixture
def without_pgvector(monkeypatch):
    programs = NEWER.with_name("bare-postgresql") / "bin"
    if not programs.exists():
        missing("PostgreSQL 18")
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")


def test_a_server_that_has_the_extension_is_used_or_else_it_is_named(postgresql, without_pgvector):
    site = postgresql
    site.database.run("CREATE EXTENSION vector", role="admin")
    site.database.run(DOCS[0], DOCS[1].format("'[1, 2]'"))
    site.add(1, "unrelated", ITEMS)
    site.add(2, "wider", "ALTER TABLE docs ADD COLUMN d int;")
    site.add(3, "wrong", "ALTER TABLE dcos ADD COLUMN d int;")
    unrelated = site.preview("001")
    assert unrelated.rehearsed and "lacks these extensions, and what needs them: vector" in unrelated.text()
    plan = site.preview("002")
    assert (plan.failure, plan.rehearsed, plan.approval_required) == (None, False, True)
    assert re.search("with the extension vector .* install one with `.*pgvector`", plan.warnings[-1])

    site.configure(rehearsal_url=site.database.admin)
    assert site.preview("002").loss_measured
    site.configure()
    install_newer_servers()
    assert site.preview("002").loss_measured
    assert '"dcos" does not exist' in site.preview("003").failure.message


def test_an_extension_that_the_migration_itself_installs(postgresql, without_pgvector):
    postgresql.add(1, "vector", "CREATE EXTENSION vector;")
    plan = postgresql.preview()
    assert plan.failure is None and "extension vector" in plan.warnings[-1]
    install_newer_servers()
    assert postgresql.preview().rehearsed
    postgresql.add(1, "vector", "CREATE EXTENSION vectro;")
    assert "vectro" in postgresql.preview().failure.message


NEW_IN_18 = [
    "CREATE TABLE t (a int CONSTRAINT named NOT NULL, b int, twice int GENERATED ALWAYS AS (a * 2) VIRTUAL)",
    "CREATE DOMAIN small AS int",
    "CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
    "CREATE TABLE u (n small, word text COLLATE folded)",
    "INSERT INTO t VALUES (1, NULL); INSERT INTO u VALUES (99, 'a'), (1, 'A')",
    "ALTER TABLE t ADD NOT NULL b NOT VALID",
    "ALTER DOMAIN small ADD CHECK (VALUE < 9) NOT VALID",
]
STATEMENTS = [
    "CREATE INDEX ON t (twice)",
    "ALTER TABLE t ALTER b SET NOT NULL",
    "ALTER TABLE t VALIDATE CONSTRAINT t_b_not_null",
    "INSERT INTO t VALUES (2, NULL)",
    "ALTER TABLE t DROP CONSTRAINT named",
    "UPDATE t SET b = 1",
    "INSERT INTO u VALUES (50)",
    "CREATE UNIQUE INDEX ON u (word)",
]


@pytest.mark.parametrize("has_pg_dump", [False, True])
def test_the_copy_gives_the_targets_outcome(postgresql, root, has_pg_dump):
    def outcomes(connection):
        for sql in STATEMENTS:
            connection.begin()
            try:
                yield connection.execute(sql).changed
            except SqlError as error:
                yield error.state
            connection.rollback()

    postgresql.database.run(*NEW_IN_18)
    postgresql.configure(rehearsal_url=postgresql.database.admin)
    if has_pg_dump:
        install_newer_servers()
    project = load_project(root)
    with rehearse(project, project.database()[1]) as copy, postgresql.database.connect() as target:
        assert list(outcomes(copy.connection)) == list(outcomes(target))
        effects = copy.finish()
    assert effects.measured and len(effects.notes) == (0 if has_pg_dump else 1)


VERIFIED = {
    "postgresql": ["sslmode=verify-full", "sslrootcert=system", "sslaccept=strict"],
    "mysql": [
        "ssl-mode=VERIFY_IDENTITY",
        "sslaccept=strict",
        "tls=true",
        "sslMode=VERIFY_IDENTITY&useSSL=true",
    ],
}
UNVERIFIED = {
    "postgresql": ["sslmode=require", "ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory"],
    "mysql": [
        "useSSL=true&verifyServerCertificate=false",
        "useSSL=true&requireSSL=true",
        "tls=skip-verify",
        'ssl={"rejectUnauthorized":false}',
        "ssl_verify_cert=false",
    ],
}


def test_tls(site, monkeypatch):
    def answer(options, host="localhost"):
        site.configure(url=with_options(site, options, host=host))
        return query(site, IS_ENCRYPTED[site.engine])

    def is_tls_error(error):
        return error["message"].startswith("TLS with") and "certificate" in error["message"]

    for options in UNVERIFIED[site.engine]:
        assert answer(options)["rows"][0][-1], options
    assert answer(f"sslmode=verify-full&sslrootcert={certificates()}/ca.pem")["rows"][0][-1]
    assert is_tls_error(answer("sslmode=verify-full&sslrootcert=/no/such.pem"))
    for options in VERIFIED[site.engine]:
        assert is_tls_error(answer(options)), options

    # As a system's own bundle is found: no variable tells the driver of it.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setattr("ssl.get_default_verify_paths", lambda: type("Paths", (), {"cafile": None}))
    monkeypatch.setattr(
        "devtools_mcp.databases.connection._CERTIFICATE_BUNDLES", [f"{certificates()}/ca.pem"]
    )
    for options in VERIFIED[site.engine]:
        assert answer(options)["rows"][0][-1], options
        assert is_tls_error(answer(options, host="127.0.0.1")), options


@pytest.mark.parametrize(
    ("engine", "options"), [("postgresql", "sslmode=require"), ("mysql", "requireSSL=true")]
)
def test_a_server_without_tls_is_named_as_such(root, engine, options):
    with fresh_database(engine, root) as database:
        site = Site(root, database)
        site.configure(url=with_options(site, options))
        assert query(site, "SELECT 1")["message"].startswith("TLS with")


@pytest.mark.parametrize(("name", "kind"), [("postgresql-18", "alembic"), ("mysql-9", "django")])
def test_project_code_applies_over_verified_tls(root, monkeypatch, name, kind):
    if not (ENVIRONMENT / "installed").exists():
        missing("Alembic and Django")
    server(name)
    monkeypatch.setenv("SSL_CERT_FILE", f"{certificates()}/ca.pem")
    install_newer_servers()
    with fresh_database(name, root) as database:
        site = PythonSite(root, database, kind)
        if site.engine == "mysql":
            database.run(f"ALTER USER {database.url().user} REQUIRE SSL", role="admin")
        options = "sslmode=verify-full"
        site.configure(url=with_options(site, options), migrator_url=with_options(site, options, "migrator"))
        assert site.migrate(rehearse=True).loss_measured and site.has("items")
