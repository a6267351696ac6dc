"""All that the commands print goes through here, so that no project text can drive the terminal."""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.text import replace_controls, replace_surrogates

if TYPE_CHECKING:
    from rich.text import Text

    from devtools_mcp.dispatch.reply import Reply

_COLOURS = (
    (r"(?m)^(?:PASSED|APPLIED|Newly fixed).*", "bold green"),
    (r"(?m)^(?:FAILED|NOT PASSED|NOT APPLIED|STOPPED|Error \().*", "bold red"),
    (r"(?m)^\d+\. .*", "red"),
    (r"(?m)^ +- .*", "red"),
    (r"(?m)^ +\+ .*", "green"),
    (r"(?m)^ +at \S+", "cyan"),
    (r"(?m)^(?:Note|Newly failing).*", "yellow"),
    (r"(?m)^ +tests: .*", "dim"),
)


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def say(text: str, *, stderr: bool = False, colour: bool = False) -> None:
    stream = sys.stderr if stderr else sys.stdout
    text = (
        replace_controls(replace_surrogates(text))
        .encode(stream.encoding or "utf-8", "replace")
        .decode(stream.encoding or "utf-8")
    )
    if not (colour and stream.isatty()):
        print(text, file=stream, flush=True)
        return
    from rich.console import Console

    Console(file=stream, soft_wrap=True).print(coloured(text))


def coloured(text: str) -> "Text":
    from rich.text import Text

    styled = Text(text)
    for pattern, style in _COLOURS:
        styled.highlight_regex(pattern, style)
    return styled


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2).replace("\x7f", "\\u007f"), flush=True)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(
            *(Text(replace_controls(replace_surrogates(str(cell))).replace("\n", " ")) for cell in row)
        )
    Console(width=None if sys.stdout.isatty() else 400).print(table)


def ask_line(prompt: str) -> str | None:
    """None when the input has ended."""
    print(replace_controls(replace_surrogates(prompt)), end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip() if line else None


def show_reply(reply: "Reply", as_json: bool) -> int:
    """Print a tool's answer and return the exit code that goes with it."""
    if as_json:
        say_json(reply.data)
    else:
        say(reply.text, stderr=reply.is_error, colour="content" not in reply.data)
    if reply.is_error or reply.data.get("status") in ("failed", "cancelled"):
        return 2
    return 1 if reply.data.get("passed") is False and reply.data.get("status") != "working" else 0


def show_error(error: DevtoolsError, as_json: bool) -> None:
    import os

    from devtools_mcp.redaction import Redactor, secrets_in_environment

    message, step = map(Redactor(secrets_in_environment(os.environ)).redact, (error.message, error.next))
    if as_json:
        say_json({"code": error.code, "message": message, "next": step, "retryable": error.retryable})
    else:
        say(f"devtools-mcp: {message}\n{step}".strip(), stderr=True)
