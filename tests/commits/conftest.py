import os
import sys

import pytest

from tests.changes.helpers import backend  # noqa: F401
from tests.support import commit_all, write

collect_ignore_glob = ["*"] if sys.platform == "win32" else []


@pytest.fixture(autouse=True)
def identity(home, monkeypatch):
    """With fixed dates, the same commit has the same id in a twin repository."""
    write(
        home,
        {".gitconfig": "[user]\nname = Zoë Quinn\nemail = zoe@example.com\n[init]\ndefaultBranch = main\n"},
    )
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2024-05-06T07:08:09+0530")
        for part in ("NAME", "EMAIL"):
            monkeypatch.delenv(f"GIT_{role}_{part}", raising=False)
    for name in ("EMAIL", "PRE_COMMIT_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def repo(root):
    commit_all(write(root, {"a.txt": "one\ntwo\n", "src/b.py": "b = 1\n", ".gitignore": "*.log\n.env\n"}))
    return root


@pytest.fixture
def without_a_worker(monkeypatch):
    """The job runs in this process, where it starts sooner and can be killed at a chosen step."""
    from devtools_mcp.commits import commit_tool
    from devtools_mcp.jobs.running import RunningJob
    from devtools_mcp.jobs.spec import load_work
    from devtools_mcp.jobs.store import JobStore, Record

    async def run_here(call, spec, result, **options):
        store = JobStore(call.project.state)
        record = Record(store.new_id(), call.tool, "", created=0)
        lock = store.create(record)
        try:
            job = RunningJob(store, record, call.project.root, call.redactor, 600)
            return result.model_validate(load_work(spec)(job, spec))
        finally:
            os.close(lock)

    monkeypatch.setattr(commit_tool, "start_job", run_here)
