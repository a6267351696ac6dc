import pytest

from devtools_mcp.migrations.rehearsal.destructive import may_destroy
from devtools_mcp.migrations.rehearsal.outside import reaches_outside


@pytest.mark.parametrize(
    ("sql", "destructive"),
    [
        ("DROP TABLE t", True),
        ("drop type mood cascade", True),
        ("ALTER TABLE t DROP c", True),
        ("ALTER TABLE t ALTER COLUMN c SET DATA TYPE int", True),
        ("ALTER TABLE t MODIFY c INT", True),
        ("INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET c = 1", True),
        ("WITH x AS (DELETE FROM t RETURNING *) SELECT 1", True),
        ("SELECT 1; TRUNCATE t", True),
        ("DO $$ BEGIN END $$", True),
        ("DROP INDEX i", False),
        ("ALTER TABLE t ADD type text, DROP CONSTRAINT k, ALTER c DROP NOT NULL", False),
        ("ALTER TABLE t RENAME a TO b", False),
        ("CREATE TABLE t (a int REFERENCES u ON DELETE CASCADE)", False),
        ("INSERT INTO t VALUES ('DELETE') -- UPDATE", False),
    ],
)
def test_may_destroy(sql, destructive):
    assert may_destroy(sql, "postgresql") == destructive


OUTSIDE = {
    "postgresql": [
        "ALTER DATABASE app SET x.y = 1",
        "alter /* c */ system set work_mem = '1MB'",
        "CREATE ROLE r",
        "GRANT admin TO r",
        "GRANT ALL ON DATABASE app TO r",
        "COMMENT ON DATABASE app IS 'x'",
        "COPY t TO PROGRAM 'true'",
        "COPY (SELECT stdout FROM t) TO '/tmp/decoy'",
        "CREATE EXTENSION postgres_fdw",
        "SELECT dblink_exec('dbname=app', 'DROP TABLE t')",
        "DO $x$ BEGIN IF true THEN DROP ROLE r; END IF; END $x$",
        "DO 'BEGIN EXECUTE ''DROP '' || ''ROLE r''; END'",
        "CREATE FUNCTION f() RETURNS int LANGUAGE c AS 'x'",
        "CREATE FUNCTION f() RETURNS void LANGUAGE sql BEGIN ATOMIC SELECT pg_reload_conf(); END",
        "UPDATE pg_database SET datallowconn = false",
        "DROP OWNED BY r",
        "SELECT 1; DROP DATABASE app",
    ],
    "mysql": [
        "USE app",
        "DELETE FROM `App` . t",
        "RENAME TABLE t TO app.t",
        "/*!50000 DROP DATABASE app */",
        "CREATE SCHEMA other",
        "SET GLOBAL read_only = 1",
        "SET @@global.read_only = 1",
        "GRANT ALL ON t TO u",
        "PREPARE s FROM @text",
        "EXECUTE IMMEDIATE @text",
        "SELECT 1 INTO OUTFILE 'decoy'",
        "CREATE DEFINER=root EVENT e ON SCHEDULE EVERY 1 DAY DO SELECT 1",
        "CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW DELETE FROM app.t",
        "CREATE TABLE t (a INT) ENGINE=FEDERATED",
        "SET STATEMENT sql_mode = '' FOR FLUSH TABLES",
    ],
}
INSIDE = {
    "postgresql": [
        'CREATE TABLE "user" (role text, language text, database text)',
        "ALTER TABLE t DROP language, ADD FOREIGN KEY (a) REFERENCES u",
        "GRANT SELECT ON t TO r",
        "CREATE TRIGGER g AFTER INSERT ON t EXECUTE FUNCTION f()",
        "CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN RETURN NEW; END $$ LANGUAGE 'plpgsql'",
        "DO $$ BEGIN CREATE TYPE m AS ENUM ('a'); EXCEPTION WHEN duplicate_object THEN null; END $$",
        "COPY t (a) FROM stdin",
        "INSERT INTO t VALUES ('DROP DATABASE app')",
    ],
    "mysql": [
        "ALTER TABLE user DROP FOREIGN KEY k, CHANGE a b INT",
        "UPDATE t SET password = 'app.x'",
        "CREATE TABLE t (app INT, start DATE, stop DATE)",
        "START TRANSACTION",
    ],
}


@pytest.mark.parametrize("dialect", OUTSIDE)
def test_what_reaches_outside_a_copy(dialect):
    others = frozenset({"app"})
    assert [sql for sql in OUTSIDE[dialect] if not reaches_outside(sql, dialect, others)] == []
    assert [sql for sql in INSIDE[dialect] if reaches_outside(sql, dialect, others)] == []
