"""Data has moved only if the statements moved it. The tables here are full of equal values."""

# ruff: noqa: F811

import pytest

from devtools_mcp.databases.schema import Rule, Schema, Table
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.rehearsal.destructive import tables_at_risk
from tests.databases.servers import database, mysql, postgresql, sqlite  # noqa: F401
from tests.migrations.rehearsal.rehearsing import effects_of, rehearsing  # noqa: F401

# `{t}` has (id, a, b), with the rows (1, 1, 1) and (2, 1, 1). `{n}` is a free name.
NEW = "CREATE TABLE {n} (id INT PRIMARY KEY, a INT, b INT);"
SWAP = "; DROP TABLE {t}; ALTER TABLE {n} RENAME TO {t}"
ADD_C, DROP_B = "ALTER TABLE {t} ADD c INT;", "; ALTER TABLE {t} DROP COLUMN b"
SAME_ROWS = "VALUES (1, 1, 1), (2, 1, 1)"
LOSES = {
    "": [
        NEW + f"DROP TABLE {{t}}; INSERT INTO {{n}} {SAME_ROWS}",
        NEW + f"INSERT INTO {{n}} {SAME_ROWS}" + SWAP,
        NEW + "INSERT INTO {n} SELECT id, a, 1 AS b FROM {t}" + SWAP,
        NEW + "INSERT INTO {n} SELECT id, a, a FROM {t} WHERE b = 1" + SWAP,
        NEW + f"INSERT INTO {{n}} SELECT * FROM {{t}} WHERE 0 = 1; INSERT INTO {{n}} {SAME_ROWS}" + SWAP,
        "ALTER TABLE {t} ADD c INT DEFAULT 1; ALTER TABLE {t} DROP COLUMN b",
        "ALTER TABLE {t} DROP COLUMN b; ALTER TABLE {t} ADD b INT DEFAULT 1",
        "ALTER TABLE {t} ADD c INT; UPDATE {t} SET c = a; ALTER TABLE {t} DROP COLUMN b",
        "ALTER TABLE {t} ADD c INT; UPDATE {t} SET c = b; UPDATE {t} SET c = 1; ALTER TABLE {t} DROP b",
        "ALTER TABLE {t} ADD c INT; UPDATE {t} SET c = b + 1; ALTER TABLE {t} DROP COLUMN b",
        f"DELETE FROM {{t}}; INSERT INTO {{t}} {SAME_ROWS}",
        "DELETE FROM {t} WHERE id = 2; INSERT INTO {t} VALUES (2, 1, 1)",
        "DELETE FROM {t} WHERE id = 2; INSERT INTO {t} SELECT 2, a, b FROM {t}",
        "ALTER TABLE {t} ADD c INT DEFAULT 1; UPDATE {t} SET c = b WHERE id = 1" + DROP_B,
        ADD_C + "UPDATE {t} SET c = b WHERE id = 1; UPDATE {t} SET c = 1 WHERE id = 2" + DROP_B,
        ADD_C + "UPDATE {t} SET c = 1 WHERE id = 2; UPDATE {t} SET c = b WHERE id = 1" + DROP_B,
        ADD_C + "UPDATE {t} SET c = b WHERE id = 1; UPDATE {t} SET c = 1 WHERE c IS NULL" + DROP_B,
        ADD_C + "UPDATE {t} SET c = CASE WHEN b IS NULL THEN 0 ELSE 1 END" + DROP_B,
        ADD_C + "UPDATE {t} SET c = coalesce(a, b)" + DROP_B,
        NEW + "INSERT INTO {n} SELECT id, a, (SELECT max(b) FROM {t}) FROM {t}" + SWAP,
        NEW + "INSERT INTO {n} SELECT row_number() OVER (ORDER BY id), a, b FROM {t}" + SWAP,
        NEW + "INSERT INTO {n} SELECT * FROM {t} WHERE id = 1 UNION ALL SELECT 2, 1, 1" + SWAP,
        NEW
        + "INSERT INTO {n} SELECT 1 x, 1 y, 1 z UNION SELECT 2 x, 1 y, 1 z INTERSECT SELECT * FROM {t}"
        + SWAP,
        NEW
        + "BEGIN; SAVEPOINT s; INSERT INTO {n} SELECT * FROM {t}; ROLLBACK TO s; COMMIT;"
        + f"INSERT INTO {{n}} {SAME_ROWS}"
        + SWAP,
    ],
    "sqlite": [NEW + "INSERT INTO {n} VALUES (1, 1, 1); INSERT OR IGNORE INTO {n} SELECT * FROM {t}" + SWAP],
    "postgresql": [
        "MERGE INTO {t} USING (SELECT 1 k) s ON id = k WHEN MATCHED THEN DELETE;"
        " INSERT INTO {t} VALUES (1, 1, 1)",
        f"TRUNCATE {{t}}; INSERT INTO {{t}} {SAME_ROWS}",
        "DO $$ BEGIN ALTER TABLE {t} DROP b; ALTER TABLE {t} ADD b int DEFAULT 1; END $$",
        f"DO $$ BEGIN DROP TABLE {{t}}; CREATE TABLE {{t}} (id, a, b) AS {SAME_ROWS}; END $$",
    ],
    "mysql": [
        "ALTER TABLE {t} ADD b INT DEFAULT 1, DROP b",
        "ALTER TABLE {t} CHANGE b a INT, DROP a",
        "PREPARE p FROM 'ALTER TABLE {t} DROP b'; EXECUTE p; ALTER TABLE {t} ADD b INT DEFAULT 1",
    ],
}
KEEPS = {
    "": [
        NEW + "INSERT INTO {n} (b, id, a) SELECT x.b, x.id, coalesce(x.a, 0) AS a FROM {t} AS x" + SWAP,
        NEW + "INSERT INTO {n} SELECT k, x, y FROM (SELECT id AS k, a x, b AS y FROM {t}) q" + SWAP,
        NEW + "INSERT INTO {n} WITH q (k, x, y) AS (SELECT * FROM {t}) SELECT q.* FROM q" + SWAP,
        NEW
        + "INSERT INTO {n} SELECT * FROM {t} WHERE id = 1 UNION ALL SELECT * FROM {t} WHERE id > 1"
        + SWAP,
        NEW + "INSERT INTO {n} SELECT * FROM {t} WHERE id > 0; INSERT INTO {n} VALUES (3, 1, 1)" + SWAP,
        "ALTER TABLE {t} RENAME TO {n}; CREATE TABLE {t} AS SELECT * FROM {n}; DROP TABLE {n}",
        "CREATE TEMPORARY TABLE {n} AS SELECT * FROM {t}; DELETE FROM {t}; INSERT INTO {t} SELECT * FROM {n}",
        "ALTER TABLE {t} ADD c INT; UPDATE {t} SET c = b WHERE c IS NULL; ALTER TABLE {t} DROP COLUMN b",
        "ALTER TABLE {t} ADD c INT DEFAULT 0; UPDATE {t} SET c = b WHERE b IS NOT NULL" + DROP_B,
        ADD_C + "UPDATE {t} SET c = b WHERE id = 1; UPDATE {t} SET c = b WHERE id > 1" + DROP_B,
        ADD_C + "UPDATE {t} SET c = coalesce(c, b); UPDATE {t} SET c = 0 WHERE c IS NULL" + DROP_B,
        ADD_C + "UPDATE {t} SET c = CASE WHEN b IS NULL THEN 0 ELSE b END" + DROP_B,
        NEW + "INSERT INTO {n} SELECT 3, 1, 1 UNION ALL SELECT * FROM {t}" + SWAP,
        "DELETE FROM {t} WHERE id = 3; INSERT INTO {t} VALUES (3, 1, 1); UPDATE {t} SET a = 1",
        "CREATE TABLE IF NOT EXISTS {t} (other INT); DROP TABLE IF EXISTS {n}",
    ],
    "sqlite": [
        "CREATE TABLE [{n}] (ID, key, `index`); INSERT INTO main.'{n}' SELECT \"Id\", A, B FROM {t}" + SWAP,
        'ALTER TABLE {t} RENAME a TO "é É"; ALTER TABLE {t} RENAME b TO A',
    ],
    "postgresql": [
        "DO $$ BEGIN ALTER TABLE {t} RENAME b TO c; ALTER TABLE {t} RENAME TO {n}; END $$",
        "CREATE SCHEMA {n}; ALTER TABLE {t} SET SCHEMA {n}",
        "CREATE TABLE {n} (LIKE {t} INCLUDING ALL); INSERT INTO public.{n} TABLE {t}" + SWAP,
        'SELECT id::bigint, a AS "A", b AS a INTO {n} FROM ONLY {t}' + SWAP,
        "CREATE SCHEMA {n}; SET search_path = {n}; CREATE TABLE {t} AS TABLE public.{t};"
        " RESET ALL; DROP TABLE {t}",
    ],
    "mysql": [
        "CREATE TABLE {n} LIKE {t}; INSERT {n} SELECT * FROM {t}; RENAME TABLE {t} TO o{n}, {n} TO {t};"
        " DROP TABLE o{n}",
        "ALTER TABLE {t} CHANGE a b INT, CHANGE b a INT, RENAME AS {n}",
        "ALTER TABLE {t} MODIFY id INT AFTER b; CREATE TABLE {n} (a INT, KEY (a), b INT, id INT);"
        " INSERT INTO {n} SELECT * FROM {t}" + SWAP,
    ],
}


