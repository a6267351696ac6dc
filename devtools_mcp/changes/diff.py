"""A change set as a redacted unified diff."""

import time

from devtools_mcp.changes.model import Entry, Version
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.store import Packs
from devtools_mcp.redaction import Redactor
from devtools_mcp.text import decode, plural, replace_controls
from devtools_mcp.workspace.paths import display_path

MAX_FILE_BYTES = 1 << 20
MAX_COMPARED_LINES = 4000  # that differ; difflib's time grows with their square
SECONDS = 3

_CONTEXT = 3
_NO_NEWLINE = "\\ No newline at end of file\n"


def diff_of(entries: list[Entry], files: ProjectFiles, packs: Packs, redactor: Redactor, limit: int) -> str:
    """Whole files until `limit` characters are passed, then a line that says how many are left out."""
    deadline = time.monotonic() + SECONDS
    shown = [entry for entry in entries if not entry.is_folder]
    # What was edited in place says most, and a deleted file's text least.
    shown.sort(key=lambda entry: ("modified", "mode", "added", "deleted").index(entry.kind))
    parts = []
    for number, entry in enumerate(shown):
        if limit < 0 or time.monotonic() > deadline:
            parts.append(f"[The diff leaves out {plural(len(shown) - number, 'more file')}.]\n")
            break
        parts.append(_diff_of_file(entry, files, packs, redactor))
        limit -= len(parts[-1])
    return "".join(parts)


def _diff_of_file(entry: Entry, files: ProjectFiles, packs: Packs, redactor: Redactor) -> str:
    path, before, after = display_path(entry.path), entry.before, entry.after
    mode = ""
    if before and after and before.type == after.type == "file" and before.mode != after.mode:
        mode = f"mode of {path}: {before.mode:o} -> {after.mode:o}\n"
    if entry.kind == "mode":
        return mode
    if any(each and (each.type != "file" or each.size > MAX_FILE_BYTES) for each in (before, after)):
        return f"{path}: {_describe(before)} -> {_describe(after)}\n"
    old = _text(b"".join(files.chunks(entry.path))) if before else ""
    new = _text(packs.read(entry)) if after else ""
    if old is None or new is None:
        return f"{mode}{path} (binary): {_describe(before)} -> {_describe(after)}\n"
    header = f"--- {f'a/{path}' if before else '/dev/null'}\n+++ {f'b/{path}' if after else '/dev/null'}\n"
    if old != new and old.replace("\r\n", "\n") == new.replace("\r\n", "\n"):
        return f"{mode}{header}[Only the line ends differ.]\n"
    # Whole files are redacted first: a hunk could begin in the middle of a key.
    old, new = (redactor.for_file(entry.path, text).redact(text) for text in (old, new))
    hunks = _hunks(_lines(old), _lines(new))
    if before and after and not hunks:
        hunks = "[Only masked values or the encoding differ.]\n"
    return mode + header + hunks


def _hunks(old: list[str], new: list[str]) -> str:
    import difflib

    same_start = 0
    while same_start < min(len(old), len(new)) and old[same_start] == new[same_start]:
        same_start += 1
    same_end = 0
    while same_end < min(len(old), len(new)) - same_start and old[-1 - same_end] == new[-1 - same_end]:
        same_end += 1
    start, end = max(same_start - _CONTEXT, 0), max(same_end - _CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if min(len(old), len(new)) > MAX_COMPARED_LINES:
        return f"[Too much differs to show: {len(old):,} lines from line {start + 1} became {len(new):,}.]\n"

    lines = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        old_range = _range(start + group[0][1], start + group[-1][2])
        new_range = _range(start + group[0][3], start + group[-1][4])
        lines.append(f"@@ -{old_range} +{new_range} @@\n")
        for tag, old_from, old_to, new_from, new_to in group:
            mark = " " if tag == "equal" else "-"
            lines += [mark + line for line in old[old_from:old_to]]
            if tag != "equal":
                lines += ["+" + line for line in new[new_from:new_to]]
    return "".join(line if line.endswith("\n") else f"{line}\n{_NO_NEWLINE}" for line in lines)


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _text(data: bytes) -> str | None:
    """None for a binary file."""
    text = data.decode() if data.isascii() else decode(data)
    return None if "\0" in text else text


def _lines(text: str) -> list[str]:
    *whole, last = replace_controls(text).split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def _describe(version: Version | None) -> str:
    if version is None:
        return "nothing"
    if version.type == "file":
        return f"a file of {plural(version.size, 'byte')}"
    if version.type == "link":
        return f"a link to {display_path(version.digest)}"
    return "a folder" if version.type == "folder" else "unreadable, or edited meanwhile"
