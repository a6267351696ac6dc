"""Finds any program that a project declares, with all that it needs to run in the sandbox."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.toolchains import go, installs, jvm, node, node_managers, rust
from devtools_mcp.toolchains.called import called_by
from devtools_mcp.toolchains.installs import joined, nearest_file, program_in, project_folders, real
from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.python import find_python, install_advice
from devtools_mcp.toolchains.toolchain import Toolchain, display_path

Finder = Callable[[Path, str], Toolchain]

# A toolchain, the programs that need it, and the files that show that a project uses it.
_FAMILIES: list[tuple[Finder, tuple[str, ...], tuple[str, ...]]] = [
    (node.find_node, ("node", "npm", "npx", "pnpm", "pnpx", "yarn", "corepack"), ("package.json",)),
    (go.find_go, ("go", "gofmt"), ("go.mod", "go.work")),
    (rust.find_cargo, ("cargo", "rustc", "rustfmt", "rustdoc"), ("Cargo.toml",)),
    (jvm.find_java, ("java", "javac", "mvn", "gradle"), ("pom.xml", "build.gradle", "build.gradle.kts")),
]
_PYTHON_TOOLS = ("ruff", "mypy", "pyright", "black", "flake8", "pylint", "isort", "pytest", "tox", "ty")


def find_program(
    root: Path, directory: str, name: str, python: str = "", arguments: Sequence[str] = ()
) -> Toolchain:
    """`name` is the first word of an argv that runs in `directory`; `python` is the setting of that name.

    The project's toolchains come with it, since a script or `make` may call any of them. So do the
    programs that the arguments, the Makefile or the scripts name, each as if it had been asked for.
    """
    called = called_by(root, directory, [name, *arguments])
    if "uvx" in called or nearest_file(project_folders(root, directory), "uv.lock"):
        called |= {"uv", "uvx"}
    around = _toolchains(root, directory, name, python, called)
    return joined(_find(root, directory, name, python, around), *_installed(root, called, around))


def _installed(root: Path, names: set[str], around: list[Toolchain]) -> Iterator[Toolchain]:
    """The user's own programs of these names. One in the folder of a project's toolchain comes first."""
    on_path = [Path(folder) for each in around for folder in each.path]
    folders = [folder for folder in on_path if not installs.is_system(folder)]
    shown = {path for each in around for path in each.read}
    for installed in installs.installed_by_user(names):
        program = next(installs.programs_in(folders, installed.name), installed)
        if str(program) in shown or installs.is_in_project(program, root):
            continue
        found = _described(root, program, with_folder=False)
        if not found.read:
            continue
        # Landlock lists the folder's other programs but cannot run them, so they must shadow nothing.
        if installs.has_system_namesake(program):
            yield replace(found, path=[*found.path, str(program.parent)])
        else:
            yield replace(found, last_path=[str(program.parent)])


def _find(root: Path, directory: str, name: str, python: str, around: list[Toolchain]) -> Toolchain:
    if "/" in name or os.sep in name:
        return joined(_at_path(root, directory, name), *around)
    for toolchain in around:
        for folder in map(Path, toolchain.path):
            # From a shared folder such as /usr/bin, take only the toolchain's own programs.
            is_its_own = name in _family_of(toolchain) or not installs.is_system(folder)
            if is_its_own and (program := program_in(folder, name)):
                own = _described(root, program, with_folder=False)
                return joined(replace(own, notes=toolchain.notes), *around)
    if program := next(installs.installed_programs(name), None):
        own = _described(root, program, with_folder=True)
        path = joined(*around, own).path  # the project's toolchains stay first on PATH
        return replace(joined(own, *around), path=path)
    raise _missing(root, directory, name, python, joined(*around).path if around else [])


def build_environment(cache: str, network: bool = False) -> dict[str, str]:
    """Points build caches into `cache` (a sandbox's), and without `network` turns downloads off."""
    folders = {
        "XDG_CACHE_HOME": "xdg",
        "GOCACHE": "go-build",
        "GOLANGCI_LINT_CACHE": "golangci-lint",
        "PYTHONPYCACHEPREFIX": "bytecode",
        "RUFF_CACHE_DIR": "ruff",
        "MYPY_CACHE_DIR": "mypy",
        "UV_CACHE_DIR": "uv",
        "NODE_COMPILE_CACHE": "node",
        "npm_config_cache": "npm",
        "GRADLE_USER_HOME": "gradle",
    }
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        # Otherwise yarn warns on each start that /usr/local is read-only.
        folders["npm_config_prefix"] = "npm-global"
    env = {name: os.path.join(cache, folder) for name, folder in folders.items()}
    env |= {"NO_COLOR": "1", "CARGO_TERM_COLOR": "never", "npm_config_update_notifier": "false"}
    # These task runners would drop our variables, and wait on a daemon that ends with the sandbox.
    env |= {"TURBO_ENV_MODE": "loose", "TURBO_DAEMON": "false", "NX_DAEMON": "false"}
    # Lets the test harness write JSON. The value names no real crate, so the compiler stays stable.
    # It is set for every build, because some crates are rebuilt when it changes.
    env["RUSTC_BOOTSTRAP"] = "devtools_no_crate"
    if not network:
        env |= {"GOPROXY": "off", "GOSUMDB": "off", "CARGO_NET_OFFLINE": "true", "MAVEN_ARGS": "--offline"}
        env |= {"npm_config_offline": "true", "npm_config_yes": "false", "COREPACK_ENABLE_NETWORK": "0"}
        env |= {"UV_OFFLINE": "1", "UV_NO_SYNC": "1"}
    return env


def cached_folders(root: Path, directory: str) -> list[str]:
    """For `Policy.cached`: the project folders in which builds from `directory` keep their work."""
    target = rust.target_folder(root, directory)
    return [target] if target else []


def _toolchains(root: Path, directory: str, name: str, python: str, called: set[str]) -> list[Toolchain]:
    found = []
    try:
        found.append(find_python(root, directory, python))
    except DevtoolsError:
        if name.startswith("python"):
            raise
    folders = project_folders(root, directory)
    for finder, programs, markers in _FAMILIES:
        if name in programs:
            found.append(finder(root, directory))
        elif called.intersection(programs) or nearest_file(folders, *markers):
            with contextlib.suppress(DevtoolsError):
                found.append(finder(root, directory))
    # /usr/bin/python3 must not bring /usr/bin/node ahead of the Node.js that the project chose.
    return sorted(found, key=_is_system_wide)


def _is_system_wide(toolchain: Toolchain) -> bool:
    return all(installs.is_system(Path(folder)) for folder in toolchain.path)


def _family_of(toolchain: Toolchain) -> tuple[str, ...]:
    stem = Path(toolchain.program).stem
    return next((programs for _, programs, _ in _FAMILIES if stem in programs), ("python", "python3"))


def _at_path(root: Path, directory: str, name: str) -> Toolchain:
    program = Path(os.path.normpath(root / directory / os.path.expanduser(name)))
    if not program.is_relative_to(root):
        # A project file named it, so it is shown only if the search for that name would find it too.
        if program in installs.installed_programs(program.name):
            return _described(root, program, with_folder=False)
        return Toolchain(str(program), str(program))
    if not os.path.lexists(program):
        where = f"`{directory}`" if directory else "the project root"
        message = f"`{name[:200]}` does not exist."
        raise DevtoolsError("program_missing", message, f"A program's path starts at {where}.")
    if os.path.isfile(program) and not os.access(program, os.X_OK):
        raise DevtoolsError(
            "program_missing",
            f"`{name[:200]}` is not executable.",
            "Put its interpreter before it in the argv, or a person can `chmod +x` it.",
        )
    return Toolchain(str(program), display_path(program, root))


def _described(root: Path, program: Path, with_folder: bool) -> Toolchain:
    """The program and what it needs. One of an unknown kind is not shown, and runs only with a grant."""
    target = real(program)
    own = Toolchain(str(program), display_path(program, root))
    if program.is_relative_to(root):
        return own
    if target.is_relative_to(root) or installs.is_system(target):
        return replace(own, read=[str(program)])
    read = installs.runtime_folders(target)
    needs = []
    with contextlib.suppress(DevtoolsError):
        if (target.parent.parent / "pyvenv.cfg").is_file():  # a tool of uv's or pipx's
            read += map(Path, find_python(root, named=str(target.parent.parent)).read)
        elif package := _global_package(target):
            read += package
            needs.append(node.find_node(root))
    if read or installs.is_native(target):
        folder = [str(program.parent)] if with_folder else []
        own = replace(own, read=installs.existing([program, *read]), path=folder)
    return joined(own, *needs)


def _global_package(target: Path) -> list[Path]:
    """The folders behind a program that npm or pnpm installed for all projects."""
    if target.is_relative_to(real(node_managers.pnpm_home())):
        return node_managers.pnpm_folders()
    if target.parent.name == "pnpm":  # its home, which the server was not told of
        return [target.parent / "global", target.parent / ".tools"]
    for folder in reversed(target.parents):
        if folder.name == "node_modules" and folder.parent.name in ("lib", "global", "npm"):
            return [folder]
    return []


def _missing(root: Path, directory: str, name: str, python: str, path: list[str]) -> DevtoolsError:
    advice = "A person can install it"
    lacks_package = False
    folders = project_folders(root, directory)
    if name in _PYTHON_TOOLS:
        with contextlib.suppress(DevtoolsError):
            chosen = find_python(root, directory, python)
            advice = f"A person can run {install_advice(root, directory, chosen, name)}"
            lacks_package = True
    elif nearest_file(folders, "package.json") and not node.module_folders(root, folders):
        advice = f"A person can run {node.install_advice(root, directory)}"
        lacks_package = node.is_installable(root, directory)
    return DevtoolsError(
        "program_missing",
        f"`{name[:200]}` was not found in the project's environment, in node_modules/.bin or on PATH."
        + _instead(root / directory, name, path),
        f"{advice}, or correct its name.",
        lacks_package=lacks_package,
    )


def _instead(folder: Path, name: str, path: list[str]) -> str:
    """A sentence on what may have been meant, with a leading space; or nothing."""
    scripts = manifest_of(folder).get("scripts")
    if isinstance(scripts, dict) and name in scripts:
        return f" It is a script in package.json, which `npm run {name[:200]}` runs."
    if os.path.isfile(folder / name[:255]):
        return f" A file in the project is run as `./{name[:200]}`."
    known = set()
    for place in (*path, *os.defpath.split(os.pathsep)):
        with contextlib.suppress(OSError):
            known.update(os.listdir(place))
    return did_you_mean(name, sorted(known), 3)
