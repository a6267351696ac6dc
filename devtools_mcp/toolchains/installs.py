"""Programs installed outside the project: where to look, and which folders around one belong to it."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.repository import find_repository
from devtools_mcp.settings.root import too_wide
from devtools_mcp.storage import READ_FLAGS
from devtools_mcp.toolchains import macos
from devtools_mcp.toolchains.toolchain import Toolchain, upward
from devtools_mcp.toolchains.versions import newest_first

_SYSTEM = ("/usr", "/bin", "/sbin", "/etc", "/nix/store")
_NATIVE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")
# An editor that was not started from a shell has none of these on its PATH.
_USUAL_IN_HOME = (
    ".local/bin",
    ".cargo/bin",
    "go/bin",
    ".bun/bin",
    ".deno/bin",
    ".dotnet",
    ".local/share/pnpm",
    "Library/pnpm",
)
_USUAL_ELSEWHERE = (
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
)
# Under the home folder. Each match holds one version of one tool, and none of the user's files.
_MANAGED = (
    ".sdkman/candidates/*/*",
    ".asdf/installs/*/*",
    ".local/share/mise/installs/*/*",
    ".rbenv/versions/*",
    ".rubies/*",
    ".volta/tools/image/*/*",
    ".local/share/pnpm/.tools",
    "Library/pnpm/.tools",
)


def home_folder(name: str, default: str) -> Path:
    """A tool's own folder: the variable `name`, or `default` under the home folder."""
    named = variable(name)
    return Path(named) if named and os.path.isabs(named) else Path.home() / default


def project_folders(root: Path, directory: str) -> list[Path]:
    """From `directory` up to the top of the checkout, which may lie above the root."""
    repository = find_repository(root)
    return upward(root / directory, repository.top if repository else root)


def nearest_file(folders: list[Path], *names: str) -> Path | None:
    for folder in folders:
        for name in names:
            if os.path.isfile(folder / name):
                return folder / name
    return None


def installed_programs(name: str) -> Iterator[Path]:
    """Each program of this name: on the user's PATH, then in the usual places."""
    return programs_in(_program_folders(), name)


def installed_by_user(names: set[str]) -> list[Path]:
    """The first program of each of these names, unless that is the system's."""
    folders = list(dict.fromkeys(_program_folders()))
    present: set[str] = set()
    for folder in folders:
        if not is_system(folder):
            with contextlib.suppress(OSError):
                present |= names.intersection(name.removesuffix(".exe") for name in os.listdir(folder))
    first = [next(programs_in(folders, name), None) for name in sorted(present)]
    programs = [program for program in first if program and not is_system(program)]
    return sorted(programs, key=lambda program: folders.index(program.parent))


def has_system_namesake(program: Path) -> bool:
    return any(each != program for each in programs_in(map(Path, _USUAL_ELSEWHERE), program.name))


def _program_folders() -> Iterator[Path]:
    for folder in _path_folders():
        if folder.name != "shims":  # a version manager's shim would need that manager's settings
            yield folder
    home = Path.home()
    yield from (home / folder for folder in _USUAL_IN_HOME)
    yield from map(Path, _USUAL_ELSEWHERE)
    for pattern in _MANAGED:
        yield from (version / "bin" for version in newest_first(home.glob(pattern)))


def on_path(*names: str) -> Iterator[Path]:
    """These programs on the user's PATH."""
    for folder in _path_folders():
        for name in names:
            if program := program_in(folder, name):
                yield program


def _path_folders() -> Iterator[Path]:
    """Without the server's own environment, which uvx puts first."""
    for entry in (variable("PATH") or os.defpath).split(os.pathsep):
        if os.path.isabs(entry) and not is_servers_own(Path(entry).parent):
            yield Path(entry)


def is_servers_own(environment: Path) -> bool:
    # Not sys.prefix: a worker starts without `site`, which sets it.
    own = Path(sys.executable).parent.parent
    return (own / "pyvenv.cfg").is_file() and real(environment) == real(own)


def programs_in(folders: Iterable[Path], name: str) -> Iterator[Path]:
    for folder in folders:
        if program := program_in(folder, name):
            yield program


def program_in(folder: Path, name: str) -> Path | None:
    suffixes = (".exe", ".cmd", "") if os.name == "nt" else ("",)
    for suffix in suffixes:
        program = folder / (name + suffix)
        if os.path.isfile(program) and os.access(program, os.X_OK):
            return program
    return None


def is_in_project(program: Path, root: Path) -> bool:
    """Whether the agent could replace the program, or the link to it."""
    return program.is_relative_to(root) or real(program).is_relative_to(root)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_system(path: Path) -> bool:
    """Whether every sandbox shows it."""
    if sys.platform == "darwin" and path.is_relative_to("/usr/local"):  # Homebrew's, and shown only in part
        return False
    return any(path.is_relative_to(folder) for folder in _SYSTEM)


def is_native(program: Path) -> bool:
    """Whether it is compiled. A script is not shown to the sandbox, as it may hold a password."""
    try:
        with open(os.open(program, READ_FLAGS), "rb") as file:
            return (file.read(4) or b"").startswith(_NATIVE)
    except OSError:
        return False


def runtime_folders(program: Path) -> list[Path]:
    """The folders that a program needs, if its real path lies in an installation of a known kind."""
    for prefix in program.parents:
        if too_wide(prefix):
            break
        if prefix.name == "Cellar":
            return macos.homebrew_libraries(program)
        if (prefix / "conda-meta").is_dir() and prefix.is_relative_to(program.parents[2]):
            return [prefix / name for name in ("bin", "lib", "libexec", "share", "include", "ssl")]
        if any(prefix.match(str(real(Path.home()) / pattern)) for pattern in _MANAGED):
            return [prefix]
    prefix = program.parent.parent
    if any(prefix.glob("lib/modules")) or any(prefix.glob("lib/maven-core-*.jar")):  # a JDK, Maven
        return [prefix / name for name in ("bin", "boot", "conf", "lib", "release")]
    if any(prefix.glob("lib/gradle-launcher-*.jar")):
        return [prefix / "bin", prefix / "lib"]
    if program.stem == "dotnet" and (program.parent / "host" / "fxr").is_dir():
        parts = ("host", "sdk", "sdk-manifests", "shared", "packs")
        return [program, *(program.parent / name for name in parts)]
    return []


def existing(paths: Iterable[Path]) -> list[str]:
    return [str(path) for path in dict.fromkeys(paths) if os.path.exists(path)]


def joined(first: Toolchain, *others: Toolchain) -> Toolchain:
    """The first one's program, with all that the others need. Earlier ones win."""
    every = (first, *others)
    return Toolchain(
        first.program,
        first.description,
        read=list(dict.fromkeys(path for each in every for path in each.read)),
        path=list(dict.fromkeys(path for each in every for path in each.path)),
        env={name: value for each in reversed(every) for name, value in each.env.items()},
        notes=first.notes,
        sources=first.sources,
        last_path=list(dict.fromkeys(path for each in every for path in each.last_path)),
    )
