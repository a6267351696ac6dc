"""Turns `test_path`, and the further paths among `args`, into contained paths and ids."""

import os
import re
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.testing.spec import SuiteSettings
from devtools_mcp.workspace.paths import locate

_LABEL = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)*")
_LOOKS_LIKE_A_PATH = re.compile(r"[^*^$|\\]*(?:/[^*^$|\\]*|::.*|\.(?:py|[cm]?[jt]sx?|go|rs))")
# After any other option, the next word may be its value, as in `--ignore tests/slow`.
_TAKES_NO_VALUE = re.compile(
    r"-[xvqslu]+|--no-.*|--.*update.*|-race|-short|--(?:verbose|quiet|coverage|keepdb|release|lf|ff|runInBand)"
)


def split(
    root: Path, hide: list[str], settings: SuiteSettings, test_path: str, args: list[str]
) -> tuple[list[str], list[str]]:
    """The paths and ids to run, and the words that go to the runner as they are."""
    targets = [_target(root, hide, settings, test_path)] if test_path else []
    options: list[str] = []
    may_be_value = False
    for word in args:
        path = word.removesuffix("/...")  # Go's way to name a folder
        if (
            may_be_value
            or word.startswith("-")
            or "--" in options
            or not _is_target(root, hide, settings, path)
        ):
            options.append(word)
        else:
            targets.append(_target(root, hide, settings, path))
        may_be_value = word.startswith("-") and "=" not in word and not _TAKES_NO_VALUE.fullmatch(word)
    return targets or [""], options


def _is_target(root: Path, hide: list[str], settings: SuiteSettings, word: str) -> bool:
    if not word:
        return False
    return bool(
        _LOOKS_LIKE_A_PATH.fullmatch(word) or _exists(root, word) or _id_of_label(root, hide, settings, word)
    )


def _target(root: Path, hide: list[str], settings: SuiteSettings, given: str) -> str:
    """The path part is checked like any path; the rest of an id is the runner's business."""
    if not _exists(root, given):
        given = _id_of_label(root, hide, settings, given) or given
    path, mark, rest = given.partition("::")
    if path.startswith("-") and not _exists(root, path):
        raise DevtoolsError(
            "invalid_arguments",
            "test_path is a folder, a file or a test id, and cannot pass an option to the runner.",
            "Put the option in `args`.",
        )
    located = locate(root, path, hide)
    if mark and not located:
        raise DevtoolsError(
            "invalid_arguments", "A test id starts with its file.", "Use an id from list_tests."
        )
    real = os.path.realpath(root / located)
    relative = os.path.relpath(real, root).replace(os.sep, "/")
    return "" if relative == "." else relative + mark + rest


def _exists(root: Path, path: str) -> bool:
    return os.path.lexists(root / path[:255])


def _id_of_label(root: Path, hide: list[str], settings: SuiteSettings, label: str) -> str:
    """Django and unittest name a test as `shop.tests.Cart.test_total`. Empty if it is no such label."""
    if not _LABEL.fullmatch(label) or label.endswith(".py"):
        return ""
    from devtools_mcp.testing.suites import find_suites  # late, to keep the server's start quick

    names = label.split(".")
    for suite in find_suites(root, settings, hide):
        if suite.runner not in ("django", "unittest", "pytest"):
            continue
        for count in range(len(names), 0, -1):
            module = Path(suite.directory, *names[:count])
            inside = names[count:]
            if not inside and os.path.isdir(root / module):
                return module.as_posix()
            files = [module.with_suffix(".py")]
            if inside and inside[0][0].isupper():  # a class, and no misspelt module
                files.append(module / "__init__.py")
            for file in files:
                if os.path.isfile(root / file):
                    return "::".join([file.as_posix(), *inside])
    return ""
