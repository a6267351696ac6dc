"""Finds the database servers that are installed on this machine, by reading files alone."""

import glob
from pathlib import Path

from devtools_mcp.toolchains.installs import home_folder, is_in_project, on_path, programs_in, real
from devtools_mcp.toolchains.versions import parse_version

_POSTGRESQL_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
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
    "/home/linuxbrew/.linuxbrew/opt/mariadb*/bin",
    "/home/linuxbrew/.linuxbrew/opt/mysql*/bin",
    "/usr/local/mysql/bin",
)
_REDIS_FOLDERS = ("/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin")
_CONDA_HOMES = (".conda", "micromamba", ".local/share/mamba", "miniforge3", "miniconda3", "anaconda3")


def own_conda_folder() -> Path:
    """Where the commands that we suggest put a server from conda-forge."""
    return Path.home() / ".local" / "share" / "devtools-mcp" / "servers"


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


def mysql_servers(root: Path | None = None) -> list[Path]:
    """Oracle's, for which MariaDB's `mysqld` link does not count."""
    return [program for program in _find("mysqld", _MYSQL_FOLDERS, root) if program.name == "mysqld"]


def redis_server(root: Path | None = None) -> Path | None:
    """Or Valkey's. A link keeps its own name, by which the program knows what to be."""
    for name in ("redis-server", "valkey-server"):
        for program in _find(name, _REDIS_FOLDERS, root):
            if program.with_name(name).is_file():
                return program.with_name(name)
    return None


def _find(name: str, usual: tuple[str, ...], root: Path | None) -> list[Path]:
    """Real paths, those on PATH first. One inside the project is left out, as the agent could change it."""
    programs = list(on_path(name))
    for pattern in usual:
        folders = sorted(glob.glob(pattern), key=_unversioned_then_newest)
        programs += programs_in(map(Path, folders), name)
    for parent in _conda_environment_folders():
        programs += programs_in(sorted(parent.glob("*/bin")), name)
    found = [real(program) for program in programs if not (root and is_in_project(program, root))]
    return list(dict.fromkeys(found))


def _conda_environment_folders() -> list[Path]:
    homes = [Path.home() / name for name in _CONDA_HOMES]
    homes.append(home_folder("MAMBA_ROOT_PREFIX", "micromamba"))
    return [own_conda_folder(), *(home / "envs" for home in homes)]


def _unversioned_then_newest(folder: str) -> list[int]:
    return [-number for number in parse_version(folder)]
