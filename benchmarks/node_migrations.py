"""A preview through the real server, against drizzle-kit, Knex or TypeORM and a bare copy of the database."""

import json
from pathlib import Path

from benchmarks.harness import Figure
from benchmarks.python_migrations import ALLOWANCE, FILL, PENDING, ROWS, TITLES, time_preview
from tests.databases.servers import fresh_database
from tests.migrations.node_projects import NodeSite, add_drizzle_kit, run_tool
from tests.migrations.projects import ITEMS, Site
from tests.support import write

COMMANDS = {
    "drizzle": "drizzle-kit migrate",
    "knex": "knex migrate:latest",
    "typeorm": "typeorm migration:run",
}
INDEX = "CREATE INDEX by_label_{} ON items (label)"


def run(folder: Path) -> list[Figure]:
    figures = []
    for format, command in COMMANDS.items():
        for engine, title in TITLES.items():
            preview, own, copy = _seconds(
                write(folder / f"{format}-{engine}", {"README": ""}), format, engine
            )
            work = f"Preview of {PENDING} {format} migrations on {title}, {ROWS:,} rows"
            met = preview <= own + copy + ALLOWANCE
            against = f"`{command}` and a copy"
            figures.append(Figure(work, against, preview, own + copy, "s", f"{ALLOWANCE} s more", met))
    return figures


def _seconds(root: Path, format: str, engine: str) -> list[float]:
    with fresh_database(engine, root) as database:
        site = _drizzle_site(root, database) if format == "drizzle" else _code_site(root, database, format)
        site.rows(FILL)

        def reset() -> None:
            drops = [f"DROP INDEX IF EXISTS by_label_{number}" for number in range(PENDING)]
            database.run(*drops, _forget_all_but_the_first(format, engine))

        def own() -> None:
            if isinstance(site, NodeSite):
                site.own_tool("up")
            else:
                run_tool(site, "drizzle-kit", "migrate")

        return time_preview(root, own, reset)


def _drizzle_site(root: Path, database: object) -> Site:
    site = Site(root, database, "drizzle")
    add_drizzle_kit(site, "journal")
    site.add(0, "items", ITEMS)
    site.migrate()
    for number in range(PENDING):
        site.add(number + 1, "step", INDEX.format(number))
    return site


def _code_site(root: Path, database: object, format: str) -> Site:
    site = NodeSite(root, database, format)
    site.migrate()
    for number in range(PENDING):
        site.add(f"step{number}x", f"await run({json.dumps(INDEX.format(number))})")
    return site


def _forget_all_but_the_first(format: str, engine: str) -> str:
    if format == "drizzle":
        schema = "drizzle." if engine == "postgresql" else ""
        return f"DELETE FROM {schema}__drizzle_migrations WHERE created_at > 1700000000000"
    table = "knex_migrations" if format == "knex" else "migrations"
    return f"DELETE FROM {table} WHERE name LIKE '%step%'"