def test_what_is_loss_and_what_is_a_move(database, rehearsing):
    losing = LOSES[""] + LOSES[database.engine]
    cases = {f"t{number}x": sql for number, sql in enumerate(losing + KEEPS[""] + KEEPS[database.engine])}
    statements = []
    for name, sql in cases.items():
        table = f"CREATE TABLE {name} (id INT PRIMARY KEY, a INT, b INT)"
        database.run(table, f"INSERT INTO {name} {SAME_ROWS}")
        script = sql.format(t=name, n=f"new_{name}")
        statements += [script] if script.startswith("DO") else script.split(";")
    with rehearsing(database) as rehearsal:
        effects = effects_of(rehearsal, *statements)
    losses = " ".join(line for line in effects.data if not line.startswith(("Adds", "Fills")))
    assert [sql for name, sql in cases.items() if f" {name}" in losses] == losing


def test_a_dropped_table_is_not_called_renamed(site):
    site.add(1, "admins", "CREATE TABLE admins (user_id INT); INSERT INTO admins VALUES (1), (2);")
    site.migrate()
    plans = "CREATE TABLE plans (id integer primary key, name text);"
    site.add(2, "plans", f"DROP TABLE admins; {plans} INSERT INTO plans (name) VALUES ('a'), ('b'), ('c');")
    plan = site.preview()
    assert (plan.data_loss, plan.approval_required) == (True, True)
    assert {"Loses 2 rows of admins with the table.", "Drops table admins."} <= set(plan.effects)
    assert not site.apply(plan, approved=False).applied and site.has("admins")


