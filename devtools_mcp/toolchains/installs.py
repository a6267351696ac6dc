"""Programs installed outside the project: where to look, and which folders around one belong to it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.repository import find_repository
from devtools_mcp.settings.root import too_wide
from devtools_mcp.storage import READ_FLAGS
from devtools_mcp.toolchains.toolchain import Toolchain, on_path, upward

_SYSTEM = ("/usr", "/bin", "/sbin", "/etc", "/nix/store")
_NATIVE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")
# An editor that was not started from a shell has none of these on its PATH.
_USUAL = (".local/bin", ".cargo/bin", "go/bin", ".bun/bin", ".deno/bin", ".dotnet", ".local/share/pnpm")
_USUAL_ELSEWHERE = (
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
)
# Each folder that these match holds one version of one tool, and nothing of the user's.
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
    return next((each / name for each in folders for name in names if os.path.isfile(each / name)), None)


def installed_programs(name: str) -> Iterator[Path]:
    """On the user's PATH, then in the usual places. A version manager's shims would need its settings."""
    yield from (each for each in on_path(name) if each.parent.name != "shims")
    home = Path.home()
    folders = [*(home / each for each in _USUAL), home / "Library/pnpm", *map(Path, _USUAL_ELSEWHERE)]
    yield from (found for folder in folders if (found := program_in(folder, name)))
    for pattern in _MANAGED:
        versions = newest_first(home.glob(pattern))
        yield from (found for folder in versions if (found := program_in(folder / "bin", name)))


def program_in(folder: Path, name: str) -> Path | None:
    for suffix in (".exe", ".cmd", "") if os.name == "nt" else ("",):
        if os.path.isfile(program := folder / (name + suffix)) and os.access(program, os.X_OK):
            return program
    return None


def newest_first(folders: Iterable[Path]) -> list[Path]:
    return sorted(folders, key=lambda path: version_of(str(path)), reverse=True)


def version_of(text: str) -> tuple[int, ...]:
    """The last dotted number in `text`."""
    found = re.findall(r"\d{1,9}(?:\.\d{1,9})+", text)
    return tuple(map(int, found[-1].split("."))) if found else ()


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in _SYSTEM)


def is_native(program: Path) -> bool:
    """Compiled, as opposed to a script, in which a person may have written a password."""
    try:
        with open(os.open(program, READ_FLAGS), "rb") as file:
            return (file.read(4) or b"").startswith(_NATIVE)
    except OSError:
        return False


def runtime_folders(program: Path) -> list[Path]:
    """What a real path needs around it, if it lies in an installation of a known shape."""
    for prefix in program.parents:
        if too_wide(prefix):
            break
        if prefix.name == "Cellar":  # Homebrew's programs link against their neighbours
            return [prefix.parent / name for name in ("Cellar", "opt", "lib")]
        if (prefix / "conda-meta").is_dir() and prefix.is_relative_to(program.parents[2]):
            return [prefix / name for name in ("bin", "lib", "libexec", "share", "include")]
        if any(prefix.match(str(real(Path.home()) / pattern)) for pattern in _MANAGED):
            return [prefix]
    prefix = program.parent.parent
    if any(prefix.glob("lib/modules")) or any(prefix.glob("lib/maven-core-*.jar")):  # a JDK, Maven
        return [prefix / name for name in ("bin", "boot", "conf", "lib", "release")]
    if any(prefix.glob("lib/gradle-launcher-*.jar")):
        return [prefix / "bin", prefix / "lib"]
    if program.stem == "dotnet" and (program.parent / "host" / "fxr").is_dir():
        return [
            program,
            *(program.parent / name for name in ("host", "sdk", "sdk-manifests", "shared", "packs")),
        ]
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
    )
