"""An app that migrates and reads rows as it loads, on a throwaway service."""

# ruff: noqa: F811

import pytest

from tests.migrations.python_projects import FLASK
from tests.servers.apps import agent  # noqa: F401
from tests.support import write

STARTING = """
    import flask_migrate, sqlalchemy
    with app.app_context():
        flask_migrate.upgrade()
        with app.extensions["sqlalchemy"].engine.connect() as connection:
            connection.execute(sqlalchemy.text("SELECT id FROM items")).one()
    return app
"""


@pytest.mark.full
def test_an_app_that_needs_its_tables_and_rows_to_load(make_python_site, agent):
    site = make_python_site("flask")
    site.add("row", 'run("INSERT INTO items (id) VALUES (1)")')
    needy = FLASK.replace("    return app\n", STARTING)
    needy = needy.replace('"sqlite:///elsewhere.db"', '__import__("os").environ["DATABASE_URL"]')
    settings = 'services.db = { kind = "postgresql", url_env = "DATABASE_URL" }'
    write(site.root, {"devtools.toml": settings, "web.py": needy})
    listing = agent.call("list_migrations")
    assert listing.data.get("counts") == {"pending": 2}, listing.text

    ran = agent.call("run_program", argv=["python", "-c", "import web; web.create_app()"])
    assert ran.data["exit_code"] == 0, ran.text
    site.edit("models.py", '"label"', '"title"')
    draft = agent.call("draft_migration", message="title")
    assert "add_column" in draft.text, draft.text
