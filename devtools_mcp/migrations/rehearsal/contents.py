"""A table's values, as hashes."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.databases.schema import Table

Hashes = Sequence[int]  # a column: one for each row, and 0 for NULL
Columns = dict[str, Hashes]

_HASH_BYTES = 8


@dataclass(frozen=True)
class Contents:
    """They are kept in a file, so that only the tables being compared are in memory."""

    table: Table
    rows: int
    file: Path

    @classmethod
    def store(cls, table: Table, columns: list[bytes], file: Path) -> "Contents":
        with open(file, "wb") as out:
            out.writelines(columns)
        rows = len(columns[0]) // _HASH_BYTES if columns else 0
        return cls(table, rows, file)

    def load(self) -> Columns:
        columns: Columns = {}
        with open(self.file, "rb") as source:
            for column in self.table.columns:
                columns[column.name] = array("q", source.read(_HASH_BYTES * self.rows))
        return columns
