"""Rules that need no database. tests/queries/test_tools.py tries `hide` on real ones."""

import pytest

from devtools_mcp.databases.connection import SqlError
from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.databases.masking import is_secret_column
from devtools_mcp.databases.schema import Column, Schema, Table

COLUMNS = [
    Column("id", ""),
    Column("Email", ""),
    Column("domain", "", default="lower(email)", generated=True),
]
SCHEMA = Schema(
    {
        "users": Table("public", "users", "users", columns=COLUMNS),
        "pay.cards": Table("pay", "cards", "pay.cards"),
    }
)


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("USERS", {"pay.cards": []}),
        ("pay.*", {"users": ["id", "Email", "domain"]}),
        ("cards", {"users": ["id", "Email", "domain"]}),
        ('public."users".email', {"users": ["id"], "pay.cards": []}),
        ("*.email", {"users": ["id"], "pay.cards": []}),
    ],
)
def test_patterns(pattern, left):
    hiding = Hiding([pattern], SCHEMA, "postgresql")
    assert {
        label: [c.name for c in table.columns] for label, table in hiding.visible().tables.items()
    } == left
    assert hiding.unmatched() == []


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            'invalid input syntax for type integer: "zq "zq" zq"',
            "invalid input syntax for type integer: [hidden]",
        ),
        ("Duplicate entry 'o'zq' for key 'PRIMARY'", "Duplicate entry [hidden] for key 'PRIMARY'"),
        ("Can't parse 'id' zq 'id'' here", None),
        ("value 4111111 is out of bounds", "value [hidden] is out of bounds"),
        ('column "id" of relation "users" contains null values', "same"),
    ],
)
def test_an_error_quotes_names_but_no_values(message, shown):
    error = SqlError("sql_error", message, detail="Key (email)=(zq) is duplicated.")
    concealed = Hiding(["users.email"], SCHEMA, "postgresql").conceal_error(error, "ALTER TABLE users")
    assert concealed.detail == ""
    assert "zq" not in concealed.message
    assert shown is None or concealed.message == (message if shown == "same" else shown)


def test_a_message_that_the_project_raised_is_withheld():
    error = SqlError("sql_error", "bad address zq", state="P0001")
    assert "zq" not in Hiding(["users.email"]).conceal_error(error, "UPDATE users SET id = 1").message
    assert "zq" in Hiding([]).conceal_error(error, "UPDATE users SET id = 1").message


def test_a_traceback_keeps_its_frames():
    text = '  File "env.py", line 12\nIntegrityError: no\n'
    text += "DETAIL:  Failing row contains (1, zq\nzq).\n\n[parameters: (zq,)]"
    concealed = Hiding(["users.email"]).conceal(text)
    assert "zq" not in concealed
    assert concealed.startswith('  File "env.py", line 12\nIntegrityError: no\n')


def test_secret_columns_are_known_by_name():
    secret = ["password", "passwordHash", "encrypted_password", "password_digest", "API_KEY", "refresh_token"]
    plain = ["password_changed_at", "token_count", "secretary", "key", "commit_hash", "basalt"]
    assert [name for name in secret + plain if is_secret_column(name)] == secret
