"""Calls a tool for a person at a terminal: shows progress, and asks them for approval."""

import math
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio

from devtools_mcp.cli.output import ask_line, say
from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.dispatch.logs import log_to_stderr
from devtools_mcp.dispatch.reply import Reply
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import given, switched_on, variable
from devtools_mcp.settings.root import find_root
from devtools_mcp.text import replace_controls
from devtools_mcp.toolkit.call import Answer, Caller, Question

if TYPE_CHECKING:
    from rich.progress import Progress

LOG_LEVELS = ("debug", "info", "warning", "error")
_BAR_WIDTH = 20
_BAR_AND_TIME_WIDTH = 32
_LEAST_MESSAGE_WIDTH = 10
_MAX_PATH = 4096


class TerminalCaller(Caller):
    name = "cli"
    wait_seconds = math.inf  # a person can press Ctrl-C

    def __init__(self) -> None:
        self._bar: Progress | None = None

    async def progress(self, done: float, total: float | None, message: str) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None:
            self._bar = _new_bar()
            self._bar.start()
        width = max(self._bar.console.width - _BAR_AND_TIME_WIDTH, _LEAST_MESSAGE_WIDTH)
        line = replace_controls(message).replace("\n", " ")
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=line[:width])

    async def ask(self, question: Question, timeout: float) -> Answer:
        self.clear()
        if not sys.stdin.isatty():  # a pipe is not a person
            return "unavailable"
        say(question.message, stderr=True)
        typed = ask_line(f"Type {question.word} to approve: ")
        if typed is None:
            return "cancel"
        return "accept" if typed == question.word else "decline"

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


def _new_bar() -> "Progress":
    from rich import console, progress

    bar = progress.Progress(
        progress.BarColumn(_BAR_WIDTH),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=console.Console(stderr=True),
        transient=True,
    )
    bar.add_task("", total=None)
    return bar


def open_dispatcher(options: Namespace, log_level: str = "warning", standby: bool = False) -> Dispatcher:
    level = (given(options.log_level) or variable("DEVTOOLS_LOG_LEVEL") or log_level).lower()
    if level not in LOG_LEVELS:
        raise DevtoolsError(
            "invalid_arguments", f"`{level}` is not a log level.", f"Use one of: {', '.join(LOG_LEVELS)}."
        )
    dispatcher = Dispatcher(
        find_root(options.root),
        given(options.toolsets) or variable("DEVTOOLS_TOOLSETS"),
        read_only=options.read_only or switched_on("DEVTOOLS_READ_ONLY"),
        standby=standby,
    )
    log_to_stderr(dispatcher.masks, level)
    return dispatcher


async def call_with_progress(dispatcher: Dispatcher, tool: str, arguments: dict[str, Any]) -> Reply:
    caller = TerminalCaller()
    try:
        return await dispatcher.call(tool, arguments, caller)
    finally:
        caller.clear()


def call_tool(options: Namespace, tool: str, arguments: dict[str, Any]) -> Reply:
    """One call, through the same dispatcher as the server's."""
    return anyio.run(call_with_progress, open_dispatcher(options), tool, arguments)


def typed_path(options: Namespace, typed: str) -> str:
    """A person types paths from the folder that they are in, when that lies in the project."""
    root = find_root(options.root)
    here = Path.cwd().resolve()
    path = typed.partition("::")[0][:_MAX_PATH]  # it may be a test's id
    exists_here = typed and (here / path).exists()
    in_subfolder = here != root and here.is_relative_to(root)
    return str(here / typed) if in_subfolder and exists_here else typed
