"""Shows a change. Settings files hold other servers' tokens, so the user's own values are left out."""

import difflib
import json
import re
from collections.abc import Iterator
from typing import Any

from devtools_mcp.cli.output import redact
from devtools_mcp.editors.files.plan import Change

# These match each comment and each string. The group `key` matches if the string is a key.
_STRING = r'"(?:[^"\\\r\n]|\\.)*"'
_JSON = re.compile(rf"//[^\r\n]*|/\*(?s:.*?)\*/|{_STRING}(?P<key>\s*:)?")
_TOML = re.compile(
    r"""#[^\r\n]*|(?s:\"\"\"(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5})|"""
    rf"""(?:{_STRING}|'[^'\r\n]*')(?P<key>[ \t]*[=.])?"""
)


def diff_of(change: Change) -> str:
    old = change.saved.text or ""
    new = change.text or ""
    if change.ours is not None:  # the file is shared with the user
        syntax = _TOML if change.name.endswith(".toml") else _JSON
        private = {found[0] for found in syntax.finditer(old) if not found["key"]}
        for entry in change.ours:
            private -= {json.dumps(text) for text in _strings(entry.value)}
        old = syntax.sub(lambda found: _elide(found[0], private), old)
        new = syntax.sub(lambda found: _elide(found[0], private), new)
    lines = difflib.unified_diff(
        old.splitlines(),
        new.splitlines(),
        "/dev/null" if change.saved.text is None else change.name,
        "/dev/null" if change.text is None else change.name,
        lineterm="",
    )
    return redact("\n".join(lines))


def _elide(piece: str, private: set[str]) -> str:
    """A comment or a string, with dots for its content if it is private."""
    if piece not in private:
        return piece
    if piece.startswith("//"):
        return "// ..."
    if piece.startswith("/*"):
        return "/* ... */"
    if piece.startswith("#"):
        return "# ..."
    return '"..."'


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
