"""The schema of a MySQL or MariaDB database, as far as the role may see it."""

import contextlib
from itertools import groupby
from typing import Any

from devtools_mcp.databases.connection import Connection, SqlError
from devtools_mcp.databases.lexer import tokens
from devtools_mcp.databases.schema import Column, Rule, Schema, Table


def read_schema(connection: Connection) -> Schema:
    schema = Schema()
    _add_tables(connection, schema)
    _add_view_queries(connection, schema.tables)
    _add_columns(connection, schema.tables)
    _add_indexes(connection, schema.tables)
    for table in schema.tables.values():
        if table.kind == "table":
            table.rules += _constraints(connection, table)
    _add_triggers(connection, schema.tables)
    _add_routines(connection, schema)
    return schema


def _catalog(
    connection: Connection, view: str, fields: str, *, schema_field: str = "table_schema", order: str = "1"
) -> list[Any]:
    """The rows about this database in one view of information_schema."""
    sql = f"SELECT {fields} FROM information_schema.{view} WHERE {schema_field} = ? ORDER BY {order}"
    rows = []
    for row in connection.rows(sql, [connection.url.database]):
        # Some servers send these texts as bytes.
        rows.append([value.decode() if isinstance(value, bytes) else value for value in row])
    return rows


def _add_tables(connection: Connection, schema: Schema) -> None:
    database = connection.url.database
    fields = "table_name, table_type, table_rows, table_comment"
    for name, kind, rows, comment in _catalog(connection, "tables", fields):
        if kind == "SEQUENCE":
            schema.others.append(Rule("sequence", name, ""))
        elif "VIEW" in kind:
            schema.tables[name] = Table(database, name, label=name, kind="view")
        else:
            schema.tables[name] = Table(database, name, label=name, rows=rows or None, comment=comment or "")


def _add_view_queries(connection: Connection, tables: dict[str, Table]) -> None:
    database_prefix = connection.quote(connection.url.database) + "."
    for name, query in _catalog(connection, "views", "table_name, view_definition"):
        query = query or _view_query(connection, name)
        tables[name].definition = query.replace(database_prefix, "")


def _add_columns(connection: Connection, tables: dict[str, Table]) -> None:
    fields = (
        "table_name, column_name, column_type, is_nullable, column_default, extra, generation_expression, "
        "column_comment"
    )
    rows = _catalog(connection, "columns", fields, order="ordinal_position")
    for table, name, declared_type, nullable, default, extra, expression, comment in rows:
        if table not in tables:  # MariaDB lists the columns of sequences too
            continue
        if "auto_increment" in extra:
            default = "auto_increment"
        elif default == "NULL":
            default = None
        column = Column(
            name,
            declared_type,
            nullable=nullable == "YES",
            default=expression or default,
            generated=bool(expression),
            comment=comment,
        )
        tables[table].columns.append(column)


def _add_indexes(connection: Connection, tables: dict[str, Table]) -> None:
    fields = "table_name, index_name, non_unique, column_name"
    rows = _catalog(connection, "statistics", fields, order="1, 2, seq_in_index")
    for (table, name, non_unique), rows_of_index in groupby(rows, lambda row: row[:3]):
        columns = [column or "(expression)" for *_, column in rows_of_index]
        if name == "PRIMARY":
            tables[table].key = columns
        else:
            unique = "" if non_unique else "UNIQUE "
            tables[table].rules.append(Rule("index", name, f"{unique}({', '.join(columns)})"))


def _add_triggers(connection: Connection, tables: dict[str, Table]) -> None:
    fields = "event_object_table, trigger_name, action_timing, event_manipulation, action_statement"
    rows = _catalog(connection, "triggers", fields, schema_field="trigger_schema", order="1, 2")
    for table, name, *parts in rows:
        definition = " ".join(part for part in parts if part)
        tables[table].rules.append(Rule("trigger", name, definition))


def _add_routines(connection: Connection, schema: Schema) -> None:
    fields = "routine_type, routine_name, routine_definition"
    rows = _catalog(connection, "routines", fields, schema_field="routine_schema", order="1, 2")
    for kind, name, body in rows:
        schema.others.append(Rule(kind.lower(), name, body or ""))


def _view_query(connection: Connection, name: str) -> str:
    """MariaDB's catalog may show a view's query to its definer alone. Empty without the SHOW VIEW right."""
    with contextlib.suppress(SqlError):
        create: str = connection.rows(f"SHOW CREATE VIEW {connection.quote(name)}")[0][1]
        keyword = next(word for word in tokens(create, "mysql") if word.key == "AS")
        return create[keyword.end + 1 :]
    return ""


def _constraints(connection: Connection, table: Table) -> list[Rule]:
    """From SHOW CREATE TABLE, since MariaDB's catalogs keep them from a role that may only read."""
    try:
        create = connection.rows(f"SHOW CREATE TABLE {connection.quote(table.name)}")[0][1]
    except SqlError:
        return []
    rules = []
    for line in create.splitlines()[1:]:
        words = tokens(line, "mysql")
        keys = [word.key for word in words]
        if keys[:1] == ["CONSTRAINT"]:  # CONSTRAINT `name` ...
            name = words[1].value
            first_word = words[2]
        elif "CHECK" in keys:  # part of a column's line
            name = ""
            first_word = words[keys.index("CHECK")]
        else:
            continue
        definition = line[first_word.start :].rstrip(",").replace("`", "")
        references = ""
        if "REFERENCES" in keys:
            references = words[keys.index("REFERENCES") + 1].value
        rules.append(Rule("constraint", name, definition, references))
    return rules
