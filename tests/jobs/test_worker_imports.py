"""A test run's speed rests on a worker that imports the standard library alone."""

import json
import secrets
import sys

import pytest

from devtools_mcp.jobs import pool
from devtools_mcp.settings.project import project_state
from devtools_mcp.workspace.secret_values import secrets_of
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


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_worker_still_knows_the_values_in_a_secret_file_of_any_encoding(root, encoding):
    value = secrets.token_hex(16)
    write(root, {".env": f"API_TOKEN={value}\r\n# café\r\n".encode(encoding)})
    assert [secret.value for secret in secrets_of(str(root), [".env"])] == [value]


def test_a_utf_16_secret_is_masked_in_what_a_worker_stores(python_root):
    value = f"é{secrets.token_hex(16)}ü"
    test = f"def test_a():\n    assert False, {value[::-1]!r}[::-1]\n"
    write(python_root, {"test_a.py": test, ".env": f"API_TOKEN={value}\r\n".encode("utf-16")})
    assert "[REDACTED:API_TOKEN]" in call(python_root, "run_tests").text
    stored = b"".join(path.read_bytes() for path in project_state(python_root).rglob("*") if path.is_file())
    assert b"[REDACTED:API_TOKEN]" in stored
    assert value[1:-1].encode() not in stored
