"""Test ids. One is a path from the root, then `::` and the runner's own name for the test."""


def file_of(test: str) -> str:
    return test.partition("::")[0]


def files_of(tests: list[str]) -> list[str]:
    """Each path once, in order."""
    return list(dict.fromkeys(file_of(test) for test in tests))


def without_parameters(test: str) -> str:
    return test.partition("[")[0]


def covers(selected: str, test: str) -> bool:
    """Whether `selected` is this test, or a folder, file, class or group that holds it."""
    if test == selected:
        return True
    return test.startswith((f"{selected}/", f"{selected}::", f"{selected}[", f"{selected} > "))