def test_an_empty_table_that_is_renamed_is_called_so(sqlite, rehearsing):
    sqlite.run("CREATE TABLE t (a INT)")
    with rehearsing(sqlite) as rehearsal:
        effects = effects_of(rehearsal, "ALTER TABLE t RENAME a TO b", "ALTER TABLE t RENAME TO u")
    assert effects.schema == ["Renames table t to u.", "Renames column u.a to b."]


@pytest.mark.parametrize("sql", ["DROP TABLE log", "DELETE FROM log", "ALTER TABLE log DROP COLUMN note"])
def test_what_was_empty_in_the_rehearsal_must_still_be(site, sql):
    site.add(1, "log", "CREATE TABLE log (id INT, note TEXT);")
    site.migrate()
    site.add(2, "drop", sql)
    plan = site.preview()
    assert not plan.approval_required
    site.rows("INSERT INTO log VALUES (1, 'written since')")
    done = site.apply(plan)
    assert (done.applied, done.code) == (False, "plan_stale")
    assert site.rows("SELECT * FROM log") == [(1, "written since")] and site.preview().data_loss


def test_earlier_versions_of_rows_are_not_taken_for_none(mysql, rehearsing):
    mysql.run("CREATE TABLE t (a INT) WITH SYSTEM VERSIONING", "INSERT INTO t VALUES (1)", "DELETE FROM t")
    with rehearsing(mysql) as rehearsal:
        assert not effects_of(rehearsal, "CREATE INDEX by_a ON t (a)").data_loss
        effects = effects_of(rehearsal, "ALTER TABLE t DROP SYSTEM VERSIONING")
    assert (effects.data_loss, effects.measured) == (True, False)


