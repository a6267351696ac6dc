"""Test ids. One is a path from the root, then `::` and the runner's own name for the test."""

import re
from collections.abc import Iterable

_SEPARATOR = re.compile(r"/|::|\[| > ")


def file_of(test: str) -> str:
    return test.partition("::")[0]


def files_of(tests: list[str]) -> list[str]:
    """Each path once, in order."""
    return list(dict.fromkeys(file_of(test) for test in tests))


def without_parameters(test: str) -> str:
    return test.partition("[")[0]


def function_of(test: str) -> str:
    """Without its parameters. A `[` in the path starts none."""
    file, separator, name = test.partition("::")
    return file + separator + without_parameters(name)


def containers_of(test: str) -> list[str]:
    """The folders, file, classes and groups that hold a test, and then the test itself."""
    return [*(test[: separator.start()] for separator in _SEPARATOR.finditer(test)), test]


def all_containers(tests: Iterable[str]) -> set[str]:
    return {container for test in tests for container in containers_of(test)}
