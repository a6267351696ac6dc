"""Whether a statement could affect a server beyond the database that it runs in."""

import re
from collections.abc import Callable

from devtools_mcp.databases.lexer import string_content
from devtools_mcp.databases.mentions import Mentions
from devtools_mcp.databases.splitter import split

_SERVER_COMMANDS = {
    *("USE", "CALL", "EXECUTE", "PREPARE", "LOAD", "KILL", "SHUTDOWN", "FLUSH", "PURGE", "XA", "INSTALL"),
    *("UNINSTALL", "CHANGE", "STOP", "REASSIGN", "IMPORT", "BINLOG", "BACKUP", "CLONE", "RESTART"),
    "CHECKPOINT",
}
_SERVER_OBJECTS = {
    *("DATABASE", "ROLE", "USER", "GROUP", "SYSTEM", "TABLESPACE", "SERVER", "SUBSCRIPTION"),
    *("FOREIGN", "LANGUAGE", "INSTANCE", "OWNED", "LOGFILE", "RESOURCE"),
}
_DEFINING = ("CREATE", "ALTER", "DROP", "RENAME")
_BEFORE_A_STATEMENT = ("", ";", "THEN", "ELSE", "BEGIN", "LOOP", "ROW", "DO", ")", "FOR")
_SERVER_NAMES = re.compile(
    r"""dblink\w* | \w+_fdw | pg_(?:terminate|cancel)_backend | pg_reload_conf | pg_(?:read|ls|file|write)_\w+
    | lo_(?:import|export) | pg_\w*replication\w* | pg_stat_reset\w* | pg_promote | pg_switch_wal | pg_authid
    | pg_auth_members | pg_database | pg_db_role_setting | \w+_to_xml\w* | ts_stat | ts_rewrite | crosstab\d?
    | pl(?:python|perl|tcl)\d?u | adminpack | pg_cron | pg_net | load_file | outfile | dumpfile | soname""",
    re.VERBOSE,
)


def reaches_outside(sql: str, dialect: str, other_databases: frozenset[str]) -> str:
    """What in the SQL could do so, in a few words. Empty if nothing could."""
    for each in split(sql, dialect):
        statement = Mentions(each.sql, dialect)
        if statement.key(0) in _SERVER_COMMANDS:
            return statement.key(0)
        if found := _on_any_server(statement) or _BY_DIALECT[dialect](statement, other_databases):
            return found
    return ""


def _on_any_server(statement: Mentions) -> str:
    for name in sorted(statement.all):
        if _SERVER_NAMES.fullmatch(name):
            return name
    for at, key in enumerate(statement.keys):
        before, after = statement.key(at - 1), statement.key(at + 1)
        starts_statement = before in _BEFORE_A_STATEMENT
        if starts_statement and (kind := _object_defined(statement, at)) in _SERVER_OBJECTS:
            return f"{key} {kind}"
        if starts_statement and key in ("GRANT", "REVOKE") and "ON" not in _rest_of_statement(statement, at):
            return key  # of a role
        if before == "ON" and key in ("DATABASE", "ROLE", "TABLESPACE", "PARAMETER") and after != ".":
            return f"ON {key}"
        if key == "EXECUTE" and after not in ("FUNCTION", "PROCEDURE", "ON", ","):
            return "EXECUTE"
        if starts_statement and key == "COPY" and _copies_a_file(statement, at):
            return "COPY with a file or a program"
        if (key, after) == ("U", "&"):
            return "U&"
    return ""


def _object_defined(statement: Mentions, at: int) -> str:
    """The kind of object that a CREATE, ALTER, DROP or RENAME at this position is about."""
    is_part_of_alter = at > 0 and statement.key(0) == "ALTER"  # `ALTER TABLE t DROP language` names a column
    if statement.key(at) not in _DEFINING or is_part_of_alter:
        return ""
    if statement.key(at + 1) == "OR":  # CREATE OR REPLACE
        return statement.key(at + 3)
    return statement.key(at + 1)


def _rest_of_statement(statement: Mentions, at: int) -> list[str]:
    rest = statement.keys[at:]
    return rest[: rest.index(";")] if ";" in rest else rest


def _copies_a_file(statement: Mentions, start: int) -> bool:
    for at, word in enumerate(statement.words[start:], start):
        if statement.key(at - 1) in ("TO", "FROM") and (
            word.kind == "string" or word.key in ("PROGRAM", "U")
        ):
            return True
    return False


def _on_postgresql(statement: Mentions, other_databases: frozenset[str]) -> str:
    """Looks into a routine's body, which runs now (DO) or can be called by the next statement."""
    defines_routine = statement.key(0) == "CREATE" and {"FUNCTION", "PROCEDURE"} & set(statement.keys[:4])
    if statement.key(0) != "DO" and not defines_routine:
        return ""
    for at, word in enumerate(statement.words):
        if statement.key(at - 1) == "LANGUAGE":
            if word.value.lower() not in ("sql", "plpgsql"):
                return f"LANGUAGE {word.value[:20]}"
        elif word.kind == "string":
            if word.text[0] not in "$'" or statement.key(at - 1) == "&":
                return "a body with escapes"
            body = Mentions(string_content(word), "postgresql")
            if found := _on_any_server(body):
                return found
            if _holds_another_body(body):
                return "a body within a body"
    return ""


def _holds_another_body(body: Mentions) -> bool:
    for at, key in enumerate(body.keys):
        if key in ("FUNCTION", "PROCEDURE") and body.key(at - 1) in ("CREATE", "REPLACE"):
            return True
        if key == "DO" and body.key(at + 1) not in ("NOTHING", "UPDATE", "INSTEAD", "ALSO"):
            return True
    return False


def _on_mysql(statement: Mentions, other_databases: frozenset[str]) -> str:
    for at in range(len(statement.words)):
        if found := _mysql_word(statement, at, other_databases):
            return found
    return ""


def _mysql_word(statement: Mentions, at: int, other_databases: frozenset[str]) -> str:
    before, key, after = statement.key(at - 1), statement.key(at), statement.key(at + 1)
    kind = _object_defined(statement, at)
    if kind in _SERVER_OBJECTS or kind in ("SCHEMA", "EVENT"):
        return f"{key} {kind}"
    if after == "." and statement.name(at) in other_databases:
        return f"the database {statement.name(at)}"
    if key in ("GLOBAL", "PERSIST", "PERSIST_ONLY") and before in ("SET", "@", ","):
        return f"SET {key}"
    if (key, after) == ("ON", "SCHEDULE"):
        return "an event"
    if (before, key) == ("SET", "PASSWORD") and at == 1:
        return "SET PASSWORD"
    if key == "DIRECTORY" and before in ("DATA", "INDEX"):
        return f"{before} DIRECTORY"
    if key in ("FEDERATED", "CONNECT", "SPIDER", "S3") and "ENGINE" in (before, statement.key(at - 2)):
        return f"ENGINE={key}"
    if before not in _BEFORE_A_STATEMENT:
        return ""
    is_server_command = key in _SERVER_COMMANDS and key not in ("CHANGE", "USE", "CALL")
    if (
        is_server_command
        or key in ("RESET", "GRANT", "REVOKE")
        or (key == "START" and after != "TRANSACTION")
    ):
        return key
    return ""


_BY_DIALECT: dict[str, Callable[[Mentions, frozenset[str]], str]] = {
    "postgresql": _on_postgresql,
    "mysql": _on_mysql,
}
