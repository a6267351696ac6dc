"""Ways of saving a file that we can edit, but that some hosts cannot read."""

import re
from collections.abc import Mapping

from devtools_mcp.editors.files.disk import Saved

COMMENTS = "comments"
TRAILING_COMMAS = "trailing commas"
BOM = "a byte order mark"
UTF_16 = "an encoding other than UTF-8"

FormsByFile = Mapping[str, tuple[str, ...]]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\r\n]|\\.)*"|//[^\r\n]*|/\*(?s:.*?)\*/')


def forms_of(name: str, saved: Saved) -> list[str]:
    text = (saved.text or "") if name.endswith(".json") else ""
    # Each string shrinks to a quote and each comment to a slash.
    bare = _STRING_OR_COMMENT.sub(lambda found: found[0][0], text)
    present = {
        COMMENTS: "/" in bare,
        TRAILING_COMMAS: bool(re.search(r",[\s/]*[\]}]", bare)),
        BOM: bool(saved.bom),
        UTF_16: saved.encoding != "utf-8",
    }
    return [form for form, is_present in present.items() if is_present]
