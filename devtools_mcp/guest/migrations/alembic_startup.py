"""Keeps an app that migrates as it starts from doing so here, where only the planned migrations may run."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from .database_errors import driver_error
from .session import MigrationSession

_COMMANDS = ("upgrade", "downgrade", "stamp")


class OwnMigrating:
    """Make it before any project code runs, which may bind these commands as it is imported."""

    def __init__(self, session: MigrationSession) -> None:
        from alembic import command

        self._session = session
        self._was_skipped = False
        for name in _COMMANDS:
            setattr(command, name, self._skipping(getattr(command, name)))

    def _skipping(self, original: Any) -> Any:
        session = self._session
        # A listing's file or copy is thrown away unread, and the app may need its tables to finish loading.
        has_spare_file = session.login.engine == "sqlite" and not session.request["probe"]
        is_harmless = has_spare_file or session.request.get("only_to_load")

        def command(*args: Any, **kwargs: Any) -> Any:
            if is_harmless or session.is_in_migration:  # no part of a migration is left out in silence
                return original(*args, **kwargs)
            self._was_skipped = True
            return None

        return command

    def notes(self) -> list[str]:
        if not self._was_skipped:
            return []
        return ["The app runs its own migrations as it starts. That was skipped here."]

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Around the loading of the app, which may go on to use the tables that it meant to make."""
        try:
            yield
        except Exception as error:
            if self._was_skipped and driver_error(error):
                self._session.failed_after_skipping = True
            raise
