"""What a file's name and first lines say about the rest of it: `db_password.txt`, or a CSV's heading."""

from collections.abc import Iterator
from typing import NamedTuple

from devtools_mcp.redaction.candidates import next_candidate
from devtools_mcp.redaction.masks import CONTEXT, OPENING, Span
from devtools_mcp.redaction.names import kind_of, names_an_identifier
from devtools_mcp.redaction.patterns import LONGEST, compiled, word_set
from devtools_mcp.redaction.tables import Table, find_in_rows, secret_in_cell, table_with_heading
from devtools_mcp.redaction.values import is_digest, is_generated, is_location, is_placeholder, is_stock

_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".psv")
_LINES_TO_HEADING = 6  # a title may come first, or Excel's `sep=;`
# Of files that hold data. Source code that is named `token.py` only deals with tokens.
_DATA_ENDINGS = word_set("""
    b64 bak cfg conf dat default dev hex ini json local old prod production properties staging test text toml
    txt xml yaml yml
""")
_SECRET_FOLDERS = word_set("secret secrets credentials creds passwords")
_LONE_WORD = rf"(?m)^[ \t]*+(?![A-Za-z_.-]+=[^=\n]|-----|[{{\[<])(\S{{6,{LONGEST}}}+)(?<![:,])[ \t\r]*+$"
_SHORTEST_GENERATED = 18
_LONGEST_LABEL = 60


class FileRules(NamedTuple):
    kind: str | None  # of the secret that the file is named for
    is_one_password: bool  # the file is one word, so that is the password, however it reads
    table: Table | None

    def find(self, text: str) -> Iterator[Span]:
        if self.table:
            yield from find_in_rows(text, self.table)
        if self.kind:
            for word in compiled(_LONE_WORD).finditer(text):
                if self.is_one_password and not _is_stand_in(word[1]):
                    yield Span(word.start(1), word.end(1), CONTEXT, self.kind)
                yield from secret_in_cell(word[1], word.start(1), self.kind)
            yield from _generated_values(text, self.kind)


def rules_for(path: str, head: str) -> FileRules | None:
    """`head` is the start of the file's text. None for the usual file, which needs no rule of its own."""
    table = _table_in(head) if path.lower().endswith(_TABLE_ENDINGS) else None
    kind = kind_of_file(path)
    if kind and ("PUBLIC KEY" in head or "BEGIN CERTIFICATE" in head):
        kind = None
    if kind is None and table is None:
        return None
    return FileRules(kind, kind == "password" and len(head.split(maxsplit=1)) == 1, table)


def may_have_rules(path: str) -> bool:
    """If not, `rules_for` needs no `head`."""
    return path.lower().endswith(_TABLE_ENDINGS) or kind_of_file(path) is not None


def kind_of_file(path: str) -> str | None:
    """What a path says that its file holds: `db_password.txt`, `jwt.secret`, `secrets/stripe`."""
    folder, _, name = path.rpartition("/")
    stem, _, ending = name.lstrip(".").rpartition(".")
    if not stem:
        stem = ending
    elif kind := kind_of(ending):
        return kind
    elif ending.lower() not in _DATA_ENDINGS:
        return None
    if kind := kind_of(stem) or kind_of(stem.upper()):
        return kind
    is_among_secrets = not _SECRET_FOLDERS.isdisjoint(folder.lower().replace(".", "").split("/"))
    return "secret" if is_among_secrets and not names_an_identifier(stem) else None


def _table_in(head: str) -> Table | None:
    """The widest of the first lines that could be the heading."""
    lines = head.split("\n", _LINES_TO_HEADING)[:_LINES_TO_HEADING]
    tables = [table for line in lines if (table := table_with_heading(line, is_surely_table=True))]
    return max(tables, key=lambda table: table.width, default=None)


def _is_stand_in(word: str) -> bool:
    return OPENING in word or is_placeholder(word) or is_stock(word) or is_location(word)


def _generated_values(text: str, kind: str) -> Iterator[Span]:
    position = 0
    while found := next_candidate(text, position, len(text)):
        position = found.end
        label = text[max(found.start - _LONGEST_LABEL, 0) : found.start].rpartition("\n")[2]
        if len(found.value) < _SHORTEST_GENERATED or names_an_identifier(label.rpartition(",")[2]):
            continue
        if is_generated(found.value) and not is_digest(found.value):
            yield Span(found.start, found.end, CONTEXT, kind)
