"""The SQLite file that a Django project's settings name. They are parsed, never run."""

import ast
import re
from pathlib import Path

from devtools_mcp.toolchains.toolchain import text_of

_SETTINGS_MODULE = re.compile(r"""DJANGO_SETTINGS_MODULE["']\s*[,\]]\s*=?\s*["']([\w.]+)["']""")
_STAR_IMPORT = re.compile(r"(?m)^from (\.?)([\w.]+) import \*")
_OTHER_DATABASE = re.compile(
    r"(?i)backends\.(?!sqlite|spatialite)(?:postg|mysql|oracle)|database_url|env\.db"
)


def named_file(folder: Path, variables: set[str]) -> Path | None:
    """`folder` holds manage.py. A `.env` sets `variables`, so the settings' defaults for them are void."""
    files = _settings_files(folder)
    evaluator = _Evaluator(variables)
    named = set()
    for file in files:
        named |= evaluator.default_databases(file)
    if len(named) != 1 or None in named:
        return None
    path = folder / str(named.pop())
    # With a choice of engines, only the file's being there shows that SQLite is the one in use.
    has_choice = any(_OTHER_DATABASE.search(_without_comments(file)) for file in files)
    return path if path.exists() or not has_choice else None


def _without_comments(file: Path) -> str:
    return re.sub(r"(?m)^\s*#.*", "", text_of(file))


def _settings_files(folder: Path) -> list[Path]:
    """The module that manage.py names, after those that it takes everything from."""
    module = _SETTINGS_MODULE.search(text_of(folder / "manage.py"))
    if module is None:
        return []
    main = _module_file(folder, module[1])
    imports = _STAR_IMPORT.findall(text_of(main))
    return [*(_module_file(main.parent if dot else folder, name) for dot, name in imports), main]


def _module_file(folder: Path, module: str) -> Path:
    path = folder / module.strip(".").replace(".", "/")
    return path / "__init__.py" if path.is_dir() else Path(f"{path}.py")


class _Evaluator:
    """Works out the usual spellings of a path. Any other expression gives None."""

    def __init__(self, variables: set[str]) -> None:
        self._variables = variables
        self._names: dict[str, str | None] = {}

    def default_databases(self, file: Path) -> set[str | None]:
        """The NAME of each SQLite database that the file makes the default."""
        self._names["__file__"] = str(file)
        found = set()
        try:
            for node in ast.walk(ast.parse(text_of(file))):
                match node:
                    case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                        self._names[name] = self._text(value)
                        default = _item(value, "default") if name == "DATABASES" else None
                    case _:
                        continue
                if "sqlite" in (self._text(_item(default, "ENGINE")) or ""):
                    found.add(self._text(_item(default, "NAME")))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return {None}
        return found

    def _text(self, node: ast.expr | None) -> str | None:
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name(name):
                return self._names.get(name)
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

    def _joined(self, nodes: list[ast.expr]) -> str | None:
        parts = [self._text(node) or "" for node in nodes]
        return str(Path(*parts)) if all(parts) else None


def _item(node: ast.expr | None, key: str) -> ast.expr | None:
    if isinstance(node, ast.Dict):
        for each, value in zip(node.keys, node.values, strict=True):
            if isinstance(each, ast.Constant) and each.value == key:
                return value
    return None
