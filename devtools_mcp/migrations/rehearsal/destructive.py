"""What a statement could destroy, for where that cannot be measured."""

import re
from collections.abc import Collection

from devtools_mcp.databases.mentions import Mentions
from devtools_mcp.databases.schema import Rule, Schema, Table, routine_name
from devtools_mcp.databases.splitter import split

# What ALTER TABLE can drop without dropping values.
_HOLDS_NO_VALUES = {"CONSTRAINT", "DEFAULT", "NOT", "PRIMARY", "FOREIGN", "CHECK"}
# MariaDB also runs a block, such as IF ... END IF, outside a routine.
_RUNS_UNSEEN_CODE = {"DO", "CALL", "EXECUTE", "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"}
_WRITES = {"DELETE", "UPDATE", "TRUNCATE", "MERGE", "REPLACE"}
_MAY_HOLD_A_WRITE = {"INSERT", "WITH", "EXPLAIN", "ANALYZE", "SET", "COPY", "LOAD"}
_MAY_CALL_A_FUNCTION = {"SELECT", "WITH", "VALUES", "INSERT", "SET"}
_REMOVES_IN_ALTER = {"MODIFY", "CHANGE", "CONVERT", "TRUNCATE", "DETACH", "EXCHANGE", "DISCARD", "BLACKHOLE"}
_LARGE_OBJECT_WRITE = re.compile(r"\b(?:lo_unlink|lo_put|lo_truncate\w*|lowrite)\W*\(", re.IGNORECASE)


def may_destroy(sql: str, dialect: str) -> bool:
    """Whether the SQL could drop or overwrite values, if there are any."""
    return any(_destroys(Mentions(statement.sql, dialect)) for statement in split(sql, dialect))


def changes_large_objects(executed: list[str], dialect: str) -> bool:
    """PostgreSQL keeps them outside any table, so a copy has none."""
    if dialect != "postgresql":
        return False
    return any(_LARGE_OBJECT_WRITE.search(sql) for sql in executed)


def tables_at_risk(
    unmeasured: Collection[str], executed: list[str], before: Schema, after: Schema, dialect: str
) -> list[str]:
    """Those of the `unmeasured` tables that a destructive statement could have reached."""
    if not unmeasured:
        return []
    statements = []
    for sql in executed:
        statements += [Mentions(statement.sql, dialect) for statement in split(sql, dialect)]
    if _may_reach_any_table(statements, before, after):
        return list(unmeasured)

    named: set[str] = set()
    written: set[str] = set()
    for statement in filter(_destroys, statements):
        named |= statement.all
        if statement.key(0) != "ALTER":
            written |= statement.all
    for statement in statements:  # a table may have got another name, even for a while only
        if "RENAME" in statement.keys and named & _names_in_rename(statement):
            named |= _names_in_rename(statement)

    # In a copy without rows nothing cascades, so the schema has to tell.
    reached = {label for label, table in before.tables.items() if table.name.casefold() in named}
    for label, table in before.tables.items():
        if label in reached and table.parent:
            reached.add(table.parent)
        is_cascaded_to = any(_cascades_from(rule, before.tables, written) for rule in table.rules)
        if table.parent in reached or is_cascaded_to:
            reached.add(label)
        if named and label not in after.tables:
            reached.add(label)
    for label in unmeasured:
        if label not in before.tables and label.rpartition(".")[2].casefold() in named:
            reached.add(label)
    return [label for label in unmeasured if label in reached]


def _names_in_rename(statement: Mentions) -> set[str]:
    keywords = {"alter", "table", "rename", "to", "column", "if", "exists", "only"}
    return statement.all - keywords


def _may_reach_any_table(statements: list[Mentions], before: Schema, after: Schema) -> bool:
    """By a block of code, a function of the project's, a trigger, a view or CASCADE."""
    functions = {routine_name(rule) for rule in (*before.others, *after.others)}
    indirect = set()  # a write to one of these may go anywhere
    for table in (*before.tables.values(), *after.tables.values()):
        if table.kind == "view" or any(rule.kind == "trigger" for rule in table.rules):
            indirect.add(table.name.casefold())
    for statement in statements:
        verb = statement.key(0)
        if verb == "CREATE" and {"FUNCTION", "PROCEDURE"} & set(statement.keys[:4]):
            functions.add(statement.name(statement.keys.index("(") - 1) if "(" in statement.keys else "")
        if _runs_unseen_code(statement):
            return True
        if verb in _MAY_CALL_A_FUNCTION and _calls(statement) & functions:
            return True
        if (verb in _WRITES or verb in ("INSERT", "WITH")) and statement.all & indirect:
            return True
        is_sweeping = "CASCADE" in statement.keys or statement.key(1) in ("SCHEMA", "DATABASE", "OWNED")
        if verb in ("DROP", "TRUNCATE") and is_sweeping:
            return True
        if statement.keys[:2] == ["ALTER", "TYPE"] and _destroys(statement):
            return True
    return False


def _calls(statement: Mentions) -> set[str]:
    return {name for at, name in enumerate(statement.names) if name and statement.key(at + 1) == "("}


def _cascades_from(rule: Rule, tables: dict[str, Table], written: set[str]) -> bool:
    parent = tables.get(rule.references)
    has_action = "CASCADE" in rule.definition or " SET " in rule.definition
    return has_action and parent is not None and parent.name.casefold() in written


def _runs_unseen_code(statement: Mentions) -> bool:
    return statement.key(0) in _RUNS_UNSEEN_CODE or statement.keys[:3] == ["BEGIN", "NOT", "ATOMIC"]


def _destroys(statement: Mentions) -> bool:
    keys = statement.keys
    verb = statement.key(0)
    if verb == "DROP":
        return statement.key(1) in ("TABLE", "TABLES", "SCHEMA", "DATABASE", "OWNED") or "CASCADE" in keys
    if verb == "ALTER" and "TABLE" in keys[:4]:
        return _alter_destroys(statement)
    if keys[:2] == ["ALTER", "TYPE"]:
        return "ATTRIBUTE" in keys and ("DROP" in keys or "ALTER" in keys[1:])
    if verb in _MAY_HOLD_A_WRITE:
        return any(key in _WRITES and statement.key(at + 1) != "(" for at, key in enumerate(keys))
    if keys[:4] == ["CREATE", "OR", "REPLACE", "TABLE"]:
        return True
    return verb in _WRITES or _runs_unseen_code(statement)


def _alter_destroys(statement: Mentions) -> bool:
    if statement.key(1) == "IGNORE":  # it deletes the rows that a new unique key would refuse
        return True
    for at, key in enumerate(statement.keys):
        if key in _REMOVES_IN_ALTER:
            return True
        if key == "DROP" and _drops_values(statement, at):
            return True
        if key == "TYPE" and "ALTER" in statement.keys[max(at - 5, 1) : at]:  # ALTER COLUMN c SET DATA TYPE
            return True
    return False


def _drops_values(statement: Mentions, at: int) -> bool:
    what = statement.key(at + 1)
    # `DROP key` and `DROP identity` may each name a column. The keywords have a name after or before them.
    if what in ("INDEX", "KEY"):
        return not statement.name(at + 2) or statement.key(at + 2) in ("CASCADE", "RESTRICT")
    if what in ("IDENTITY", "EXPRESSION"):
        return "ALTER" not in statement.keys[max(at - 3, 1) : at]
    return what not in _HOLDS_NO_VALUES
