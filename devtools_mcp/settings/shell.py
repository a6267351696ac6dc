"""Quotes a command for the shell that a person will paste it into."""

import re
import shlex
import sys
from collections.abc import Sequence

# A flag, or a name or path. Not `-a.b`, which PowerShell splits at the dot.
_PLAIN = re.compile(r"-[\w-]*|(?!-)[\w./\\:+-]+")
# Between double quotes, cmd or PowerShell still reads these. PowerShell takes curly quotes for quotes.
_READ_IN_DOUBLE_QUOTES = re.compile(r'[%!$`"\u201c-\u201e\r\n]|\\$|^$')
_SINGLE_QUOTE = re.compile(r"['\u2018-\u201b]")


def shell_line(argv: Sequence[str]) -> str:
    return windows_line(argv) if sys.platform == "win32" else shlex.join(argv)


def windows_line(argv: Sequence[str]) -> str:
    """For both cmd and PowerShell where one line can suit both, and otherwise for PowerShell."""
    needs_powershell = any(_READ_IN_DOUBLE_QUOTES.search(word) for word in argv)
    if _PLAIN.fullmatch(argv[0]) and not needs_powershell:
        return " ".join(word if _PLAIN.fullmatch(word) else f'"{word}"' for word in argv)
    # PowerShell needs `&` before a quoted program. cmd refuses a line that starts so, and runs none of it.
    return "& " + " ".join(word if _PLAIN.fullmatch(word) else _single_quoted(word) for word in argv)


def _single_quoted(word: str) -> str:
    doubled = _SINGLE_QUOTE.sub(lambda quote: quote[0] * 2, word)
    return f"'{doubled}'"
