"""The tables, columns and other named things that migrations create, as their SQL spells it out."""

from collections.abc import Iterator
from typing import NamedTuple

from devtools_mcp.databases.schema import Schema
from devtools_mcp.migrations.model import Step
from devtools_mcp.migrations.rehearsal.lineage.syntax import Reader, parse, split_at

_KINDS = ("TABLE", "VIEW", "INDEX", "TRIGGER", "TYPE", "SEQUENCE")
_NO_COLUMN = ("PRIMARY", "FOREIGN", "UNIQUE", "CHECK", "INDEX", "KEY", "FULLTEXT", "SPATIAL", "PARTITION")


class Named(NamedTuple):
    kind: str
    name: str  # in lower case; that of a column, index, trigger or constraint starts with its table's

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def names_in(schema: Schema) -> set[Named]:
    names = set()
    for label, table in schema.tables.items():
        label = label.lower()
        names.add(Named("view" if "view" in table.kind else "table", label))
        names.update(Named("column", f"{label}.{column.name.lower()}") for column in table.columns)
        names.update(Named(rule.kind, f"{label}.{rule.name.lower()}") for rule in table.rules)
    for rule in schema.others:
        names.add(Named("type" if rule.kind == "enum" else rule.kind, rule.name.lower()))
    return names


def created_by(steps: list[Step], dialect: str) -> dict[str, list[Named]]:
    """By migration. What is first dropped or renamed was there before, and a down step should leave it."""
    created: dict[str, list[Named]] = {}
    replaced: set[str] = set()
    for step in steps:
        for statement in step.statements:
            words = parse(statement.sql, dialect)
            if any(word.key in ("DROP", "RENAME", "CHANGE") for word in words):
                replaced.update(word.value.lower() for word in words if word.is_name)
                continue
            for each in _created(Reader(words), replaced):
                created.setdefault(step.name, []).append(each)
    return created


def _created(reader: Reader, replaced: set[str]) -> Iterator[Named]:
    if reader.take("CREATE"):  # not OR REPLACE, which may change what was there
        reader.skip("UNIQUE", "VIRTUAL", "MATERIALIZED", "UNLOGGED")
        kind = reader.next().key
        reader.skip("CONCURRENTLY")
        name = _name(reader)
        if kind not in _KINDS or name.rpartition(".")[2] in replaced:
            return
        if kind in ("INDEX", "TRIGGER"):
            reader.until({"ON"})
            reader.skip("ON", "ONLY")
            table = _name(reader)
            if table.rpartition(".")[2] in replaced:  # a table that is rebuilt gets its old ones again
                return
            name = f"{table}.{name}"
        yield Named(kind.lower(), name)
    elif reader.take("ALTER", "TABLE"):
        reader.skip("IF", "EXISTS", "ONLY")
        table = _name(reader)
        for action in map(Reader, split_at(reader.rest(), {","})):
            if not action.take("ADD") or action.peek().key in _NO_COLUMN:
                continue
            kind = "constraint" if action.take("CONSTRAINT") else "column"
            action.skip("COLUMN")
            name = _name(action)
            if name not in replaced:
                yield Named(kind, f"{table}.{name}")


def _name(reader: Reader) -> str:
    reader.take("IF", "NOT", "EXISTS")
    name = ".".join(word.value.lower() for word in reader.dotted_name())
    return name.removeprefix("public.").removeprefix("main.")
