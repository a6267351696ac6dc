"""What a statement names, judged by its tokens. Whatever is not understood counts as a use."""

from collections.abc import Collection
from dataclasses import dataclass

from devtools_mcp.databases.lexer import Token, tokens

_CLAUSES = {"WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR", "RETURNING"}
_AFTER_FROM = _CLAUSES | {"UNION", "EXCEPT", "INTERSECT", ";"}
_BEFORE_A_TABLE = {"FROM", "JOIN", "STRAIGHT_JOIN", ",", "("}
_NO_ALIAS = _AFTER_FROM | {"ON", "USING", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "TABLESAMPLE"}


@dataclass(eq=False)
class _Select:
    """One SELECT of a statement. Two tokens are in the same SELECT if they share this object."""

    in_from: bool = False  # whether the scan is in its FROM clause


class Mentions:
    """A statement's tokens. `at` is always an index into them, and may lie outside."""

    def __init__(self, sql: str, dialect: str) -> None:
        self.sql = sql
        self.dialect = dialect
        self.words = tokens(sql, dialect)
        self.keys = [word.key for word in self.words]
        self.names = [self._name_of(word) for word in self.words]
        self.all = set(self.names) - {""}

    def key(self, at: int) -> str:
        """The keyword or symbol there, in capitals. Empty for any other token."""
        return self.keys[at] if 0 <= at < len(self.keys) else ""

    def name(self, at: int) -> str:
        """The identifier there, unquoted and case-folded. Empty for any other token."""
        return self.names[at] if 0 <= at < len(self.names) else ""

    def uses_only_columns(self, table: str, allowed: Collection[str], hidden: Collection[str]) -> bool:
        """Whether `table` is used through its `allowed` columns alone: no `*`, no whole row, no renaming."""
        selects, table_positions = self._structure()
        uses = {at for at in table_positions if self.names[at] == table}
        alias_positions = self._alias_positions(uses)
        if alias_positions is None:
            return False
        declarations = uses | alias_positions
        table_names = {table} | {self.names[at] for at in alias_positions}
        selects_of_table = {selects[at] for at in uses}

        for at, name in enumerate(self.names):
            sees_table = selects[at] in selects_of_table
            if sees_table and self._takes_every_column(at):
                return False
            if at in declarations:
                continue
            is_label = self.key(at - 1) == "AS"
            if name in hidden and not is_label and self._may_belong_to(at, table_names):
                return False
            if name not in table_names:
                continue
            if self.key(at + 1) == ".":
                if self.name(at + 2) not in allowed:
                    return False
            elif not is_label:
                # The table's name by itself means a whole row, unless it has a column of that name too.
                is_column = name in allowed and sees_table and self.key(at - 1) != "TABLE"
                if not is_column:
                    return False
        return True

    def _alias_positions(self, uses: set[int]) -> set[int] | None:
        """Where these uses of a table get an alias. None if one reaches columns without naming them."""
        positions = set()
        for at in uses:
            alias = at + 2 if self.key(at + 1) == "AS" else at + 1
            if self.key(alias) in ("*", "(", "NATURAL"):
                return None
            if self.name(alias) and self.key(alias) not in _NO_ALIAS:
                if self.key(alias + 1) == "(":  # `users AS u(a, b)` renames the columns
                    return None
                positions.add(alias)
        return positions

    def _qualifier(self, at: int) -> str:
        """The `u` of `u.email`."""
        return self.name(at - 2) if self.key(at - 1) == "." else ""

    def _may_belong_to(self, at: int, table_names: set[str]) -> bool:
        qualifier = self._qualifier(at)
        return not qualifier or qualifier in table_names

    def _takes_every_column(self, at: int) -> bool:
        """A bare `*` in a SELECT list, or a NATURAL join, which compares all columns of the same name."""
        if self.key(at) == "*":
            return not self._qualifier(at) and self.key(at + 1) in ("FROM", ",", "INTO")
        return self.key(at) == "NATURAL"

    def _structure(self) -> tuple[list[_Select | None], set[int]]:
        """The SELECT that each token is directly in, and the positions where a FROM clause names a table."""
        selects: list[_Select | None] = []
        table_positions = set()
        stack: list[_Select | None] = [None]  # one entry for each open parenthesis
        for at in range(len(self.words)):
            key = self._keyword(at)
            current = stack[-1]
            at_table = current is not None and current.in_from and self._starts_table(at)
            if key in ("(", "["):
                # Only PostgreSQL lets a join in parentheses take an alias, which would rename its columns.
                stays_in_from = at_table and self.dialect != "postgresql"
                stack.append(current if stays_in_from else None)
            elif key in (")", "]") and len(stack) > 1:
                stack.pop()
            elif key == "SELECT" and not (self.key(at - 1) == "AS" and current):
                stack[-1] = _Select()
            elif current and key == "FROM" and not self._is_distinct_from(at):
                current.in_from = True
            elif current and key in _AFTER_FROM:
                current.in_from = False
            elif at_table and self.key(at + 1) != ".":
                table_positions.add(at)
            selects.append(stack[-1])
        return selects, table_positions

    def _keyword(self, at: int) -> str:
        """Like `key`, but empty where a keyword serves as a name: `t.order`, `AS limit`."""
        key = self.key(at)
        previous = self.key(at - 1)
        if (previous, key) == ("AS", "SELECT"):  # as in CREATE VIEW
            return key
        if previous in ("AS", ".") and self.names[at]:
            return ""
        return key

    def _starts_table(self, at: int) -> bool:
        while self.key(at - 1) == ".":  # back to the start of `schema.table`
            at -= 2
        if self.key(at - 1) == "ONLY":
            at -= 1
        return self.key(at - 1) in _BEFORE_A_TABLE and not self._is_distinct_from(at - 1)

    def _is_distinct_from(self, at: int) -> bool:
        """Whether this is the FROM of the operator `IS [NOT] DISTINCT FROM`."""
        return self.key(at) == "FROM" and self.key(at - 1) == "DISTINCT" and self.key(at - 2) in ("IS", "NOT")

    def _name_of(self, word: Token) -> str:
        # MySQL's ANSI_QUOTES mode reads "..." as a name.
        may_be_name = self.dialect == "mysql" and word.text[0] == '"'
        if word.kind in ("word", "name") or may_be_name:
            return word.value.casefold()
        return ""
