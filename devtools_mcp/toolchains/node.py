"""Finds the project's Node.js and its installed packages."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.root import too_wide
from devtools_mcp.toolchains import installs, node_managers
from devtools_mcp.toolchains.installs import home_folder, nearest_file, on_path, project_folders, real
from devtools_mcp.toolchains.package_json import dependencies_of, manifest_of
from devtools_mcp.toolchains.toolchain import Toolchain, display_path, table_at, text_of
from devtools_mcp.toolchains.versions import newest_first

_COMPANIONS = ("npm", "npx", "corepack", "pnpm", "yarn")
_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
# Each file, and what stands before the version in it.
_VERSION_FILES = {".nvmrc": "", ".node-version": "", ".tool-versions": "node(?:js)? +"}
_VERSION = r"\d{1,4}(?:\.\d{1,4}){0,2}"


def find_node(root: Path, directory: str = "") -> Toolchain:
    folders = project_folders(root, directory)
    wanted, source = _wanted(folders)
    program, origin = _first_node(wanted, source)
    prefix = program.parent.parent
    read = [program, *installs.runtime_folders(program)]
    if program.parent.name == "bin" and not too_wide(prefix):
        packages = prefix / "lib" / "node_modules"
        links = [program.with_name(name) for name in _COMPANIONS]
        read += [link for link in links if real(link).is_relative_to(packages)]
        read += [packages / name for name in _COMPANIONS if not (packages / name).is_symlink()]
    corepack = home_folder("COREPACK_HOME", str(home_folder("XDG_CACHE_HOME", ".cache") / "node/corepack"))
    modules = module_folders(root, folders)
    if any((each / ".modules.yaml").is_file() for each in modules):  # pnpm can link into its store
        read += node_managers.pnpm_home().glob("store/v*/links")
    read += [real(each) for each in modules if not real(each).is_relative_to(root)]
    notes = []
    if wanted and origin != source and not _is_version(prefix, wanted):
        notes.append(f"{source} asks for Node.js {wanted}, which was not found; {program} was used.")
    choice = node_managers.chosen_manager(folders)
    env = node_managers.script_settings(folders, choice)
    if corepack.is_dir():
        env["COREPACK_HOME"] = str(corepack)
    managers = [node_managers.find_manager(root, name, choice) for name in node_managers.MANAGERS]
    installed = [manager for manager in managers if manager]
    own = Toolchain(
        program=str(program),
        description=f"{display_path(program, root)} (from {origin})",
        read=installs.existing([*read, corepack]),
        path=[*(str(each / ".bin") for each in modules), *_search_order(program.parent, installed)],
        env=env,
        notes=[*notes, *(note for manager in installed for note in manager.notes)],
    )
    return installs.joined(own, *installed)


def _search_order(node_folder: Path, managers: list[Toolchain]) -> list[str]:
    """The start of PATH: a manager goes before Node.js only where another version could take its place."""
    first = []
    for manager in managers:
        program = Path(manager.program)
        is_shadowed = installs.program_in(node_folder, program.stem)
        is_downloaded = program.is_relative_to(node_managers.pnpm_home())
        if (is_shadowed or is_downloaded) and not installs.program_in(program.parent, "node"):
            first.append(str(program.parent))
    return [*first, str(node_folder)]


def module_folders(root: Path, folders: list[Path]) -> list[Path]:
    """The node_modules folders that Node.js would search.

    The agent could have made a link, so one that leaves the project must lead to a real install.
    """
    found = []
    for folder in folders:
        modules = folder / "node_modules"
        if not os.path.isdir(modules):
            continue
        target = real(modules)
        is_install = target.name == "node_modules" and nearest_file([target], *_INSTALL_RECORDS)
        if target == modules or target.is_relative_to(root) or is_install:
            found.append(modules)
    return found


def find_package(root: Path, directory: str, name: str) -> Path:
    """The folder of an installed package. Raises, with the install command, if there is none."""
    folders = project_folders(root, directory)
    for modules in module_folders(root, folders):
        if (modules / name / "package.json").is_file():
            return modules / name
    if nearest_file(folders, ".pnp.cjs"):
        raise DevtoolsError(
            "runner_missing",
            f"Yarn's Plug'n'Play leaves no node_modules in which to find {name}.",
            "A person can set `nodeLinker: node-modules` in .yarnrc.yml and run `yarn install`.",
        )
    manifests = [manifest_of(folder) for folder in folders]
    is_listed = any(name in dependencies_of(manifest) for manifest in manifests)
    advice = install_advice(root, directory, add="" if is_listed else name)
    raise DevtoolsError(
        "runner_missing",
        f"{name} is not installed for {root / directory}.",
        f"A person can run {advice}.",
        lacks_package=is_installable(root, directory),
    )


def is_installable(root: Path, directory: str) -> bool:
    """Whether install_packages knows this folder's manager."""
    return node_managers.chosen_manager(project_folders(root, directory)).name in ("npm", "pnpm")


