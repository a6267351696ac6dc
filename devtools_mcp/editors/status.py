"""How each editor is set up in a project, for `doctor`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devtools_mcp.editors.editor import Editor, Setup
from devtools_mcp.editors.files import disk
from devtools_mcp.editors.files.document import ABSENT, CannotEdit, listed, lookup
from devtools_mcp.editors.files.forms import forms_of
from devtools_mcp.editors.launch_line import is_our_server
from devtools_mcp.editors.registry import EDITORS, detect
from devtools_mcp.settings.launch import command_line


@dataclass(frozen=True)
class EditorStatus:
    name: str
    title: str
    detected: bool  # the project or this user has it
    file: str  # the one that starts the server
    argv: list[str]  # our entry's command line, which may hold a token; empty if there is no entry
    terminal_off: bool
    unreadable: dict[str, str]  # file -> why we or the editor cannot read it
    fix: str  # a command that sets it up


def check_editors(root: Path) -> list[EditorStatus]:
    detected = detect(root)
    return [_check(root, editor, editor in detected) for editor in EDITORS.values()]


def read_config(root: Path, name: str) -> Any:
    """A file's data (JSON, TOML) or text (any other); None if there is none. Raises CannotEdit."""
    text = disk.read(root / name).text
    return disk.parse(name, text).data if text is not None and name.endswith((".json", ".toml")) else text


def _check(root: Path, editor: Editor, detected: bool) -> EditorStatus:
    unreadable: dict[str, str] = {}

    def read(name: str) -> Any:
        try:
            data = read_config(root, name)
            if forms := [
                each for each in forms_of(name, disk.read(root / name)) if each in editor.CANNOT_READ
            ]:
                raise CannotEdit(f"{editor.TITLE} does not read a file with {' or '.join(forms)}")
            return data
        except CannotEdit as why:
            unreadable[name] = str(why)
            return None

    for file in editor.files(Setup("")):
        read(file.name)
    entry = lookup(read(editor.SERVER_FILE), *editor.SERVER_KEYS)
    ours = is_our_server(entry) and lookup(entry, "command") is not ABSENT
    argv = [str(word) for word in (entry["command"], *listed(entry, "args"))] if ours else []
    options = ["--editor", editor.NAME, *(["--user-settings"] if editor.user_file() else [])]
    terminal_off = editor.terminal_is_off(read)
    fix = command_line(root, "init", *options)
    return EditorStatus(
        editor.NAME, editor.TITLE, detected, editor.SERVER_FILE, argv, terminal_off, unreadable, fix
    )
