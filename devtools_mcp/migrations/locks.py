"""The lock that an apply holds: ours, and that of the format's own tool."""

import contextlib
import time
from collections.abc import Callable, Iterator

from devtools_mcp.databases.connection import Connection
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.model import Format
from devtools_mcp.migrations.target import Target


@contextlib.contextmanager
def migration_lock(
    target: Target, source: Format, connection: Connection, while_waiting: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Held until the connection closes.

    It polls, because a session that waits for a lock holds a snapshot, which an index build would wait for.
    """
    deadline = time.monotonic() + target.settings.lock_timeout_seconds
    with target.engine.locks(connection, source.lock_keys(connection)) as attempts:
        for try_lock in attempts:
            while not try_lock():
                if time.monotonic() > deadline:
                    raise DevtoolsError(
                        "migration_locked",
                        f"Something else is migrating {target.display}. Nothing was applied.",
                        "Try again when it has finished.",
                        retryable=True,
                    )
                while_waiting()
                time.sleep(0.05)
        yield
