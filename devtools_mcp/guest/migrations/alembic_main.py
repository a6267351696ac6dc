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
from . import alembic_drafts, alembic_engines, alembic_hiding
from .alembic_downgrades import why_no_way_down
from .alembic_startup import OwnMigrating
from .session import MigrationSession, Refusal

_FLASK_APP_LINE = r"""(?m)^(?:export )?FLASK_APP *= *["']?([^"'\s]+)"""


def main() -> None:
    session = MigrationSession()
    is_flask = session.request["flask"]

    def serve(config: Any, own: OwnMigrating) -> None:
        written = config.file_config.get(config.config_ini_section, "sqlalchemy.url", raw=True, fallback="")
        _set_option(config, "sqlalchemy.url", alembic_engines.url_like(session.login, written))
        session.serve(AlembicDriver(session, config, own))

    def start() -> None:
        alembic_engines.redirect(session)
        own = OwnMigrating(session)
        if is_flask:
            with own.explaining(), _flask_config(session) as config:
                serve(config, own)
        else:
            serve(_config(session), own)

    session.main("flask_migrate" if is_flask else "alembic", start)


def _config(session: MigrationSession) -> Any:
    from alembic.config import Config

    request = session.request
    options = {"cmd_opts": argparse.Namespace(x=None)}  # an env.py may ask for the -x arguments
    if request["toml"]:  # older versions lack this parameter
        options["toml_file"] = request["toml"]
    config = Config(request["ini"] or None, **options)
    if request["scripts"]:
        _set_option(config, "script_location", request["scripts"])
    return config


def _set_option(config: Any, name: str, value: str) -> None:
    config.set_main_option(name, value.replace("%", "%%"))  # ConfigParser would interpolate it


@contextlib.contextmanager
def _flask_config(session: MigrationSession) -> Iterator[Any]:
    from flask import cli

    os.environ["FLASK_RUN_FROM_CLI"] = "true"
    cli.load_dotenv()
    # Flask reads this file only if python-dotenv is installed.
    with contextlib.suppress(OSError), open(".flaskenv", encoding="utf-8-sig") as file:
        for name in re.findall(_FLASK_APP_LINE, file.read()):
            os.environ.setdefault("FLASK_APP", name)
    try:
        app = cli.ScriptInfo(app_import_path=os.environ.get("FLASK_APP")).load_app()
    except cli.NoAppException as error:
        if "Traceback" in str(error):  # the app was found, but importing it failed
            raise error.__context__ or error from None
        raise Refusal("no_flask_app", str(error), "Set FLASK_APP in a file named .flaskenv.") from None
    with app.app_context():
        yield app.extensions["migrate"].migrate.get_config(session.request["scripts"])


