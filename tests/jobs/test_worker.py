import json
import subprocess
import sys

from devtools_mcp.jobs.store import JobStore

NEVER_LOOKS_UP = """
import time
from devtools_mcp.jobs import kinds, worker
worker.GRACE_SECONDS = 0.1
kinds.load = lambda kind: lambda job, spec: time.sleep(600)
worker.main()
"""


def test_work_that_ignores_its_deadline_is_given_up(root, tmp_path):
    store = JobStore(tmp_path / "state")
    request = {
        "id": store.new_id(),
        "root": str(root),
        "state": str(store.state),
        "timeout": 0.5,
        "places": 1,
    }
    request |= {"kind": "", "tool": "run_tests", "summary": "", "spec": {}, "secrets": []}
    subprocess.run(
        [sys.executable, "-c", NEVER_LOOKS_UP], input=json.dumps(request) + "\n", text=True, timeout=60
    )
    record = store.load(request["id"])
    assert (record.status, record.result["code"]) == ("failed", "stuck")
