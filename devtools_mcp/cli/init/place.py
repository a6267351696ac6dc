"""Finds the project to set up, which has no devtools.toml yet."""

import os
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import given, variable
from devtools_mcp.settings.root import SETTINGS_FILE, find_root, too_wide

_ROOT_MARKERS = (SETTINGS_FILE, ".git", ".hg", ".jj")
_MANIFESTS = (
    "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py", "pytest.ini",
    "package.json", "go.mod", "Cargo.toml", "pom.xml", "build.gradle", "Gemfile",
)  # fmt: skip


def project_root(option: str | None) -> Path:
    """The enclosing repository, else the nearest folder with a manifest, else the working directory."""
    if given(option) or variable("DEVTOOLS_PROJECT_ROOT"):
        return find_root(option)
    step = "Run init in the project's folder, or pass --root /path/to/project."
    try:
        here = Path.cwd().resolve()
    except OSError:
        raise DevtoolsError("no_root", "The working directory is gone.", step) from None
    if too_wide(here):
        raise DevtoolsError("no_root", f"{here} holds far more than one project.", step)
    folders = [folder for folder in (here, *here.parents) if not too_wide(folder)]
    for names in (_ROOT_MARKERS, _MANIFESTS):
        for folder in folders:
            if any(os.path.lexists(folder / name) for name in names):
                return folder
    return here
