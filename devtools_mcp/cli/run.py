"""devtools-mcp run -- ARGV"""

import sys
from argparse import ArgumentParser, Namespace

from devtools_mcp.cli.output import add_json_option, show_reply


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("argv", nargs="+", help="the program and its arguments, after --")
    parser.add_argument("--directory", default="", help="where it starts; by default, the folder you are in")
    parser.add_argument("--input", action="store_true", help="pass standard input on, as `-` in argv does")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.cli.terminal import call_tool, typed_path

    arguments = {"argv": options.argv, "directory": typed_path(options, options.directory or ".")}
    if options.input or ("-" in options.argv and not sys.stdin.isatty()):
        arguments["input"] = sys.stdin.buffer.read().decode(errors="replace")
    reply = call_tool(options, "run_program", arguments)
    return show_reply(reply, options.json) or (1 if reply.data["exit_code"] else 0)
