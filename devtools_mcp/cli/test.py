"""devtools-mcp test [PATH]"""

from argparse import ArgumentParser, Namespace
from typing import Any

from devtools_mcp.cli.output import add_json_option, say, show_reply


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "test_path", nargs="?", default="", help="a folder, file or test id; all tests without one"
    )
    parser.add_argument("-k", "--name", default="", help="only tests with this in their name")
    parser.add_argument("--suite", default="", help="only this suite")
    parser.add_argument("--failed", action="store_true", help="only what failed before")
    parser.add_argument("-x", "--fail-fast", action="store_true", help="stop at the first failure")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="list the tests without running them")
    mode.add_argument("--watch", action="store_true", help="run again after every change, until Ctrl-C")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.cli.terminal import call_tool, typed_path

    arguments: dict[str, Any] = {"test_path": typed_path(options, options.test_path)}
    arguments |= {"name": options.name, "suite": options.suite}
    if options.list:
        return show_reply(call_tool(options, "list_tests", arguments), options.json)
    arguments |= {"only": "failed" if options.failed else "all", "fail_fast": options.fail_fast}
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

    async def run_once() -> int:
        started_ns = time.time_ns()
        show_reply(await call_with_progress(dispatcher, "run_tests", arguments), options.json)
        say("Waiting for a change. Ctrl-C stops.", stderr=True)
        return started_ns

    def matters(change: watchfiles.Change, path: str) -> bool:
        return watchfiles.DefaultFilter(ignore_dirs=ignored)(change, os.path.relpath(path, root))

    # The first turn comes by time-out, once the watch is in place, so that no edit is missed.
    last_run_ns = None
    async for changes in watchfiles.awatch(
        root,
        watch_filter=matters,
        step=30,
        rust_timeout=100,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        if last_run_ns is None or (changes and changed_since(root, last_run_ns - 20_000_000)):
            last_run_ns = await run_once()
