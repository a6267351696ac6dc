"""The schema of a PostgreSQL database. Any role may read these catalogs."""

import re

from devtools_mcp.databases.connection import Connection
from devtools_mcp.databases.schema import Column, Rule, Schema, Table

_KINDS = {"r": "table", "p": "partitioned table", "v": "view", "m": "materialized view", "f": "foreign table"}
_NOT_SYSTEM = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"


def _not_of_extension(catalog: str, oid: str) -> str:
    return (
        f"NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = '{catalog}'::regclass"
        f" AND d.objid = {oid} AND d.deptype = 'e')"
    )


_TABLES = f"""
SELECT c.oid, n.nspname, c.relname, c.relkind, c.relispartition, c.reltuples,
       (SELECT min(i.inhparent) FROM pg_inherits i WHERE i.inhrelid = c.oid),
       CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid, true) END,
       obj_description(c.oid, 'pg_class')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {_NOT_SYSTEM} AND {_not_of_extension("pg_class", "c.oid")}
ORDER BY n.nspname, c.relname"""

_COLUMNS = """
SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), NOT a.attnotnull,
       CASE WHEN a.attidentity <> '' THEN 'identity' ELSE pg_get_expr(d.adbin, d.adrelid, true) END,
       a.attgenerated <> '', coalesce(col_description(a.attrelid, a.attnum), ''),
       (SELECT array_position(k.conkey, a.attnum) FROM pg_constraint k
        WHERE k.conrelid = a.attrelid AND k.contype = 'p')
FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
WHERE a.attrelid = ANY (?::oid[]) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum"""

# Oids below 16384 are PostgreSQL's own. An index that backs a constraint is listed as the constraint.
_RULES = """
SELECT * FROM (
    SELECT conrelid AS owner, 'constraint', conname, pg_get_constraintdef(oid, true), confrelid
    FROM pg_constraint WHERE conparentid = 0
        AND (contype IN ('c', 'f', 'u', 'x') OR (contype = 'n' AND NOT convalidated))
    UNION ALL
    SELECT i.indrelid, 'index', c.relname,
           pg_get_indexdef(i.indexrelid, 0, true) || CASE WHEN i.indisvalid THEN '' ELSE ' INVALID' END, 0
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    WHERE i.indrelid >= 16384 AND NOT EXISTS
        (SELECT FROM pg_constraint k WHERE k.conindid = i.indexrelid AND k.contype IN ('p', 'u', 'x'))
    UNION ALL
    SELECT tgrelid, 'trigger', tgname, pg_get_triggerdef(oid, true), 0 FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL
    SELECT polrelid, 'policy', polname,
           concat_ws(' ', 'USING (' || pg_get_expr(polqual, polrelid, true) || ')',
           'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid, true) || ')'), 0 FROM pg_policy
    UNION ALL
    SELECT oid, 'row security', '', 'on', 0 FROM pg_class WHERE relrowsecurity
) rules WHERE owner = ANY (?::oid[]) ORDER BY 1, 2, 3"""

_OTHERS = f"""
SELECT 'enum', n.nspname, t.typname::text,
       (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
        FROM pg_enum WHERE enumtypid = t.oid)
FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.typtype = 'e' AND {_NOT_SYSTEM}
UNION ALL
SELECT 'function', n.nspname, p.proname || '(' || pg_get_function_identity_arguments(p.oid) || ')',
       CASE WHEN p.prosrc = '' THEN pg_get_functiondef(p.oid) ELSE p.prosrc END
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
WHERE {_NOT_SYSTEM} AND {_not_of_extension("pg_proc", "p.oid")}
UNION ALL
SELECT 'sequence', n.nspname, c.relname, '' FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'S' AND {_NOT_SYSTEM} AND NOT EXISTS (SELECT FROM pg_depend d
    WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype IN ('a', 'i', 'e'))
UNION ALL
SELECT 'extension', NULL, extname, extversion FROM pg_extension WHERE extname <> 'plpgsql'
UNION ALL
SELECT 'schema', NULL, n.nspname, '' FROM pg_namespace n WHERE {_NOT_SYSTEM} AND n.nspname <> 'public'
ORDER BY 1, 2, 3"""


def read_schema(connection: Connection) -> Schema:
    default_schema = connection.current_schema()
    tables = _read_tables(connection, default_schema)
    _add_columns(connection, tables)
    _add_rules(connection, tables)
    others = []
    for kind, schema, name, definition in connection.rows(_OTHERS):
        others.append(Rule(kind, _label(schema, name, default_schema), definition or ""))
    return Schema({table.label: table for table in tables.values()}, others)


def _label(schema: str | None, name: str, default_schema: str) -> str:
    return name if schema in (None, default_schema) else f"{schema}.{name}"


def _read_tables(connection: Connection, default_schema: str) -> dict[int, Table]:
    """By oid."""
    tables = {}
    parents = {}
    for oid, schema, name, kind, is_partition, rows, parent, query, comment in connection.rows(_TABLES):
        tables[oid] = Table(
            schema,
            name,
            label=_label(schema, name, default_schema),
            kind="partition" if is_partition else _KINDS[kind],
            definition=(query or "").strip(),
            rows=int(rows) if rows > 0 else None,
            comment=comment or "",
        )
        parents[oid] = parent
    for oid, parent in parents.items():
        if parent in tables:
            tables[oid].parent = tables[parent].label
    return tables


def _add_columns(connection: Connection, tables: dict[int, Table]) -> None:
    key_columns = []
    for oid, *fields, position_in_key in connection.rows(_COLUMNS, [list(tables)]):
        column = Column(*fields)
        tables[oid].columns.append(column)
        if position_in_key:
            key_columns.append((position_in_key, oid, column.name))
    for _, oid, name in sorted(key_columns):
        tables[oid].key.append(name)


def _add_rules(connection: Connection, tables: dict[int, Table]) -> None:
    for oid, kind, name, definition, referenced in connection.rows(_RULES, [list(tables)]):
        if kind == "index":  # keep only what the rule's name and table do not say
            definition = re.sub(r"^CREATE (UNIQUE )?INDEX .*? USING (?:btree )?", r"\1", definition)
        references = tables[referenced].label if referenced in tables else ""
        tables[oid].rules.append(Rule(kind, name, definition, references))
