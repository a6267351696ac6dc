"""Tells from a program's output that it wants a terminal, or will not end by itself."""

import re

_WANTS_A_TERMINAL = re.compile(
    r"(?i)EOFError: EOF when reading|not a (?:tty|terminal)|/dev/tty|Inappropriate ioctl for device"
    r"|non-?interactive (?:environment|mode|shell|terminal)|requires? (?:a|an interactive) (?:tty|terminal)"
    r"|not (?:from|to) a terminal|Error opening terminal|\bstdin is not\b"
)
_ASKS = re.compile(
    r"(?i)(?:[\[(]y(?:es)?/no?[\])]|password[^\n]{0,40}:|press (?:enter|any key)[^\n]{0,40})\W*\Z"
)
_SERVES = re.compile(
    r"(?i)listening (?:on|at)|(?:running|serving|server|available|ready)\b[^\n]{0,60}(?:https?://|port \d)"
    r"|Local: +https?://|Quit the server"
)
_WATCHES = re.compile(r"(?i)watching for (?:file )?changes|waiting for (?:file )?changes|in watch mode")

NO_TERMINAL = (
    "It seems to want a terminal, and there is none. "
    "Give the answers in `input`, or pass its option for not asking."
)


def after_exit(output: str) -> str:
    """A note for a program that failed; empty if there is no sign."""
    return NO_TERMINAL if _WANTS_A_TERMINAL.search(output) or _ASKS.search(output) else ""


def while_running(output: str, offered: list[str]) -> str:
    """A note for a program that has not ended; empty if there is no sign."""
    if _SERVES.search(output):
        step = "Use start_server." if "start_server" in offered else "Nothing can reach it in there."
        return f"It looks like a server, which never ends by itself. {step}"
    if _WATCHES.search(output):
        return "It seems to watch for changes, and would never end. Run it without its watch option."
    return after_exit(output)
