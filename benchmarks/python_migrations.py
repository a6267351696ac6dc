"""A preview through the real server, against the project's own command and a bare copy of the database."""

import subprocess
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Figure, finished, interleaved, server
from devtools_mcp.migrations.rehearsal.rehearse import rehearse
from devtools_mcp.settings.project import load_project
from tests.databases.servers import fresh_database
from tests.migrations.python_projects import ENVIRONMENT, PythonSite
from tests.support import write

ROWS = 10_000
PENDING = 20
ALLOWANCE = 1  # seconds
TITLES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
COMMANDS = {"alembic": ["-m", "alembic", "upgrade", "head"], "django": ["manage.py", "migrate"]}
FILL = f"""
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
    INSERT INTO items (id, label) SELECT i, 'item ' || i FROM n"""


def run(folder: Path) -> list[Figure]:
    figures = []
    for kind, command in COMMANDS.items():
        for engine, title in TITLES.items():
            preview, own, copy = _seconds(write(folder / f"{kind}-{engine}", {"README": ""}), kind, engine)
            work = f"Preview of {PENDING} {kind.title()} migrations on {title}, {ROWS:,} rows"
            against = f"`{' '.join(command).removeprefix('-m ')}` and a copy"
            met = preview <= own + copy + ALLOWANCE
            figures.append(Figure(work, against, preview, own + copy, "s", f"{ALLOWANCE} s more", met))
    return figures


def _seconds(root: Path, kind: str, engine: str) -> list[float]:
    with fresh_database(engine, root) as database:
        site = PythonSite(root, database, kind)
        _point_at_database(site)
        site.migrate()
        site.rows(FILL)
        first = site.names[0]
        for number in range(PENDING):
            site.add(f"step{number}", f'run("CREATE INDEX by_label_{number} ON items (label)")')

        def reset() -> None:
            database.run(
                *(f"DROP INDEX IF EXISTS by_label_{number}" for number in range(PENDING)),
                f"UPDATE alembic_version SET version_num = '{first}'"
                if kind == "alembic"
                else "DELETE FROM django_migrations WHERE name LIKE '%step%'",
            )

        def own() -> None:
            argv = [ENVIRONMENT / "bin" / "python", *COMMANDS[kind]]
            subprocess.run(argv, cwd=root, check=True, capture_output=True)

        return time_preview(root, own, reset)


def time_preview(root: Path, own: Callable[[], None], reset: Callable[[], None]) -> list[float]:
    """The seconds of a preview, of the project's own tool, and of a copy of the database."""
    project = load_project(root)

    def copy() -> None:
        with rehearse(project, project.database()[1]):
            pass

    with server(root) as started:

        def preview() -> None:
            plan = finished(started, "run_migration", name="latest")
            assert plan["plan_id"] and plan["loss_measured"] and plan["step_count"] == PENDING, plan

        return interleaved(preview, own, copy, rounds=3, before=reset)


def _point_at_database(site: PythonSite) -> None:
    url = site.database.url()
    if site.format == "alembic":
        site.edit("migrations/env.py", "sqlite:///elsewhere.db", site.database.migrator)
        return
    login = {
        "NAME": url.database,
        "USER": url.user,
        "PASSWORD": url.password,
        "HOST": url.host,
        "PORT": url.port,
    }
    backend = f"django.db.backends.{'sqlite3' if url.engine == 'sqlite' else url.engine}"
    site.edit(
        "settings.py", "DATABASES = ", f"DATABASES = { ({'default': {'ENGINE': backend, **login}}) }  # "
    )
