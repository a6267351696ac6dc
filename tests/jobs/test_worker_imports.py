"""A test run's speed rests on a worker that imports the standard library alone."""

import json
import sys

from devtools_mcp.jobs import pool
from tests.support import call, commit_all, wait_until, write

LIST_MODULES_AT_EXIT = """
import json, os, sys
def leave(code, exit=os._exit):
    if "devtools_mcp" in sys.modules:
        with open({path!r} + ".part", "w") as file:
            json.dump(list(sys.modules), file)
        os.rename({path!r} + ".part", {path!r})
    exit(code)
os._exit = leave
"""


def test_a_test_runs_worker_imports_no_library(python_root, tmp_path, monkeypatch):
    files = {"test_a.py": "def test_a():\n    assert 'é' == 'e'\n", ".env": "A=1", ".gitignore": ".venv"}
    commit_all(write(python_root, files))
    listing = tmp_path / "modules.json"
    monkeypatch.setattr(pool, "_BOOT", LIST_MODULES_AT_EXIT.format(path=str(listing)) + pool._BOOT)

    assert call(python_root, "run_tests").data["counts"]["failed"] == 1

    wait_until(listing.exists)
    packages = {name.partition(".")[0] for name in json.loads(listing.read_text())}
    others = {name for name in packages - sys.stdlib_module_names if not name.startswith("_")}
    assert others == {"devtools_mcp"}
