"""Finds the package managers of Node.js, in the version that the project pins. None is ever downloaded."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.installs import home_folder, nearest_file, real
from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.toolchain import Toolchain, table_at, text_of
from devtools_mcp.toolchains.versions import parse_version

# Each manager, and the other programs that come with it.
MANAGERS = {"npm": ("npx",), "pnpm": ("pnpx", "pn", "pnx"), "yarn": ("yarnpkg",), "bun": ("bunx",)}
LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
}
_PIN = re.compile(r"(npm|pnpm|yarn|bun)@(\d+\.\d+\.\d+(?:-[\w.]+)?)?.*")
# Under pnpm's home: where version 10 keeps the versions that it downloaded, and where later ones do.
_DOWNLOADED = (
    ".tools/*pnpm*/{version}/bin",
    "*store/v*/links/@/pnpm/{version}/*/bin",
    "*store/v*/links/@pnpm/*/{version}/*/bin",
)
_PNPM_PARTS = ("global", ".tools", "*store/v*/links")
_FIRST_PNPM_TO_SWITCH = (10,)
# We choose pnpm's version: it would look for the pinned one in the sandbox's home, and then download it.
# And before a script, it would take a copy of the project for an outdated install, and install again.
_PNPM_SETTINGS = {"manage_package_manager_versions": "false", "verify_deps_before_run": "false"}
# .npmrc is hidden, as it can hold a token. These of its settings decide how scripts run, and hold none.
_SCRIPT_SETTINGS = re.compile(
    r"(?m)^[ \t]*(enable-pre-post-scripts|ignore-scripts|include-workspace-root|node-linker|node-options"
    r"|script-shell|shell-emulator|workspace-concurrency)[ \t]*=[ \t]*([^\0\n]*?)[ \t]*$"
)


class Choice(NamedTuple):
    """The manager that a project uses."""

    name: str
    version: str  # empty unless one is pinned
    folder: Path  # of the file that says so


def chosen_manager(folders: list[Path]) -> Choice:
    """`folders` go from a package up to the top of its checkout."""
    for folder in folders:
        manifest = manifest_of(folder)
        engine = table_at(manifest, "devEngines", "packageManager")
        pin = manifest.get("packageManager") or f"{engine.get('name')}@{engine.get('version')}"
        if found := _PIN.fullmatch(str(pin)):
            return Choice(found[1], found[2] or "", folder)
        if lock := nearest_file([folder], *LOCKS):
            return Choice(LOCKS[lock.name], "", folder)
    return Choice("npm", "", folders[0])


def find_manager(root: Path, name: str, choice: Choice) -> Toolchain | None:
    """The program that `name` would start in a terminal, with the folders that it needs."""
    version = choice.version if name == choice.name else ""
    program = _installed(name)
    if name != "pnpm" or (program and _is_corepack(program)):  # corepack picks the version itself
        return _described(root, name, program) if program else None
    if version and (downloaded := _downloaded_pnpm(version)):
        return _described(root, name, downloaded)
    if not program:
        return None
    found = _described(root, name, program)
    installed = _version_of(program)
    # Within a major version, the lock file and the way that scripts run stay the same.
    is_another_major = parse_version(version)[:1] != parse_version(installed)[:1]
    if version and is_another_major and parse_version(installed) >= _FIRST_PNPM_TO_SWITCH:
        found.notes.append(
            f"package.json pins pnpm {version}, which has not been downloaded, so pnpm {installed} is used."
        )
    return found


def pnpm_variables(settings: dict[str, str]) -> dict[str, str]:
    """For every version. In capitals, as pnpm 10 blanks a lower-case `false` before it runs a script."""
    env = {f"NPM_CONFIG_{name.upper()}": value for name, value in settings.items()}
    return env | {f"pnpm_config_{name}": value for name, value in settings.items()}


def script_settings(folders: list[Path], choice: Choice) -> dict[str, str]:
    """The variables with which scripts run as in a terminal. They hold the harmless part of .npmrc."""
    env = {}
    if choice.name == "pnpm":  # npm warns of each setting that it does not know
        env = pnpm_variables(_PNPM_SETTINGS) | {"pnpm_config_pm_on_fail": "ignore"}
    for folder in reversed(folders):
        if (folder / ".npmrc").is_symlink():  # it could lead to the user's own
            continue
        for key, value in _SCRIPT_SETTINGS.findall(text_of(folder / ".npmrc")):
            env[f"npm_config_{key.replace('-', '_')}"] = _without_quotes(value)
    return env


def pnpm_home() -> Path:
    if sys.platform == "darwin":
        return home_folder("PNPM_HOME", "Library/pnpm")
    data = home_folder("XDG_DATA_HOME", ".local/share")
    return home_folder("PNPM_HOME", str(data / "pnpm"))


def pnpm_folders() -> list[Path]:
    """The parts of pnpm's home that hold programs."""
    return [folder for pattern in _PNPM_PARTS for folder in pnpm_home().glob(pattern)]


def _installed(name: str) -> Path | None:
    for program in installs.installed_programs(name):
        if real(program).stem != "volta-shim":  # it would need Volta's settings
            return program
    return next(installs.programs_in([pnpm_home(), pnpm_home() / "bin"], name), None)


def _downloaded_pnpm(version: str) -> Path | None:
    folders: list[Path] = []
    for pattern in _DOWNLOADED:
        folders += sorted(pnpm_home().glob(pattern.format(version=version)))
    return next(installs.programs_in(folders, "pnpm"), None)


def _described(root: Path, name: str, program: Path) -> Toolchain:
    target = real(program)
    read = installs.runtime_folders(target)
    if target.is_relative_to(real(pnpm_home())):
        read += pnpm_folders()
    elif package := _package_of(target):
        read.append(package)
    # A script of an unknown kind is not shown, as it may hold a password.
    is_known = read or installs.is_system(target) or installs.is_native(target)
    if is_known and not installs.is_in_project(program, root):
        companions = [program.with_name(other) for other in MANAGERS[name]]
        installed_with_it = [each for each in companions if real(each).parent == target.parent]
        read += [program, *(each for each in installed_with_it if read or real(each) == target)]
    else:
        read = []
    # The system's folders come last on every PATH, where they shadow no other toolchain.
    path = [] if installs.is_system(program.parent) else [str(program.parent)]
    return Toolchain(str(program), name, installs.existing(read), path)


def _package_of(program: Path) -> Path | None:
    """The folder of the installed package that a program's real path lies in."""
    for folder in program.parents[:3]:
        is_package = manifest_of(folder).get("name") in (*MANAGERS, "corepack", "@pnpm/exe")
        if is_package:
            return folder
    return None


def _is_corepack(program: Path) -> bool:
    return "corepack" in real(program).parts


def _version_of(program: Path) -> str:
    package = _package_of(real(program))
    return str(manifest_of(package).get("version", ""))[:30] if package else ""


def _without_quotes(value: str) -> str:
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return value[1:-1] if is_quoted else value
