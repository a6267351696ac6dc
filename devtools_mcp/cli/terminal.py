"""A person at a terminal as the far end of a call."""

import contextlib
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


class TerminalCaller(Caller):
    name = "cli"
    wait_seconds = math.inf  # a person can press Ctrl-C

    def __init__(self) -> None:
        self._bar: Progress | None = None

    async def progress(self, done: float, total: float | None, message: str) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None:
            from rich import console, progress

            columns = (
                progress.BarColumn(20),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", markup=False),
            )
            self._bar = progress.Progress(*columns, console=console.Console(stderr=True), transient=True)
            self._bar.add_task("", total=None)
            self._bar.start()
        words = replace_controls(message).replace("\n", " ")[: max(self._bar.console.width - 32, 10)]
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=words)

    async def ask(self, question: Question, timeout: float) -> Answer:
        self.clear()
        if not sys.stdin.isatty():  # a pipe is not a person
            return "unavailable"
        say(question.message, stderr=True)
        typed = ask_line(f"Type {question.word} to approve: ")
        return "cancel" if typed is None else "accept" if typed == question.word else "decline"

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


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
    with contextlib.ExitStack() as stack:
        stack.callback(caller.clear)
        return await dispatcher.call(tool, arguments, caller)


def call_tool(options: Namespace, tool: str, arguments: dict[str, Any]) -> Reply:
    """One call, through the same dispatcher as the server's."""
    return anyio.run(call_with_progress, open_dispatcher(options), tool, arguments)


def typed_path(options: Namespace, typed: str) -> str:
    """A person types paths from the folder that they are in, when that lies in the project."""
    root, here = find_root(options.root), Path.cwd().resolve()
    exists_here = typed and (here / typed.partition("::")[0][:4096]).exists()
    return str(here / typed) if here != root and here.is_relative_to(root) and exists_here else typed
