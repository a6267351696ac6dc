"""Finds the project's Python. The agent can write any file that names one, so each choice is checked."""

import os
import re
import sys
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.root import too_wide
from devtools_mcp.settings.shell import shell_line
from devtools_mcp.toolchains import macos, python_installs
from devtools_mcp.toolchains.installs import real
from devtools_mcp.toolchains.python_locations import candidates
from devtools_mcp.toolchains.toolchain import Toolchain, display_path, text_of, upward
from devtools_mcp.toolchains.versions import versions_in

OLDEST = (3, 9)

_PROGRAM = re.compile(r"(?:python|pypy)[\d.]*[a-z]?(?:\.exe)?", re.IGNORECASE)
_SETTING = re.compile(r"(?m)^[ \t]*([\w-]+)[ \t]*=[ \t]*(.*?)[ \t]*$")
# The sandbox is shown these, never a whole prefix, which could be ~/.local or another project's root.
_PARTS = ("bin", "lib", "lib64", "include", "libexec", "ssl", "pyvenv.cfg", "Scripts", "Lib", "DLLs")
_SHARED = ("share/zoneinfo", "share/terminfo", "share/jupyter")
# A manager's file, its command to install what the file lists, and that to add a package.
_MANAGERS = {
    "uv.lock": ("uv sync --all-packages --all-groups --all-extras", "uv add --dev"),
    "poetry.lock": ("poetry install --all-groups --all-extras", "poetry add --group dev"),
    "pdm.lock": ("pdm install", "pdm add --dev"),
    "Pipfile": ("pipenv install --dev", "pipenv install --dev"),
}
_CREATE = (
    "A person can create one (`uv sync`, or `python3 -m venv .venv`) "
    "or name one as `python` under [tests] in devtools.toml."
)


class _Rejected(Exception):
    pass


def find_python(root: Path, directory: str = "", named: str = "") -> Toolchain:
    """The interpreter for code in `directory`; `named` is the `python` setting."""
    start = root / directory
    if named:
        path = Path(os.path.normpath(root / os.path.expanduser(named)))
        choices = iter([(path, "devtools.toml")])
    else:
        choices = candidates(root, directory)
    for path, origin in choices:
        try:
            return _toolchain(root, _interpreter_in(path), origin)
        except _Rejected as reason:
            # Falling back from the project's own choice would run the tests against other packages.
            if origin in ("devtools.toml", "the project", ".pdm-python"):
                message = (
                    f"The Python at {display_path(path, root)} (from {origin}) cannot be used: {reason}."
                )
                raise DevtoolsError("no_interpreter", message, _CREATE, lacks_package=True) from None
    message = f"No Python 3.9 or later was found for {start}."
    raise DevtoolsError("no_interpreter", message, _CREATE, lacks_package=True)


def install_advice(root: Path, directory: str, python: Toolchain, package: str) -> str:
    """The command that a person would run, in the project's own manager."""
    for folder in upward(root / directory, root):
        for lock, (install, add) in _MANAGERS.items():
            if (folder / lock).is_file():
                name = re.escape(package)
                listed = re.search(rf'(?mi)^(?:name = "{name}"|{name} *=)', text_of(folder / lock))
                return f"`{install}` in {folder}" if listed else f"`{add} {package}` in {folder}"
    if _is_managed_by_the_system(python):
        create = shell_line([python.program, "-m", "venv", ".venv"])
        return f"`{create} && .venv/bin/pip install {package}` in {root / directory}"
    if re.search(r"(?m)^uv *=", text_of(Path(python.program).parent.parent / "pyvenv.cfg")):
        argv = ["uv", "pip", "install", "--python", python.program, package]
    else:
        argv = [python.program, "-m", "pip", "install", package]
    return f"`{shell_line(argv)}`"


def has_package(python: Toolchain, name: str) -> bool:
    """`name` is spelled as in its .dist-info folder."""
    prefixes = [Path(python.program).parent.parent]
    if user_base := python.env.get("PYTHONUSERBASE"):
        prefixes.append(Path(user_base))
    sites = [site for prefix in prefixes for site in python_installs.site_folders(prefix, python.version)]
    return any(any(site.glob(f"{name}-*.dist-info")) for site in sites)


def _is_managed_by_the_system(python: Toolchain) -> bool:
    """pip refuses to install into such a Python (PEP 668)."""
    prefix = real(Path(python.program)).parent.parent
    return "VIRTUAL_ENV" not in python.env and any(prefix.glob("lib*/python3*/EXTERNALLY-MANAGED"))


