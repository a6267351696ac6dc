"""samples/ holds version 1 of each stored format. Never edit one: a new version gets a new sample."""

import contextlib
import json
import os
import sqlite3
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from devtools_mcp.commands.dry_runs import DryRuns
from devtools_mcp.dispatch.audit import AuditLog
from devtools_mcp.editors.files import install_record
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.writing import updating
from devtools_mcp.jobs.store import JobStore
from devtools_mcp.migrations import plans
from devtools_mcp.migrations.journal import Journal
from devtools_mcp.packages import accepted
from devtools_mcp.packages.model import Package
from devtools_mcp.packages.plans import plan_store
from devtools_mcp.settings.folders import config_folder, project_key
from devtools_mcp.settings.project import load_project, project_state
from devtools_mcp.settings.secrets import index_path, secret_names
from devtools_mcp.settings.trust import trust_path
from devtools_mcp.settings.user import load_user_config, user_config_path
from devtools_mcp.testing import history
from tests.support import call, write

SAMPLES = Path(__file__).with_name("samples")


def place(name, path, version, **fresh):
    """`fresh` replaces the fields that tie a record to its time."""
    text = (SAMPLES / name).read_text()
    if name.endswith(".toml"):
        text = text.replace("version = 1", f"version = {version}")
    else:
        sample = json.loads(text)
        text = json.dumps(sample | fresh | ({"version": version} if "version" in sample else {})) + "\n"
    write(path.parent, {path.name: text})


def answer(root, tool, **arguments):
    reply = call(root, tool, **arguments)
    if reply.is_error:
        raise DevtoolsError(reply.data["code"], reply.data["message"])
    return reply.data


def project_settings(root, version):
    place("project.toml", root / "devtools.toml", version)
    assert load_project(root).written.databases["staging"].approval == "always"


def user_settings(root, version):
    place("config.toml", user_config_path(), version)
    assert load_user_config().disabled_tools == ["delete_branch"]


def trust_record(root, version):
    place("project.toml", root / "devtools.toml", 1)
    place("trust.json", trust_path(root), version)
    project = load_project(root)
    assert project.settings == project.written and project.settings.grants.ports == [5432]


def names_of_secrets(root, version):
    place("secrets.json", index_path(root), version)
    assert secret_names(root) == ["staging-reader"]


def what_init_added(root, version):
    place("receipt.json", config_folder() / "init" / f"{project_key(root / '.mcp.json')}.json", version)
    assert [entry.keys[-1] for entry, _ in install_record.load(root / ".mcp.json").added][:2] == [
        "command",
        "args",
    ]


def job(root, version):
    store = JobStore(project_state(root))
    job_id = store.new_id()
    place("job.json", store.path(job_id, "job.json"), version, id=job_id)
    place("details.jsonl", store.path(job_id, "details.jsonl"), version)
    assert answer(root, "get_job", job_id=job_id)["failures"][0]["line"] == 2
    assert "1 + 1" in answer(root, "read_job_output", job_id=job_id, test="test_sum")["content"]


def audit_log(root, version):
    log = AuditLog(project_state(root))
    place("audit.jsonl", log.path, version)
    answer(root, "get_job")  # a log that cannot be shown can still be added to
    assert [entry["tool"] for entry in log.entries()] == ["run_tests", "get_job"]


def journal(root, version):
    project = load_project(root)
    place("journal.json", project.state / "applies" / "key.json", version, server="server")
    assert list(Journal(SimpleNamespace(project=project, key="key"), "server").unfinished()) == ["002_drop"]


def history_table(root, version):
    settings = '[databases.dev]\nurl = "sqlite:///dev.db"'
    write(root, {"devtools.toml": settings, "migrations/001_items.sql": "CREATE TABLE items (id INTEGER);\n"})
    with contextlib.closing(sqlite3.connect(root / "dev.db")) as database:
        database.executescript((SAMPLES / "history.sql").read_text())
        database.executescript(f"UPDATE devtools_migrations SET row_version = {version}")
    assert [each["state"] for each in answer(root, "list_migrations")["migrations"]] == ["applied"]


def plan(root, version):
    project, plan_id = load_project(root), "de6d8ff3fd297443"
    place("plan.json", project.state / "plans" / f"{plan_id}.json", version, expires=time.time() + 600)
    assert plans.load(project, plan_id).name == "002_drop"


def dry_run(root, version):
    path = project_state(root) / "actions" / f"{b'deploy'.hex()}.json"
    place("dry_run.json", path, version, started_ns=time.time_ns())
    DryRuns(project_state(root), "deploy").use_up("1a2adcf566d-e56e1223")
    assert not path.exists()


def change_set(root, version):
    written_from(root, "change_set.json", "sets/1a2adcf566d-e56e1223", version, "old", "new", undo=False)


def undo_record(root, version):
    written_from(
        root, "undo.json", "undo/1a2adcf566d-e56e1223.0123456789ab", version, "new", "old", undo=True
    )


def written_from(root, sample, name, version, before, after, undo):
    if sys.platform == "win32":
        pytest.skip("it has no change sets")
    store = write(project_state(root) / "changes", {f"{name}.pack": after})
    place(sample, store / f"{name}.json", version)
    (write(root, {"a.txt": before}) / "a.txt").chmod(0o644)
    answer(root, "apply_changes", job_id="1a2adcf566d-e56e1223", undo=undo)
    assert (root / "a.txt").read_text() == after


def accepted_packages(root, version):
    place("accepted_packages.json", accepted.accepted_path(root), version)
    package = Package("node", "alpha", "1.0.0", hashes=("sha512-abc",))
    assert accepted.load_accepted(root) == {accepted.key_of(package)}


def install_preview(root, version):
    state = project_state(root)
    place("install_preview.json", state / "packages/install.json", version, expires=time.time() + 600)
    assert plan_store(state).load("install").packages[0]["name"] == "alpha"


def git_journal(root, version):
    """Its first step is done, so the next call takes the second."""
    files = {".git/index.lock": "0123456789abcdef", ".git/devtools-0123456789abcdef-1": "new index"}
    sample = json.loads((SAMPLES / "git_journal.json").read_text().replace("/project", root.as_posix()))
    write(root, files)
    write(project_state(root), {"git/journal.json": json.dumps(sample | {"version": version})})
    with updating(project_state(root), root, root / ".git"):
        assert os.listdir(root / ".git") == ["index"] and (root / ".git/index").read_text() == "new index"


LASTING = [
    *(project_settings, user_settings, trust_record, names_of_secrets, what_init_added),
    *(job, audit_log, journal, history_table, change_set, undo_record, git_journal, accepted_packages),
]
REFUSALS = {
    **dict.fromkeys(LASTING, "newer_format"),
    plan: "plan_stale",
    dry_run: "dry_run_required",
    install_preview: "preview_required",
}


@pytest.mark.parametrize("read", REFUSALS)
def test_version_1_is_read(root, read):
    read(root, 1)


@pytest.mark.parametrize(("read", "code"), REFUSALS.items())
def test_a_newer_version_is_refused(root, read, code):
    with pytest.raises(DevtoolsError, match=r"(a newer|another version of) devtools-mcp") as refusal:
        read(root, 2)
    assert refusal.value.code == code


@pytest.mark.parametrize(("version", "failing"), [(1, {"web": ["test_sum.py::test_sum"]}), (2, {})])
def test_the_last_failures_are_read_or_done_without(root, version, failing):
    place("tests.json", project_state(root) / "tests.json", version)
    assert history.load(project_state(root)).failing == failing
