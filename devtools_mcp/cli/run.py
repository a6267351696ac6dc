"""devtools-mcp run -- ARGV"""

import sys
from argparse import ArgumentParser, Namespace

from devtools_mcp.cli.changes import with_commands
from devtools_mcp.cli.output import FAILED, OK, add_json_option, show_reply
from devtools_mcp.errors import DevtoolsError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("argv", nargs="+", help="the program and its arguments, after --")
    parser.add_argument("--directory", default="", help="where it starts; by default, the folder you are in")
    parser.add_argument("--input", action="store_true", help="pass standard input on, as `-` in argv does")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.cli.terminal import call_tool, typed_path

    arguments = {"argv": options.argv, "directory": typed_path(options, options.directory or ".")}
    if options.input or ("-" in options.argv and not sys.stdin.isatty()):
        arguments["input"] = _read_input()
    reply = call_tool(options, "run_program", arguments)
    code = show_reply(with_commands(reply, options), options.json)
    return FAILED if code == OK and reply.data["exit_code"] else code


def _read_input() -> str:
    try:
        return sys.stdin.buffer.read().decode()
    except UnicodeDecodeError:
        step = "Save it in the project, and give the program that file's name."
        raise DevtoolsError("invalid_arguments", "The input is not UTF-8 text.", step) from None