def install_advice(root: Path, directory: str, add: str = "") -> str:
    manager = node_managers.chosen_manager(project_folders(root, directory))
    if add:
        return f"`{manager.name} add -D {add}` in {root / directory}"
    return f"`{manager.name} install` in {manager.folder}"


def _wanted(folders: list[Path]) -> tuple[str, str]:
    """The version that the project asks for, and the file that says so. Only digits are taken from it."""
    for folder in folders:
        for name, label in _VERSION_FILES.items():
            if found := re.search(rf"(?m)^ *{label}v?({_VERSION})", text_of(folder / name)):
                return found[1], name
        pinned = str(table_at(manifest_of(folder), "volta").get("node"))
        if re.fullmatch(r"[\d.]{1,20}", pinned):
            return pinned, "package.json"
    return "", ""


def _first_node(wanted: str, source: str) -> tuple[Path, str]:
    """Its real path, and how it was found."""
    for candidate, origin in _candidates(wanted, source):
        if _is_node(real(candidate)):
            return real(candidate), origin
    raise DevtoolsError("no_toolchain", "Node.js was not found.", "A person can install it, as with nvm.")


def _candidates(wanted: str, source: str) -> Iterator[tuple[Path, str]]:
    if wanted:
        yield from ((program, source) for program in _managed(wanted))
    yield from ((program, "PATH") for program in on_path("node"))
    default = text_of(home_folder("NVM_DIR", ".nvm") / "alias" / "default").strip().lstrip("v")
    yield from ((program, "the version manager") for program in (*_managed(default), *_managed("")))
    yield from ((program, "its usual place") for program in installs.installed_programs("node"))


def _managed(version: str) -> list[Path]:
    """What version managers have installed of this version, or of any, newest first."""
    stores = [
        home_folder("NVM_DIR", ".nvm") / "versions" / "node",
        home_folder("FNM_DIR", ".local/share/fnm") / "node-versions",
        Path.home() / "Library/Application Support/fnm/node-versions",
        home_folder("VOLTA_HOME", ".volta") / "tools/image/node",
        node_managers.pnpm_home() / "nodejs",
        home_folder("ASDF_DATA_DIR", ".asdf") / "installs/nodejs",
        home_folder("MISE_DATA_DIR", ".local/share/mise") / "installs/node",
    ]
    programs: list[Path] = []
    for folder in newest_first(each for store in stores for each in store.glob("*")):
        installed = folder.name.lstrip("v")
        if not version or f"{installed}.".startswith(f"{version}."):
            programs += installs.programs_in([folder / "bin", folder / "installation/bin"], "node")
    return programs


def _is_version(prefix: Path, wanted: str) -> bool:
    """Compares the major number in Node's headers. True if they are missing."""
    major = re.search(r"NODE_MAJOR_VERSION (\d+)", text_of(prefix / "include/node/node_version.h"))
    return not major or major[1] == wanted.partition(".")[0]


def _is_node(program: Path) -> bool:
    """Not a version manager's shim."""
    return program.stem in ("node", "nodejs") and installs.is_native(program)
