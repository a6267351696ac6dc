"""From a file's SQL to the transactions that it runs in."""

import re
from dataclasses import dataclass
from typing import Literal

from devtools_mcp.databases.splitter import Statement, split
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.engines import Engine
from devtools_mcp.migrations.sql.shape import head

# What a format does with a file. `alone` is a statement that cannot run in a transaction.
#   always:      one transaction, in which an `alone` statement fails, as it does in the format's own tool
#   around:      one transaction, which an `alone` statement interrupts
#   if_possible: one transaction, or none if there is an `alone` statement
#   never:       only the transactions that the file itself begins
Wrap = Literal["always", "around", "if_possible", "never"]

Role = Literal["begin", "commit", "rollback", "alone", "plain"]

_BEGIN = re.compile(r"BEGIN\b(?! NOT ATOMIC)|START TRANSACTION\b", re.I)
_END = re.compile(r"(COMMIT|END|ROLLBACK|ABORT)\b(?!.* TO | PREPARED)", re.I)


@dataclass(frozen=True)
class Body:
    """The part of a file that runs. Other lines are blank, so that line numbers hold."""

    text: str
    wrap: Wrap


@dataclass
class Block:
    """A transaction, or (without `begin`) one statement that commits by itself."""

    statements: list[Statement]
    begin: str = ""
    rolls_back: bool = False


@dataclass
class Script:
    statements: list[Statement]  # as written, with BEGIN and COMMIT
    blocks: list[Block]

    @property
    def atomic(self) -> bool:
        return len(self.blocks) == 1 and bool(self.blocks[0].begin) and not self.blocks[0].rolls_back

    @property
    def size(self) -> int:
        """How many statements it has, without BEGIN and COMMIT."""
        return sum(len(block.statements) for block in self.blocks)


def role(statement: Statement, engine: Engine) -> Role:
    words = head(statement, engine.name)
    if _BEGIN.match(words):
        return "begin"
    if end := _END.match(words):
        return "commit" if end[1].upper() in ("COMMIT", "END") else "rollback"
    return "alone" if engine.runs_alone.match(words) else "plain"


def build(body: Body, engine: Engine, path: str) -> Script:
    statements = [each for each in split(body.text, engine.name) if _is_sql(each, path)]
    blocks = _group(statements, body.wrap, engine)
    return Script(statements, blocks or [Block([], "BEGIN")])


def _group(statements: list[Statement], wrap: Wrap, engine: Engine) -> list[Block]:
    roles = [role(statement, engine) for statement in statements]
    if engine.commits_implicitly and wrap != "never":
        wrap = "if_possible"
    is_wrapped = wrap in ("always", "around") or (wrap == "if_possible" and "alone" not in roles)
    alone_interrupts = wrap == "around" or engine.commits_implicitly

    blocks: list[Block] = []
    own_begin = ""  # the file's own BEGIN, while its transaction is open
    open_block: Block | None = None
    for statement, kind in zip(statements, roles, strict=True):
        in_transaction = is_wrapped or bool(own_begin)
        if kind == "begin":
            own_begin = statement.sql
        elif kind in ("commit", "rollback"):
            if open_block:
                open_block.rolls_back = kind == "rollback"
            open_block = None
            if not head(statement, engine.name).upper().endswith("AND CHAIN"):
                own_begin = ""
        elif not in_transaction or (kind == "alone" and alone_interrupts):
            blocks.append(Block([statement]))
            open_block = None
        elif open_block:
            open_block.statements.append(statement)
        else:
            open_block = Block([statement], own_begin or "BEGIN")
            blocks.append(open_block)
    return blocks


def _is_sql(statement: Statement, path: str) -> bool:
    if not statement.sql.startswith("\\"):
        return True
    if re.match(r"\\(un)?restrict\b", statement.sql):  # pg_dump writes these for psql alone
        return False
    raise DevtoolsError(
        "invalid_migration",
        f"{path}:{statement.line} is a shell's command ({statement.sql.split()[0][:20]}), not SQL.",
        "Write it as SQL.",
    )
