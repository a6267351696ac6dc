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
    if text is not None and name.endswith((".json", ".toml")):
        return disk.parse(name, text).data
    return text


def _check(root: Path, editor: Editor, detected: bool) -> EditorStatus:
    unreadable: dict[str, str] = {}

    def read(name: str) -> Any:
        try:
            return _read_as_editor(root, editor, name)
        except CannotEdit as why:
            unreadable[name] = str(why)
            return None

    for file in editor.files(Setup(source="")):
        read(file.name)  # only to learn which are unreadable
    entry = lookup(read(editor.SERVER_FILE), *editor.SERVER_KEYS)
    terminal_off = editor.terminal_is_off(read)

    options = ["--editor", editor.NAME]
    if editor.user_file():
        options.append("--user-settings")
    return EditorStatus(
        name=editor.NAME,
        title=editor.TITLE,
        detected=detected,
        file=editor.SERVER_FILE,
        argv=_argv_of(entry),
        terminal_off=terminal_off,
        unreadable=unreadable,
        fix=command_line(root, "init", *options),
    )


def _read_as_editor(root: Path, editor: Editor, name: str) -> Any:
    """Like `read_config`, but it also raises for a file that we can read and the editor cannot."""
    data = read_config(root, name)
    forms = forms_of(name, disk.read(root / name))
    rejected = [form for form in forms if form in editor.CANNOT_READ.get(name, ())]
    if rejected:
        raise CannotEdit(f"{editor.TITLE} does not read a file with {' or '.join(rejected)}")
    return data


def _argv_of(entry: Any) -> list[str]:
    if not is_our_server(entry) or lookup(entry, "command") is ABSENT:
        return []
    return [str(word) for word in (entry["command"], *listed(entry, "args"))]
