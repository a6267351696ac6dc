"""What an answer keeps of a long plan."""

import pytest

from devtools_mcp.migrations.findings import SHOWN_EFFECTS, SQL_CHARACTERS

COLUMNS = ", ".join(f"column_number_{n} TEXT" for n in range(15))


def test_the_newest_migration_stays_and_each_cut_is_marked(site):
    for n in range(45):
        site.add(n + 1, "table", f"CREATE TABLE table_{n:02} ({COLUMNS});")
    newest = site.add(99, "newest", "CREATE TABLE zebras (id INT);")
    plan = site.preview()
    assert "CREATE TABLE zebras" in plan.sql and "Creates table zebras (id)." in plan.effects
    assert plan.steps[-1].name == newest and plan.step_count == 46
    assert len(plan.sql) <= SQL_CHARACTERS and len(plan.effects) == SHOWN_EFFECTS
    left_out = 46 - plan.sql.count("-- migrations/")
    assert plan.sql.startswith(f"-- [The SQL of {left_out} migrations is left out here.]")
    assert plan.effects[-1].endswith("more effects are left out.]")


def test_hazards_that_are_left_out_are_counted(site):
    site.add(1, "drops", "".join(f"DROP TABLE table_{n};\n" for n in range(17)))
    assert "[2 more hazards left out.]\nSQL:" in site.preview(rehearse=False).text()


@pytest.mark.full
def test_the_projects_own_go_before_those_of_installed_packages(make_python_site):
    site = make_python_site("django")
    site.edit("settings.py", '["shop"]', '["shop", "django.contrib.sites"]')
    for table in ("oldest", "older", "newest"):
        site.add(table, f"run(\"CREATE TABLE {table} (a TEXT DEFAULT '{'x' * 12_000}')\")")
    sql = site.preview().sql
    assert "CREATE TABLE newest" in sql and "django_site" not in sql