def _interpreter_in(path: Path) -> Path:
    inside = [path / name for name in ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")]
    return next((each for each in inside if os.path.lexists(each)), path)


def _toolchain(root: Path, program: Path, origin: str) -> Toolchain:
    if not _PROGRAM.fullmatch(program.name) or not os.path.isfile(program):
        raise _Rejected("there is no interpreter there, or the Python that it was made from is gone")
    shown_path = display_path(program, root)
    target = macos.behind_shim(real(program))
    is_shim = target != real(program)
    environment = real(program.parent.parent)
    config = _venv_config(environment)  # empty unless it is a virtual environment

    read: list[Path] = []
    if config:
        if too_wide(environment):
            raise _Rejected("its folder holds far more than an environment")
        # The link to the base interpreter is kept, as following it would leave the environment.
        program = environment / program.parent.name / program.name
        if environment.is_relative_to(root) and environment != root:
            read.append(environment)
        else:
            read += _parts(environment)

    home = real(Path(config.get("home", target.parent)))
    is_copy = bool(config) and target.is_relative_to(environment)  # then only `home` names the base
    base, version = _installation(home if is_copy else target.parent, target, config)
    if not _PROGRAM.fullmatch(target.name):
        raise _Rejected(f"it leads to {target.name}, which is not a Python")
    if version < OLDEST:
        raise _Rejected(f"it is Python {version[0]}.{version[1]}, and 3.9 or later is needed")
    read += [*_parts(base), *_links_from(program, root)]
    if config.get("home") and home == target.parent:
        read.append(Path(os.path.normpath(config["home"])))
    if not config and (is_shim or program.is_relative_to(root)):
        program = target

    uses_base = not config or config.get("include-system-site-packages", "").lower() == "true"
    sites = python_installs.site_folders(environment if config else base, version)
    user_base = macos.framework_user_base(base) or Path.home() / ".local"
    user_sites = python_installs.site_folders(user_base, version) if uses_base else []
    installs = python_installs.inspect(root, sites + user_sites)

    env = {}
    if config:
        env["VIRTUAL_ENV"] = str(environment)
    elif (base / "conda-meta").is_dir():
        env["CONDA_PREFIX"] = str(base)
    if user_sites:
        env["PYTHONUSERBASE"] = str(user_base)
    if installs.redirected:
        env["PYTHONPATH"] = os.pathsep.join(installs.redirected)
    return Toolchain(
        program=str(program),
        description=f"{shown_path} (Python {_version_text(config, version)}, from {origin})",
        read=[str(path) for path in dict.fromkeys([*read, *user_sites, *installs.linked])],
        path=[str(program.parent)],
        env=env,
        notes=installs.notes,
        sources=installs.sources,
        version=version,
    )


def _venv_config(environment: Path) -> dict[str, str]:
    return dict(_SETTING.findall(text_of(environment / "pyvenv.cfg")))


def _version_text(config: dict[str, str], version: tuple[int, int]) -> str:
    """With the patch number, if pyvenv.cfg has it."""
    text = config.get("version") or config.get("version_info") or f"{version[0]}.{version[1]}"
    return ".".join(text[:20].split(".")[:3])


def _installation(folder: Path, program: Path, config: dict[str, str]) -> tuple[Path, tuple[int, int]]:
    """The prefix and version of the Python whose programs are in `folder`, told by its standard library."""
    if sys.platform == "win32" and (folder / "Lib" / "os.py").is_file():
        prefix = folder
        matches = [re.fullmatch(r"python(\d)(\d+)t?\.dll", dll.name) for dll in folder.glob("python*.dll")]
        versions = [(int(match[1]), int(match[2])) for match in matches if match]
    else:
        prefix = folder.parent
        libraries = [*prefix.glob("lib*/python[23]*/os.py"), *prefix.glob("lib/pypy3*/os.py")]
        versions = _minor_versions(" ".join(library.parent.name for library in libraries))
    if not versions or (too_wide(prefix) and prefix.parent != prefix):
        raise _Rejected(f"{folder} is not part of a Python installation")
    # One prefix can hold several versions.
    hints = _minor_versions(f"{program.name} {config.get('version', '')} {config.get('version_info', '')}")
    if hints and hints[0] in versions:
        return prefix, hints[0]
    return prefix, max(versions)


def _minor_versions(text: str) -> list[tuple[int, int]]:
    return [(version[0], version[1]) for version in versions_in(text) if len(version) > 1]


def _parts(prefix: Path) -> list[Path]:
    names = [*_PARTS, *_SHARED]
    if (prefix / "conda-meta").is_dir():
        names += ["share", "etc", "conda-meta", "x86_64-conda-linux-gnu", "aarch64-conda-linux-gnu"]
    parts = [prefix / name for name in names] + macos.python_libraries(prefix)
    return [part for part in parts if part.exists()]


def _links_from(program: Path, root: Path) -> list[Path]:
    """Each step of the chain of links from `program`, so that the sandbox can retrace it."""
    steps = [program]
    while steps[-1].is_symlink() and len(steps) < 40:
        steps.append(Path(os.path.normpath(steps[-1].parent / os.readlink(steps[-1]))))
    target = real(program)
    return [step for step in steps if not step.is_relative_to(root) and real(step) == target]
