"""Where a project's Python may be, likeliest first, as each environment manager lays it out."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.repository import main_checkout
from devtools_mcp.toolchains.installs import is_servers_own, on_path, project_folders
from devtools_mcp.toolchains.toolchain import table_at, text_of, toml_of, upward
from devtools_mcp.toolchains.versions import versions_in

Candidate = tuple[Path, str]  # an interpreter or an environment's folder, and how it was found

_FOLDERS = (".venv", "venv", "env", ".env", ".pixi/envs/default")


def candidates(root: Path, directory: str) -> Iterator[Candidate]:
    folders = project_folders(root, directory)
    if named := variable("UV_PROJECT_ENVIRONMENT"):
        yield root / named, "UV_PROJECT_ENVIRONMENT"
    yield from _nearest_environments(folders)
    for folder in folders:
        if named := text_of(folder / ".pdm-python").strip():
            yield folder / named, ".pdm-python"
        yield from _managed(folder)
        yield from _conda(folder)
    main = main_checkout(root)
    if main != root:
        folders_in_main = upward(main / directory, main)
        for path, _ in _nearest_environments(folders_in_main):
            yield path, "the main worktree"
    # A version file usually names the base of an environment, so an activated one goes first.
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        # conda activates its base in every shell, so that one says nothing of this project. PATH finds it.
        named = variable(name)
        if named and not is_servers_own(Path(named)) and not _is_conda_base(Path(named)):
            yield Path(named), name
    for folder in folders:
        yield from _pyenv(text_of(folder / ".python-version"), ".python-version")
    yield from _named_after_project(main.name)
    for program in on_path("python3", "python"):
        if program.parent.name == "shims":
            yield from _pyenv(variable("PYENV_VERSION") or text_of(_pyenv_root() / "version"), "pyenv")
        else:
            yield program, "PATH"


def _nearest_environments(folders: list[Path]) -> Iterator[Candidate]:
    for folder in folders:
        for name in _FOLDERS:
            if os.path.isfile(folder / name / "pyvenv.cfg") or os.path.isdir(folder / name / "conda-meta"):
                yield folder / name, "the project"


def _managed(folder: Path) -> Iterator[Candidate]:
    """Poetry, Hatch and Pipenv keep environments elsewhere, under a hash of the project's path."""
    if (folder / "pyproject.toml").is_file() or (folder / "hatch.toml").is_file():
        yield from _poetry(folder)
        yield from _hatch(folder)
    if (folder / "Pipfile").is_file():
        yield from _pipenv(folder)


def _poetry(folder: Path) -> Iterator[Candidate]:
    cache = variable("POETRY_CACHE_DIR") or _user_folder("cache", "pypoetry")
    store = Path(variable("POETRY_VIRTUALENVS_PATH") or Path(cache, "virtualenvs"))
    active = toml_of(text_of(store / "envs.toml"))  # the Python chosen with `poetry env use`
    environments = store.glob(f"*-{_path_hash(folder)}-py*")
    for found in sorted(environments, key=os.path.getmtime, reverse=True):
        name, _, minor = found.name.rpartition("-py")
        if table_at(active, name).get("minor", minor) == minor:
            yield found, "Poetry"


def _hatch(folder: Path) -> Iterator[Candidate]:
    """Those that have pytest come first."""
    store = Path(variable("HATCH_DATA_DIR") or _user_folder("data", "hatch"), "env", "virtual")
    environments = sorted(store.glob(f"*/{_path_hash(folder)}/*"))
    for found in sorted(environments, key=lambda each: not any(each.glob("*/pytest*"))):
        yield found, "Hatch"


def _pipenv(folder: Path) -> Iterator[Candidate]:
    default = ".virtualenvs" if sys.platform == "win32" else ".local/share/virtualenvs"
    store = Path(variable("WORKON_HOME") or Path.home() / default)
    for found in store.glob(f"*-{_path_hash(folder / 'Pipfile')}*"):
        yield found, "Pipenv"


def _path_hash(path: Path) -> str:
    import base64
    import hashlib

    digest = hashlib.sha256(os.fsencode(os.path.normcase(path))).digest()
    return base64.urlsafe_b64encode(digest).decode()[:8]


def _conda(folder: Path) -> Iterator[Candidate]:
    for file in ("environment.yml", "environment.yaml"):
        if named := re.search(r"""(?m)^name: *["']?([^\s"'#]+)""", text_of(folder / file)):
            yield from ((found, file) for found in _conda_environments(named[1]))


def _conda_environments(name: str) -> list[Path]:
    listed = map(Path, text_of(Path.home() / ".conda" / "environments.txt").splitlines())
    return [environment for environment in listed if environment.name == name]


def _is_conda_base(environment: Path) -> bool:
    return (environment / "condabin").is_dir()


def _named_after_project(name: str) -> Iterator[Candidate]:
    """conda and virtualenvwrapper leave no file in the project, and an editor seldom has them activated."""
    for found in _conda_environments(name):
        yield found, "conda, by the project's name"
    yield Path(variable("WORKON_HOME") or Path.home() / ".virtualenvs", name), "virtualenvwrapper"


def _pyenv(versions: str, origin: str) -> Iterator[Candidate]:
    for version in re.findall(r"(?m)^[ \t]*([\w][\w.+-]*)", versions.replace(":", "\n"))[:10]:
        installed = _pyenv_root() / "versions"
        patches = installed.glob(f"{version}.*")
        newest = sorted(patches, key=lambda path: versions_in(path.name), reverse=True)
        for found in (installed / version, *newest):
            yield found, origin


def _pyenv_root() -> Path:
    return Path(variable("PYENV_ROOT") or Path.home() / ".pyenv")


def _user_folder(kind: str, program: str) -> Path:
    if sys.platform == "win32":
        return Path(variable("LOCALAPPDATA") or Path.home(), program, "Cache" if kind == "cache" else "")
    if sys.platform == "darwin":
        return Path.home() / "Library" / ("Caches" if kind == "cache" else "Application Support") / program
    default = Path.home() / (".cache" if kind == "cache" else ".local/share")
    return Path(variable(f"XDG_{kind.upper()}_HOME") or default, program)
