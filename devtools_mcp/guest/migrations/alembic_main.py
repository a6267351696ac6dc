"""Drives Alembic, by itself or under Flask-Migrate, through the project's own env.py."""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..failures import summary
from . import alembic_drafts, alembic_engines
from .session import Refusal, Session


def main() -> None:
    session = Session()
    is_flask = session.request["flask"]

    def start() -> None:
        alembic_engines.redirect(session)
        with _flask_config(session) if is_flask else contextlib.nullcontext(_config(session)) as config:
            config.set_main_option("sqlalchemy.url", session.login.url().replace("%", "%%"))
            session.serve(Alembic(session, config))

    session.main("flask_migrate" if is_flask else "alembic", start)


def _config(session: Session) -> Any:
    from alembic.config import Config

    ini, toml, scripts = (session.request[key] for key in ("ini", "toml", "scripts"))
    options = {"toml_file": toml} if toml else {}
    config = Config(ini or None, cmd_opts=argparse.Namespace(x=None), **options)
    if scripts:
        config.set_main_option("script_location", scripts.replace("%", "%%"))
    return config


@contextlib.contextmanager
def _flask_config(session: Session) -> Iterator[Any]:
    from flask import cli

    os.environ["FLASK_RUN_FROM_CLI"] = "true"
    cli.load_dotenv()
    with contextlib.suppress(OSError), open(".flaskenv", encoding="utf-8-sig") as file:  # without dotenv
        for name in re.findall(r"""(?m)^(?:export )?FLASK_APP *= *["']?([^"'\s]+)""", file.read()):
            os.environ.setdefault("FLASK_APP", name)
    try:
        app = cli.ScriptInfo(app_import_path=os.environ.get("FLASK_APP")).load_app()
    except cli.NoAppException as error:
        if "Traceback" in str(error):
            raise error.__context__ or error from None
        raise Refusal("no_flask_app", str(error), "Set FLASK_APP in a file named .flaskenv.") from None
    with app.app_context():
        yield app.extensions["migrate"].migrate.get_config(session.request["scripts"])


