"""The shape of a database, the same for every engine."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    nullable: bool = True
    default: str | None = None
    generated: bool = False  # `default` is then its expression, where the engine tells it
    comment: str = ""


@dataclass(frozen=True)
class Rule:
    """An index, a constraint, a trigger or a policy."""

    kind: str
    name: str
    definition: str
    references: str = ""  # the label of the table that a foreign key points at


@dataclass
class Table:
    schema: str
    name: str
    label: str  # the name, with its schema unless that is the default one
    kind: str = "table"  # or view, materialized view, partitioned table, foreign table, virtual table
    columns: list[Column] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    definition: str = ""  # a view's query
    parent: str = ""  # the label of the table that this one is a partition, child or shadow of
    rows: int | None = None  # the engine's estimate
    comment: str = ""

    @property
    def holds_rows(self) -> bool:
        """Whether dropping it can lose rows. A partition's rows are counted under its parent."""
        return self.kind in ("table", "partitioned table", "virtual table")


@dataclass
class Schema:
    tables: dict[str, Table] = field(default_factory=dict)  # by label
    others: list[Rule] = field(default_factory=list)  # enums, functions, sequences, extensions, ...


def routine_name(rule: Rule) -> str:
    """A function's or procedure's name, without its schema and arguments. Empty for anything else."""
    if rule.kind not in ("function", "procedure"):
        return ""
    qualified = rule.name.partition("(")[0]
    return qualified.rpartition(".")[2].casefold()
