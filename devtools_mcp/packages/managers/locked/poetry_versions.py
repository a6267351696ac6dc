"""Poetry's own way to write a range of versions, such as `^1.2 || ~2.0`."""

import re

from packaging.specifiers import SpecifierSet
from packaging.version import Version

_CLAUSE = re.compile(r"(\^|~=?|[<>!=]=?=?)?\s*(\*|\w[\w.*+!-]*)")


def alternatives(constraint: str) -> list[SpecifierSet]:
    found = []
    for alternative in re.split(r"\|+", constraint):
        clauses = [_standard(operator, version) for operator, version in _CLAUSE.findall(alternative)]
        found.append(SpecifierSet(",".join(clauses)))
    return found


def python_marker(constraint: str) -> str:
    """Empty if any Python will do."""
    choices = []
    for specifiers in alternatives(constraint):
        if not specifiers:
            return ""
        clauses = []
        for each in specifiers:
            is_minor = re.fullmatch(r"\d+\.\d+", each.version)
            variable = "python_version" if is_minor else "python_full_version"
            clauses.append(f"{variable} {each.operator} '{each.version}'")
        choices.append(" and ".join(clauses))
    return " or ".join(choices)


def _standard(operator: str, version: str) -> str:
    if version == "*":
        return ""
    if operator in ("", "=", "==", "!="):
        return f"{'!=' if operator == '!=' else '=='}{version}"
    version = version.removesuffix(".*")
    if operator not in ("^", "~"):
        return f"{operator}{version}"
    numbers = Version(version).release
    last = len(numbers) - 1
    if operator == "^":
        raised = next((position for position, number in enumerate(numbers) if number), last)
    else:
        raised = min(1, last)
    limit = [*numbers[:raised], numbers[raised] + 1]
    return f">={version},<{'.'.join(map(str, limit))}"