class Alembic:
    """Each public method is an order."""

    def __init__(self, session: Session, config: Any) -> None:
        from alembic.script import ScriptDirectory

        self._session, self._config = session, config
        self._scripts = ScriptDirectory.from_config(config)
        self._heads: list[str] = []

    def survey(self, history: list[str]) -> dict[str, Any]:
        self._heads = history
        try:
            revisions = self._revisions()
        except ImportError:  # the revisions may need what env.py adds to the path
            with contextlib.suppress(Exception):
                self._run_env(lambda *_: [], as_sql=True, output_buffer=io.StringIO())
            revisions = self._revisions()
        nodes = [
            {
                "name": each.revision,
                "path": self._session.shown(each.path),
                "title": each.doc,
                "parents": list(each._all_down_revisions),
                "is_head": each.is_head,
            }
            for each in reversed(revisions)
        ]
        return {"nodes": nodes}

    def run(self, names: list[str]) -> dict[str, Any]:
        def steps(heads: Any, context: Any) -> Iterator[Any]:
            self._session.expect("the history", set(heads), set(self._heads))
            found = self._steps(names, heads)
            self._session.expect("the plan", {step.revision.revision for step in found}, set(names))
            for step in found:
                step.migration_fn = self._reported(step, context)
                yield step

        self._online(steps, destination_rev=names[-1])
        return {}

    def offline(self, names: list[str]) -> dict[str, Any]:
        buffer = io.StringIO()
        texts: dict[str, str] = {}

        def capturing(step: Any) -> Callable[..., None]:
            upgrade = step.migration_fn

            def capture(**arguments: Any) -> None:
                start = buffer.tell()
                try:
                    upgrade(**arguments)
                except Exception as error:
                    buffer.write(f"-- It stops here offline: {summary(error).splitlines()[0]}\n")
                texts[step.revision.revision] = buffer.getvalue()[start:]

            capture.__name__ = upgrade.__name__
            return capture

        def steps(*_: Any) -> Iterator[Any]:
            for step in self._steps(names, tuple(self._heads)):
                step.migration_fn = capturing(step)
                yield step

        with contextlib.suppress(Exception):
            self._run_env(steps, as_sql=True, output_buffer=buffer, starting_rev=self._heads or None)
        return {"texts": texts}

    def changes(self) -> dict[str, Any]:
        """How the models differ from a database that has every migration."""
        found: list[str] = []

        def compare(_: Any, context: Any) -> list[Any]:
            found.extend(alembic_drafts.differences(context))
            return []

        with self._session.muting():
            self._online(compare, dont_mutate=True)
        return {"changes": found}

    def draft(self, message: str) -> dict[str, Any]:
        with self._session.muting(), self._verifying():
            return alembic_drafts.draft(self._session, self._config, self._scripts.get_heads(), message)

    def _revisions(self) -> list[Any]:
        from alembic.script.revision import RevisionError
        from alembic.util import CommandError

        try:
            return list(self._scripts.walk_revisions())
        except (KeyError, RevisionError, CommandError) as error:
            if self._session.describer.describe(error)["file"]:
                raise
            what = f"No file has the revision {error}" if isinstance(error, KeyError) else str(error)
            way_out = "Correct `down_revision` in the file that names it, or restore the missing file."
            raise Refusal("inconsistent_history", f"{what.rstrip('.')}.", way_out) from None

    def _steps(self, names: list[str], heads: Any) -> list[Any]:
        """A draft needs every head, and a plan has one."""
        parents = {each for name in names for each in self._scripts.get_revision(name)._all_down_revisions}
        ends = [name for name in names if name not in parents]
        return list(self._scripts._upgrade_revs(ends[0] if len(ends) == 1 else "heads", heads))

    def _reported(self, step: Any, context: Any) -> Callable[..., None]:
        upgrade, revision = step.migration_fn, step.revision
        atomic = bool(context.impl.transactional_ddl) and self._session.login.engine == "postgresql"
        settled = not context.impl.transactional_ddl or bool(context.opts.get("transaction_per_migration"))

        def run(**arguments: Any) -> None:
            path = os.path.abspath(revision.path)
            with self._session.running(revision.revision, path, atomic=atomic, settled=settled):
                upgrade(**arguments)

        run.__name__ = upgrade.__name__
        return run

    def _online(self, steps: Callable[..., Any], **options: Any) -> None:
        with self._verifying():
            self._run_env(steps, **options)

    def _run_env(self, steps: Callable[..., Any], **options: Any) -> None:
        from alembic.runtime.environment import EnvironmentContext

        with EnvironmentContext(self._config, self._scripts, fn=steps, **options):
            self._scripts.run_env()

    @contextlib.contextmanager
    def _verifying(self) -> Iterator[None]:
        """Meanwhile Alembic starts only on the right database, with the history table that we read."""
        from alembic.runtime.migration import MigrationContext

        original, request = MigrationContext.run_migrations, self._session.request
        calls = []

        def run_migrations(context: Any, **arguments: Any) -> None:
            calls.append(context)
            if len(calls) > 1 or "engine_name" in arguments:
                message = "env.py migrates several databases or schemas in turn, and a plan is for one."
                raise Refusal("unsupported", message, "A person can run Alembic itself.")
            self._session.verify(context.connection.connection)
            table, schema = context.version_table, context.version_table_schema
            default = context.dialect.default_schema_name
            if (table, schema or default) != (request["table"], request["schema"] or default):
                lines = f"`version_table = {table}`" + f" and `version_table_schema = {schema}`" * bool(
                    schema
                )
                raise Refusal(
                    "history_mismatch",
                    f"env.py keeps the history in {table}, and {request['table']} was read.",
                    f"Add {lines} under [alembic] in alembic.ini.",
                )
            original(context, **arguments)

        MigrationContext.run_migrations = run_migrations
        try:
            yield
        finally:
            MigrationContext.run_migrations = original
