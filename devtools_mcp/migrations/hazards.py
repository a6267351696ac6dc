"""What can go wrong with a migration in production, judged from its SQL alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from devtools_mcp.databases.splitter import Statement
from devtools_mcp.migrations.engines import ENGINES, Engine
from devtools_mcp.migrations.hazard_texts import HAZARDS
from devtools_mcp.migrations.model import Step
from devtools_mcp.migrations.sql.script import role
from devtools_mcp.migrations.sql.shape import head, shape

Finding = tuple[str, str]  # a key of HAZARDS, and what it is about

_IF = r"(?:IF (?:NOT )?EXISTS )?"
_CONSTRAINT = r"ADD (?:CONSTRAINT (?:\S+ )?)?"
_NOT_A_COLUMN = r"(?!(?:CONSTRAINT|PRIMARY|UNIQUE|FOREIGN|CHECK|INDEX|KEY|PARTITION|FULLTEXT|EXCLUDE) )"
_STABLE_CALL = (
    r"(?:\S+\.)?(?:now|current_\w+|(?:transaction|statement)_timestamp|timezone|cast|jsonb?_build_\w+) "
)
_ROW_DATA = ("INSERT", "REPLACE", "COPY")  # these can be huge, and only their start matters

_CREATE_TABLE = rf"CREATE (?:\w+ ){{0,2}}(?:TABLE|MATERIALIZED VIEW) {_IF}(\S+)"
_ALTER_TABLE = rf"ALTER (?:\w+ )?TABLE {_IF}(?:ONLY )?(\S+) (.*)"
_CREATE_INDEX = rf"CREATE (UNIQUE )?INDEX (CONCURRENTLY )?({_IF})(?:(\S+) )?ON (?:ONLY )?(\S+)"
_REMOVE = rf"(DROP \w+|TRUNCATE)(?: TABLE| ONLY)* (CONCURRENTLY )?{_IF}(.*)"
_REWRITE = r"(?:VACUUM (?:\( )?FULL(?: \))?|CLUSTER|REINDEX (?:TABLE|INDEX)) ?(\S*)"
_WRITE = r"(?:WITH .*? \) )?(UPDATE|DELETE|INSERT)(?: OR \w+| IGNORE| FROM| INTO| ONLY)* (\S+)"
_ADD_COLUMN = rf"ADD {_NOT_A_COLUMN}(?:COLUMN )?{_IF}(\S+) (.*)"
_CHANGE_COLUMN = rf"(DROP|ALTER|RENAME|MODIFY|CHANGE) {_NOT_A_COLUMN}(?:COLUMN )?{_IF}(\S+) ?(.*)"
_REMOVAL_RULES = {
    "DROP TABLE": "drop_table",
    "TRUNCATE": "truncate",
    "DROP SCHEMA": "drop_schema",
    "DROP DATABASE": "drop_schema",
    "DROP INDEX": "plain_drop_index",
}


@dataclass(frozen=True)
class Hazard:
    rule: str
    kind: str  # loss, fails_on_data, blocks, breaks_clients or process
    migration: str
    line: int
    message: str
    safer: str
    subject: str


def find_hazards(steps: list[Step], engine: Engine) -> list[Hazard]:
    reviewer = _Reviewer(engine)
    lock_hazards = {rule for each in ENGINES.values() for rule in each.lock_hazards}
    of_other_engines = lock_hazards - engine.lock_hazards
    hazards = []
    for step in steps:
        for line, (rule, subject) in dict.fromkeys(reviewer.review(step)):
            if rule in of_other_engines:
                continue
            kind, template, safer = HAZARDS[rule]
            name = subject.replace('"', "")
            hazards.append(Hazard(rule, kind, step.name, line, template.format(name), safer, name))
    return hazards


def _match(pattern: str, words: str) -> re.Match[str] | None:
    return re.match(pattern, words, re.I)


def _has(pattern: str, words: str) -> bool:
    """Whether the pattern matches whole words anywhere."""
    return bool(re.search(rf"(?<![^ ])(?:{pattern})(?![^ ])", words, re.I))


def _key(name: str) -> str:
    return name.replace('"', "").lower().removeprefix("public.").removeprefix("main.")


def _outermost(words: str) -> list[str]:
    """The comma-separated parts of a statement, with `( )` for whatever is in parentheses."""
    depth = 0
    kept = []
    for word in words.split(" "):
        if word == ")":
            depth -= 1
        if depth <= 0:
            kept.append(word)
        if word == "(":
            depth += 1
    return " ".join(kept).split(" , ")


class _Reviewer:
    """Follows a plan's statements in order. A table that the plan itself makes has no rows or clients."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.new: set[str] = set()  # tables, indexes and `table.column`s
        self.rebuilt: set[str] = set()  # in this step
        self.locked: list[str] = []  # by the open transaction
        self.enum_values: list[str] = []  # added by the open transaction

    def review(self, step: Step) -> Iterator[tuple[int, Finding]]:
        """Each finding, with its line."""
        shapes = [self._shape_of(statement) for statement in step.statements]
        self.rebuilt = _rebuilt_tables(shapes)
        self._end_transaction()
        begin_line = 0  # of the file's own BEGIN, while its transaction is open
        for statement, words in zip(step.statements, shapes, strict=True):
            kind = role(statement, self.engine)
            findings = list(self._statement(words))
            if kind == "begin":
                if begin_line:
                    findings.append(("nested_transaction", ""))
                begin_line = statement.line
            elif kind in ("commit", "rollback"):
                begin_line = 0
            if not step.atomic and not begin_line:
                self._end_transaction()
            elif kind == "alone" and not self.engine.commits_implicitly:
                findings.append(("needs_no_transaction", " ".join(words.split(" ")[:3])))
            for finding in findings:
                yield statement.line, finding
        if begin_line:
            yield begin_line, ("open_transaction", "")

    def _shape_of(self, statement: Statement) -> str:
        if statement.sql.upper().startswith(_ROW_DATA):
            return head(statement, self.engine.name)
        return shape(statement.sql, self.engine.name)

    def _end_transaction(self) -> None:
        self.locked = []
        self.enum_values = []

    def _existed(self, name: str) -> bool:
        return _key(name) not in self.new

    def _statement(self, words: str) -> Iterator[Finding]:
        for value in self.enum_values:
            if value in words.split(" "):
                yield "enum_value_too_soon", value
        if found := _match(_CREATE_TABLE, words):
            self.new.add(_key(found[1]))
        elif found := _match(_ALTER_TABLE, words):
            yield from self._alter_table(found[1], found[2])
        elif found := _match(_CREATE_INDEX, words):
            yield from self._create_index(found)
        elif found := _match(_REMOVE, words):
            yield from self._remove(found[1].upper(), bool(found[2]), found[3])
        elif found := _match(r"RENAME TABLES? (.*)", words):
            for pair in found[1].split(" , "):
                names = pair.split(" ")
                yield from self._rename_table(names[0], names[-1])
        elif found := _match(r"ALTER TYPE (\S+) RENAME (VALUE \S+ )?", words):
            yield "rename", f"a value of {found[1]}" if found[2] else found[1]
        elif found := _match(rf"ALTER TYPE \S+ ADD VALUE {_IF}('\w+')", words):
            self.enum_values.append(found[1])
        elif found := _match(_REWRITE, words):
            if found[1].upper() != "CONCURRENTLY" and self._existed(found[1]):
                yield "table_rewrite", found[1] or "every table"
        else:
            yield from self._write(" , ".join(_outermost(words)))

    def _write(self, words: str) -> Iterator[Finding]:
        found = _match(_WRITE, words)
        if not found:
            return
        action, table = found[1].upper(), found[2]
        if self._existed(table) and action != "INSERT" and not _has("WHERE|JOIN|LIMIT", words):
            columns = re.findall(r"(?: SET| ,) (\S+) =", words, re.I)
            if action == "DELETE" or any(self._existed(f"{table}.{column}") for column in columns or ["*"]):
                yield f"unfiltered_{action.lower()}", table
        if self.locked and not (action == "INSERT" and _has("VALUES", words)):
            yield "backfill_under_lock", self.locked[0]

    def _create_index(self, found: re.Match[str]) -> Iterator[Finding]:
        unique, concurrently, if_missing, index, table = found.groups()
        self.new.add(_key(index or ""))
        if concurrently and if_missing:
            yield "invalid_index_kept", table
        if self._existed(table) and unique and _key(table) not in self.rebuilt:
            yield "new_unique", table
        if self._existed(table) and not concurrently:
            yield "plain_index", table

    def _remove(self, verb: str, concurrently: bool, rest: str) -> Iterator[Finding]:
        rule = None if concurrently else _REMOVAL_RULES.get(verb)
        for part in _outermost(rest):
            name = part.split(" ")[0]
            if not self._existed(name) or (verb == "DROP INDEX" and self._is_index_of_new_table(name)):
                continue
            is_rebuild = verb == "DROP TABLE" and _key(name) in self.rebuilt
            if rule and not is_rebuild:
                yield rule, name
            if _has("CASCADE", rest):
                yield "cascade", name

    def _is_index_of_new_table(self, index: str) -> bool:
        """PostgreSQL names an index after its table."""
        return any(_key(index).startswith(f"{table}_") for table in self.new)

    def _rename_table(self, old: str, new: str) -> Iterator[Finding]:
        if _key(new) in self.rebuilt and self._existed(new):
            self.new.discard(_key(old))
        elif not self._existed(old):
            self.new.add(_key(new))
        else:
            yield "rename", old

    def _alter_table(self, table: str, rest: str) -> Iterator[Finding]:
        if found := _match(r"RENAME (?:TO |AS )?(\S+)$", rest):
            yield from self._rename_table(table, found[1])
        elif self._existed(table):
            if not _match("VALIDATE ", rest):
                self.locked.append(table)
            online = _has("ALGORITHM (= )?(INSTANT|INPLACE|NOCOPY)", rest)
            for action in _outermost(rest):
                for rule, subject in [*self._column(table, action), *self._table(table, action)]:
                    if not (online and rule == "copy_algorithm"):
                        yield rule, subject

    def _column(self, table: str, action: str) -> Iterator[Finding]:
        if found := _match(_ADD_COLUMN, action):
            self.new.add(_key(f"{table}.{found[1]}"))
            yield from self._add_column(table, f"{table}.{found[1]}", found[2])
            return
        found = _match(_CHANGE_COLUMN, action)
        if not found:
            return
        verb, column, rest = found[1].upper(), f"{table}.{found[2]}", found[3]
        redefined = verb in ("MODIFY", "CHANGE")
        if (verb == "ALTER" and _match("SET NOT NULL", rest)) or (redefined and _has("NOT NULL", rest)):
            yield "set_not_null", column
        if not self._existed(column):
            return
        if verb == "DROP":
            yield "drop_column", column
            if _has("CASCADE", rest):
                yield "cascade", column
        if verb == "RENAME" or (verb == "CHANGE" and _key(rest.split(" ")[0]) != _key(found[2])):
            yield "rename", column
        if redefined or (verb == "ALTER" and _match("(SET DATA )?TYPE ", rest)):
            yield "change_type", column
            yield "copy_algorithm" if redefined else "type_rewrite", table

    def _add_column(self, table: str, column: str, definition: str) -> Iterator[Finding]:
        computed = _has(r"(SMALL|BIG)?SERIAL\d?|IDENTITY|STORED|PERSISTENT|AUTO_INCREMENT", definition)
        if _has("NOT NULL|PRIMARY KEY", definition) and not (computed or _has("DEFAULT|AS", definition)):
            yield "required_column", column
        volatile = _has(rf"DEFAULT (?!{_STABLE_CALL})(?!ARRAY )[\w.]+ \(", definition)
        if computed or (volatile and self.engine.volatile_default_rewrites):
            yield "column_rewrite", table

    def _table(self, table: str, action: str) -> Iterator[Finding]:
        if _match(_CONSTRAINT + "(UNIQUE|PRIMARY KEY|EXCLUDE) ", action):
            if not _match(r".*(UNIQUE|KEY) USING INDEX ", action):
                yield "new_unique", table
                yield "unique_under_lock", table
        elif _match(_CONSTRAINT + "(CHECK|FOREIGN KEY) ", action):
            if not _has("NOT VALID", action):
                yield "new_constraint", table
                yield "validated_under_lock", table
                yield "copy_algorithm", table
        elif _match("(DROP|TRUNCATE) PARTITION ", action):
            yield "drop_partition", table
        elif _match("SET (TABLESPACE|LOGGED|UNLOGGED|ACCESS METHOD)", action):
            yield "table_rewrite", table
        elif _match("CONVERT TO |ENGINE |DROP PRIMARY KEY|ALGORITHM (= )?COPY", action):
            yield "copy_algorithm", table


def _rebuilt_tables(shapes: list[str]) -> set[str]:
    """Both names of each table whose rows are copied to a new table that then takes its name."""
    made, filled, dropped = set(), set(), set()
    renamed = {}
    for words in shapes:
        if found := _match(rf"CREATE TABLE {_IF}(\S+)", words):
            made.add(_key(found[1]))
        elif found := _match(r"INSERT (?:OR \w+ )?INTO (\S+)", words):
            filled.add(_key(found[1]))
        elif found := _match(r"ALTER TABLE (\S+) RENAME TO (\S+)", words):
            renamed[_key(found[1])] = _key(found[2])
        elif found := _match(rf"DROP TABLE {_IF}(\S+)", words):
            dropped.add(_key(found[1]))
    rebuilt = set()
    for temporary, final in renamed.items():
        if temporary in made and temporary in filled and final in dropped:
            rebuilt |= {temporary, final}
    return rebuilt
