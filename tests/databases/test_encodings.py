"""PostgreSQL databases that are not in UTF-8."""

# ruff: noqa: F811

import pytest

from devtools_mcp.databases.engine import connect
from tests.databases.servers import postgresql, server  # noqa: F401
from tests.migrations.conftest import install_each_server_once, installed_clusters  # noqa: F401
from tests.migrations.projects import Site
from tests.support import call


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_its_rows_are_read_copied_and_written(root, postgresql, encoding):
    url = postgresql.url()
    with connect(server("postgresql"), write=True) as admin:
        admin.execute(f"DROP DATABASE {url.database} WITH (FORCE)")
        admin.execute(
            f"CREATE DATABASE {url.database} OWNER {url.user} ENCODING {encoding} TEMPLATE template0"
        )
    site = Site(root, postgresql)
    site.configure(url=postgresql.migrator)
    site.add(
        1, "names", """CREATE TABLE "noté" (id int, "prénom" text); INSERT INTO "noté" VALUES (1, 'Zoë');"""
    )
    site.migrate()
    site.rows("""INSERT INTO "noté" VALUES (2, convert_from('\\x636166e9', 'SQL_ASCII'))""")

    found = call(root, "query_readonly", sql='SELECT * FROM "noté" WHERE "prénom" <> ?', params=["ë"]).data
    assert (found["columns"], found["rows"]) == (["id", "prénom"], [[1, "Zoë"], [2, "café"]])
    assert ("SQL_ASCII" in " ".join(found["warnings"])) == (encoding == "SQL_ASCII")
    stored = site.rows("""SELECT convert_to("prénom", 'SQL_ASCII') FROM "noté" WHERE id = 1""")
    assert stored == [("Zoë".encode("utf-8" if encoding == "SQL_ASCII" else "latin-1"),)]
    site.add(2, "drop", 'ALTER TABLE "noté" DROP "prénom";')
    assert site.preview().effects[0] == "Loses 2 values of noté.prénom with the column."
