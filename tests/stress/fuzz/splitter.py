"""The SQL splitter loses nothing, keeps the order and the lines, and agrees with SQLite's own."""

import sqlite3

from devtools_mcp.databases.splitter import split, tokens

SEEDS = [
    b"CREATE TABLE a (b TEXT DEFAULT ';''', \"c;\" INT, `d;` INT, [e;] INT); -- f;\n/* g; */ SELECT 1.5;",
    b"CREATE TEMP TRIGGER t AFTER INSERT ON a BEGIN\nSELECT CASE WHEN 1 THEN 2 END;\nEND;\nSELECT 1;",
    b"DO $x$ BEGIN; END $x$;\n\\set a 1\nCOPY a FROM STDIN;\n1;2\n\\.\nSELECT E'\\';' /* /* ; */ */;",
    b"CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; END;\nCREATE RULE r AS ON x DO (a; b);",
    b"DELIMITER $$\nCREATE PROCEDURE p() BEGIN SELECT 1; END$$\nDELIMITER ;\n/*!50003 SET a = 1 */; # b;",
    b"CREATE PROCEDURE p() l: BEGIN\nIF a THEN REPEAT SET b = 1; UNTIL c END REPEAT; END IF; END; SELECT 1;",
]
WORDS = [
    *b"; ' \" ` [ ] $$ $x$ /* */ /*! -- # \\ ( ) \\. \xc2\xa0 \xc4\xb1 \xef\xbb\xbf".split(b" "),
    *(b" %s " % word for word in b"BEGIN END CASE CREATE TRIGGER EXPLAIN TEMP DELIMITER".split()),
    *(b"\n", b"\r", b"\f", b"\x0b", b"\x1c"),
]


def check(data):
    text = data.decode(errors="replace")
    for dialect in ("sqlite", "postgresql", "mysql"):
        statements, position = split(text, dialect), 0
        kept = []
        for statement in statements:
            start = text.index(
                statement.sql, text.index(statement.comments, position) + len(statement.comments)
            )
            assert statement.sql and statement.line >= text.count("\n", 0, start) + 1
            assert statement.line <= text.count("\n", 0, text.rindex(statement.sql)) + 1
            position = start + len(statement.sql)
            # In MySQL `--;` is two minus signs, but `--` at the very end is a comment.
            delimiter = ";" if text[position - 2 : position + 1] == "--;" else ""
            kept += words(statement.sql + delimiter, dialect)
        # A client's own commands and rows are not SQL.
        if dialect == "sqlite" or not any(word in text.lower() for word in ("\\", "stdin", "delimiter")):
            assert words(text, dialect) == kept
    # sqlite3_complete() skips any words after EXPLAIN, and SQLite refuses the other two.
    if not any(odd in text.upper() for odd in ("EXPLAIN", "\0", "\v")):
        for statement in split(text, "sqlite")[:-1]:
            whole = statement.sql + "\n;"
            ends = [at + 1 for at, letter in enumerate(whole) if letter == ";"]
            assert [end for end in ends if sqlite3.complete_statement(whole[:end])] == [len(whole)]


def words(text, dialect):
    """White space at the very end of a statement may go."""
    return [word for token in tokens(text, dialect) if (word := token.text.rstrip()) not in ("", ";")]
