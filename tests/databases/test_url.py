import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools_mcp.databases.mysql.tls import tls_of
from devtools_mcp.databases.postgresql.options import libpq_keywords
from devtools_mcp.databases.url import DatabaseUrl, parse_url, resolve_url
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import load_project
from devtools_mcp.settings.trust import entries_of
from tests.support import write

WORD = "pass" + "word"


@pytest.mark.parametrize(
    ("text", "display", "password"),
    [
        ("postgres://me:PW@db.test/app", "postgresql://me@db.test:5432/app", "PW"),
        (
            " PostgreSQL+psycopg://me:P%40W@[::1]:6/app?sslmode=require\n",
            "postgresql://me@[::1]:6/app",
            "P@W",
        ),
        (
            "postgresql://me:P@/W#?x@db.test/app?application_name=a@b",
            "postgresql://me@db.test:5432/app",
            "P@/W#?x",
        ),
        ("postgresql://a.test:1,b.test/app", "postgresql://a.test:1,b.test:5432/app", ""),
        ("postgresql:///app?host=/run/pg&port=7", "postgresql:///run/pg:7/app", ""),
        (f"jdbc:postgresql://db.test/app?user=me&{WORD}=PW", "postgresql://me@db.test:5432/app", "PW"),
        (f"host=db.test dbname=app user=me {WORD}='P W'", "postgresql://me@db.test:5432/app", "P W"),
        ("mysql+pymysql://me:PW@db.test/app?charset=utf8mb4", "mysql://me@db.test:3306/app", "PW"),
        ("mysql://me:PW@tcp(db.test:9)/app?parseTime=true", "mysql://me@db.test:9/app", "PW"),
        ("me:P%40@/W@tcp(db.test:9)/app?parseTime=true", "mysql://me@db.test:9/app", "P%40@/W"),
        ("me:PW@tcp(db.test)/app", "mysql://me@db.test:3306/app", "PW"),
        ("me:PW@/app", "mysql://me@127.0.0.1:3306/app", "PW"),
        ("me@unix(/run/m.sock)/app", "mysql://me@/run/m.sock:3306/app", ""),
        ("mariadb://me@localhost/app?socket=/run/m.sock", "mysql://me@/run/m.sock:3306/app", ""),
    ],
)
def test_server_urls(root, text, display, password):
    url = parse_url(text, root)
    assert (url.display, repr(url), url.password) == (display, display, password)


@pytest.mark.parametrize(
    "text",
    [
        "sqlite:///db/a b.db",
        "sqlite+aiosqlite:///db/a%20b.db?x=1",
        "sqlite:db/a b.db",
        "file:./db/a b.db",
        "jdbc:sqlite:db/a b.db",
        "jdbc:sqlite:file:db/a%20b.db?x=1",
    ],
)
def test_a_sqlite_path_is_relative_to_the_root(root, text):
    assert parse_url(text, root).path == root / "db" / "a b.db"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "sqlite://",
        "sqlite:///:memory:",
        "redis://me:PW@h/0",
        "mysql://me:PW@h",
        "postgres://me:PW/app",
        "me:PW",
    ],
)
def test_a_bad_url_is_explained_and_not_quoted(root, text):
    with pytest.raises(DevtoolsError, match="Write it like") as caught:
        parse_url(text, root)
    assert "PW" not in str(caught.value)


@pytest.mark.parametrize(
    ("rest", "local"),
    [
        ("localhost/app", True),
        ("127.0.0.2/app", True),
        ("/app?host=/run/pg", True),
        ("db.test/app", False),
        ("localhost.db.test/app", False),
        ("localhost,db.test/app", False),
        ("localhost/app?host=db.test", False),
        ("localhost/app?hostaddr=192.0.2.1", False),
        ("/app?service=far", False),
    ],
)
def test_whether_it_is_on_this_machine(root, rest, local):
    assert parse_url(f"postgresql://{rest}", root).is_local == local


text = st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1, max_size=9)


@given(
    st.sampled_from(["postgresql", "mysql"]),
    st.sampled_from(["db.test", "::1", "/run/a b"]),
    text,
    text,
    text,
)
def test_a_rendered_url_reads_back(engine, host, database, user, password):
    url = DatabaseUrl(engine, database, host, 3306, user, password, {"sslmode": "require"})
    assert parse_url(url.render(), None) == url


def test_other_libraries_options_are_translated(root):
    keywords = libpq_keywords(parse_url("postgres://h/app?schema=My App&pgbouncer=true&ssl=true", root))
    assert (keywords["options"], keywords["sslmode"]) == ('-c search_path="My\\ App"', "require")
    assert "pgbouncer" not in keywords


@pytest.mark.parametrize("path", [".ENV", "keys/server.pem", ".aws/cache.db", ".git/hooks/pre-commit"])
def test_a_secret_file_is_no_database(root, path):
    with pytest.raises(DevtoolsError, match="never opened"):
        resolve_url(load_project(root), f"sqlite:///{path}")


def test_a_password_in_gos_form_is_not_shown_for_trust(root):
    write(root, {"devtools.toml": '[databases.dev]\nurl = "me:P@tcp(x)/W@tcp(db.test)/app"'})
    shown = entries_of(load_project(root).written)["databases.dev"]["url"]
    assert shown.startswith("me:<") and shown.endswith(">@tcp(db.test)/app")


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("jdbc:mysql://h/a?useSSL=true&verifyServerCertificate=false", "prefer"),
        ("jdbc:mysql://h/a?useSSL=true&requireSSL=true&verifyServerCertificate=false", "require"),
        ("jdbc:mysql://h/a?useSSL=true&verifyServerCertificate=true", "verify-ca"),
        ("jdbc:mysql://h/a?useSSL=false&requireSSL=true", "disable"),
        ("jdbc:mariadb://h/a?useSsl=true", "verify-full"),
        ("jdbc:mariadb://h/a?useSsl=true&trustServerCertificate=true", "require"),
        ("mysql://h/a?ssl_ca=ca.pem&ssl_check_hostname=false", "verify-ca"),
        ("me@tcp(h)/a?tls=custom", "verify-full"),
    ],
)
def test_mysql_tls_options_mean_what_their_drivers_say(root, text, mode):
    assert tls_of(parse_url(text, root)).mode == mode
