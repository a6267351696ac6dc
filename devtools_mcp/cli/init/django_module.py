"""Which settings module a Django project is developed with. Its files are read, never run."""

import re
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.cli.init import env_files
from devtools_mcp.toolchains.toolchain import text_of, upward

VARIABLE = "DJANGO_SETTINGS_MODULE"

_IN_MANAGE_PY = re.compile(rf"""{VARIABLE}["']\s*[,\]]\s*=?\s*["']([\w.]+)["']""")
_IN_A_SCRIPT = re.compile(rf"""(?:{VARIABLE}["']?[ \t]*[:?]?[=:]|--settings[= ])[ \t]*["']?([\w.]+)""")
_SCRIPTS = (
    "Makefile", "justfile", "Justfile", ".devcontainer.json", ".devcontainer/devcontainer.json",
    "compose.y*ml", "docker-compose.y*ml",
)  # fmt: skip
_PYTEST_CONFIGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "conftest.py")
_FOR_ELSEWHERE = re.compile(
    r"(?i)(?:^|[._])(?:prod(?:uction)?|staging|live|deploy|docker|ci|test(?:s|ing)?)(?:$|_)"
)
_FOR_DEVELOPMENT = ("development", "dev", "local")
_FOR_TESTS = ("test", "testing", "tests")


def in_manage_py(folder: Path) -> str:
    found = _IN_MANAGE_PY.search(text_of(folder / "manage.py"))
    return found[1] if found else ""


def for_development(root: Path, folder: Path, env_paths: list[str], hide: list[str]) -> str:
    """`folder` holds manage.py. Empty if its own default is the one, or if none shows."""
    default = in_manage_py(folder)
    candidates = list(_in_env_files(root, folder, env_paths, hide))
    if not _suits(folder, default):
        candidates += [*_in_scripts(root, folder), *_by_file_name(folder, _FOR_DEVELOPMENT)]
    module = next((each for each in candidates if _suits(folder, each)), "")
    return "" if module == default else module


def for_tests(root: Path, folder: Path, development: str) -> str:
    """Only where nothing else names one, since the variable would override pytest's own setting."""
    configs = [text_of(each / name) for each in upward(folder, root) for name in _PYTEST_CONFIGS]
    if in_manage_py(folder) or any(VARIABLE in text or "--ds" in text for text in configs):
        return ""
    return next(_by_file_name(folder, _FOR_TESTS), development)


def module_file(folder: Path, module: str) -> Path:
    path = folder / module.strip(".").replace(".", "/")
    return path / "__init__.py" if path.is_dir() else Path(f"{path}.py")


def _suits(folder: Path, module: str) -> bool:
    """A package of settings often has an empty __init__.py, and then is no choice."""
    if not re.fullmatch(r"\w+(?:\.\w+)*", module) or _FOR_ELSEWHERE.search(module.rpartition(".")[2]):
        return False
    return bool(text_of(module_file(folder, module)).strip())


def _in_env_files(root: Path, folder: Path, env_paths: list[str], hide: list[str]) -> Iterator[str]:
    folders = upward(folder, root)
    own = [
        path for path in env_paths if env_files.is_for_this_machine(path) and (root / path).parent in folders
    ]
    examples = [path for each in folders if (path := env_files.example_in(root, each, hide))]
    for _, name, value in env_files.variables_in(root, [*own, *examples]):
        if name == VARIABLE:
            yield value


def _in_scripts(root: Path, folder: Path) -> Iterator[str]:
    for each in upward(folder, root):
        for pattern in _SCRIPTS:
            for file in sorted(each.glob(pattern)):
                yield from _IN_A_SCRIPT.findall(text_of(file))


def _by_file_name(folder: Path, names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        files = [*folder.glob(f"settings/{name}.py"), *folder.glob(f"*/settings/{name}.py")]
        if len(files) == 1:
            yield ".".join(files[0].relative_to(folder).with_suffix("").parts)
