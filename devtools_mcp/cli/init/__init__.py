"""devtools-mcp init [--editor NAME]... [--yes] [--dry-run] [--remove]"""

from argparse import ArgumentParser, Namespace

from devtools_mcp.cli.init.install import install
from devtools_mcp.cli.init.place import project_root
from devtools_mcp.cli.init.remove import remove
from devtools_mcp.cli.init.snippet import print_snippet
from devtools_mcp.cli.output import add_json_option
from devtools_mcp.editors import desktop
from devtools_mcp.editors.profiles import PROFILES, REVIEW
from devtools_mcp.editors.registry import EDITORS
from devtools_mcp.errors import DevtoolsError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--editor",
        action="append",
        default=[],
        type=str.lower,
        choices=EDITORS,
        help="repeatable; default: those found",
    )
    add(
        "--profile",
        type=str.lower,
        choices=PROFILES,
        help="default: test-and-fix, or migrate with a database",
    )
    add("--source", help="what uvx installs, such as git+URL@COMMIT; default: where this copy came from")
    add("--yes", action="store_true", help="ask nothing, and accept no grant")
    add("--dry-run", action="store_true", help="show the diff and write nothing")
    add("--user-settings", action="store_true", help="also edit your own settings (Zed's profiles)")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--remove", action="store_true", help="take out what init put in")
    instead(
        "--print", type=str.lower, choices=desktop.WHERE, help="print a snippet to paste, and write nothing"
    )
    add_json_option(parser)


def run(options: Namespace) -> int:
    if options.toolsets or (options.read_only and options.profile not in (None, REVIEW.name)):
        raise DevtoolsError(
            "invalid_arguments",
            "init chooses the tools by profile, and only `review` is read-only.",
            f"Pass only --profile: {', '.join(PROFILES)}.",
        )
    options.profile = REVIEW.name if options.read_only else options.profile
    command = print_snippet if options.print else remove if options.remove else install
    return command(project_root(options.root), options)
