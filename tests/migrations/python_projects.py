"""A project that migrates with Alembic, Flask-Migrate or Django. Its own settings name another database."""

import contextlib
import os
import subprocess
import textwrap

import pytest

from devtools_mcp.settings.project import project_cache
from tests.databases.servers import fresh_database
from tests.migrations.projects import Site
from tests.support import CHECKOUT, add_environment, missing, write

ENVIRONMENT = CHECKOUT / ".tools" / "python-migrations"

INI = "[alembic]\nscript_location = %(here)s/migrations\nprepend_sys_path = .\npath_separator = os\n"
TEMPLATE = '''"""${message}"""
from alembic import op
import sqlalchemy as sa
revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}
def upgrade():
    ${upgrades if upgrades else "pass"}
'''
MODELS = """
import sqlalchemy as sa
metadata = sa.MetaData()
items = sa.Table(
    "items", metadata, sa.Column("id", sa.Integer, primary_key=True), sa.Column("label", sa.String(40)),
)
"""
ENV = """
import sqlalchemy as sa
from alembic import context
from models import metadata

def migrate(connection=None, **options):
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True, **options)
    with context.begin_transaction():
        context.run_migrations()

if context.is_offline_mode():
    migrate(url=context.config.get_main_option("sqlalchemy.url"), literal_binds=True)
else:
"""
ONLINE = {
    "alembic": """
    with sa.create_engine("sqlite:///elsewhere.db").connect() as connection:
        migrate(connection)
""",
    "async": """
    import asyncio
    from sqlalchemy.ext.asyncio import create_async_engine
    async def main():
        engine = create_async_engine("sqlite+aiosqlite:///elsewhere.db")
        async with engine.connect() as connection:
            await connection.run_sync(migrate)
        await engine.dispose()
    asyncio.run(main())
""",
}
FLASK = """
from flask import Flask
from flask_migrate import Migrate
from flask_sqlalchemy import SQLAlchemy
from models import metadata

def create_app():
    app = Flask(__name__)
    app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite:///elsewhere.db"
    Migrate(app, SQLAlchemy(app, metadata=metadata))
    return app
"""
DJANGO = {
    "manage.py": """
        import os, sys
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
        from django.core.management import execute_from_command_line
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        INSTALLED_APPS = ["shop"]
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "elsewhere.db"}}
    """,
    "shop/__init__.py": "",
    "shop/migrations/__init__.py": "",
    "shop/models.py": """
        from django.db import models
        class Item(models.Model):
            label = models.CharField(max_length=40, null=True)
            class Meta:
                db_table = "items"
    """,
}
DJANGO_MIGRATION = """from django.db import migrations, models
def forward(apps, editor):
    run = editor.connection.cursor().execute
{code}
class Migration(migrations.Migration):
    dependencies = {parents}
    atomic = {atomic}
    operations = [{operations}]
"""
ALEMBIC_MIGRATION = """import sqlalchemy as sa; from alembic import op
def upgrade():
    run = op.execute
{code}
revision = {name!r}
down_revision = {parents}
"""
FIRST_LINE = 4  # of the code that `add` is given
CREATE_MODEL = """migrations.CreateModel("Item", [
    ("id", models.AutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
    ("label", models.CharField(max_length=40, null=True))], {"db_table": "items"})"""
CREATE_TABLE = (
    'op.create_table("items", sa.Column("id", sa.Integer, primary_key=True), '
    'sa.Column("label", sa.String(40)))'
)


class PythonSite(Site):
    """Starts with one pending migration, which makes `items` as the models have it."""

    def __init__(self, root, database, kind):
        super().__init__(root, database, "django" if kind == "django" else "alembic")
        self.names = []
        add_environment(root, source=ENVIRONMENT)
        if kind == "django":
            write(root, DJANGO)
        elif kind == "flask":
            write(root, {"models.py": MODELS, "web.py": FLASK, ".flaskenv": "FLASK_APP=web"})
            self.own_tool("flask", "--app", "web", "db", "init")
        else:
            files = {"migrations/env.py": ENV + ONLINE[kind], "migrations/script.py.mako": TEMPLATE}
            write(root, {"alembic.ini": INI, "models.py": MODELS, **files})
        self.add("items", CREATE_TABLE, operations=CREATE_MODEL)

    def path(self, name):
        folder = "shop/migrations" if self.format == "django" else "migrations/versions"
        return self.root / folder / f"{name.removeprefix('shop.')}.py"

    def add(self, words, code="pass", *, after=None, operations="migrations.RunPython(forward)", atomic=True):
        """In `code`, `run(sql)` executes a statement."""
        name, parents = f"{len(self.names) + 1:04}_{words}", after or self.names[-1:]
        code = textwrap.indent(textwrap.dedent(code).strip(), "    ")
        if self.format == "django":
            name, parents = f"shop.{name}", [tuple(each.split(".")) for each in parents]
            text = DJANGO_MIGRATION.format(code=code, parents=parents, operations=operations, atomic=atomic)
        else:
            text = ALEMBIC_MIGRATION.format(code=code, name=name, parents=tuple(parents) or None)
        write(self.root, {self.path(name): text})
        self.names.append(name)
        return name

    def fill(self):
        self.migrate(rehearse=True)
        self.rows("INSERT INTO items (id, label) VALUES (1, 'first'), (2, 'second'), (3, 'third')")

    def own_tool(self, *words):
        env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        argv = [ENVIRONMENT / "bin" / "python", "-m", *words]
        return subprocess.run(argv, cwd=self.root, env=env, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def make_python_site(root, warm_bytecode):
    if not (ENVIRONMENT / "installed").exists():
        missing("Alembic and Django")
    project_cache(root).mkdir(parents=True)
    (project_cache(root) / "shared").symlink_to(warm_bytecode)
    with contextlib.ExitStack() as stack:
        yield lambda kind, engine="sqlite": PythonSite(
            root, stack.enter_context(fresh_database(engine, root)), kind
        )


@pytest.fixture(params=["alembic", "django"])
def python_site(request, make_python_site):
    """On SQLite."""
    return make_python_site(request.param)
