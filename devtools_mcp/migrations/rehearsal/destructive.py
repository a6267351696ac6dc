"""What a statement could destroy, for where that cannot be measured."""

from collections.abc import Collection

from devtools_mcp.databases.mentions import Mentions
from devtools_mcp.databases.schema import Rule, Schema, Table
from devtools_mcp.databases.splitter import split

# What ALTER TABLE can drop without dropping values.
_HOLDS_NO_VALUES = {
    *("CONSTRAINT", "DEFAULT", "NOT", "INDEX", "KEY"),
    *("PRIMARY", "FOREIGN", "CHECK", "IDENTITY", "EXPRESSION"),
}
_RUNS_UNSEEN_CODE = {"DO", "CALL", "EXECUTE"}
_WRITES = {"DELETE", "UPDATE", "TRUNCATE", "MERGE", "REPLACE"}


def may_destroy(sql: str, dialect: str) -> bool:
    """Whether the SQL could drop or overwrite values, if there are any."""
    return any(_destroys(Mentions(statement.sql, dialect)) for statement in split(sql, dialect))


def tables_at_risk(
    unmeasured: Collection[str], executed: list[str], before: Schema, after: Schema, dialect: str
) -> list[str]:
    """Those of the `unmeasured` tables that a destructive statement could have reached."""
    if not unmeasured:
        return []
    statements = [Mentions(sql, dialect) for sql in executed if may_destroy(sql, dialect)]
    named: set[str] = set()
    written: set[str] = set()
    for statement in statements:
        if _reaches_unnamed_tables(statement):
            return list(unmeasured)
        named |= statement.all
        if statement.key(0) != "ALTER":
            written |= statement.all

    # In a copy without rows nothing cascades and no trigger fires, so the schema has to tell.
    reached = set()
    for label, table in before.tables.items():
        if table.name.casefold() in written and any(rule.kind == "trigger" for rule in table.rules):
            return list(unmeasured)
        if table.name.casefold() in named:
            reached |= {label, table.parent}
        if any(_cascades_from(rule, before.tables, written) for rule in table.rules):
            reached.add(label)
        if named and label not in after.tables:  # it may have been renamed first
            reached.add(label)
    for label in unmeasured:
        if label not in before.tables and label.rpartition(".")[2].casefold() in named:
            reached.add(label)
    return [label for label in unmeasured if label in reached]


def _cascades_from(rule: Rule, tables: dict[str, Table], written: set[str]) -> bool:
    parent = tables.get(rule.references)
    has_action = "CASCADE" in rule.definition or " SET " in rule.definition
    return has_action and parent is not None and parent.name.casefold() in written


def _reaches_unnamed_tables(statement: Mentions) -> bool:
    if statement.key(0) in ("DROP", "TRUNCATE") and "CASCADE" in statement.keys:
        return True
    return statement.key(0) in _RUNS_UNSEEN_CODE or statement.key(1) in ("SCHEMA", "DATABASE", "OWNED")


def _destroys(statement: Mentions) -> bool:
    keys = statement.keys
    verb = statement.key(0)
    if verb == "DROP":
        return statement.key(1) in ("TABLE", "TABLES", "SCHEMA", "DATABASE", "OWNED") or "CASCADE" in keys
    if verb == "ALTER" and "TABLE" in keys[:4]:
        return _alter_destroys(statement)
    if verb in ("INSERT", "WITH"):
        return "UPDATE" in keys or "DELETE" in keys or keys[1:3] == ["OR", "REPLACE"]
    if keys[:4] == ["CREATE", "OR", "REPLACE", "TABLE"]:
        return True
    return verb in _WRITES or verb in _RUNS_UNSEEN_CODE


def _alter_destroys(statement: Mentions) -> bool:
    for at, key in enumerate(statement.keys):
        if key in ("MODIFY", "CHANGE", "CONVERT", "TRUNCATE"):
            return True
        if key == "DROP" and statement.key(at + 1) not in _HOLDS_NO_VALUES:
            return True
        if key == "TYPE" and "ALTER" in statement.keys[max(at - 5, 1) : at]:  # ALTER COLUMN c SET DATA TYPE
            return True
    return False
