"""Each editor's entry for the server. The agent can edit it, so it is read and never run or shown."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.cli.doctor.finding import Finding, ok, problem, warning
from devtools_mcp.editors.launch_line import PROGRAM
from devtools_mcp.editors.registry import EDITORS
from devtools_mcp.editors.status import EditorStatus, check_editors
from devtools_mcp.settings.launch import command_line

_COMMIT = re.compile(r"@[0-9a-f]{7,64}(?:#|$)")
# Our name as a requirement for PyPI, with any extras or version.
_BY_NAME = re.compile(rf"(?i){PROGRAM.replace('-', '[-_.]')}(?:\[.*\])?\s*(?:[=<>~!].*|@[\w.]+)?")
_GET_UV = "Install uv (`pipx install uv`, `brew install uv` or `winget install astral-sh.uv`)."


def check(root: Path) -> Iterator[Finding]:
    in_use = _editors_in_use(root)
    if not in_use:
        example = command_line(root, "init", "--editor", next(iter(EDITORS)))
        yield warning("No editor was found.", f"Name yours ({', '.join(EDITORS)}), as in `{example}`.")
    for status in in_use:
        faults = list(_faults(status))
        yield from faults
        if not faults:
            yield ok(f"{status.title}: {status.file} starts the server, and the terminal is off.")
    all_need_uvx = all(_program(status) == "uvx" for status in in_use if status.argv)
    if all_need_uvx and not shutil.which("uvx"):
        yield warning("uvx is not on PATH, and the entries that init writes start it.", _GET_UV)


def _editors_in_use(root: Path) -> list[EditorStatus]:
    statuses = check_editors(root)
    in_use = [status for status in statuses if status.detected]
    # One .mcp.json serves several editors, so it adds an editor only if none that reads it is there yet.
    for status in statuses:
        has_entry = status.argv or status.file in status.unreadable
        is_covered = any(other.file == status.file for other in in_use)
        if has_entry and not is_covered:
            in_use.append(status)
    return in_use


def _faults(status: EditorStatus) -> Iterator[Finding]:
    title = status.title
    set_up = f"Run `{status.fix}`."
    for name, why in status.unreadable.items():
        yield problem(f"{title}: {name} cannot be used: {why}.", f"Correct it, then run `{status.fix}`.")
    if status.file in status.unreadable:
        return
    if not status.argv:
        yield warning(f"{title}: {status.file} has no entry for the server.", set_up)
        return

    entry = f"{title}: the entry in {status.file}"
    source = _source(status)
    pin = f"Run `{status.fix} --source git+URL@COMMIT`, with this project's repository."
    if _BY_NAME.fullmatch(source):
        yield problem(f"{entry} installs `{PROGRAM}` by name, which is someone else's package.", pin)
    elif "<" in source:
        yield problem(f"{entry} still has its placeholder.", pin)
    elif source.startswith("git+") and not _COMMIT.search(source):
        yield warning(f"{entry} names no commit, so what it runs can change.", pin)
    if _is_surely_missing(status.argv[0]):
        yield warning(f"{entry} starts a program that is not installed here.", set_up)
    if not status.terminal_off:
        yield warning(f"{title}: the project's files leave the agent's terminal on.", set_up)


def _is_surely_missing(command: str) -> bool:
    if command == "uvx":  # it gets one warning for all editors
        return False
    # Only the host knows what its variables stand for, and which folder it starts in.
    is_relative = os.path.dirname(command) and not os.path.isabs(command)
    if "$" in command or is_relative:
        return False
    return not shutil.which(command)


def _program(status: EditorStatus) -> str:
    file_name = re.split(r"[\\/]", status.argv[0])[-1]
    return file_name.lower().removesuffix(".exe")


def _source(status: EditorStatus) -> str:
    """What uvx or pipx is asked to install; nothing if the server is started in another way."""
    words = []
    for word in status.argv[1:]:
        if word.startswith(("--from=", "--spec=")):
            words += word.split("=", 1)
        else:
            words.append(word)
    program = _program(status)
    is_uv_tool = program == "uv" and words[:1] == ["tool"]
    if program not in ("uvx", "pipx") and not is_uv_tool:
        return ""
    for option in ("--from", "--spec"):
        if option in words[:-1]:
            return words[words.index(option) + 1]
    return next((word for word in words if _BY_NAME.fullmatch(word)), "")
