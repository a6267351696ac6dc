"""Checks an agent's query, and converts its placeholders.

The engine is what keeps a query from writing. The checks here give clearer errors, and stop what a read-only
transaction lets a strong credential do, such as reading the server's files.
"""

import re
from collections.abc import Sequence

from devtools_mcp.databases.mentions import Mentions
from devtools_mcp.databases.splitter import split
from devtools_mcp.databases.values import Value
from devtools_mcp.errors import DevtoolsError

_READS = {"SELECT", "WITH", "VALUES", "TABLE", "(", "EXPLAIN", "SHOW", "DESCRIBE", "DESC", "PRAGMA"}
_SIDE_EFFECTS = re.compile(
    r"""pg_(?:read_(?:binary_)?file|ls_\w+|stat_file|file_\w+|logdir_ls|(?:terminate|cancel)_backend|reload_conf)
    | pg_(?:rotate_logfile|promote|switch_wal|(?:start|stop)_backup|backup_\w+|wal_replay_\w+|log_\w+)
    | pg_(?:create|drop|copy)_\w+ | pg_(?:replication|logical)_\w+ | pg_stat\w*_reset\w*
    | pg_(?:try_)?advisory_\w+
    | lo_(?:import|export|creat|create|unlink|put|from_bytea) | dblink\w* | set_config | query_to_xml\w*
    | ts_stat | ts_rewrite | crosstab\d? | load_file | get_lock | sys_(?:exec|eval)
    | load_extension | fts3_tokenizer""",
    re.VERBOSE,
)
_PASSWORD_CATALOGS = {"pg_authid", "pg_shadow", "pg_user_mapping", "pg_user_mappings", "global_priv"}
_MYSQL_FILE_OR_COMMENT = re.compile(r"(?i)/\*M?!|(?:outfile|dumpfile)\b|load_file")
# The first style that a query uses counts. The group holds the placeholder's number, if it has one.
_PLACEHOLDER_STYLES = (re.compile(r"[$?](\d{1,4})"), re.compile(r"\?()"), re.compile(r"%s\b()"))


def prepare(sql: str, params: Sequence[Value], dialect: str) -> tuple[Mentions, list[Value]]:
    """The one statement in `sql` with the engine's own placeholders, and its values in their order."""
    statements = split(sql.removeprefix("\ufeff"), dialect)
    if len(statements) != 1:
        raise _refused(f"`sql` holds {len(statements)} statements.", "Send exactly one.")
    query = Mentions(statements[0].sql, dialect)
    if "\0" in sql:
        raise _refused("`sql` holds a NUL character.", "Take it out.")
    if query.key(0) not in _READS:
        raise _refused(
            f"{query.key(0)[:20] or 'That'} is not a query: this tool only reads.",
            "Start with SELECT, WITH or EXPLAIN. To change the database, write a migration.",
        )
    if what := _side_effect(query):
        raise _refused(f"{what} can reach beyond the database's rows, even when read-only.", "Leave it out.")
    return _with_placeholders(query, params)


def _side_effect(query: Mentions) -> str:
    """What in the query can reach beyond the rows, worded for the refusal. Empty if nothing can."""
    for at, name in enumerate(query.names):
        if name in _PASSWORD_CATALOGS or _is_unsafe_function(query, at):
            return f"`{name}`"
        if name in ("outfile", "dumpfile"):
            return f"INTO {name.upper()}"
        if _starts_escaped_name(query, at):
            return 'A name written as U&"..."'
    if query.dialect == "mysql" and _MYSQL_FILE_OR_COMMENT.search(_without_quoted(query)):
        return "An executable comment or a file"
    return ""


def _is_unsafe_function(query: Mentions, at: int) -> bool:
    name = query.names[at]
    if not _SIDE_EFFECTS.fullmatch(name):
        return False
    # PostgreSQL also calls a function that is written like a field: ('/etc/passwd').pg_read_file
    is_field = query.key(at - 2) == ")" and query.key(at - 1) == "."
    if is_field or query.key(at + 1) == "(":
        return True
    # Not plainly a call. A single word may be a column, and pg_replication_slots is a harmless view.
    return "_" in name and not name.startswith("pg_replication")


def _starts_escaped_name(query: Mentions, at: int) -> bool:
    """PostgreSQL's U&"..." spells a name in escapes, which the checks here would not recognize."""
    if query.dialect != "postgresql" or query.names[at] != "u":
        return False
    return query.sql.startswith('&"', query.words[at].start + 1)


def _without_quoted(query: Mentions) -> str:
    """The text without its strings and quoted names."""
    pieces = []
    position = 0
    for word in query.words:
        if word.kind in ("string", "name"):
            pieces.append(query.sql[position : word.start])
            position = word.end
    pieces.append(query.sql[position:])
    return " ".join(pieces)


def _with_placeholders(query: Mentions, params: Sequence[Value]) -> tuple[Mentions, list[Value]]:
    """`?`, `$1` and `%s` work on every engine. Without `params`, `?` may be an operator."""
    if not params:
        return query, []
    placeholders = _find_placeholders(query)
    numbers = [int(found[1] or position) for position, found in enumerate(placeholders, 1)]
    if set(numbers) != set(range(1, len(params) + 1)):
        raise _refused(
            f"`params` has {len(params)} values, and `sql` has placeholders for {len(set(numbers))}.",
            "Write one `?` for each value, or number them $1, $2, ...",
        )

    is_numbered = query.dialect == "postgresql"
    pieces = []
    position = 0
    for found, number in zip(placeholders, numbers, strict=True):
        pieces.append(query.sql[position : found.start()])
        pieces.append(f" ${number} " if is_numbered else "?")
        position = found.end()
    pieces.append(query.sql[position:])
    converted = Mentions("".join(pieces), query.dialect)
    if is_numbered:
        return converted, list(params)
    return converted, [params[number - 1] for number in numbers]


def _find_placeholders(query: Mentions) -> list[re.Match[str]]:
    symbols = [word for word in query.words if word.kind == "symbol"]
    for style in _PLACEHOLDER_STYLES:
        matches = [style.match(query.sql, symbol.start) for symbol in symbols]
        if any(matches):
            return [found for found in matches if found]
    return []


def _refused(message: str, next: str) -> DevtoolsError:
    return DevtoolsError("query_refused", message, next)
