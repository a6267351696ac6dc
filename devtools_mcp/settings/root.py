"""Finds the project root."""

import os
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import given, variable

SETTINGS_FILE = "devtools.toml"
_FIX = (
    "Pass --root /path/to/project, set DEVTOOLS_PROJECT_ROOT, "
    f"or put a {SETTINGS_FILE} (it may be empty) in the project's top folder."
)

_other_spellings: dict[Path, Path] = {}


def find_root(option: str | None = None) -> Path:
    from devtools_mcp.settings.folders import config_folder, state_folder  # a worker needs only `too_wide`

    named = given(option) or variable("DEVTOOLS_PROJECT_ROOT")
    try:
        root = Path(named).expanduser().resolve() if named else _nearest_with_settings()
    except (OSError, RuntimeError) as error:
        raise DevtoolsError("no_root", f"The project root cannot be found: {error}.", _FIX) from None
    if not root.is_dir():
        raise DevtoolsError("no_root", f"The project root {root} is not a folder.", _FIX)
    if too_wide(root):
        raise DevtoolsError("no_root", f"{root} holds far more than one project.", _FIX)
    for ours in (config_folder(), state_folder()):
        if ours.resolve().is_relative_to(root):
            raise DevtoolsError(
                "no_root",
                f"{root} holds devtools-mcp's own {ours}, which the agent must not be able to edit.",
                "Pass a narrower --root, or on Unix move it with XDG_CONFIG_HOME or XDG_STATE_HOME.",
            )
    # A shell's $PWD keeps the links that led to the working folder.
    here = variable("PWD") or "."
    given_path = Path(os.path.abspath(os.path.join(here, os.path.expanduser(named or "."))))
    for spelling in (given_path, *given_path.parents):
        if spelling != root and Path(os.path.realpath(spelling)) == root:
            _other_spellings[root] = spelling
    return root


def other_spelling(root: Path) -> Path:
    """The path by which the root was given, where that leads through a link."""
    return _other_spellings.get(root, root)


def too_wide(folder: Path) -> bool:
    """True for a filesystem's top, the home folder and whatever holds the home folder."""
    try:
        return folder.parent == folder or Path.home().resolve().is_relative_to(folder)
    except RuntimeError:
        return False


def _nearest_with_settings() -> Path:
    start = Path.cwd().resolve()
    for folder in (start, *start.parents):
        if (folder / SETTINGS_FILE).is_file():
            return folder
    raise DevtoolsError("no_root", f"There is no {SETTINGS_FILE} in {start} or above it.", _FIX)
