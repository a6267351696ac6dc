import pytest

from devtools_mcp.migrations.engines import ENGINES
from devtools_mcp.migrations.hazard_texts import HAZARDS
from devtools_mcp.migrations.hazards import find_hazards
from devtools_mcp.migrations.model import Step
from devtools_mcp.migrations.sql.script import Body, build

NEW = "CREATE TABLE t (a int);"
CASES = {
    "postgresql": [
        ('DROP TABLE IF EXISTS a, "B c" CASCADE', "drop_table cascade drop_table cascade"),
        ("drop schema old", "drop_schema"),
        ("TRUNCATE TABLE ONLY t", "truncate"),
        ("ALTER TABLE t DROP a, DROP CONSTRAINT c, ALTER b DROP NOT NULL", "drop_column"),
        ("DELETE FROM t", "unfiltered_delete"),
        ("WITH x AS (SELECT 1 WHERE true) UPDATE t SET a = (SELECT 1 WHERE true)", "unfiltered_update"),
        ("UPDATE t SET a = 1 WHERE a IS NULL; DELETE FROM t WHERE a = 2", ""),
        ("SELECT 'DROP TABLE t' -- DROP TABLE t", ""),
        ("ALTER TABLE t ALTER COLUMN a TYPE numeric(5, 2)", "change_type type_rewrite"),
        ("ALTER TABLE t ADD COLUMN a int NOT NULL", "required_column"),
        ("ALTER TABLE t ADD a timestamptz NOT NULL DEFAULT now(), ADD b int CHECK (b IS NOT NULL)", ""),
        ("ALTER TABLE t ADD a uuid DEFAULT gen_random_uuid()", "column_rewrite"),
        ("ALTER TABLE t ADD a bigserial NOT NULL", "column_rewrite"),
        ("ALTER TABLE t ALTER a SET NOT NULL", "set_not_null"),
        ("ALTER TABLE t ADD CONSTRAINT u UNIQUE (a)", "new_unique unique_under_lock"),
        ("ALTER TABLE t ADD CONSTRAINT u UNIQUE USING INDEX i", ""),
        ("ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES u", "new_constraint validated_under_lock"),
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0) NOT VALID", ""),
        ("CREATE UNIQUE INDEX ON public.t (a)", "new_unique plain_index"),
        ("CREATE INDEX CONCURRENTLY i ON t (a)", ""),
        ("CREATE INDEX CONCURRENTLY IF NOT EXISTS i ON t (a)", "invalid_index_kept"),
        ("BEGIN; DROP INDEX CONCURRENTLY i; COMMIT", "needs_no_transaction"),
        ("DROP INDEX i", "plain_drop_index"),
        (f"{NEW} CREATE INDEX ON t (a); DROP INDEX t_a_idx", ""),
        ("VACUUM FULL t", "table_rewrite"),
        ("ALTER TABLE t ADD a int; UPDATE t SET a = 1", "backfill_under_lock"),
        ("BEGIN; ALTER TABLE t ADD a int; COMMIT; UPDATE t SET a = 1", ""),
        ("ALTER TABLE t RENAME a TO b; ALTER TABLE t RENAME TO u", "rename rename"),
        ("ALTER TABLE t RENAME CONSTRAINT a TO b", ""),
        ("ALTER TYPE mood RENAME VALUE 'a' TO 'b'", "rename"),
        ("ALTER TYPE mood ADD VALUE 'ok'; UPDATE t SET a = 'ok' WHERE b", "enum_value_too_soon"),
        ("BEGIN; BEGIN; SELECT 1", "nested_transaction open_transaction"),
        (f'{NEW} CREATE INDEX i ON "t" (a); ALTER TABLE public.T ADD b int NOT NULL; DROP TABLE t', ""),
        (f"DROP TABLE t; {NEW}", "drop_table"),
    ],
    "mysql": [
        ("ALTER TABLE `t` MODIFY a VARCHAR(5)", "change_type copy_algorithm"),
        ("ALTER TABLE t CHANGE a b INT, ALGORITHM=INPLACE", "rename change_type"),
        ("ALTER TABLE t DROP PARTITION p, DROP KEY k", "drop_partition"),
        ("RENAME TABLE a TO b", "rename"),
        ("/*!50000 DROP TABLE t */", "drop_table"),
        ("CREATE INDEX i ON t (a)", ""),
    ],
    "sqlite": [
        ("CREATE TABLE n (a); INSERT INTO n SELECT a FROM t; DROP TABLE t; ALTER TABLE n RENAME TO t", ""),
        ("CREATE TABLE n (a); DROP TABLE t; ALTER TABLE n RENAME TO t", "drop_table"),
        ("ALTER TABLE [t] DROP COLUMN a", "drop_column"),
    ],
}


def review(sql, engine):
    script = build(Body(sql, "if_possible"), ENGINES[engine], "1_a.sql")
    return find_hazards([Step("1_a", "1_a.sql", script.statements, script.atomic)], ENGINES[engine])


@pytest.mark.parametrize(
    ("engine", "sql", "rules"), [(name, *case) for name in CASES for case in CASES[name]]
)
def test_hazards(engine, sql, rules):
    assert [hazard.rule for hazard in review(sql, engine)] == rules.split()


def test_every_rule_has_a_case():
    assert {rule for cases in CASES.values() for _, rules in cases for rule in rules.split()} == set(HAZARDS)


def test_a_hazard_names_its_place_and_the_safer_way():
    (hazard,) = review('SELECT 1;\n\nCREATE INDEX i ON "Users" (a);', "postgresql")
    assert (hazard.line, hazard.message) == (3, "Blocks writes to Users while the index is built.")
    assert "CONCURRENTLY" in hazard.safer
