"""Keeps an app that migrates as it starts from doing so here, where only the planned migrations may run."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from .database_errors import driver_error
from .session import MigrationSession, Refusal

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
        # A listing on SQLite has a throwaway file, and the app may need its tables to finish loading.
        is_harmless = session.login.engine == "sqlite" and not session.request["probe"]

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
            if not (self._was_skipped and driver_error(error)):
                raise
            raise Refusal(
                "unsupported",
                "The app runs its own migrations as it starts. That was skipped, so that only planned ones "
                f"run, and its next use of the database failed ({type(error).__name__}).",
                "Move that work out of the app's loading, or skip it when FLASK_RUN_FROM_CLI is set.",
            ) from None
