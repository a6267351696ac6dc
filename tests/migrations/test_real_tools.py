"""The real dbmate and Prisma take turns with us on one database."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.migrations.projects import ITEMS
from tests.support import require, write

pytestmark = pytest.mark.full
ROW = "INSERT INTO items VALUES ({}, 'a');\n".format

PRISMA = {
    "prisma/schema.prisma": """
        datasource db {
          provider = "sqlite"
          url      = "file:../dev.db"
        }
        """,
    "prisma/migrations/migration_lock.toml": 'provider = "sqlite"\n',
    "prisma.config.ts": """
        import { PrismaLibSQL } from "@prisma/adapter-libsql";
        export default {
          experimental: { adapter: true },
          engine: "js",
          schema: "prisma/schema.prisma",
          adapter: async () => new PrismaLibSQL({ url: "file:dev.db" }),
        };
        """,
}


def run(site, *argv):
    env = {**os.environ, "CHECKPOINT_DISABLE": "1", "PRISMA_HIDE_UPDATE_MESSAGE": "1"}
    done = subprocess.run(argv, cwd=site.root, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def take_turns(site, migrate, first):
    """Whoever goes first makes the history table. A file that ran twice would break the primary key."""
    turns = [site.migrate, migrate] if first == "us" else [migrate, site.migrate]
    for number, turn in enumerate([*turns, turns[0]], 1):
        site.add(number, "step", ITEMS * (number == 1) + ROW(number))
        turn()
        assert site.states() == ["applied"] * number
    assert site.ids() == [1, 2, 3]


@pytest.mark.parametrize("first", ["us", "them"])
@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
def test_dbmate(make_site, engine, first):
    program, site = require("dbmate"), make_site("dbmate", engine)
    url = "sqlite:dev.db" if engine == "sqlite" else site.database.migrator
    dbmate = [program, "--no-dump-schema", "--url", url + "?sslmode=disable" * (engine == "postgresql")]
    take_turns(site, lambda: run(site, *dbmate, "migrate"), first)
    assert "Applied: 3\nPending: 0" in run(site, *dbmate, "status", "--exit-code")

    for number in (2, 3):
        path = site.path(f"{number:03}_step")
        path.write_text(
            path.read_text().replace("DROP TABLE never", f"DELETE FROM items WHERE id = {number}")
        )
    turns = [site.undo, lambda: run(site, *dbmate, "rollback")]
    for turn in turns if first == "us" else reversed(turns):
        turn()
    assert site.ids() == [1] and site.states() == ["applied", "pending", "pending"]
    assert "Applied: 1\nPending: 2" in run(site, *dbmate, "status")


@pytest.mark.parametrize("first", ["us", "them"])
def test_prisma(make_site, first):
    program, site = require("prisma"), make_site("prisma")
    write(site.root, PRISMA)
    (site.root / "node_modules").symlink_to(Path(program).resolve().parents[2])
    take_turns(site, lambda: run(site, program, "migrate", "deploy"), first)
    assert "Database schema is up to date" in run(site, program, "migrate", "status")
    order = site.rows("SELECT migration_name, checksum FROM _prisma_migrations ORDER BY started_at")
    assert order == sorted(order)
