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
    parser.add_argument(
        "--editor",
        action="append",
        default=[],
        type=str.lower,
        choices=EDITORS,
        help="repeatable; default: those found",
    )
    parser.add_argument(
        "--profile",
        type=str.lower,
        choices=PROFILES,
        help="default: the one that the project has, else develop",
    )
    parser.add_argument(
        "--source", help="what uvx installs, such as git+URL@COMMIT; default: where this copy came from"
    )
    parser.add_argument("--yes", action="store_true", help="ask nothing, and accept no grant")
    parser.add_argument("--dry-run", action="store_true", help="show the diff and write nothing")
    parser.add_argument(
        "--user-settings", action="store_true", help="also edit your own settings (Zed's profiles)"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--remove", action="store_true", help="take out what init put in")
    mode.add_argument(
        "--print", type=str.lower, choices=desktop.WHERE, help="print a snippet to paste, and write nothing"
    )
    add_json_option(parser)


def run(options: Namespace) -> int:
    contradicts_profile = options.read_only and options.profile not in (None, REVIEW.name)
    if options.toolsets or contradicts_profile:
        raise DevtoolsError(
            "invalid_arguments",
            "init chooses the tools by profile, and only `review` is read-only.",
            f"Pass only --profile: {', '.join(PROFILES)}.",
        )
    if options.read_only:
        options.profile = REVIEW.name
    root = project_root(options.root)
    if options.print:
        return print_snippet(root, options)
    if options.remove:
        return remove(root, options)
    return install(root, options)
