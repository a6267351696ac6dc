"""What a uv project asks for that no lock file settles. Once it is accepted, so is what it resolves to."""

import contextlib

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import detect
from devtools_mcp.packages.managers import uv_files
from devtools_mcp.packages.managers.python_builds import pyproject_of, requires_in
from devtools_mcp.packages.managers.python_names import declared
from devtools_mcp.packages.model import DECLARED, Package
from devtools_mcp.packages.originals import Originals
from devtools_mcp.packages.plans import digest_of
from devtools_mcp.toolchains.toolchain import table_at


def held(originals: Originals) -> set[Package]:
    packages: set[Package] = set()
    if not originals.read("pyproject.toml"):
        return packages
    with contextlib.suppress(DevtoolsError):  # the lock file's packages are accepted all the same
        packages |= settings(originals)
        for folder in uv_files.projects_of(originals):
            packages |= declared(requires_in(originals, folder))
        if not originals.text(uv_files.LOCK) and _is_top(originals):
            packages |= requirements(originals)
    return packages


def settings(originals: Originals) -> set[Package]:
    """All else that steers uv: a source, an override or a project's name can give a name another meaning."""
    steering = []
    for folder in uv_files.projects_of(originals):
        pyproject = pyproject_of(originals, folder)
        name = table_at(pyproject, "project").get("name")
        steering.append((folder, name, uv_files.kept_settings(pyproject)))
    return {Package("python", f"[tool.uv] {digest_of(steering)}", "", DECLARED)}


def requirements(originals: Originals) -> set[Package]:
    packages = settings(originals)
    for folder in uv_files.projects_of(originals):
        packages |= declared(uv_files.requirements_of(pyproject_of(originals, folder)))
    return packages


def _is_top(originals: Originals) -> bool:
    """Not a workspace's member, and not another manager's project: their lock files are elsewhere."""
    found = detect.managers_at(originals.root, detect.relative(originals.top, originals.root))
    return any(each.manager == "uv" and each.top == originals.top for each in found)
