"""describe_schema and query_readonly, on every engine."""

# ruff: noqa: F811

import json
import os
import signal
import time

import pytest

from tests.databases.servers import database, free_port, mysql, postgresql, server_database, sqlite  # noqa: F401
from tests.support import call, connect, fake_secret, trust, write

SHOP = [
    "CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(50) NOT NULL DEFAULT 'x', email VARCHAR(50) UNIQUE,"
    " password_hash VARCHAR(99))",
    "CREATE TABLE orders (id BIGINT PRIMARY KEY, user_id INT, email VARCHAR(50),"
    " FOREIGN KEY (user_id) REFERENCES users (id) ON DELETE CASCADE, CHECK (id > 0))",
    "CREATE INDEX by_email ON orders (email)",
    "CREATE TABLE payments (id INT, card VARCHAR(30))",
    "CREATE VIEW contacts AS SELECT id, email AS reach FROM users",
    "CREATE VIEW nested AS SELECT reach FROM contacts",
    "CREATE VIEW buyers AS SELECT u.name, o.email FROM users u JOIN orders o ON o.user_id = u.id",
    "INSERT INTO users VALUES (1, 'Ann', 'classified@example.com', 'scrambled'), (2, 'Bo', NULL, NULL)",
    "INSERT INTO orders VALUES (2033735037361704962, 1, 'shop@example.com')",
    "INSERT INTO payments VALUES (1, 'classified card')",
]
HIDE = ["payments", "users.email"]


def configure(root, url, **settings):
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"url": url, **settings}.items()]
    write(root, {"devtools.toml": "\n".join(["[databases.dev]", *lines])})
    trust(root)


def query(root, sql, *params, **arguments):
    return call(root, "query_readonly", sql=sql, params=list(params), **arguments).data


@pytest.mark.anyio
async def test_through_a_real_client(root, database):
    database.run(*SHOP)
    configure(root, database.reader, hide=HIDE)
    async with connect(root) as client:
        overview = await client.call_tool("describe_schema", {})
        found = await client.call_tool(
            "query_readonly", {"sql": "SELECT id, email FROM orders WHERE user_id = ?", "params": [1]}
        )
        stacked = await client.call_tool("query_readonly", {"sql": "COMMIT; DELETE FROM orders"})
        hidden = await client.call_tool("query_readonly", {"sql": "SELECT email FROM users"})
    assert [table["name"] for table in overview.structured_content["tables"]] == ["buyers", "orders", "users"]
    assert overview.structured_content["warnings"] == []
    assert "-> users" in overview.content[0].text
    assert found.structured_content["columns"] == ["id", "email"]
    assert found.structured_content["rows"] == [["2033735037361704962", "shop@example.com"]]
    assert '["2033735037361704962", "shop@example.com"]' in found.content[0].text
    assert (stacked.is_error, hidden.is_error) == (True, True)
    assert database.run("SELECT count(*) FROM orders") == [(1,)]


def test_one_table_in_full(root, database):
    database.run(*SHOP)
    configure(root, database.reader)
    orders = call(root, "describe_schema", table="ORDERS").text
    for part in ("primary key (id)", "index by_email: (email)", "ON DELETE CASCADE", "CHECK (id > 0)"):
        assert part in orders
    users = call(root, "describe_schema", table="users").data["tables"][0]
    assert "not null default 'x'" in users["columns"][1]
    assert users["referenced_by"] == ["orders"]
    assert "Did you mean `users`" in call(root, "describe_schema", table="user").text
    assert "Did you mean `users`" in query(root, "SELECT * FROM usres")["message"]


def test_a_large_schema_is_named_whole_and_shown_by_pattern(root, sqlite):
    columns = ", ".join(f"column_number_{n} TEXT" for n in range(20))
    sqlite.run("BEGIN", *(f"CREATE TABLE table_{n:03} ({columns})" for n in range(300)), "COMMIT")
    configure(root, sqlite.reader)
    data = call(root, "describe_schema").data
    assert len(data["tables"]) + len(data["more_tables"]) == data["total"] == 300
    assert len(json.dumps(data)) <= 24_000
    assert call(root, "describe_schema", table="table_29*").data["total"] == 10


