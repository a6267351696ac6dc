"""A project that migrates with Knex, TypeORM or Drizzle. Its own config names another database."""

import contextlib
import json
import os
import subprocess
import textwrap

import pytest

from tests.databases.servers import fresh_database
from tests.migrations.projects import ITEMS, Site
from tests.support import CHECKOUT, missing, require, write

TOOLS = CHECKOUT / ".tools"
ENGINES = ("sqlite", "postgresql", "mysql")
DRIZZLE_PACKAGES = {"journal": "node-migrations", "folders": "node-migrations-drizzle1"}

# `REAL` is set only for the project's own tool.
KNEXFILE = """
const elsewhere = { client: "better-sqlite3", connection: { filename: "elsewhere.db" } };
const database = JSON.parse(process.env.REAL ?? "null") ?? elsewhere;
module.exports = { development: { useNullAsDefault: true, ...database } };
"""
DATA_SOURCE = """
const { DataSource, EntitySchema } = require("typeorm");
const elsewhere = { type: "better-sqlite3", database: "elsewhere.db" };
const columns = {
  id: { type: "int", primary: true },
  label: { type: "varchar", length: 40, nullable: true },
};
module.exports = new DataSource({
  ...JSON.parse(process.env.REAL ?? "null") ?? elsewhere,
  synchronize: true,
  entities: [new EntitySchema({ name: "items", columns })],
  migrations: [__dirname + "/migrations/*.js"],
});
"""
MIGRATIONS = {
    "knex": """exports.up = async (knex) => {{
  const run = knex.raw.bind(knex);
  {up}
}};
exports.down = async (knex) => {{{down}}};
exports.config = {{ transaction: {transaction} }};
""",
    "typeorm": """module.exports = class {name} {{ async up(runner) {{
  const run = runner.query.bind(runner);
  {up}
}}
async down(runner) {{{down}}}
transaction = {transaction};
}};
""",
}
FIRST_LINE = 3  # of the code that `add` is given
CREATE_ITEMS = ITEMS.replace("INT PRIMARY KEY", "integer NOT NULL PRIMARY KEY").replace("VARCHAR", "varchar")


def link_packages(root, name="node-migrations"):
    require("node")
    if not (TOOLS / name / "installed").exists():
        missing(name)
    (root / "node_modules").symlink_to((TOOLS / name / "node_modules").resolve())


def add_drizzle_kit(site, layout):
    link_packages(site.root, DRIZZLE_PACKAGES[layout])
    url = "dev.db" if site.engine == "sqlite" else site.database.migrator
    config = {"dialect": site.engine, "schema": "./schema.ts", "dbCredentials": {"url": url}}
    write(site.root, {"drizzle.config.ts": f"export default {json.dumps(config)};", "package.json": "{}"})


def run_tool(site, *words, **env):
    """The project's own tool, outside the sandbox."""
    argv = [site.root / "node_modules" / ".bin" / words[0], *words[1:]]
    done = subprocess.run(argv, cwd=site.root, env={**os.environ, **env}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def save_draft(site, message, **arguments):
    draft = site.call("draft_migration", message=message, **arguments)
    assert draft.data.get("files") and not draft.data["skipped"], draft.text
    saved = site.call("apply_changes", job_id=draft.data["job_id"])
    assert saved.data["applied"], saved.text
    return draft.data


class NodeSite(Site):
    """Starts with one pending migration, which makes `items` as the entity has it."""

    def __init__(self, root, database, format):
        super().__init__(root, database, format)
        self.names = []
        link_packages(root)
        config = {"knexfile.js": KNEXFILE} if format == "knex" else {"data-source.js": DATA_SOURCE}
        write(root, {"package.json": json.dumps({"dependencies": {format: "*"}}), **config})
        self.add("items", f'await run("{CREATE_ITEMS}")', down="DROP TABLE items")

    def path(self, name):
        file = name if self.format == "knex" else f"{name[-13:]}-{name[:-13]}.js"
        return self.root / "migrations" / file

    def add(self, words, code="", *, down="", transaction="undefined", number=None):
        """In `code`, `run(sql)` executes a statement. `down` is one statement."""
        time = 1_700_000_000_000 + (number or 10 * (len(self.names) + 1))
        name = f"{time}_{words}.js" if self.format == "knex" else f"{words}{time}"
        execute = "knex.raw" if self.format == "knex" else "runner.query"
        text = MIGRATIONS[self.format].format(
            name=name,
            up=textwrap.dedent(code).strip(),
            down=down and f'await {execute}("{down}")',
            transaction=transaction,
        )
        write(self.root, {self.path(name): text})
        self.names.append(name)
        return name

    def add_row(self, id, **options):
        insert = f"""await run("INSERT INTO items (id, label) VALUES ({id}, 'a')")"""
        return self.add(f"row{id}x", insert, down=f"DELETE FROM items WHERE id = {id}", **options)

    def own_tool(self, command):
        """`up`, `down` or `list`."""
        url = self.database.migrator
        if self.format == "knex":
            client = {"sqlite": "better-sqlite3", "postgresql": "pg", "mysql": "mysql2"}[self.engine]
            real = {
                "client": client,
                "connection": {"filename": "dev.db"} if self.engine == "sqlite" else url,
            }
            words = ["migrate:latest" if command == "up" else f"migrate:{command}"]
        else:
            kind = {"sqlite": "better-sqlite3", "postgresql": "postgres", "mysql": "mariadb"}[self.engine]
            real = {"type": kind, **({"database": "dev.db"} if self.engine == "sqlite" else {"url": url})}
            verb = {"up": "run", "down": "revert", "list": "show"}[command]
            words = [f"migration:{verb}", "-d", "data-source.js"]
        return run_tool(self, self.format, *words, REAL=json.dumps(real))


@pytest.fixture
def make_node_site(root):
    with contextlib.ExitStack() as stack:
        yield lambda format, engine="sqlite": NodeSite(
            root, stack.enter_context(fresh_database(engine, root)), format
        )


@pytest.fixture(params=["knex", "typeorm"])
def node_site(request, make_node_site):
    """On SQLite."""
    return make_node_site(request.param)
