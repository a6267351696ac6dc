# ruff: noqa: F811
import json
import os
import subprocess
import sys

import pytest

from tests.migrations.projects import ITEMS, make_site, site  # noqa: F401
from tests.support import COMMAND, cli

ROW = "INSERT INTO items VALUES (1, 'a');"


def at_a_terminal(root, *words, typed):
    import pty

    person, terminal = pty.openpty()
    try:
        os.write(person, typed.encode())
        argv = [*COMMAND, "migrate", *words, "--root", str(root)]
        return subprocess.run(argv, stdin=terminal, capture_output=True, text=True, timeout=120)
    finally:
        os.close(person)
        os.close(terminal)


@pytest.mark.full
def test_it_shows_the_plan_and_asks(site):
    site.add(1, "items", ITEMS)
    refused = cli(site.root, "migrate", input="\n")
    assert refused.returncode == 2 and ITEMS in refused.stdout and not site.has("items")
    done = cli(site.root, "migrate", "--json", input="y\n")
    assert done.returncode == 0 and json.loads(done.stdout)["applied"] and site.has("items")


@pytest.mark.full
def test_list_preview_and_a_failed_rehearsal(site):
    first = site.add(1, "items", ITEMS)
    site.add(2, "bad", "SELECT nothing;")
    assert f"pending  {first}" in cli(site.root, "migrate", "--list").stdout
    shown = cli(site.root, "migrate", first, "--preview", "--yes")
    assert shown.returncode == 0 and shown.stdout.endswith("run this command without --preview.\n")
    failed = cli(site.root, "migrate", "--yes")
    assert failed.returncode == 2 and "002_bad.sql:1" in failed.stdout and not site.has("items")


@pytest.mark.full
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_risky_plan_needs_the_name_typed_at_a_terminal(site):
    site.add(1, "items", ITEMS + ROW)
    site.migrate()
    site.add(
        2, "prune", "SELECT 'a long file';\n" * 300 + "DELETE FROM items;" + "SELECT 'a long file';\n" * 300
    )
    assert cli(site.root, "migrate", "--yes", input="dev\n").returncode == 2
    assert at_a_terminal(site.root, "--yes", typed="y\n").returncode == 2
    assert site.ids() == [1]
    done = at_a_terminal(site.root, typed="dev\n")
    assert done.returncode == 0 and "Data loss: YES" in done.stdout and "DELETE FROM items" in done.stdout
    assert site.ids() == []


@pytest.mark.full
def test_a_baseline_records_without_running(site):
    site.rows(ITEMS)
    first = site.add(1, "items", ITEMS)
    site.add(2, "row", ROW)
    assert "--baseline" in site.listing()["warnings"][0]
    assert cli(site.root, "migrate", "--baseline", first, input="n\n").returncode == 2
    assert site.states() == ["pending", "pending"]
    assert cli(site.root, "migrate", "--baseline", first, input="y\n").returncode == 0
    assert "already has a history" in cli(site.root, "migrate", "--baseline", "--yes").stderr
    assert site.migrate().ran == ["002_row"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("format", "approval", "flags"),
    [("dbmate", "risky", []), ("plain", "always", []), ("plain", "risky", ["--read-only"])],
)
def test_a_baseline_that_is_refused(make_site, format, approval, flags):
    site = make_site(format)
    site.configure(approval=approval)
    site.add(1, "items", ITEMS)
    assert cli(site.root, "migrate", "--baseline", "--yes", *flags).returncode == 2
    assert site.states() == ["pending"]
