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
_BY_NAME = re.compile(rf"(?i){PROGRAM.replace('-', '[-_.]')}(?:\[.*\])?\s*(?:[=<>~!].*|@[\w.]+)?")
_GET_UV = "Install uv (`pipx install uv`, `brew install uv` or `winget install astral-sh.uv`)."


def check(root: Path) -> Iterator[Finding]:
    statuses = check_editors(root)
    found = [status for status in statuses if status.detected]
    # One .mcp.json serves several editors, so it alone does not tell which of them is used.
    for status in statuses:
        if (status.argv or status.file in status.unreadable) and status.file not in [f.file for f in found]:
            found.append(status)
    if not found:
        example = command_line(root, "init", "--editor", next(iter(EDITORS)))
        yield warning("No editor was found.", f"Name yours ({', '.join(EDITORS)}), as in `{example}`.")
    for status in found:
        yield from list(_faults(status)) or [
            ok(f"{status.title}: {status.file} starts the server, and the terminal is off.")
        ]
    if not shutil.which("uvx") and all(_program(each) == "uvx" for each in found if each.argv):
        yield warning("uvx is not on PATH, and the entries that init writes start it.", _GET_UV)


def _faults(status: EditorStatus) -> Iterator[Finding]:
    title, set_up = status.title, f"Run `{status.fix}`."
    for name, why in status.unreadable.items():
        yield problem(f"{title}: {name} cannot be used: {why}.", f"Correct it, then run `{status.fix}`.")
    if status.file in status.unreadable:
        return
    if not status.argv:
        yield warning(f"{title}: {status.file} has no entry for the server.", set_up)
        return
    entry, source = f"{title}: the entry in {status.file}", _source(status)
    pin = f"Run `{status.fix} --source git+URL@COMMIT`, with this project's repository."
    if _BY_NAME.fullmatch(source):
        yield problem(f"{entry} installs `{PROGRAM}` by name, which is someone else's package.", pin)
    elif "<" in source:
        yield problem(f"{entry} still has its placeholder.", pin)
    elif source.startswith("git+") and not _COMMIT.search(source):
        yield warning(f"{entry} names no commit, so what it runs can change.", pin)
    command = status.argv[0]
    relative = os.path.dirname(command) and not os.path.isabs(command)  # to a folder that the host picks
    if command != "uvx" and "$" not in command and not relative and not shutil.which(command):
        yield warning(f"{entry} starts a program that is not installed here.", set_up)
    if not status.terminal_off:
        yield warning(f"{title}: the project's files leave the agent's terminal on.", set_up)


def _program(status: EditorStatus) -> str:
    return re.split(r"[\\/]", status.argv[0])[-1].lower().removesuffix(".exe")


def _source(status: EditorStatus) -> str:
    """What uvx or pipx is asked to install; nothing if the server is started in another way."""
    words = [part for word in status.argv[1:] for part in re.split(r"(?<=^--from|^--spec)=", word)]
    if _program(status) not in ("uvx", "pipx") and (_program(status), *words[:1]) != ("uv", "tool"):
        return ""
    for option in ("--from", "--spec"):
        if option in words[:-1]:
            return words[words.index(option) + 1]
    return next(filter(_BY_NAME.fullmatch, words), "")
