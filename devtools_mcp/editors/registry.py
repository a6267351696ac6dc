"""The hosts that `init` can set up."""

import os
import shutil
from pathlib import Path

from devtools_mcp.editors import claude_code, codex, cursor, gemini, vscode, zed
from devtools_mcp.editors.editor import Editor

_ALL: list[Editor] = [claude_code, vscode, zed, cursor, codex, gemini]
EDITORS = {editor.NAME: editor for editor in _ALL}


def detect(root: Path) -> list[Editor]:
    """Those that the project shows signs of, or that this user has."""
    return [editor for editor in _ALL if _is_present(editor, root)]


def _is_present(editor: Editor, root: Path) -> bool:
    for folder in (root, os.path.expanduser("~")):
        if any(os.path.lexists(Path(folder, marker)) for marker in editor.MARKERS):
            return True
    return any(shutil.which(program) for program in editor.PROGRAMS)
