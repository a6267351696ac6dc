"""The one command that installs a database server on this system, in a place where we then find it."""

import subprocess
import sys
from collections.abc import Collection

from devtools_mcp.settings.shell import shell_line
from devtools_mcp.toolchains.database_servers import own_conda_folder
from devtools_mcp.toolchains.installs import installed_programs
from devtools_mcp.toolchains.versions import Version, parse_version

_EXTENSION_PACKAGES = {"vector": "pgvector", "postgis": "postgis"}  # on Homebrew and conda-forge
_APT_EXTENSION_PACKAGES = {"vector": "pgvector", "postgis": "postgis-3"}
_OLDEST_IN_HOMEBREW = 14
_CONDA_PROGRAMS = ("micromamba", "mamba", "conda")


def postgresql_command(major: int, extensions: Collection[str] = ()) -> str:
    """Of the extensions, it brings those whose package is known."""
    packages = [_EXTENSION_PACKAGES[name] for name in sorted(extensions) if name in _EXTENSION_PACKAGES]
    if _has_homebrew():
        # Homebrew builds an extension for its newest servers alone.
        server = "postgresql" if packages else f"postgresql@{max(major, _OLDEST_IN_HOMEBREW)}"
        return " ".join(["brew install", server, *packages])

    offered = _apt_packages("postgresql-")
    versions = [int(number) for name in offered if (number := name.removeprefix("postgresql-")).isdigit()]
    suffixes = [
        _APT_EXTENSION_PACKAGES[name] for name in sorted(extensions) if name in _APT_EXTENSION_PACKAGES
    ]
    for version in sorted(versions):
        wanted = [f"postgresql-{version}", *(f"postgresql-{version}-{suffix}" for suffix in suffixes)]
        if version >= major and offered.issuperset(wanted):
            return " ".join(["sudo apt install", *wanted])
    return _conda_command(f"postgresql-{major}", [f"postgresql={major}", *packages])


def has_known_package(extension: str) -> bool:
    return extension in _EXTENSION_PACKAGES


def mysql_command(version: Version) -> str:
    """Oracle's."""
    if _has_homebrew():
        return "brew install mysql"
    for name in sorted(_apt_packages("mysql-server-core-")):
        if parse_version(name) >= version[:2]:
            return f"sudo apt install {name}"
    return _conda_command(f"mysql-{version[0]}", [f"mysql-server={version[0]}"])


def mariadb_command() -> str:
    """conda-forge has no MariaDB server."""
    if _has_homebrew():
        return "brew install mariadb"
    return "sudo dnf install mariadb-server" if _has("dnf") else "sudo apt install mariadb-server"


def redis_command() -> str:
    if _has_homebrew():
        return "brew install redis"
    if "redis-server" in _apt_packages("redis-server"):
        return "sudo apt install redis-server"
    return _conda_command("redis", ["redis-server"])


def _has(program: str) -> bool:
    return next(installed_programs(program), None) is not None


def _has_homebrew() -> bool:
    has_conda = any(map(_has, _CONDA_PROGRAMS))
    return _has("brew") or (sys.platform == "darwin" and not has_conda)


def _apt_packages(prefix: str) -> set[str]:
    """Those that the system's own lists offer. Nothing is fetched."""
    try:
        argv = ["/usr/bin/apt-cache", "pkgnames", prefix]
        return set(subprocess.run(argv, capture_output=True, text=True, input="", timeout=20).stdout.split())
    except (OSError, subprocess.TimeoutExpired):
        return set()


def _conda_command(name: str, packages: list[str]) -> str:
    program = next(filter(_has, _CONDA_PROGRAMS), _CONDA_PROGRAMS[0])
    folder = own_conda_folder() / name
    verb = "install" if (folder / "conda-meta").is_dir() else "create"
    channel = ["--override-channels", "-c", "conda-forge"]
    return shell_line([program, verb, "-y", "-p", str(folder), *channel, *packages])
