"""`init` sets up only the SQLite file that the project's own settings name."""

import contextlib
import sqlite3

import pytest

from devtools_mcp.cli.init import needs
from devtools_mcp.cli.init.survey import survey
from devtools_mcp.cli.trust_text import describe
from devtools_mcp.settings.project import OWN_COMMAND, load_project
from devtools_mcp.settings.schema import Settings
from tests.support import call, write

MANAGE = "import os, django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.settings')"
BASE = "BASE_DIR = Path(__file__).resolve().parent.parent\n"
OLD_BASE = "BASE_DIR = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))\n"
SQLITE = "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': %s}}\n"
SERVER = "DATABASES = {'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': 'app'}}\n"
EITHER = BASE + SQLITE % "os.getenv('DB_NAME', BASE_DIR / 'hc.sqlite')" + "if os.getenv('DB'):\n    " + SERVER
FROM_A_URL = BASE + "DATABASES = {'default': env.db('DATABASE_URL', default=f'sqlite:///{BASE_DIR}/a.db')}"
PLAIN = {"migrations/001_a.sql": "SELECT 1;"}
ALEMBIC = {
    "alembic.ini": "[alembic]\nsqlalchemy.url = sqlite:///%(here)s/app.db",
    "m/env.py": "import alembic",
}
FLASK = """basedir = os.path.abspath(os.path.dirname(__file__))
URI = os.environ.get('DATABASE_URL') or 'sqlite:///' + os.path.join(basedir, 'app.db')
"""
PRISMA = {"prisma/migrations/migration_lock.toml": "", "prisma/schema.prisma": 'url = env("DATABASE_URL")'}
BY_DEFAULT = """
ENGINE = os.getenv("ENGINE", "sqlite")
if ENGINE == "postgres":
    chosen = {"ENGINE": "django.db.backends.postgresql", "NAME": "app"}
else:
    chosen = {"ENGINE": "django.db.backends.sqlite3", "NAME": "data/a.db"}
DATABASES = {"default": chosen}
"""
LAYERS = {"site/dev.py": "from .base import *", "site/base.py": BY_DEFAULT}
EXAMPLE = {".env.example": "DATABASE_URL=file:a.db"}
KNEX = """module.exports = {
  test: {client: 'sqlite3', connection: {filename: 'test.db'}},
  development: {client: %s},
  production: {client: 'sqlite3', connection: {filename: 'live.db'}},
}"""


def drizzle(url):
    config = f"export default {{\n  // url: 'file:old.db',\n  dbCredentials: {{ url: {url} }},\n}}"
    return {"drizzle.config.ts": config, "drizzle/meta/_journal.json": '{"entries": []}'}


def knex(client):
    return {"knexfile.js": KNEX % client, "migrations/1_a.js": "exports.up = (knex) => knex.raw('')"}


def django(settings, folder=""):
    return {f"{folder}manage.py": MANAGE, f"{folder}site/settings.py": settings}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (django(SERVER), None),
        (django(BASE + SQLITE % "BASE_DIR / 'db.sqlite3'"), "db.sqlite3"),
        (django(OLD_BASE + SQLITE % "os.path.join(BASE_DIR, 'var', 'a.db')", "src/"), "src/var/a.db"),
        (django("from .base import *") | {"site/base.py": SQLITE % "'a.db'"}, "a.db"),
        (django(SQLITE.replace(" =", ": dict =") % "'a.db'"), "a.db"),
        (django(SQLITE % "computed()"), None),
        (django(SQLITE % "'/elsewhere/a.db'"), None),
        (django(EITHER), "hc.sqlite"),
        (django("import dj_database_url\n" + EITHER), "hc.sqlite"),
        (django(FROM_A_URL), "a.db"),
        (django(FROM_A_URL) | {".env": "DATABASE_URL=postgres://localhost/app"}, None),
        (django(FROM_A_URL.replace("sqlite:", "postgres:")), None),
        (django(EITHER) | {".env": "DB=postgres"}, None),
        (django(EITHER) | {".env.example": "DB=postgres", "requirements.txt": "python-dotenv"}, None),
        (django(EITHER.replace("os.getenv('DB')", "on_a_server()")), None),
        (django(SQLITE % "os.getenv('NAME') or 'a.db'"), "a.db"),
        (django(SQLITE % "os.getenv('NAME') or 'a.db'") | {".env": "NAME=b.db"}, None),
        (django(EITHER) | {"hc.sqlite": ""}, "hc.sqlite"),
        (django(EITHER) | {"hc.sqlite": "", ".env": "DB_NAME=other"}, None),
        (django(SQLITE % "'a.db'") | {".env": "DATABASE_URL=postgres://localhost/app"}, None),
        (django("try:\n    from .dev import *\nexcept ImportError:\n    pass") | LAYERS, "data/a.db"),
        (django(BY_DEFAULT) | {".env": "ENGINE=postgres"}, None),
        (django(BY_DEFAULT.replace('"sqlite")', '"postgres")')), None),
        (django(BY_DEFAULT.replace("if E", "if old():\n    ENGINE = 'sqlite'\nif E")), None),
        (PLAIN | EXAMPLE, "a.db"),
        (PLAIN | EXAMPLE | {".env": "DATABASE_URL=postgres://localhost/app"}, None),
        (drizzle("env.DATABASE_URL") | EXAMPLE, "a.db"),
        (drizzle("'./b.sqlite'"), "b.sqlite"),
        (drizzle("process.env.DATABASE_URL ?? 'file:b.db'"), "b.db"),
        (drizzle("process.env.DATABASE_URL ?? 'file:b.db'") | EXAMPLE, "a.db"),
        (drizzle("'file:' + name"), None),
        (drizzle("'postgres://localhost/app'"), None),
        (knex("'sqlite3', connection: {filename: path.join(__dirname, 'var', 'a.db')}"), "var/a.db"),
        (knex("'pg', connection: {database: 'app'}"), None),
        (PLAIN, None),
        (PLAIN | {".env": "DATABASE_URL=sqlite:data/dev.db\r\n"}, "data/dev.db"),
        (PLAIN | {".env": "SEARCH_DB_URL=sqlite:///search.db"}, None),
        (PLAIN | {".env.production": "DATABASE_URL=sqlite:///live.db"}, None),
        (ALEMBIC, "app.db"),
        (ALEMBIC | {"m/env.py": "import alembic\nconfig.set_main_option('sqlalchemy.url', url)"}, None),
        ({"m/env.py": "import alembic", "config.py": FLASK}, "app.db"),
        ({"m/env.py": "import alembic", "config.py": FLASK + FLASK.replace("app.db", "live.db")}, None),
        ({"m/env.py": "import alembic", "config.py": FLASK.replace("__file__", "HOME")}, None),
        (PRISMA | {".env": 'DATABASE_URL="file:./dev.db"'}, "prisma/dev.db"),
        (PRISMA | {"prisma/schema.prisma": '  url = "file:../a.db"'}, "a.db"),
        ({"sql/V1__a.sql": "", "flyway.conf": "flyway.url=jdbc:sqlite:a.db"}, "a.db"),
    ],
)
def test_an_unrelated_file_is_never_the_database(root, files, named):
    with contextlib.closing(sqlite3.connect(write(root, files) / "search.db")) as unrelated:
        unrelated.execute("CREATE TABLE words (word)")
    found = survey(load_project(root))
    assert (needs.sqlite_database(found) or {}).get("url") == (named and f"sqlite:///{named}")
    assert "search.db" not in needs.how_to_name_a_database(found, Settings())


