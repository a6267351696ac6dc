"""Finds the database servers that are installed on this machine, by reading files alone."""

import glob
import os
import re
from pathlib import Path

_POSTGRESQL_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
)
_MYSQL_FOLDERS = (
    "/usr/sbin",
    "/usr/libexec",
    "/usr/bin",
    "/opt/homebrew/opt/mariadb*/bin",
    "/opt/homebrew/opt/mysql*/bin",
    "/usr/local/opt/mariadb*/bin",
    "/usr/local/opt/mysql*/bin",
    "/usr/local/mysql/bin",
)


def postgresql_folders(root: Path | None = None) -> list[Path]:
    """Each folder that holds a PostgreSQL server and its tools."""
    folders = [program.parent for program in _find("postgres", _POSTGRESQL_FOLDERS, root)]
    return [each for each in folders if all((each / name).is_file() for name in ("initdb", "pg_dump"))]


def pg_dump_folders(root: Path | None = None) -> list[Path]:
    """Also those of a client-only installation. Debian's wrapper, which picks a version, does not count."""
    found = _find("pg_dump", (*_POSTGRESQL_FOLDERS, "/opt/homebrew/opt/libpq/bin"), root)
    return [program.parent for program in found if program.name == "pg_dump"]


def mariadb_server(root: Path | None = None) -> Path | None:
    return next(iter(_find("mariadbd", _MYSQL_FOLDERS, root)), None)


def mysql_server(root: Path | None = None) -> Path | None:
    """Oracle's server, for which MariaDB's `mysqld` link does not count."""
    return next((each for each in _find("mysqld", _MYSQL_FOLDERS, root) if each.name == "mysqld"), None)


def _find(name: str, usual: tuple[str, ...], root: Path | None) -> list[Path]:
    """Real paths, those on PATH first. A program inside the project is the agent's to change."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    for pattern in usual:
        folders += sorted(glob.glob(pattern), key=lambda path: [-int(n) for n in re.findall(r"\d+", path)])
    found = []
    for folder in folders:
        program = Path(os.path.realpath(Path(folder, name)))
        inside = root and (Path(folder).is_relative_to(root) or program.is_relative_to(root))
        if not inside and os.path.isfile(program) and os.access(program, os.X_OK):
            found.append(program)
    return list(dict.fromkeys(found))