def test_values_are_exact(root, database):
    blob = {"sqlite": "BLOB", "postgresql": "BYTEA", "mysql": "BLOB"}[database.engine]
    decimal = "TEXT" if database.engine == "sqlite" else "DECIMAL(30, 10)"
    database.run(
        f"CREATE TABLE t (n BIGINT, d {decimal}, f DOUBLE PRECISION, b {blob}, day DATE, s TEXT, z INT)"
    )
    with database.connect() as connection:
        row = [
            -(2**53),
            "12345678901234567890.0123456780",
            0.1 + 0.2,
            b"\0\xff",
            "2024-05-06",
            "é😀'\\%s?",
            None,
        ]
        connection.execute("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    configure(root, database.reader)
    expected = [["-9007199254740992", row[1], 0.30000000000000004, "0x00ff", "2024-05-06", row[5], None]]
    assert query(root, "SELECT * FROM t; -- all")["rows"] == expected
    for sql in ("s = ? AND n < ?", "n < $2 AND s = $1", "s = %s AND n < %s"):
        assert query(root, f"SELECT count(*), '?%' FROM t WHERE {sql}", row[5], 0)["rows"] == [[1, "?%"]]
    assert query(root, "SELECT count(*) FROM t WHERE s = ?", "' OR ''='")["rows"] == [[0]]
    assert "placeholders for 1" in query(root, "SELECT ?", 1, 2)["message"]
    assert query(root, "EXPLAIN SELECT * FROM t WHERE n = ?", 1)["rows"]


def test_postgresql_types_keep_the_servers_text(root, postgresql):
    configure(root, postgresql.reader)
    sql = """SELECT true, 'NaN'::float8, 'infinity'::date, '{"n": 1.10}'::jsonb, ARRAY[1, 2],
        '1 month'::interval,
        '{"a": 1}'::jsonb ? 'a', 1 AS x, 2 AS x, ROW(NULL, NULL)"""
    assert query(root, sql)["rows"] == [
        [True, "NaN", "infinity", '{"n": 1.10}', "{1,2}", "1 mon", True, 1, 2, "(,)"]
    ]
    assert "(line 2)" in query(root, "SELECT 1,\n  nope")["message"]
    assert json.loads(query(root, "EXPLAIN (FORMAT JSON) SELECT 1")["rows"][0][0])[0]["Plan"]
    assert query(root, "SHOW transaction_read_only")["rows"] == [["on"]]


ENDLESS = {
    "sqlite": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n",
    "postgresql": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n",
    "mysql": "SELECT {} FROM (SELECT seq AS i FROM seq_1_to_99999999999) n LIMIT 99999999999",
}


def test_only_the_limit_is_fetched_and_a_slow_query_is_stopped(root, database):
    configure(root, database.reader)
    found = query(root, ENDLESS[database.engine].format("i"), limit=3)
    assert (found["rows"], found["truncated"]) == ([[1], [2], [3]], True)
    assert not query(root, "SELECT 1", limit=1)["truncated"]
    configure(root, database.reader, query_timeout_seconds=0.2)
    assert query(root, ENDLESS[database.engine].format("sum(i)"))["code"] == "timeout"


def test_long_cells_are_redacted_then_cut_and_the_answer_fits(root, database, monkeypatch):
    secret = fake_secret(4)
    monkeypatch.setenv("SHOP_API_TOKEN", secret)
    write(root, {".env": f"SHOP_API_TOKEN={secret}\n"})
    database.run("CREATE TABLE t (body TEXT)")
    with database.connect() as connection, connection.transaction():
        for _ in range(30):
            connection.execute("INSERT INTO t VALUES (?)", ["a " * 990 + secret + " b" * 9000])
    configure(root, database.reader)
    answer = call(root, "query_readonly", sql="SELECT body FROM t")
    assert secret[:12] not in answer.text
    assert answer.data["truncated"]
    assert answer.data["cells_cut"] == len(answer.data["rows"]) == 10
    assert max(len(answer.text), len(json.dumps(answer.data))) <= 24_000
    wide = query(root, f"SELECT {', '.join(['body'] * 100)} FROM t")
    assert len(wide["rows"][0]) == 100


def test_a_huge_sqlite_value_does_not_fill_the_server(root, sqlite):
    configure(root, sqlite.reader)
    assert "more than 48 MB" in query(root, "SELECT randomblob(900000000)")["message"]


def test_secret_columns_are_masked_under_any_name(root, database):
    database.run(*SHOP)
    configure(root, database.reader)
    assert query(root, "SELECT * FROM users WHERE id = 1")["rows"] == [
        [1, "Ann", "classified@example.com", "[REDACTED:column]"]
    ]
    disguised = [
        "SELECT name, password_hash AS x FROM users",
        "SELECT name, substr(password_hash, 1, 20) FROM users",
        "SELECT name, y FROM (SELECT name, lower(password_hash) AS y FROM users) AS inside",
        "SELECT name, name FROM users UNION ALL SELECT name, password_hash FROM users",
        "WITH c(name, y) AS (SELECT name, password_hash FROM users) SELECT * FROM c",
    ]
    if database.engine == "postgresql":
        disguised += [
            "SELECT name, to_json(u) FROM users u",
            "SELECT json_agg(s) FROM (SELECT * FROM users) s",
        ]
    for sql in disguised:
        rows = json.dumps(query(root, sql)["rows"])
        assert "scrambled" not in rows and "REDACTED" in rows, sql
    assert query(root, "SELECT name FROM users WHERE password_hash IS NULL")["rows"] == [["Bo"]]
    assert query(root, "SELECT min(name), count(password_hash) FROM users")["rows"] == [["Ann", 1]]


REFUSED = {
    "all": [
        "SELECT * FROM payments",
        "SELECT count(*) FROM PAYMENTS",
        "SELECT * FROM users",
        "SELECT id, u.* FROM users u",
        "SELECT name FROM users WHERE email LIKE 'c%'",
        "SELECT (SELECT u.email) FROM orders o, users AS u",
        "SELECT name FROM users JOIN orders USING (email)",
        "SELECT name FROM users NATURAL JOIN orders",
        "SELECT * FROM contacts",
        "SELECT * FROM nested",
        "SELECT * FROM (users CROSS JOIN orders)",
    ],
    "sqlite": [
        "SELECT * FROM 'payments'",
        "SELECT u.email FROM users 'u'",
        "SELECT sql FROM sqlite_master",
        "PRAGMA table_info(users)",
        "SELECT * FROM search",
        "SELECT * FROM 'search_data'",
    ],
    "postgresql": [
        "SELECT u FROM users u",
        "SELECT to_json(users) FROM public.users",
        "SELECT u.to_json FROM users u",
        "SELECT c FROM users u(a, b, c)",
        "SELECT j.email FROM (users CROSS JOIN (SELECT 1) one) j",
        "SELECT 1 AS from, u FROM users u",
        "TABLE users",
        "SELECT table_to_xml('payments', true, true, '')",
        "SELECT query_to_xml('SELECT * FROM pay' || 'ments', true, true, '')",
        "SELECT most_common_vals::text, histogram_bounds::text FROM pg_stats",
        'SELECT * FROM U&"p\\0061yments"',
        "SELECT * FROM cards()",
        "SELECT anything('SELECT card FROM payments')",
        "SELECT * FROM more_payments",
    ],
    "mysql": [
        "SELECT `email` FROM `users`",
        "SELECT /*! email, */ id FROM users",
        "SHOW CREATE TABLE users",
        "SELECT min_value FROM mysql.column_stats",
        "SELECT column_name FROM information_schema.columns",
    ],
}
ALLOWED = [
    "SELECT count(*) FROM users",
    "SELECT u.name, o.email, o.* FROM users AS u JOIN orders o ON o.user_id = u.id",
    "SELECT users.id * 2 FROM users WHERE (id > 0) ORDER BY name",
    "SELECT * FROM (SELECT id, name FROM users) AS named",
    "SELECT * FROM orders WHERE user_id IN (SELECT id FROM users)",
    "SELECT * FROM buyers",
    "SELECT 'payments' /* email */ FROM users",
]
SIDE_DOORS = {
    "sqlite": ["CREATE VIRTUAL TABLE search USING fts5(email, content='users')"],
    "postgresql": [
        "CREATE FUNCTION cards() RETURNS SETOF text LANGUAGE sql AS 'SELECT card FROM payments'",
        "CREATE FUNCTION anything(q text) RETURNS SETOF text LANGUAGE plpgsql"
        " AS 'BEGIN RETURN QUERY EXECUTE q; END'",
        "CREATE TABLE more_payments () INHERITS (payments)",
    ],
    "mysql": [],
}


def test_what_is_hidden_stays_hidden(root, database):
    database.run(*SHOP, *SIDE_DOORS[database.engine])
    configure(root, database.reader, hide=HIDE)
    for sql in REFUSED["all"] + REFUSED[database.engine]:
        assert query(root, sql).get("code") in ("hidden", "query_refused"), sql
    for sql in ALLOWED:
        assert query(root, sql).get("rows"), sql
    assert "email" not in call(root, "describe_schema", table="users").text
    assert call(root, "describe_schema", table="payments").data["code"] == "not_found"


def test_a_slip_in_hide_draws_a_warning(root, sqlite):
    sqlite.run(*SHOP)
    configure(root, sqlite.reader, hide=["users.emial", "*.card"])
    found = query(root, "SELECT id FROM payments")
    assert found["warnings"] == [
        "`hide` names `users.emial`, which is not in this database. Did you mean `users.email`?"
    ]
    assert query(root, "SELECT card FROM payments")["code"] == "hidden"


WRITES_THAT_LOOK_LIKE_QUERIES = {
    "sqlite": ["WITH x AS (SELECT 1) DELETE FROM t", "PRAGMA user_version = 4"],
    "postgresql": [
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "EXPLAIN ANALYZE DELETE FROM t",
        "SELECT * INTO other FROM t",
        "SELECT wipe()",
    ],
    "mysql": ["SELECT wipe()"],
}
WIPE = {
    "sqlite": "SELECT 1",
    "postgresql": "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING id'",
    "mysql": "CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM t; RETURN 1; END",
}


def test_the_engine_refuses_writes_even_for_a_superuser(root, database):
    database.run("CREATE TABLE t (id INT)", "INSERT INTO t VALUES (1)", WIPE[database.engine])
    configure(root, database.admin)
    for sql in WRITES_THAT_LOOK_LIKE_QUERIES[database.engine]:
        assert query(root, sql).get("code") == "sql_error", sql
    assert database.run("SELECT id FROM t") == [(1,)]


def test_a_strong_credential_draws_a_warning_and_reads_no_files(root, server_database, tmp_path):
    server_database.run("CREATE TABLE t (id INT)")
    for role, words in (("migrator", "can write"), ("admin", "is a superuser")):
        configure(root, getattr(server_database, role))
        assert words in query(root, "SELECT 1")["warnings"][0]
    decoy = write(tmp_path, {"decoy": "text"}) / "decoy"
    for sql in ("SELECT pg_read_file('{}')", "SELECT LOAD_FILE('{}')", "SELECT 1 INTO OUTFILE '{}.out'"):
        assert query(root, sql.format(decoy))["code"] == "query_refused"


@pytest.mark.full
def test_a_server_that_freezes_is_given_up_on(root, postgresql):
    import threading

    def freeze():
        with postgresql.connect("admin") as admin:
            asleep = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
            while not (pid := admin.value(asleep)):
                time.sleep(0.01)
        frozen.append(pid)
        os.kill(pid, signal.SIGSTOP)

    frozen = []
    configure(root, postgresql.reader, query_timeout_seconds=2)
    threading.Thread(target=freeze, daemon=True).start()
    try:
        assert query(root, "SELECT pg_sleep(60)")["code"] == "timeout"
        assert frozen
    finally:
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)


@pytest.mark.anyio
async def test_a_database_that_is_down_stops_nothing_else(root):
    password = fake_secret(5, 12)
    env = {"STAGING_READONLY_DSN": f"postgres://me:{password}@127.0.0.1:{free_port()}/app"}
    async with connect(root, env=env) as client:
        down = await client.call_tool("describe_schema", {})
        files = await client.call_tool("list_directory", {})
    assert down.is_error and not files.is_error
    assert "Cannot connect to postgresql://me@127.0.0.1" in down.content[0].text
    assert password not in down.content[0].text


def test_a_hidden_file_is_never_opened(root, sqlite):
    sqlite.run(*SHOP)
    write(root, {"customers/all.db": sqlite.url().path.read_bytes()})
    (root / "innocent.db").symlink_to("customers/all.db")
    settings = '[files]\nhide = [{}]\n[databases.dev]\nurl = "sqlite:///innocent.db"'
    write(root, {"devtools.toml": settings.format("")})
    assert query(root, "SELECT name FROM users")["rows"]
    write(root, {"devtools.toml": settings.format('"customers/"')})
    assert query(root, "SELECT name FROM users")["code"] == "hidden"