@pytest.mark.parametrize(
    ("files", "programs", "tests"),
    [
        ({}, "dev", "test"),
        ({".env.example": "DJANGO_SETTINGS_MODULE=site.settings.mine"}, "mine", "test"),
        ({".env.example": "DJANGO_SETTINGS_MODULE=site.settings.prod"}, "dev", "test"),
        ({"Makefile": "export DJANGO_SETTINGS_MODULE ?= site.settings.mine\r\n"}, "mine", "test"),
        (
            {"Makefile": "a:\n\tm --settings=site.settings.test\n\tm --settings site.settings.mine"},
            "mine",
            "test",
        ),
        ({"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site.settings.mine"}, "dev", None),
        ({"manage.py": MANAGE}, "dev", None),
        ({"manage.py": MANAGE.replace("site.settings", "site.settings.prod")}, "dev", None),
        ({"manage.py": MANAGE.replace("site.settings", "site.settings.mine")}, None, None),
    ],
)
def test_django_gets_the_settings_that_it_is_developed_with(root, files, programs, tests):
    modules = {
        f"site/settings/{name}.py": SQLITE % f"'{name}.db'" for name in ("dev", "mine", "prod", "test")
    }
    write(root, {"manage.py": "import django", "site/settings/__init__.py": "", **modules, **files})
    found = survey(load_project(root))
    assert found.variables.programs.get("DJANGO_SETTINGS_MODULE") == (
        programs and f"site.settings.{programs}"
    )
    assert found.variables.tests.get("DJANGO_SETTINGS_MODULE") == (tests and f"site.settings.{tests}")
    assert found.named_sqlite_file == f"{programs or 'mine'}.db"


@pytest.mark.parametrize(
    ("entry", "can_apply"),
    [
        ({"url": "postgresql://localhost/app"}, False),
        ({"url": {"env": "DATABASE_URL"}}, False),
        ({"url": {"env": "A"}, "migrator_url": {"env": "B"}}, True),
        ({"url": "sqlite:////var/app.db"}, True),
    ],
)
def test_trust_says_whether_the_agent_can_apply(root, entry, can_apply):
    text = "\n".join(describe("databases.dev", entry, root))
    assert ("applies by itself" in text, "cannot apply" in text) == (can_apply, not can_apply)


@pytest.mark.parametrize(("files", "code"), [(PLAIN, "database_required"), ({}, "tool_off")])
def test_without_a_database_the_agent_is_told_the_lines_to_add(root, files, code):
    refused = call(write(root, files), "list_migrations")
    assert refused.data["code"] == code
    if files:
        assert refused.data["next"].startswith(OWN_COMMAND) and "not rehearsed" in refused.text
    assert '`[databases.dev]` and `url = "sqlite:///PATH"`' in refused.text
    write(root, {"devtools.toml": '[databases.dev]\nurl = "sqlite:///new.db"', **PLAIN})
    assert "1 pending" in call(root, "list_migrations").text


def test_a_service_is_named_as_what_the_tools_work_on(root):
    found = survey(load_project(write(root, PLAIN)))
    note = needs.how_to_name_a_database(found, Settings(services={"db": {"kind": "postgresql"}}))
    assert "work on the throwaway service:db" in note and "dev.db" not in note
