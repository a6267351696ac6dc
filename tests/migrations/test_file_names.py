"""Which files run, which are passed over, and how their bytes are read."""

import pytest

from tests.migrations.projects import ITEMS
from tests.support import call, write


@pytest.mark.parametrize(
    ("runs", "passed_over"),
    [
        ("001_a 002_add_thumbs_down", ""),
        ("001_a 002_revert_a 003_rollback", ""),
        ("001_a", "001_a_rollback"),
        ("001_a", "001_rollback_a 001_a-UNDO 001_a.down 001_aDown"),
        ("001_a_up", "001_a_down"),
        ("001_up", "001_down"),
        ("001.do.a", "001.undo.a"),
        ("001_a", "002_b.down"),
        ("002_thumbs_down", "002_thumbs_down_rollback"),
        ("001_a", "seed rollback/001_a 2024/002_b"),
    ],
)
def test_the_direction_of_plain_files(site, runs, passed_over):
    write(site.root, {f"migrations/{name}.sql": "SELECT 1;" for name in f"{runs} {passed_over}".split()})
    plan = site.preview(rehearse=False)
    assert [step.name for step in plan.steps] == runs.split()
    for warnings in (plan.warnings, site.listing()["warnings"]):
        assert [name for name in passed_over.split() if f"{name}.sql" not in " ".join(warnings)] == []
    doubtful = [step.name for step in plan.steps if "could mean a rollback" in " ".join(step.notes)]
    assert doubtful == [
        name for name in runs.split() if name.endswith(("down", "rollback")) or "revert" in name
    ]


def test_an_unclear_direction_is_refused(site):
    write(
        site.root,
        {"migrations/001_create_a.sql": ITEMS, "migrations/001_drop_a_down.sql": "DROP TABLE items;"},
    )
    assert "not clear whether to run it" in site.refusal().message


@pytest.mark.parametrize(
    "mark", ["-- DOWN", "-- Rollback:", "-- ==== Down migration ====", "/* undo */", "-- @down"]
)
def test_a_down_section_does_not_run_forward(site, mark):
    site.add(1, "items", f"{ITEMS}\n{mark}\nDROP TABLE items;")
    assert "down section at line 2" in site.refusal().message
    site.add(1, "items", f"{ITEMS}\n{mark}\n-- DROP TABLE items;")
    assert site.preview(rehearse=False).plan_id


def test_a_header_that_describes_the_rollback_is_no_section(site):
    site.add(1, "items", f"-- Rollback:\n--   DROP TABLE items;\n\n{ITEMS}")
    assert site.preview(rehearse=False).plan_id


@pytest.mark.parametrize(
    ("format", "others"),
    [
        ("golang-migrate", ["000001_items.down.sql", "000002_b.sql"]),
        ("dbmate", ["002_b.SQL", "old/001_a.sql"]),
        ("flyway", ["U1__items.sql", "more/V2_one_underscore.sql", "v3__lower.sql"]),
        ("prisma", ["20260101000001_items/down.sql", "loose.sql"]),
    ],
)
def test_every_format_names_what_it_passes_over(make_site, format, others):
    site = make_site(format)
    path = site.path(site.add(1, "items", ITEMS))
    write(path.parents[format == "prisma"], dict.fromkeys(others, "SELECT 1;"))
    warnings = " ".join(site.listing()["warnings"])
    assert [name for name in others if name not in warnings] == []


def test_files_without_numbers_are_named_when_nothing_is_found(site):
    write(site.root, {"migrations/create_users.sql": ITEMS})
    assert "migrations/create_users.sql" in site.listing()["message"]


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("copies", [1, 300])
def test_a_stray_byte_is_refused(site, start, copies):
    rows = "INSERT INTO names VALUES ('Zoë');\n".encode() * copies
    write(site.root, {"migrations/001_a.sql": start + b"CREATE TABLE names (n TEXT);\n-- caf\xe9\n" + rows})
    assert "a byte at line 2" in site.refusal().message


def test_another_encoding_shows_a_line_as_it_was_read(site):
    write(site.root, {"migrations/001_a.sql": "-- café\nSELECT 1;\nSELECT 'Zoë';".encode("cp1252")})
    assert "Line 3 then reads: SELECT 'Zoë'" in site.preview(rehearse=False).text()


def test_a_long_listing_puts_what_is_not_applied_first_and_sums_up_the_rest(site):
    for number in range(1, 31):
        site.add(number, "step", "SELECT 1;")
    site.migrate("029")
    reply = call(site.root, "list_migrations")
    assert reply.text.splitlines()[1:3] == ["pending  030_step", "applied  24 earlier migrations, and then:"]
    assert "029_step" in reply.text and "024_step" not in reply.text
    assert len(reply.data["migrations"]) == 30
