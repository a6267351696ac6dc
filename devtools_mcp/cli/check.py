"""devtools-mcp check [NAME [PATH]]"""

from argparse import ArgumentParser, Namespace

from devtools_mcp.cli.output import (
    OK,
    add_json_option,
    exit_code_of,
    say,
    say_json,
    show_reply,
)
from devtools_mcp.errors import DevtoolsError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", default="", help="one of [checks]; all of them without one")
    parser.add_argument("path", nargs="?", default="", help="only this file or folder")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.cli.terminal import call_tool, typed_path
    from devtools_mcp.settings.project import load_project
    from devtools_mcp.settings.root import find_root

    project = load_project(find_root(options.root))
    if not project.settings.checks:
        raise DevtoolsError(
            "no_checks",
            "devtools.toml declares no checks.",
            f'Add one, such as `[checks.lint]` with `argv = ["ruff", "check", "{{path}}"]`, '
            f"or let `{project.command_line('init')}` propose them.",
        )
    if options.name:
        arguments = {"name": options.name, "path": typed_path(options, options.path)}
        return show_reply(call_tool(options, "run_check", arguments), options.json)
    return _run_all(options, list(project.settings.checks))


def _run_all(options: Namespace, names: list[str]) -> int:
    """Returns the worst exit code."""
    from devtools_mcp.cli.terminal import call_tool

    results = {}
    worst = OK
    for name in names:
        reply = call_tool(options, "run_check", {"name": name})
        results[name] = reply.data
        if not options.json:
            say(f"== {name}" if name == names[0] else f"\n== {name}")
            show_reply(reply, as_json=False)
        worst = max(worst, exit_code_of(reply))
    if options.json:
        say_json({"passed": worst == OK, "checks": results})
    return worst
