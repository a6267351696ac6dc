"""Python's names, versions and requirements."""

import re
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, canonicalize_version

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.model import DECLARED, Package, outside_source

_ARCHIVE = re.compile(r"(?i)\.(?:whl|zip|tgz|tbz|txz|tlz|tar(?:\.\w+)?)$")


def parse_requirement(text: str) -> Requirement:
    """One that a registry serves."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        if "/" in text or text.startswith((".", "~")):
            raise outside_source(text) from None
        message = f"`{text[:200]}` is not a requirement."
        raise DevtoolsError("invalid_arguments", message, "Write it like `httpx` or `httpx>=0.27`.") from None
    if requirement.url or _ARCHIVE.search(requirement.name):  # managers take such a name for a file
        raise outside_source(text)
    return requirement


def check_name(word: str, is_new: bool) -> None:
    requirement = parse_requirement(word)
    if not is_new and requirement.name != word:
        message = f"`{word[:200]}` is more than a name."
        raise DevtoolsError("invalid_arguments", message, f"Remove `{requirement.name}`.")


def declared(requirements: Iterable[str]) -> set[Package]:
    return {Package("python", str(parse_requirement(text)), "", DECLARED) for text in requirements}


def normal(name: str) -> str:
    return str(canonicalize_name(name))


def same_version(one: str, other: str) -> bool:
    return one == other or canonicalize_version(one) == canonicalize_version(other)


def version_of_file(name: str) -> str:
    if name.endswith(".whl"):
        return name.split("-")[1]
    return _ARCHIVE.sub("", name).rpartition("-")[2]
