"""devtools-mcp packages [--add NAME]... [--remove NAME]...: preview, ask, install."""

from argparse import ArgumentParser, Namespace
from typing import Any

from devtools_mcp.cli.output import COULD_NOT_RUN, OK, add_json_option, ask_line, is_yes, say, show_reply


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--add", action="append", default=[], metavar="NAME", help="may be repeated")
    parser.add_argument("--remove", action="append", default=[], metavar="NAME", help="may be repeated")
    parser.add_argument("--dev", action="store_true", help="for development; alone, all groups and extras")
    parser.add_argument("--directory", default="", metavar="DIR", help="by default, the folder you are in")
    parser.add_argument("--manager", default="", help="needed where a folder has two")
    parser.add_argument("--yes", action="store_true", help="do not ask, unless it needs approval")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--preview", action="store_true", help="only show what would be installed")
    mode.add_argument("--confirm", action="store_true", help="install what was last previewed")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.cli.terminal import call_tool, typed_path

    if options.confirm:
        arguments = _last_previewed(options)
    else:
        arguments = {name: getattr(options, name) for name in ("add", "remove", "dev", "manager")}
        arguments["directory"] = typed_path(options, options.directory or ".")
        preview = call_tool(options, "install_packages", arguments)
        has_failed = preview.data.get("status") != "completed"
        if options.preview or has_failed:
            return show_reply(preview, options.json) or (COULD_NOT_RUN if has_failed else OK)
        say(preview.text.rpartition("\nNext: ")[0], stderr=options.json)
        # If it needs approval, the tool itself asks for it, and --yes does not answer that.
        must_ask = not preview.data["approval_required"] and not options.yes
        if must_ask and not is_yes(ask_line("Install it? [y/N] ")):
            say("Nothing was installed.", stderr=True)
            return COULD_NOT_RUN
    done = call_tool(options, "install_packages", {**arguments, "confirm": True})
    return show_reply(done, options.json) or (OK if done.data["applied"] else COULD_NOT_RUN)


def _last_previewed(options: Namespace) -> dict[str, Any]:
    from devtools_mcp.packages.plans import KEY, plan_store
    from devtools_mcp.settings.project import project_state
    from devtools_mcp.settings.root import find_root

    wish = plan_store(project_state(find_root(options.root))).load(KEY).wish
    return {name: value for name, value in wish.items() if name != "top"}
