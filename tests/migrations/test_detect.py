import sys

import pytest

from devtools_mcp.migrations import files
from tests.migrations.projects import ITEMS
from tests.support import write


def test_a_directive_decides_before_the_folder(site):
    write(site.root, {"supabase/migrations/1_a.sql": "-- migrate:up\n-- migrate:down"})
    assert site.listing()["format"] == "dbmate"


@pytest.mark.parametrize("seeds", ["db/seeds", "db/Seed-Data", "db/seeders/dev", "db/dev_fixtures"])
def test_migrations_come_before_seeds(site, seeds):
    dbmate = "-- migrate:up\n-- migrate:down"
    write(site.root, {f"{seeds}/2_users.sql": dbmate})
    assert site.listing()["folder"] == seeds
    write(site.root, {"seedbank/migrations/1_a.sql": dbmate})
    assert site.listing()["folder"] == "seedbank/migrations"


def test_several_folders_need_a_setting(site):
    places = [
        "api/migrations",
        "jobs/db/migrations",
        "node_modules/x/migrations",
        "tests/migrations",
        "reports",
    ]
    write(site.root, {f"{place}/1_a.sql": ITEMS for place in places})
    error = site.listing()
    assert error["code"] == "ambiguous_migrations"
    assert [place for place in places if f"`{place}`" in error["message"]] == places[:2]
    site.configure(migrations="reports")
    assert site.listing()["folder"] == "reports"


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({}, "no_migrations", "001_create_users.sql"),
        ({"format": "dbmat"}, "invalid_settings", "Did you mean `dbmate`?"),
        ({"migrations": "rails", "format": "supabase"}, "unsupported", "postgresql"),
        ({"migrations": "rails"}, "no_migrations", "known format"),
        ({"migrations": "rials"}, "not_found", "Did you mean `rails`?"),
        ({"migrations": "../home"}, "outside_root", "outside"),
    ],
)
def test_what_cannot_be_detected_says_why(site, settings, code, words):
    write(site.root, {"rails/20260101_a.rb": ""})
    site.configure(**settings)
    error = site.listing()
    assert error["code"] == code and words in error["message"] + error["next"]


def test_another_tools_history_is_not_taken_for_none(make_site):
    site = make_site("golang-migrate")
    site.add(1, "items", ITEMS)
    site.rows("CREATE TABLE _sqlx_migrations (version)")
    assert site.refusal().code == "foreign_history"
    site.configure(format="golang-migrate")
    assert site.refusal().code == "foreign_history"
    site.rows("DROP TABLE _sqlx_migrations")
    site.migrate()
    site.configure(format="dbmate", migrations="db/migrations")
    assert site.listing()["code"] == "foreign_history"


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
@pytest.mark.parametrize(("leads_to", "code"), [("../home/decoy.sql", "outside_root"), (".env", "hidden")])
def test_a_link_cannot_bring_in_another_file(site, leads_to, code):
    site.add(1, "items", ITEMS)
    write(site.root, {leads_to: "SELECT 'decoy text';"})
    site.path("002_link").symlink_to(site.root / leads_to)
    assert site.refusal().code == code
    assert "decoy text" not in str(site.listing())


def test_a_file_over_the_limit(site, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    site.add(1, "items", ITEMS)
    assert site.refusal().code == "too_large"
