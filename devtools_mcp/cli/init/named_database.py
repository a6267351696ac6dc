"""The SQLite file that the project's own settings give its migrations. One that is merely there is not it."""

import os
import re
from pathlib import Path

from devtools_mcp.cli.init import django_database, env_files, node_database
from devtools_mcp.settings.effective import sqlite_file
from devtools_mcp.toolchains.toolchain import text_of, upward

_URL_VARIABLE = re.compile(
    r"(?:SQLALCHEMY_|FLYWAY_)?(?:DATABASE|DB)_(?:URL|URI|DSN)|FLYWAY_URL|GOOSE_DBSTRING"
)
_PATH_VARIABLE = re.compile(r"(?:DATABASE|DB|SQLITE)_(?:PATH|FILE|FILE_?NAME)")
_FILE_NAME = re.compile(r"[^:]*\.(?:db|sqlite3?)", re.I)
_BESIDE_THE_CONFIG = re.compile(r"""sqlite:///["'] *\+ *os\.path\.join\((\w+), *["']([\w./-]+)["']\)""")
# A format's own file of settings, and the line in it that holds the URL.
_URL_SETTINGS = {
    "alembic": {"alembic.ini": r"^sqlalchemy\.url\s*[=:]\s*(.*\S)"},
    "flyway": {"flyway.conf": r"^flyway\.url\s*=\s*(.*\S)", "flyway.toml": r"""^url\s*=\s*["'](.*)["']"""},
    "prisma": {"schema.prisma": r"""^\s*url\s*=\s*"(.*)\""""},
}


def named_sqlite_file(
    root: Path, folder: str, format: str, env_paths: list[str], hide: list[str], given: dict[str, str]
) -> str | None:
    """Its path from the root. None if the settings name none, several, or a server too."""
    folders = upward(root / folder, root)
    own_env_paths = [
        path for path in env_paths if env_files.is_for_this_machine(path) and (root / path).parent in folders
    ]
    variables = list(env_files.variables_in(root, own_env_paths))

    named = _named_by_variables(root, folder, format, own_env_paths)
    if format == "django":
        file = django_database.named_file(root / folder, {name for _, name, _ in variables}, given)
        named |= {_real(file)} if file else set()
    else:
        named |= _named_by_the_tool(format, folders)
    if not named and not own_env_paths:  # a fresh clone
        examples = [path for each in folders if (path := env_files.example_in(root, each, hide))]
        named = _named_by_variables(root, folder, format, examples[:1])
    if not named:
        named = {_file_of(url, [base]) for base, url in node_database.fallback_urls(format, folders)}
    if not named and format == "alembic":
        named = _named_by_flask(folders)

    file = named.pop() if len(named) == 1 else None
    if file is None or not file.is_relative_to(root) or file == root or file.name == ":memory:":
        return None
    return file.relative_to(root).as_posix()


def _named_by_variables(root: Path, folder: str, format: str, env_paths: list[str]) -> set[Path | None]:
    named = set()
    for path, name, value in env_files.variables_in(root, env_paths):
        if value and (_URL_VARIABLE.fullmatch(name) or _PATH_VARIABLE.fullmatch(name)):
            named.add(_file_of(value, _bases(format, (root / path).parent, root / folder)))
    return named


def _named_by_the_tool(format: str, folders: list[Path]) -> set[Path | None]:
    named = {_file_of(url, [base]) for base, url in node_database.fixed_urls(format, folders)}
    for name, pattern in _URL_SETTINGS.get(format, {}).items():
        for folder in folders:
            for url in re.findall(pattern, text_of(folder / name).replace("\r", ""), re.M):
                if not url.startswith("driver://") and not _env_py_sets_the_url(folders[0]):
                    named.add(_file_of(url.replace("%(here)s", "."), [folder]))
    return named


def _named_by_flask(folders: list[Path]) -> set[Path | None]:
    named = set()
    for folder in folders:
        config = text_of(folder / "config.py")
        for variable, name in _BESIDE_THE_CONFIG.findall(config):
            is_its_folder = re.search(
                rf"(?m)^{variable} *= *(?!.*dirname.*dirname).*dirname.*__file__", config
            )
            named.add(_file_of(name, [folder]) if is_its_folder else None)
    return named


def _env_py_sets_the_url(folder: Path) -> bool:
    """Then what alembic.ini says is a placeholder."""
    scripts = [folder / "env.py", *folder.glob("*/env.py")]
    return any(re.search(r"set_(?:main|section)_option\(", text_of(script)) for script in scripts)


def _bases(format: str, env_folder: Path, migrations: Path) -> list[Path]:
    """Where a relative path in a `.env` may count from."""
    if format == "prisma":  # from the schema, unless a prisma.config file has taken the URL over
        has_config = any(env_folder.glob("prisma.config.*"))
        return [migrations.parent, env_folder] if has_config else [migrations.parent]
    if format == "alembic" and "current_app" in text_of(migrations / "env.py"):  # Flask
        return [env_folder / "instance", env_folder]
    return [env_folder]


def _file_of(value: str, bases: list[Path]) -> Path | None:
    """None for a server's URL, and where it is not clear which file is meant."""
    url = f"file:{value}" if _FILE_NAME.fullmatch(value) else value
    files = {sqlite_file(base, url) for base in bases}
    if len(files) > 1:
        files = {file for file in files if file and file.exists()}
    return files.pop() if len(files) == 1 and "$" not in value else None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
