"""The read credential may be the application's own, behind a pooler that shares sessions."""

import pytest

from devtools_mcp.databases.engine import connect
from tests.databases.servers import pooled, postgresql  # noqa: F401
from tests.migrations.projects import ITEMS, Site
from tests.support import call

SETTINGS = "SELECT name, setting FROM pg_settings WHERE source = 'session' AND name <> 'application_name'"


def test_reading_leaves_no_setting_for_the_poolers_next_client(root, postgresql):  # noqa: F811
    site = Site(root, postgresql)
    site.add(1, "items", f"{ITEMS} INSERT INTO items VALUES (1, 'a');")
    site.migrate()
    site.add(2, "empty", "DELETE FROM items;")
    with pooled(postgresql.url()) as url, connect(url, write=True) as application:
        site.configure(url=url.render())
        before = application.rows(SETTINGS)
        for works in (
            lambda: site.states() == ["applied", "pending"],
            lambda: call(root, "describe_schema").data["tables"],
            lambda: call(root, "query_readonly", sql="SELECT id FROM items").data["rows"] == [[1]],
            lambda: (plan := site.preview()).data_loss and "without pg_dump" in plan.text(),
        ):
            assert works()
            assert application.rows(SETTINGS) == before


@pytest.mark.parametrize(
    "option", ["schema=App", 'search_path="App",public', 'options=-c%20search_path%3D"App"']
)
def test_a_schema_in_the_url_works_through_a_pooler(root, postgresql, option):  # noqa: F811
    site = Site(root, postgresql)
    postgresql.run('CREATE SCHEMA "App"')
    site.add(1, "items", f"{ITEMS} INSERT INTO items VALUES (1, 'a');")
    site.add(2, "empty", "DELETE FROM items;")
    with pooled(postgresql.url()) as reader, pooled(postgresql.url(), "session") as writer:
        site.configure(url=f"{reader.render()}?{option}", migrator_url=f"{writer.render()}?{option}")
        site.migrate("001")
        assert call(root, "query_readonly", sql="SELECT id FROM items").data["rows"] == [[1]]
        assert site.preview().effects[0] == "Loses 1 row of items."
        with connect(reader, write=True) as application:
            assert application.value("SELECT current_schema()") == "public"
    assert site.rows('SELECT id FROM "App".items') == [(1,)]
