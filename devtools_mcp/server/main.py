"""Runs the server until its input ends or a signal comes. Jobs go on without it."""

import gc
import logging
import os
import signal
import threading
from typing import NoReturn

import anyio
from mcp.server import NotificationOptions

from devtools_mcp import __version__
from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.server.handlers import Handlers
from devtools_mcp.server.log_stream import never_wait_for_the_log
from devtools_mcp.server.transport import Wire

log = logging.getLogger(__name__)

_LOG_START_AFTER_SECONDS = 0.1  # probing the sandbox must not delay the client's first requests


def serve(dispatcher: Dispatcher) -> NoReturn:
    never_wait_for_the_log()
    anyio.run(_serve, dispatcher)
    os._exit(0)


async def _serve(dispatcher: Dispatcher) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    handlers = Handlers(dispatcher)
    wire = Wire(handlers.discover, handlers.notices.close)
    changes = NotificationOptions(prompts_changed=True, resources_changed=True, tools_changed=True)
    options = handlers.server.create_initialization_options(changes, extensions={})
    start_logger = threading.Timer(_LOG_START_AFTER_SECONDS, _log_start, [dispatcher])
    start_logger.start()
    # cli/serve.py switched garbage collection off for the imports. Later collections can skip all of those.
    gc.freeze()
    gc.enable()
    async with anyio.create_task_group() as group:
        group.start_soon(handlers.server.run, wire, wire, options)
        group.start_soon(handlers.notices.watch)
        await wire.finished.wait()
        start_logger.join(timeout=1)
        os._exit(0)  # unwinding would cancel the running calls, and their jobs


def _log_start(dispatcher: Dispatcher) -> None:
    from devtools_mcp.errors import DevtoolsError
    from devtools_mcp.sandbox.probe import probe
    from devtools_mcp.settings.folders import cache_folder
    from devtools_mcp.settings.user import load_user_config

    if not log.isEnabledFor(logging.INFO):
        return
    try:
        sandbox = probe(cache_folder(), load_user_config().sandbox)
    except (DevtoolsError, OSError) as error:
        sandbox = f"none. {error}"
    log.info("version %s, root %s, sandbox %s", __version__, dispatcher.root, sandbox)
