"""A patch that is cut down to narrow hunks has every changed line of git's, and hunks that add up."""

import difflib
import re

from devtools_mcp.git.patch import hunks_of
from devtools_mcp.redaction import Redactor

SEEDS = [
    b"def a():\n 1\n 2\n 3\n 4\n 5\n 6\n 7\n 8\n 9\n====\ndef a():\n 0\n 2\n 3\n 4\n 5\n 6\n 7\n 8\n",
    b"====\nnew\n",
    b"@@ -1 +1 @@\n-- a\n====\n++ b\n@@ -1 +1 @@\n",
]
WORDS = [b"\n", b"\n\n", b"@@ ", b"+", b"-", b"\r", b"\\", b"====\n", b"\xe9"]
_HEADER = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")


def check(data):
    old, _, new = data.partition(b"====\n")
    sides = old.split(b"\n"), new.split(b"\n")
    wide = list(difflib.diff_bytes(difflib.unified_diff, *sides, n=300, lineterm=b""))[2:]
    shown = list(hunks_of(b"".join(line + b"\n" for line in wide), Redactor([])))
    for sign in "+-":
        in_git = sum(line.startswith(sign.encode()) for line in wide)
        assert sum(line.startswith(sign) for line in shown) == in_git

    old_left = new_left = 0
    for line in shown:
        if header := _HEADER.match(line):
            assert old_left == new_left == 0
            old_left, new_left = (int(count or 1) for count in header.groups())
        else:
            old_left -= not line.startswith("+")
            new_left -= not line.startswith("-")
    assert old_left == new_left == 0