class AlembicDriver:
    """The worker calls each public method by its name: see `MigrationSession.serve`."""

    def __init__(self, session: MigrationSession, config: Any, own: OwnMigrating) -> None:
        from alembic.script import ScriptDirectory

        self._session = session
        self._config = config
        self._own = own
        self._scripts = ScriptDirectory.from_config(config)
        self._heads: list[str] = []  # as the database's history has them

    def graph(self, history: list[str]) -> dict[str, Any]:
        """The graph of revisions, parents first. It needs no database."""
        self._heads = history
        try:
            revisions = self._revisions()
        except ImportError:  # the revisions may need what env.py adds to the path
            with contextlib.suppress(Exception):
                self._run_env(lambda *_: [], as_sql=True, output_buffer=io.StringIO())
            revisions = self._revisions()
        nodes = [self._node(revision) for revision in reversed(revisions)]
        return {"nodes": nodes, "notes": self._own.notes()}

    def run(self, names: list[str]) -> dict[str, Any]:
        """Apply these revisions, if they are just what Alembic would apply. Or undo them."""

        def steps(heads: Any, context: Any) -> Iterator[Any]:
            self._session.expect("the history", set(heads), set(self._heads))
            found = self._steps(names, heads)
            self._session.expect("the plan", {step.revision.revision for step in found}, set(names))
            for step in found:
                step.migration_fn = self._reported(step, context)
                yield step

        self._online(steps, destination_rev=self._destination(names))
        return {}

    def offline(self, names: list[str]) -> dict[str, Any]:
        """The SQL of each revision, as `alembic upgrade --sql` gives it without a server."""
        buffer = io.StringIO()
        texts: dict[str, str] = {}

        def capturing(step: Any) -> Callable[..., None]:
            upgrade = step.migration_fn

            def capture(**arguments: Any) -> None:
                start = buffer.tell()
                try:
                    upgrade(**arguments)
                except Exception as error:
                    reason = summary(error).splitlines()[0]
                    buffer.write(f"-- It stops here offline: {reason}\n")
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

    def changes(self, hidden: dict[str, list[str]]) -> dict[str, Any]:
        """How the models differ from a database that has every migration."""
        found: list[str] = []

        def compare(_: Any, context: Any) -> list[Any]:
            alembic_hiding.leave_out(context, hidden)
            found.extend(alembic_drafts.differences(context))
            return []

        with self._session.muting():
            self._online(compare, dont_mutate=True)
        return {"changes": found}

    def draft(self, message: str, empty: bool, hidden: dict[str, list[str]]) -> dict[str, Any]:
        with (
            self._session.muting(),
            self._verifying(lambda context: alembic_hiding.leave_out(context, hidden)),
        ):
            heads = self._scripts.get_heads()
            answer = alembic_drafts.draft(self._session, self._config, heads, message, empty)
        if hidden and not empty:
            answer["notes"].append("What `hide` names was not compared: write any change to it by hand.")
        return answer

    def _node(self, revision: Any) -> dict[str, Any]:
        return {
            "name": revision.revision,
            "path": self._session.display_path(revision.path),
            "title": revision.doc,
            "parents": list(revision._all_down_revisions),
            "is_head": revision.is_head,
            "no_way_down": why_no_way_down(revision.module) if self._session.request["undo"] else "",
        }

    def _revisions(self) -> list[Any]:
        from alembic.script.revision import RevisionError
        from alembic.util import CommandError

        try:
            return list(self._scripts.walk_revisions())
        except (KeyError, RevisionError, CommandError) as error:
            raised_by_project = self._session.describer.describe(error)["file"]
            if raised_by_project:
                raise
            what = f"No file has the revision {error}" if isinstance(error, KeyError) else str(error)
            next_step = "Correct `down_revision` in the file that names it, or restore the missing file."
            raise Refusal("inconsistent_history", f"{what.rstrip('.')}.", next_step) from None

    def _steps(self, names: list[str], heads: Any) -> list[Any]:
        """Alembic's steps from `heads` through these revisions. A plan ends in one; a draft needs all."""
        if self._session.request["undo"]:
            from alembic.runtime.migration import MigrationStep

            revisions = map(self._scripts.get_revision, names)
            return [
                MigrationStep.downgrade_from_script(self._scripts.revision_map, each) for each in revisions
            ]
        parents = set()
        for name in names:
            parents.update(self._scripts.get_revision(name)._all_down_revisions)
        ends = [name for name in names if name not in parents]
        destination = ends[0] if len(ends) == 1 else "heads"
        return list(self._scripts._upgrade_revs(destination, heads))

    def _destination(self, names: list[str]) -> Any:
        """What env.py is told, if it asks."""
        if self._session.request["undo"]:
            return self._scripts.get_revision(names[-1]).down_revision or "base"
        return names[-1]

    def _reported(self, step: Any, context: Any) -> Callable[..., None]:
        """The step's function, wrapped so that the worker hears of its start and end."""
        upgrade = step.migration_fn
        revision = step.revision
        transactional = bool(context.impl.transactional_ddl)
        atomic = transactional and self._session.login.engine == "postgresql"
        settled = not transactional or bool(context.opts.get("transaction_per_migration"))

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
    def _verifying(self, prepare: Callable[[Any], None] = lambda context: None) -> Iterator[None]:
        """In this block, Alembic runs only once, on the right database, with the history table we read."""
        from alembic.runtime.migration import MigrationContext

        original = MigrationContext.run_migrations
        calls = 0

        def run_migrations(context: Any, **arguments: Any) -> None:
            nonlocal calls
            calls += 1
            if calls > 1 or arguments.get("engine_name"):  # the default engine's name is empty
                message = "env.py migrates several databases or schemas in turn, and a plan is for one."
                raise Refusal("unsupported", message)
            self._session.verify(context.connection.connection)
            _check_history_table(context, self._session.request)
            prepare(context)
            original(context, **arguments)

        MigrationContext.run_migrations = run_migrations
        try:
            yield
        finally:
            MigrationContext.run_migrations = original


def _check_history_table(context: Any, request: dict[str, Any]) -> None:
    table = context.version_table
    schema = context.version_table_schema
    default_schema = context.dialect.default_schema_name
    is_same_schema = (schema or default_schema) == (request["schema"] or default_schema)
    if table == request["table"] and is_same_schema:
        return
    settings = f"`version_table = {table}`"
    if schema:
        settings += f" and `version_table_schema = {schema}`"
    raise Refusal(
        "history_mismatch",
        f"env.py keeps the history in {table}, and {request['table']} was read.",
        f"Add {settings} under [alembic] in alembic.ini.",
    )
