"""Reads a project's `.env` files, and guesses from its other files which of them the tests load."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from devtools_mcp.toolchains.toolchain import text_of
from devtools_mcp.workspace import hidden

_MAX_VALUE = 2000
_VARIABLE = re.compile(r"""(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w{0,99})[ \t]*=[ \t]*["']?([^\s"']*)""")
_FOR_TESTS = re.compile(r"(?i)\.env\.test(?:ing)?(?:\.local)?|\.?test(?:ing)?\.env")
_FOR_THIS_MACHINE = re.compile(r"(?i)\.env(?:\.(?:local|dev|development)(?:\.local)?)?")
_EXAMPLES = (
    ".env.example", ".env.sample", ".env.template", ".env.dist", ".env.local.example", "env.example",
    "example.env",
)  # fmt: skip
_PLAIN_PATH = re.compile(r"[\w ./-]+")  # it can serve as a pattern that matches only itself
# The libraries that load `.env`, and the files that would name one.
_LOADER = re.compile(r"(?i)dotenv|django.environ|decouple|pydantic.settings|environs|env.files?\b|\bnext\b")
_MAY_NAME_A_LOADER = (
    "pyproject.toml", "requirements*.txt", "requirements/*.txt", "Pipfile", "setup.py", "setup.cfg",
    "pytest.ini", "tox.ini", "conftest.py", "tests/conftest.py", "test/conftest.py", "*settings.py",
    "*/settings.py", "*/config.py", "config.py", "package.json", "go.mod", "Cargo.toml",
)  # fmt: skip


def is_for_tests(path: str) -> bool:
    return bool(_FOR_TESTS.fullmatch(PurePosixPath(path).name))


def is_for_this_machine(path: str) -> bool:
    return bool(_FOR_THIS_MACHINE.fullmatch(PurePosixPath(path).name))


def local_ones(paths: list[str]) -> list[str]:
    """Those for the tests or for this machine."""
    return [path for path in paths if is_for_tests(path) or is_for_this_machine(path)]


def example_in(root: Path, folder: Path, hide: list[str]) -> str | None:
    """The file that a developer would copy to `.env`. Never a link, which could lead to the real one."""
    for name in _EXAMPLES:
        file = folder / name
        path = file.relative_to(root).as_posix()
        if file.is_file() and not file.is_symlink() and not hidden.matcher(hide)(path):
            return path
    return None


def variables_in(root: Path, paths: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each variable's file, name and value."""
    for path in paths:
        text = text_of(root / path).replace("\r", "\n")
        for name, value in _VARIABLE.findall(text):
            yield path, name, value[:_MAX_VALUE]


def loaded_by_tests(root: Path, paths: list[str], test_folders: list[str]) -> list[str]:
    by_folder: dict[PurePosixPath, list[str]] = {}
    for path in paths:
        by_folder.setdefault(PurePosixPath(path).parent, []).append(path)

    loaded = []
    for folder, in_folder in by_folder.items():
        suites_below = [root / suite for suite in test_folders if PurePosixPath(suite).is_relative_to(folder)]
        is_in_suite = any(folder.is_relative_to(suite) for suite in test_folders)
        if not suites_below and not is_in_suite:
            continue  # a package without tests
        # A file made for the tests spares them the developer's real keys.
        for_tests = [path for path in in_folder if is_for_tests(path)]
        dot_env = str(folder / ".env")
        if for_tests:
            loaded += for_tests
        elif dot_env in in_folder and has_loader([root / folder, root, *suites_below]):
            loaded.append(dot_env)
    return [path for path in loaded if _PLAIN_PATH.fullmatch(path)]


def has_loader(folders: list[Path]) -> bool:
    for folder in folders:
        for pattern in _MAY_NAME_A_LOADER:
            if any(_LOADER.search(text_of(file)) for file in folder.glob(pattern)):
                return True
    return False
