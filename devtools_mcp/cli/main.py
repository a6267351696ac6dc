"""The command line. A command's module is imported only when it is run."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from types import ModuleType

from devtools_mcp import __version__
from devtools_mcp.errors import DevtoolsError, did_you_mean

# Each has a module of its name here, with `add_arguments(parser)` and `run(options) -> int`.
COMMANDS = {
    "init": "set this project and your editor up",
    "doctor": "check that everything works, and say how to fix what does not",
    "trust": "review and allow what devtools.toml asks for",
    "test": "run the tests in the sandbox",
    "check": "run a lint, type check or build from [checks]",
    "run": "run any program in the sandbox, and show what it changed",
    "changes": "list change sets, or show, apply or undo one",
    "packages": "preview and install dependencies, or add or remove one",
    "migrate": "rehearse migrations, show the plan and apply it",
    "jobs": "list jobs, or show, read or cancel one",
    "secret": "keep this project's secrets in the system keyring",
    "audit": "show the log of calls",
    "clean": "remove this project's jobs and caches",
    "call": "call any tool with JSON arguments",
}
_WITH_VALUE = ("--root", "--toolsets", "--log-level")  # the word after one of these is no command
_ABOUT = "An MCP server that gives coding agents constrained tools in place of a shell."
_COULD_NOT_RUN = 2
_INTERRUPTED = 130  # as a shell reports Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Exit codes: 0 fine, 1 tests or checks failed, 2 could not run."""
    words = list(sys.argv[1:] if argv is None else argv)
    command = _take_command(words)
    parser = _parser(command)
    if command is not None and command not in COMMANDS:
        parser.error(f"there is no command {command!r}.{did_you_mean(command, COMMANDS)}")
    if command:
        _module_of(command).add_arguments(parser)
    options = parser.parse_args(words)
    try:
        code: int = _module_of(command or "serve").run(options)
    except DevtoolsError as error:
        from devtools_mcp.cli.output import show_error

        show_error(error, getattr(options, "json", False))
        return _COULD_NOT_RUN
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as in `| head`
        import os

        # Otherwise Python would fail again, and say so, when it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return _COULD_NOT_RUN
    return code


def _module_of(command: str) -> ModuleType:
    return importlib.import_module(f"devtools_mcp.cli.{command}")


def _take_command(words: list[str]) -> str | None:
    """Remove the command from `words`, so that the shared options may stand on either side of it."""
    for position, word in enumerate(words):
        is_value = position > 0 and words[position - 1] in _WITH_VALUE
        if word and not word.startswith("-") and not is_value:
            return words.pop(position)
    return None


def _parser(command: str | None) -> argparse.ArgumentParser:
    """With the options that all commands share."""
    parser = argparse.ArgumentParser(
        prog="devtools-mcp", formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    if command in COMMANDS:
        parser.prog += f" {command}"
        parser.description = COMMANDS[command]
    else:
        lines = [f"  {name:9}{summary}" for name, summary in COMMANDS.items()]
        parser.description = _ABOUT
        parser.epilog = "commands (with none, serve MCP on stdio):\n" + "\n".join(lines)
    parser.add_argument(
        "--root", metavar="DIR", help="the project (DEVTOOLS_PROJECT_ROOT, or where devtools.toml is)"
    )
    parser.add_argument("--toolsets", metavar="A,B", help="offer only these tools (DEVTOOLS_TOOLSETS)")
    parser.add_argument(
        "--read-only", action="store_true", help="no apply, delete or kept write (DEVTOOLS_READ_ONLY)"
    )
    parser.add_argument(
        "--log-level", metavar="LEVEL", help="debug, info, warning or error (DEVTOOLS_LOG_LEVEL)"
    )
    parser.add_argument("--version", action="version", version=f"devtools-mcp {__version__}")
    return parser
