"""All that the commands print goes through here, so that no project text can drive the terminal."""

import json
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.text import replace_controls, replace_surrogates

if TYPE_CHECKING:
    from rich.text import Text

    from devtools_mcp.dispatch.reply import Reply

# Exit codes.
OK = 0
FAILED = 1  # tests or checks ran, and failed
COULD_NOT_RUN = 2

_UNLIMITED_WIDTH = 400  # for a table that goes to a pipe or a file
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
    encoding = stream.encoding or "utf-8"
    text = _harmless(text).encode(encoding, "replace").decode(encoding)  # `?` for what the stream cannot take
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
    text = json.dumps(value, indent=2)
    print(text.replace("\x7f", "\\u007f"), flush=True)  # DEL is a control character too


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        cells = [_harmless(str(cell)).replace("\n", " ") for cell in row]
        table.add_row(*map(Text, cells))  # in a plain string, rich would read markup
    width = None if sys.stdout.isatty() else _UNLIMITED_WIDTH
    Console(width=width).print(table)


def ask_line(prompt: str) -> str | None:
    """None when the input has ended."""
    print(_harmless(prompt), end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip() if line else None


def is_yes(answer: str | None) -> bool:
    return answer is not None and answer.lower() in ("y", "yes")


def show_reply(reply: "Reply", as_json: bool) -> int:
    """Print a tool's answer and return the exit code that goes with it."""
    if as_json:
        say_json(reply.data)
    else:
        is_raw_text = "content" in reply.data  # a file or a job's output
        say(reply.text, stderr=reply.is_error, colour=not is_raw_text)
    return exit_code_of(reply)


def exit_code_of(reply: "Reply") -> int:
    status = reply.data.get("status")
    if reply.is_error or status in ("failed", "cancelled"):
        return COULD_NOT_RUN
    if reply.data.get("passed") is False and status != "working":
        return FAILED
    return OK


def show_error(error: DevtoolsError, as_json: bool) -> None:
    message = redact(error.message)
    step = redact(error.next)
    if as_json:
        say_json({"code": error.code, "message": message, "next": step, "retryable": error.retryable})
    else:
        say(f"devtools-mcp: {message}\n{step}".strip(), stderr=True)


def redact(text: str) -> str:
    """For text that does not come through the dispatcher, which knows the project's secrets as well."""
    from devtools_mcp.redaction import Redactor, secrets_in_environment

    return Redactor(secrets_in_environment(os.environ)).redact(text)


def _harmless(text: str) -> str:
    return replace_controls(replace_surrogates(text))
