"""What is each format's own: names, directives, history rows, checksums and locks."""

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.formats import flyway, golang_migrate
from tests.migrations.projects import ITEMS
from tests.support import write

TABLE_T = "CREATE TABLE t (id INT);\n"
FLYWAY = "src/main/resources/db/migration"


def names(site):
    return [each["name"] for each in site.listing()["migrations"]]


def test_checksums_and_lock_keys_match_the_tools():
    assert flyway.checksum(TABLE_T) == 1556295178
    assert flyway.checksum("CREATE TABLE u (id INT);\n") == -1655836214
    assert 0x466C79776179 + flyway.java_hash('"public"."flyway_schema_history"') == 77433833903597
    assert golang_migrate.lock_id("public", "schema_migrations", "app") == 1787120056


@pytest.mark.full
def test_golang_migrate_has_one_lock_for_its_command_and_one_for_its_library(make_site):
    site = make_site("golang-migrate", "postgresql")
    site.configure(lock_timeout_seconds=0.05)
    site.add(1, "t", TABLE_T)
    plan, name = site.preview(rehearse=False), site.database.url().database
    for spelling in (f"/{name}", name):
        key = golang_migrate.lock_id("public", "schema_migrations", spelling)
        with site.database.connect() as other:
            assert other.try_lock(key)
            with pytest.raises(DevtoolsError, match="Something else is migrating"):
                site.apply(plan)
            other.unlock(key)


@pytest.mark.parametrize(
    ("format", "columns", "rows"),
    [
        ("dbmate", "* FROM schema_migrations", [("007",)]),
        ("golang-migrate", "* FROM schema_migrations", [(7, 0)]),
        ("goose", "version_id, is_applied FROM goose_db_version", [(0, 1), (7, 1)]),
        (
            "flyway",
            "installed_rank, version, description, type, script, checksum, success "
            "FROM flyway_schema_history",
            [(1, "7", "a b", "SQL", "V7__a_b.sql", 1556295178, 1)],
        ),
        (
            "prisma",
            "checksum, migration_name, applied_steps_count, finished_at > started_at FROM _prisma_migrations",
            [
                (
                    "1f3fb0035a049af0ffa5671f5739ba073a99aaa6d8cc6a789599c9fd9292821d",
                    "20260101000007_a_b",
                    1,
                    1,
                )
            ],
        ),
    ],
)
def test_the_history_row(make_site, format, columns, rows):
    site = make_site(format)
    site.add(7, "a_b", TABLE_T)
    site.migrate()
    assert site.rows(f"SELECT {columns}") == rows


def test_plain_files_run_in_numeric_order_and_strays_are_reported(site):
    files = ["10_c.SQL", "9_b.sql", "9_2fa.sql", "9_b.down.sql", "seed.sql", "11_d.sql.txt", "._9_b.sql"]
    write(site.root / "migrations", dict.fromkeys(files, "SELECT 1;"))
    assert names(site) == ["9_2fa", "9_b", "10_c"]
    assert "11_d.sql.txt, seed.sql" in site.listing()["warnings"][0]


def test_the_released_checksum_of_a_file_in_two_encodings_holds(site):
    name = site.add(1, "items", f"{ITEMS} -- caf\ufffd")  # as 0.1.0 read the bytes below
    site.migrate()
    site.path(name).write_bytes(b"\xef\xbb\xbf" + f"{ITEMS} -- caf\u00e9".encode("cp1252"))
    assert site.states() == ["applied"]


def test_a_renamed_plain_file_does_not_run_twice(site):
    old = site.add(1, "items", ITEMS)
    site.migrate()
    site.path(old).rename(site.path("001_things"))
    assert site.refusal().code == "migration_renamed"


@pytest.mark.parametrize(
    ("format", "text", "words"),
    [
        ("plain", "SELECT 1;\n-- Down\nDROP TABLE t;", "down section at line 2"),
        ("plain", "SELECT 1;\n\\i other.sql\n", "002_bad.sql:2"),
        ("plain", "SELECT 1;" * 200 + "\0", "NUL"),
        ("dbmate", "-- migrate:up\nSELECT 1;", "migrate:down"),
        ("dbmate", "-- migrate:up\n-- migrate:down\n-- migrate:up\n-- migrate:down", "several"),
        ("dbmate", "SELECT 1;\n-- migrate:up\n-- migrate:down", "statements before"),
        ("goose", "-- +goose Up\n-- +goose Dwon\nDROP TABLE t;", "line 2"),
        ("goose", "-- +goose Up\n-- +goose StatementBegin\nSELECT 1;", "StatementEnd"),
        ("goose", "-- +goose Up\n-- +goose ENVSUB ON\nSELECT '${HOME}';", "ENVSUB"),
        ("flyway", "SELECT '${owner}';", "placeholder `owner`"),
    ],
)
def test_a_file_that_cannot_run_is_refused_with_the_reason(make_site, format, text, words):
    site = make_site(format)
    first = site.add(1, "items", ITEMS)
    site.path(site.add(2, "bad", "")).write_text(text)
    assert words in site.refusal().message
    assert site.migrate(first).ran == [first]


