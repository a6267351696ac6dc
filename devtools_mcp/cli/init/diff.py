"""Shows a change. Settings files hold other servers' tokens, so the user's own values are left out."""

import difflib
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from devtools_mcp.editors.files.plan import Change
from devtools_mcp.redaction import Redactor, secrets_in_environment

_STRING = r'"(?:[^"\\\r\n]|\\.)*"'
_JSON = re.compile(rf"//[^\r\n]*|/\*(?s:.*?)\*/|{_STRING}(?P<key>\s*:)?")
_TOML = re.compile(
    r"""#[^\r\n]*|(?s:\"\"\"(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5})|"""
    rf"""(?:{_STRING}|'[^'\r\n]*')(?P<key>[ \t]*[=.])?"""
)


def diff_of(change: Change) -> str:
    old, new = change.saved.text or "", change.text or ""
    if change.ours is not None:
        syntax = _TOML if change.name.endswith(".toml") else _JSON
        ours = {json.dumps(text) for entry in change.ours for text in _strings(entry.value)}
        theirs = {found[0] for found in syntax.finditer(old) if not found["key"]} - ours
        old, new = (syntax.sub(lambda found: _shown(found[0], theirs), text) for text in (old, new))
    lines = difflib.unified_diff(
        old.splitlines(),
        new.splitlines(),
        "/dev/null" if change.saved.text is None else change.name,
        "/dev/null" if change.text is None else change.name,
        lineterm="",
    )
    return redact("\n".join(lines))


def redact(text: str) -> str:
    return Redactor(secrets_in_environment(os.environ)).redact(text)


def _shown(piece: str, theirs: set[str]) -> str:
    if piece not in theirs:
        return piece
    return {"//": "// ...", "/*": "/* ... */"}.get(piece[:2], "# ..." if piece[0] == "#" else '"..."')


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
