"""Finds a project's suites from its files. It runs on every call, so it looks only near the top."""

from pathlib import Path

from devtools_mcp.testing.detection import python
from devtools_mcp.testing.detection.folders import MAX_DEPTH, Folder, Found, candidate_folders
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.toolchains.rust import is_cargo_workspace
from devtools_mcp.toolchains.toolchain import text_of


def detect(root: Path, directory: str = "", depth: int = MAX_DEPTH) -> list[Found]:
    folders = candidate_folders(root, directory, depth)
    found = python.suites(folders)
    packages = [folder for folder in folders if "package.json" in folder.names]
    if packages:
        from devtools_mcp.testing.detection import javascript  # late, to keep Python projects quick

        found += javascript.suites(packages)
    found += _cargo(folders)
    found += [(each.path, "go") for each in folders if "go.mod" in each.names]
    # A Python project's tests may lie deeper than we look, or not be written yet.
    if not found and python.is_used(folders):
        found.append((directory, "pytest"))
    return sorted(found, key=lambda each: each[0])


def _cargo(folders: list[Folder]) -> list[Found]:
    """Each workspace, and each crate that lies in none."""
    found: list[Found] = []
    workspaces: list[str] = []
    for folder in folders:
        if "Cargo.toml" not in folder.names:
            continue
        is_workspace = is_cargo_workspace(text_of(folder.full / "Cargo.toml"))
        if is_workspace or not any(holds(path, folder.path) for path in workspaces):
            found.append((folder.path, "cargo"))
        if is_workspace:
            workspaces.append(folder.path)
    return found