def test_goose_stops_at_a_go_migration_and_passes_over_other_go_files(make_site):
    site = make_site("goose")
    first = site.add(1, "items", ITEMS)
    site.add(3, "later", TABLE_T)
    write(site.root / "migrations", dict.fromkeys(["00002_fill.go", "embed.go", "00002_fill_test.go"], ""))
    assert names(site) == [first, "00002_fill", "00003_later"]
    error = site.refusal()
    assert error.code == "code_migration" and first in error.next
    site.migrate(first)
    site.rows("INSERT INTO goose_db_version (version_id, is_applied) VALUES (2, 1), (3, 1), (3, 0)")
    assert site.migrate().ran == ["00003_later"]


def test_goose_blocks_in_any_letter_case(make_site):
    site = make_site("goose")
    block = "-- +GOOSE statementbegin\n{}\n-- +goose StatementEnd\n".format
    site.add(1, "items", block(ITEMS.rstrip(";")) + block("INSERT INTO items VALUES (1, 'a')"))
    site.migrate()
    assert site.ids() == [1]


def test_two_files_with_one_version(make_site):
    site = make_site("dbmate")
    site.add(1, "a", ITEMS)
    site.add(1, "b", TABLE_T)
    assert site.listing()["code"] == "duplicate_version"


def test_flyway_order_repeatables_and_placeholders(make_site):
    site = make_site("flyway")
    view = "DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT '${Owner}' AS who;"
    files = {
        "V1.10__c.sql": "",
        "old/V1_2__b.sql": "",
        "V1__a.sql": "",
        "U1__a.sql": "bad",
        "R__a_view.sql": view,
    }
    write(site.root / FLYWAY, files)
    write(site.root, {"flyway.conf": "flyway.placeholders.owner=ann"})
    assert site.migrate().ran == ["V1__a", "V1_2__b", "V1.10__c", "R__a_view"]
    assert site.rows("SELECT version, script FROM flyway_schema_history")[1::2] == [
        ("1.2", "old/V1_2__b.sql"),
        (None, "R__a_view.sql"),
    ]
    write(site.root, {"flyway.toml": '[flyway.placeholders]\nowner = "bob"'})
    assert site.states() == ["applied"] * 3 + ["pending"]
    plan = site.preview(rehearse=False)
    write(site.root, {"flyway.toml": '[flyway.placeholders]\nowner = "eve"'})
    assert site.apply(plan).code == "plan_stale"
    site.migrate()
    assert site.rows("SELECT who FROM v") == [("eve",)]


def test_flyway_starts_a_new_database_from_its_baseline_file(make_site):
    site = make_site("flyway")
    write(
        site.root / FLYWAY,
        {"V1__a.sql": "bad", "V2__b.sql": "bad", "B2__all.sql": ITEMS, "V3__c.sql": TABLE_T},
    )
    assert site.migrate().ran == ["B2__all", "V3__c"]
    assert site.states() == ["applied", "applied"]


def test_flyway_needs_a_baseline_row_for_a_schema_it_did_not_make(make_site):
    site = make_site("flyway")
    site.add(1, "items", ITEMS)
    second = site.add(2, "t", TABLE_T)
    site.rows(ITEMS)
    assert site.refusal().code == "no_history"
    site.database.run(
        "CREATE TABLE flyway_schema_history (installed_rank, version, description, type, script, checksum, "
        "installed_by, installed_on, execution_time, success, extra)",
        "INSERT INTO flyway_schema_history VALUES (1, '1', 'x', 'BASELINE', 'x', NULL, '', 0, 0, 1, 0)",
    )
    assert site.migrate().ran == [second]


def test_flyway_stops_at_java_in_another_folder(make_site):
    site = make_site("flyway")
    site.add(1, "items", ITEMS)
    write(site.root, {"src/main/java/db/migration/V2__Fill.java": ""})
    assert site.refusal().code == "code_migration"


def test_prisma_skips_a_rolled_back_row_and_checks_the_provider(make_site):
    site = make_site("prisma")
    name = site.add(1, "items", "SELECT 1;")
    site.migrate()
    site.rows("UPDATE _prisma_migrations SET finished_at = NULL")
    assert site.states() == ["failed"]
    site.rows("UPDATE _prisma_migrations SET rolled_back_at = 1")
    assert site.migrate().ran == [name]
    write(site.root, {"prisma/migrations/migration_lock.toml": 'provider = "postgresql"'})
    assert "for postgresql" in site.refusal().message


@pytest.mark.parametrize(("format", "children"), [("plain", None), ("prisma", 0)])
def test_sqlite_deletes_cascade_or_are_refused_as_orphans(make_site, format, children):
    site = make_site(format)
    site.add(1, "items", FAMILY)
    site.add(2, "prune", "DELETE FROM items;")
    done = site.apply(site.preview(rehearse=False))
    if children is None:
        assert "2 rows without a parent row, in child" in done.failure.message
        assert site.ids() == [1]
    else:
        assert site.rows("SELECT count(*) FROM child") == [(children,)]


