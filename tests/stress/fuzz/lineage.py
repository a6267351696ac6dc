"""Any statements can be followed, and no column is said to hold the values of one that never was."""

from devtools_mcp.databases.schema import Column, Schema, Table
from devtools_mcp.migrations.rehearsal.lineage.follow import Executed, Lineage
from devtools_mcp.migrations.rehearsal.lineage.tables import Naming

SEEDS = [
    b"CREATE TABLE n (x INT, y TEXT); INSERT INTO n (x, y) SELECT x, y FROM a; DROP TABLE a;\n"
    b"ALTER TABLE n RENAME TO a;",
    b"ALTER TABLE a RENAME COLUMN x TO z; ALTER TABLE a ADD COLUMN x INT, DROP y; RENAME TABLE b TO c;",
    b"WITH m AS (DELETE FROM a RETURNING *) INSERT INTO b SELECT m.* FROM m JOIN b ON b.x = m.x;",
    b"UPDATE b SET (x, y) = (SELECT x, y FROM a WHERE a.x = b.x); SAVEPOINT s; TRUNCATE a; ROLLBACK TO s;",
    b"MERGE INTO b USING a ON a.x = b.x WHEN MATCHED THEN UPDATE SET y = a.y; SELECT * INTO c FROM a;",
    b"CREATE TABLE c AS SELECT x AS y FROM a UNION SELECT y FROM b; ALTER TABLE a CHANGE x y INT;",
]
WORDS = [
    *b"( ) , . * = ; \" ` '".split(b" "),
    *(b" %s " % word for word in b"SELECT FROM AS WITH SET TO TABLE COLUMN INTO IF EXISTS ON a b".split()),
]


def tables(*names):
    columns = [Column("x", "int"), Column("y", "text")]
    return Schema({name: Table("main", name, name, columns=columns) for name in names})


def check(data):
    executed = [Executed(data.decode(errors="replace"))]
    origins = {(table, column) for table in "ab" for column in "xy"}
    for dialect in ("sqlite", "postgresql", "mysql"):
        lineage = Lineage(tables("a", "b"), Naming(["main"]), dialect, {})
        for descent in lineage.follow(executed, tables("a", "b", "c"), {}).values():
            assert descent.was in (None, "a", "b")
            assert all(holds <= origins for holds in descent.column_holds.values())
