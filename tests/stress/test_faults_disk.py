"""A disk that is full or read-only. The full one is memory in the test's own mount namespace."""

import pytest

from devtools_mcp.dispatch.audit import AuditLog
from devtools_mcp.jobs.store import JobStore
from devtools_mcp.settings.folders import cache_folder, state_folder
from devtools_mcp.settings.project import project_state
from tests.migrations.projects import ITEMS
from tests.stress.scenes import (
    SUITE,
    UNPRIVILEGED,
    begin,
    fill,
    is_clear,
    on_a_small_disk,
    outcome,
    reach,
    seen_by,
    store,
)
from tests.support import add_environment, user_config, wait_until, write

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("namespaces")]

LARGE = "CREATE TABLE large AS SELECT zeroblob(5000000) AS data"


def test_a_full_disk_refuses_calls_and_loses_no_audit_line(python_root, serve):
    write(python_root, {"test_a.py": "def test_a(): ...", "a.md": "text"})
    server = serve(python_root, on_a_small_disk(state_folder()))
    assert server.call("read_document", path="a.md")["content"] == "text"
    filler, state = fill(server, state_folder()), seen_by(server, project_state(python_root))
    assert is_clear(server.call("run_tests"), "state_unwritable")
    answers = [server.call("read_document", path="a.md") for _ in range(50)]
    assert is_clear(answers[-1], "state_unwritable") and "No space left" in answers[-1]["message"]
    filler.unlink()
    assert server.call("run_tests")["passed"]
    assert len(list(AuditLog(state).entries())) == 53
    assert len(JobStore(state).ids()) == 1 and not list(state.rglob(".*"))


def test_a_result_is_kept_when_the_disk_fills_during_the_run(python_root, serve, family):
    user_config("standby = false\n[limits]\nwait_seconds = 0")
    test = SUITE.format(1.5).replace("assert 0", "print('line\\n' * 9999); assert 0")
    server = serve(write(python_root, {"test_a.py": test}), on_a_small_disk(state_folder()))
    job_id = server.call("run_tests")["job_id"]
    reach(JobStore(seen_by(server, project_state(python_root))), "test_wait")
    filler = fill(server, state_folder())
    wait_until(lambda: not family.workers(), 60)
    answer = server.call("get_job", job_id=job_id)
    assert (answer["status"], answer["counts"]["failed"]) == ("completed", 1)
    filler.unlink()
    assert server.call("read_job_output", job_id=job_id)["incomplete"]


def test_a_full_cache_gives_a_result_or_names_the_disk(root, serve):
    add_environment(write(root, {"test_a.py": "def test_a(): ..."}))
    server = serve(root, on_a_small_disk(cache_folder()))
    fill(server, cache_folder())
    answer = server.call("run_tests")
    assert answer.get("passed") or is_clear(answer, "state_unwritable"), answer


def test_no_room_for_the_rehearsal_means_no_plan(make_site, serve):
    site = make_site()
    site.database.run(LARGE)
    site.add(1, "items", ITEMS)
    server = serve(site.root, on_a_small_disk(state_folder()))
    assert is_clear(server.call("run_migration", name="latest"), "copy_failed")
    assert not list(seen_by(server, project_state(site.root)).glob("copies/*/*"))


def test_no_room_for_the_backup_means_no_apply(make_site, serve):
    site = make_site()
    site.database.run(LARGE)
    site.add(1, "items", ITEMS)
    site.configure(approval="never")
    server = serve(site.root, on_a_small_disk(backups := project_state(site.root) / "backups"))
    plan = server.call("run_migration", name="latest")["plan_id"]
    answer = server.call("run_migration", name="latest", confirm=True, plan_id=plan)
    assert is_clear(answer, "copy_failed") and not site.has("items"), answer
    assert not list(seen_by(server, backups).glob("*/*"))


def test_a_database_on_a_full_disk_stays_as_it_was(root, serve):
    settings = '[databases.dev]\nurl = "sqlite:///data/dev.db"'
    write(root, {"devtools.toml": settings, "migrations/1_a.sql": ITEMS, "migrations/2_b.sql": LARGE})
    server = serve(root, on_a_small_disk(root / "data"))
    plan = server.call("run_migration", name="latest")["plan_id"]
    answer = server.call("run_migration", name="latest", confirm=True, plan_id=plan)
    assert (answer["applied"], answer["ran"]) == (False, ["1_a"]) and "full" in answer["failure"]["message"]
    assert [each["state"] for each in server.call("list_migrations")["migrations"]] == ["applied", "pending"]


def set_writable(folder, writable):
    for path in [folder, *folder.rglob("*")]:
        if path.exists():
            path.chmod((0o500 if path.is_dir() else 0o400) | 0o200 * writable)


@pytest.mark.parametrize("part", ["", "jobs", "queue"])
def test_a_read_only_state_folder(python_root, serve, family, part):
    server = serve(write(python_root, {"test_a.py": "def test_a(): ..."}), UNPRIVILEGED)
    job_id = server.call("run_tests")["job_id"]
    wait_until(lambda: not family.workers())
    set_writable(folder := project_state(python_root) / part, False)
    answer = server.call("run_tests")
    assert is_clear(answer, "state_unwritable") and str(folder) in answer["message"], answer
    assert server.call("get_job", job_id=job_id)["passed"]
    set_writable(folder, True)
    assert server.call("run_tests")["passed"]


def test_a_state_folder_that_turns_read_only_during_a_run(python_root, serve):
    write(python_root, {"test_a.py": SUITE.format(2)})
    server, other = serve(python_root, UNPRIVILEGED), serve(python_root, UNPRIVILEGED)
    begin(server, "run_tests")
    job_id = reach(store(python_root), "test_wait")
    (store(python_root).folder / job_id).chmod(0o500)
    store(python_root).path(job_id, "lock").chmod(0o400)
    assert other.call("get_job", job_id=job_id, wait_seconds=0)["status"] == "working"
    assert is_clear(other.call("cancel_job", job_id=job_id), "state_unwritable")
    assert outcome(server)["counts"]["failed"] == 1
    assert is_clear(other.call("get_job", job_id=job_id), "worker_died")
    set_writable(project_state(python_root), True)


def test_a_project_disk_that_fills_during_an_apply_is_left_as_it_was(root, serve):
    server = serve(root, on_a_small_disk(root))
    seen = write(seen_by(server, root), {"a": "old", "gone": "old"})
    code = "import os; os.remove('gone'); open('a', 'w').write('new'); open('z', 'w').write('x' * 5_000_000)"
    job_id = server.call("run_program", argv=["python3", "-c", code])["job_id"]
    refused = server.call("apply_changes", job_id=job_id)
    assert is_clear(refused, "write_failed") and "No space left" in refused["message"]
    assert {path.name: path.read_text() for path in seen.iterdir()} == {"a": "old", "gone": "old"}