def test_large_objects_are_not_taken_for_none(postgresql, rehearsing):
    postgresql.run("SELECT lo_from_bytea(0, 'a scan')")
    with rehearsing(postgresql) as rehearsal:
        effects = effects_of(rehearsal, "SELECT lo_unlink(oid) FROM pg_largeobject_metadata")
    assert effects.data_loss and effects.data[0].startswith("May lose data in pg_largeobject")


def test_a_drop_of_what_the_copy_cannot_have(mysql, rehearsing):
    reader, name = mysql.url("reader").user, mysql.url().database
    mysql.run("CREATE TABLE seen (a INT)", "CREATE TABLE unseen (a INT)", "INSERT INTO unseen VALUES (1)")
    with rehearsing(mysql) as rehearsal:
        assert not effects_of(rehearsal, "DROP TABLE IF EXISTS never").data_loss
        effects = effects_of(rehearsal, "DROP TABLE IF EXISTS other.t", "DROP DATABASE IF EXISTS old")
    assert effects.data_loss and effects.data[0].startswith("May lose data in other.t, old.*")
    mysql.run(f"REVOKE ALL ON {name}.* FROM {reader}", f"GRANT SELECT ON seen TO {reader}", role="admin")
    with rehearsing(mysql) as rehearsal:
        effects = effects_of(rehearsal, "DROP TABLE IF EXISTS unseen")
    assert (effects.data_loss, effects.measured) == (True, False)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT purge()",
        "DELETE FROM shown",
        "INSERT INTO commands VALUES (1)",
        "EXPLAIN ANALYZE DELETE FROM kept",
        "ALTER TABLE kept RENAME TO x; DELETE FROM x; ALTER TABLE x RENAME TO kept",
        "ALTER TABLE kept DROP key",
    ],
)
def test_roundabout_loss_in_rows_that_were_not_copied(sql):
    tables = [
        Table("public", "kept", "kept"),
        Table("public", "shown", "shown", kind="view"),
        Table("public", "commands", "commands", rules=[Rule("trigger", "run", "")]),
    ]
    schema = Schema({table.label: table for table in tables}, [Rule("function", "purge()", "")])
    assert tables_at_risk(["kept"], [sql], schema, schema, "postgresql") == ["kept"]
    harmless = ["SELECT now()", "INSERT INTO kept VALUES (replace('a', 'b', 'c'))"]
    assert tables_at_risk(["kept"], harmless, schema, schema, "postgresql") == []


@pytest.mark.full
def test_a_schema_named_after_the_role_is_the_copys_too(make_site):
    site = make_site("plain", "postgresql")
    migrator = site.database.url().user
    site.database.run(f"CREATE SCHEMA {migrator}", "CREATE TABLE t AS SELECT 1 AS a")
    site.add(1, "drop", "DROP TABLE IF EXISTS t;")
    with pytest.raises(DevtoolsError, match=f"works in the schema `{migrator}`"):
        site.apply(site.preview(rehearse=False))
    site.configure(url=site.database.migrator)
    assert site.preview().data_loss