FAMILY = f"""{ITEMS}
CREATE TABLE child (item INT REFERENCES items (id) ON DELETE CASCADE);
INSERT INTO items VALUES (1, 'a');
INSERT INTO child VALUES (1), (1);"""


@pytest.mark.parametrize("format", ["plain", "dbmate", "prisma"])
def test_a_sqlite_rebuild_keeps_cascading_children(make_site, format):
    site = make_site(format)
    site.add(1, "items", "PRAGMA foreign_keys=ON;\n" + FAMILY)
    site.migrate()
    rebuild = """PRAGMA foreign_keys=OFF;
        CREATE TABLE new_items (id INT PRIMARY KEY, label TEXT NOT NULL);
        INSERT INTO new_items SELECT * FROM items;
        DROP TABLE items;
        ALTER TABLE new_items RENAME TO items;
        PRAGMA foreign_keys=ON;"""
    site.add(2, "rebuild", rebuild)
    done = site.migrate(rehearse=True)
    assert (done.data_loss, done.hazards, done.steps[0].transactional) == (False, [], True)
    assert site.rows("SELECT count(*) FROM child") == [(2,)]


@pytest.mark.full
class TestOnPostgresql:
    INDEX = "CREATE INDEX CONCURRENTLY {} ON items (label);\n".format
    VALID = (
        "SELECT count(*) FROM pg_index WHERE indrelid = 'items'::regclass AND indisvalid AND NOT indisprimary"
    )

    def test_dbmate_sends_two_concurrent_indexes_singly(self, make_site):
        site = make_site("dbmate", "postgresql")
        site.add(1, "items", ITEMS)
        site.add(2, "indexes", self.INDEX("a") + self.INDEX("b"), bare=True)
        assert "dbmate itself fails" in site.migrate(rehearse=True).steps[1].notes[-1]
        assert site.rows(self.VALID) == [(2,)]

    def test_dbmate_fails_as_dbmate_does_without_the_option(self, make_site):
        site = make_site("dbmate", "postgresql")
        site.add(1, "items", ITEMS + self.INDEX("a"))
        plan = site.preview()
        assert (plan.plan_id, plan.hazards[0].rule) == (None, "needs_no_transaction")
        assert "transaction block" in plan.failure.message

    @pytest.mark.parametrize("format", ["flyway", "plain", "supabase", "golang-migrate", "prisma"])
    def test_a_concurrent_index_never_waits_on_our_own_lock(self, make_site, format):
        site = make_site(format, "postgresql")
        site.configure(lock_timeout_seconds=2)
        site.add(1, "items", ITEMS)
        site.add(2, "index", self.INDEX("a"))
        site.migrate()
        assert site.rows(self.VALID) == [(1,)]

    def test_supabase_records_the_files_version_and_statements(self, make_site):
        site = make_site("supabase", "postgresql")
        function = "CREATE FUNCTION fn_atomic() RETURNS int LANGUAGE sql AS $$ SELECT 1; $$"
        site.add(0, "x", f"-- why\n{function};\nSELECT 1;\n")
        site.migrate()
        assert site.rows("SELECT * FROM supabase_migrations.schema_migrations") == [
            ("20260320140000", [f"-- why\n{function}", "SELECT 1"], "x")
        ]

    def test_a_dump_that_empties_the_search_path_is_recorded(self, make_site):
        site = make_site("goose", "postgresql")
        dump = "\\restrict k\nSELECT pg_catalog.set_config('search_path', '', false);\n"
        dump += ITEMS.replace("items", "public.items") + "\nCOPY public.items FROM stdin;\n1\tit's;\n\\.\n"
        site.add(1, "dump", dump)
        site.add(2, "next", "INSERT INTO items VALUES (2, 'b');")
        site.migrate(rehearse=True)
        assert site.states() == ["applied", "applied"]
        assert site.ids() == [1, 2]

    def test_the_schema_in_the_url_holds_the_history(self, make_site):
        site = make_site("prisma", "postgresql")
        site.configure(
            url=site.database.reader + "?schema=App", migrator_url=site.database.migrator + "?schema=App"
        )
        site.add(1, "items", ITEMS)
        site.migrate(rehearse=True)
        site.add(2, "row", "INSERT INTO items VALUES (2, 'b');")
        site.migrate(rehearse=True)
        assert site.rows('SELECT count(*) FROM "App"._prisma_migrations, "App".items') == [(2,)]


@pytest.mark.full
def test_mysql_routines_and_a_first_statement_that_fails(make_site):
    site = make_site("golang-migrate", "mysql")
    routine = "CREATE PROCEDURE {}() BEGIN INSERT INTO items VALUES ({}, 'a'); DO 1; END".format
    site.add(
        1, "items", f"{ITEMS}\n{routine('p', 1)};\nDELIMITER //\n{routine('q', 2)}//\nCALL p()//CALL q()//"
    )
    site.add(2, "bad", "ALTER TABLE items DROP COLUMN nothing;")
    assert not site.apply(site.preview(rehearse=False)).failure.partial
    assert site.ids() == [1, 2]
    assert site.states() == ["applied", "pending"]
