"""Finds Go, and the modules that a person has downloaded."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.root import too_wide
from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.installs import real
from devtools_mcp.toolchains.toolchain import Toolchain, display_path, text_of
from devtools_mcp.toolchains.versions import newest_first, parse_version

_PARTS = ("bin", "pkg", "src", "lib", "api", "misc", "go.env", "VERSION")


def find_go(root: Path, directory: str = "") -> Toolchain:
    """The first Go that is new enough for go.mod, since it may not download another. Else the first."""
    manifest = installs.nearest_file(installs.project_folders(root, directory), "go.mod", "go.work")
    asked = re.search(r"(?m)^go +(\S+)", text_of(manifest)) if manifest else None
    needed = parse_version(asked[1]) if asked else ()
    modules = _module_cache()
    chosen = None
    for program in _candidates(modules):
        top = real(program).parent.parent
        version = text_of(top / "VERSION").partition("\n")[0][:30]
        if not version.startswith("go") or not (top / "src" / "runtime").is_dir() or too_wide(top):
            continue
        if (*parse_version(version), 0) >= needed:  # go1.20 is 1.20.0
            chosen = (top, version)
            break
        chosen = chosen or (top, version)
    if not chosen:
        raise DevtoolsError("no_toolchain", "Go was not found.", "A person can install it from go.dev/dl.")
    top, version = chosen
    program = installs.program_in(top / "bin", "go") or top / "bin" / "go"
    # Debian's parts are links into /usr/share, which is shown anyway.
    read = [top / name for name in _PARTS if not (top / name).is_symlink()]
    env = {"GOROOT": str(top), "GOTOOLCHAIN": "local"}
    if (modules / "cache").is_dir() and not too_wide(real(modules)):
        read.append(modules)
        env["GOMODCACHE"] = str(modules)
    return Toolchain(
        program=str(program),
        description=f"{display_path(program, root)} ({version})",
        read=installs.existing(read),
        path=[str(program.parent)],
        env=env,
        version=parse_version(version),
    )


def _candidates(modules: Path) -> Iterator[Path]:
    yield from installs.installed_programs("go")
    home = Path.home()
    tops = [Path("/usr/local/go"), home / ".local/go", home / ".go"]
    if named := variable("GOROOT"):
        tops.insert(0, Path(named))
    tops += newest_first(
        [
            *home.glob("sdk/go1*"),
            *home.glob(".goenv/versions/*"),
            *home.glob(".gvm/gos/*"),
            *home.glob(".asdf/installs/golang/*/go"),
            *modules.glob("golang.org/toolchain@*"),
            *Path("/usr/lib").glob("go-1*"),
        ]
    )
    yield from installs.programs_in([top / "bin" for top in tops], "go")


def _module_cache() -> Path:
    files = (".config/go/env", "Library/Application Support/go/env", "AppData/Roaming/go/env")
    text = "\n".join(text_of(Path.home() / file) for file in files)
    saved = dict(re.findall(r"(?m)^(\w+)=(.*)$", text))  # by `go env -w`
    if named := variable("GOMODCACHE") or saved.get("GOMODCACHE"):
        return Path(named)
    workspace = (variable("GOPATH") or saved.get("GOPATH") or "").partition(os.pathsep)[0]
    return Path(workspace or Path.home() / "go", "pkg", "mod")
