"""devtools-mcp test [PATH]"""

from argparse import ArgumentParser, Namespace
from typing import Any

from devtools_mcp.cli.env_option import add_env_option
from devtools_mcp.cli.output import add_json_option, say, show_reply

_WATCH_STEP_MS = 30
_WATCH_TIMEOUT_MS = 100
_CLOCK_SLACK_NS = 20_000_000  # file times come from a coarser clock than time_ns()


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "test_path", nargs="?", default="", help="a folder, file or test id; all tests without one"
    )
    parser.add_argument("-k", "--name", default="", help="only tests with this in their name")
    parser.add_argument("--suite", default="", help="only this suite")
    parser.add_argument("--failed", action="store_true", help="only what failed before")
    parser.add_argument("-x", "--fail-fast", action="store_true", help="stop at the first failure")
    parser.add_argument(
        "--compare-with", default="", metavar="REVISION", help="tell which failures that revision has too"
    )
    parser.add_argument(
        "--arg",
        action="append",
        default=[],
        help="a word for the runner, as in --arg=--no-cov; may be repeated",
    )
    add_env_option(parser, "the tests")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="list the tests without running them")
    mode.add_argument("--watch", action="store_true", help="run again after every change, until Ctrl-C")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.cli.terminal import call_tool, typed_path

    arguments: dict[str, Any] = {
        "test_path": typed_path(options, options.test_path),
        "name": options.name,
        "suite": options.suite,
        "env": dict(options.env),
    }
    if options.list:
        return show_reply(call_tool(options, "list_tests", arguments), options.json)
    arguments["only"] = "failed" if options.failed else "all"
    arguments["fail_fast"] = options.fail_fast
    arguments["args"] = options.arg
    arguments["compare_with"] = options.compare_with
    if not options.watch:
        return show_reply(call_tool(options, "run_tests", arguments), options.json)
    import anyio

    anyio.run(_watch, options, arguments)
    return 0


async def _watch(options: Namespace, arguments: dict[str, Any]) -> None:
    import os
    import time

    import watchfiles

    from devtools_mcp.cli.terminal import call_with_progress, open_dispatcher
    from devtools_mcp.workspace.state import changed_since

    dispatcher = open_dispatcher(options, standby=True)
    root = str(dispatcher.root)
    ignored = (*watchfiles.DefaultFilter.ignore_dirs, "venv", "target", ".ruff_cache")
    default_filter = watchfiles.DefaultFilter(ignore_dirs=ignored)

    async def run_once() -> int:
        started_ns = time.time_ns()
        reply = await call_with_progress(dispatcher, "run_tests", arguments)
        show_reply(reply, options.json)
        say("Waiting for a change. Ctrl-C stops.", stderr=True)
        return started_ns

    def matters(change: watchfiles.Change, path: str) -> bool:
        # From the root, since the project itself may lie in a folder with an ignored name.
        return default_filter(change, os.path.relpath(path, root))

    # The first run starts when the watcher first times out. By then it is watching, so no edit is missed.
    last_run_ns = None
    async for changes in watchfiles.awatch(
        root,
        watch_filter=matters,
        step=_WATCH_STEP_MS,
        rust_timeout=_WATCH_TIMEOUT_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        if last_run_ns is None or (changes and changed_since(root, last_run_ns - _CLOCK_SLACK_NS)):
            last_run_ns = await run_once()
