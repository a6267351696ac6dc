"""The SQLite file that a Django project's settings name. They are parsed, never run."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeGuard

from devtools_mcp.cli.init.django_module import VARIABLE, in_manage_py, module_file
from devtools_mcp.toolchains.toolchain import text_of

_STAR_IMPORT = re.compile(r"(?m)^[ \t]*from (\.?)([\w.]+) import \*")
_OTHER_DATABASE = re.compile(
    r"(?i)backends\.(?!sqlite|spatialite)(?:postg|mysql|oracle)|database_url|env\.db"
)
_URL_READERS = ("dj_database_url.config", "env.db", "env.db_url", "env.dj_db_url")
_MAX_FILES = 20


def named_file(folder: Path, variables: set[str], given: dict[str, str]) -> Path | None:
    """`folder` holds manage.py. A `.env` sets `variables`, so the settings' defaults for them are void.

    `given` has what programs will be given.
    """
    module = given.get(VARIABLE) or in_manage_py(folder)
    if not module:
        return None
    evaluator = _Evaluator(variables, set(given))
    named = set()
    for file in _with_imports(folder, module_file(folder, module), set()):
        named |= evaluator.default_databases(file)
    if len(named) != 1 or None in named:
        return None
    path = folder / str(named.pop())
    # With a choice of engines, only the file's being there shows that SQLite is the one in use.
    return path if path.exists() or not evaluator.has_choice else None


def _with_imports(folder: Path, file: Path, seen: set[Path]) -> list[Path]:
    """The file, after those that it takes everything from."""
    if file in seen or len(seen) >= _MAX_FILES:
        return []
    seen.add(file)
    files = []
    for dot, name in _STAR_IMPORT.findall(text_of(file)):
        files += _with_imports(folder, module_file(file.parent if dot else folder, name), seen)
    return [*files, file]


class _Evaluator:
    """Works out the usual spellings of a path. Any other expression gives None."""

    def __init__(self, variables: set[str], given: set[str]) -> None:
        self._variables = variables
        self._given = given
        self._names: dict[str, str | None] = {}
        self._tables: dict[str, ast.expr | None] = {}
        self._in_doubt: set[str] = set()  # names that are set in a branch which may not be taken
        self.has_choice = False  # whether code that may run names another engine

    def default_databases(self, file: Path) -> set[str | None]:
        """The NAME of each SQLite database that the file makes the default."""
        self._names["__file__"] = str(file)
        found: set[str | None] = set()
        try:
            for node in self._statements(ast.parse(text_of(file)), is_certain=True):
                match node:
                    case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                        self._names[name] = self._text(value)
                        self._tables[name] = value
                        default = _item(value, "default") if name == "DATABASES" else None
                    case _:
                        continue
                if isinstance(default, ast.Name):
                    default = self._tables.get(default.id)
                if fallback := self._fallback_file(default):
                    found.add(fallback)
                elif "sqlite" in (self._text(_item(default, "ENGINE")) or ""):
                    found.add(self._text(_item(default, "NAME")))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return {None}
        return found

    def _statements(self, node: ast.AST, is_certain: bool) -> Iterator[ast.AST]:
        """The simple statements in order, without the branches that the defaults rule out."""
        if isinstance(node, ast.If) and (outcome := self._outcome(node.test)) is not None:
            for child in node.body if outcome else node.orelse:
                yield from self._statements(child, is_certain)
        elif isinstance(node, ast.Module):
            for child in node.body:
                yield from self._statements(child, is_certain)
        elif hasattr(node, "body") or isinstance(node, ast.Match):
            for part in ast.iter_child_nodes(node):
                yield from self._statements(part, is_certain=False)
        else:
            is_plain = isinstance(node, ast.Import) or any(map(self._fallback_file, ast.walk(node)))
            if _OTHER_DATABASE.search(ast.unparse(node)) and not is_plain:
                self.has_choice = True
            if isinstance(node, ast.Assign | ast.AnnAssign) and not is_certain:
                self._in_doubt |= {each.id for each in ast.walk(node) if _is_set(each)}
            yield node

    def _outcome(self, test: ast.expr) -> bool | None:
        """Of a test such as `ENGINE == "postgres"`. None if it cannot be told."""
        if self._is_unset(test):
            return False
        match test:
            case ast.Compare(ast.Name(name)) if name in self._in_doubt:
                return None
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [ast.Constant(str(wanted))]):
                value = self._text(left)
                if value is not None:
                    return (value == wanted) == isinstance(operator, ast.Eq)
        return None

    def _fallback_file(self, node: ast.AST | None) -> str | None:
        """Of a call such as `env.db(default="sqlite:///a.db")`, while nothing sets DATABASE_URL."""
        if not isinstance(node, ast.Call) or ast.unparse(node.func) not in _URL_READERS:
            return None
        options = {each.arg: each.value for each in node.keywords}
        variable = self._text(node.args[0] if node.args else options.get("env")) or "DATABASE_URL"
        url = self._text(options.get("default")) or ""
        if variable in self._variables | self._given or not url.startswith("sqlite:///"):
            return None
        return url.removeprefix("sqlite:///")

    def _is_unset(self, node: ast.expr) -> bool:
        """Whether it reads a variable that nothing sets, as in `os.getenv("DATABASE_URL")`."""
        match node:
            case ast.Call(function, [ast.Constant(variable)], []):
                reads_one = ast.unparse(function).endswith(("getenv", "environ.get"))
                return reads_one and variable not in self._variables | self._given
        return False

    def _text(self, node: ast.expr | None) -> str | None:
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name(name):
                return self._names.get(name)
            case ast.JoinedStr(parts):
                return self._concatenated(parts)
            case ast.BinOp(left, ast.Add(), right):
                return self._concatenated([left, right])
            case ast.FormattedValue(value, -1, None):
                return self._text(value)
            case ast.BoolOp(ast.Or(), [first, fallback]) if self._is_unset(first):
                return self._text(fallback)
            case ast.BinOp(left, ast.Div(), right):
                return self._joined([left, right])
            case ast.Attribute(value, "parent") | ast.Call(ast.Attribute(_, "dirname"), [value]):
                path = self._text(value)
                return str(Path(path).parent) if path else None
            case ast.Call(ast.Attribute(value, "resolve" | "absolute"), []):
                return self._text(value)
            case ast.Call(
                ast.Name("Path" | "str") | ast.Attribute(_, "Path" | "abspath" | "realpath"), [value]
            ):
                return self._text(value)
            case ast.Call(ast.Attribute(ast.Attribute(_, "path"), "join"), parts):
                return self._joined(parts)
            case ast.Call(ast.Attribute(_, "getenv" | "get"), [ast.Constant(variable), default]):
                return None if variable in self._variables else self._text(default)
        return None

    def _concatenated(self, nodes: list[ast.expr]) -> str | None:
        parts = [self._text(node) or "" for node in nodes]
        return "".join(parts) if all(parts) else None

    def _joined(self, nodes: list[ast.expr]) -> str | None:
        parts = [self._text(node) or "" for node in nodes]
        return str(Path(*parts)) if all(parts) else None


def _is_set(node: ast.AST) -> TypeGuard[ast.Name]:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


def _item(node: ast.expr | None, key: str) -> ast.expr | None:
    if isinstance(node, ast.Dict):
        for each, value in zip(node.keys, node.values, strict=True):
            if isinstance(each, ast.Constant) and each.value == key:
                return value
    return None
