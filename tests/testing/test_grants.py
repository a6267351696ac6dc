"""Grants from devtools.toml, through trust, to a real run."""

import json
import sys
from urllib.parse import urlsplit

import pytest

from tests.databases.servers import postgresql  # noqa: F401
from tests.support import RawServer, call, cli, fake_secret, trust, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a sandbox")


@pytest.mark.full
def test_env_read_reveal_keep_and_hide(python_root, tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_LOGIN", fake_secret(1))
    write(tmp_path, {"fixtures/a.txt": "outside"})
    settings = """
        [files]
        hide = ["customers/**"]
        [grants]
        env = ["SERVICE_LOGIN"]
        read = ["../fixtures"]
        reveal = [".env.test"]
        keep = ["**"]
    """
    tests = f"""
        import os
        def test_env(): print(os.environ["SERVICE_LOGIN"])
        def test_read(): assert open({json.dumps(str(tmp_path / "fixtures/a.txt"))}).read() == "outside"
        def test_reveal(): print(open(".env.test").read())
        def test_hidden(): assert not os.path.exists("customers/a.csv") and not os.path.exists(".env")
        def test_keep():
            for name in ("kept.txt", "devtools.toml", ".mcp.json"): open(name, "w").write("new")
    """
    files = {".env": "A=1", ".env.test": f"KEY={fake_secret(2)}", "customers/a.csv": "decoy"}
    write(python_root, {**files, "devtools.toml": settings, "test_a.py": tests})
    untrusted = call(python_root, "run_tests")
    assert untrusted.data["counts"]["failed"] == 3 and "[grants] in devtools.toml is off" in untrusted.text
    assert 'env = ["SERVICE_LOGIN"]' in untrusted.text

    trust(python_root)
    assert cli(python_root, "test", env={"DEVTOOLS_READ_ONLY": "true"}).returncode == 0
    assert not (python_root / "kept.txt").exists()
    result = call(python_root, "run_tests").data
    assert result["passed"] and (python_root / "kept.txt").read_text() == "new"
    assert (
        "grants" in (python_root / "devtools.toml").read_text() and not (python_root / ".mcp.json").exists()
    )
    printed = call(python_root, "read_job_output", job_id=result["job_id"]).text
    assert printed.count("[REDACTED") == 2 and fake_secret(1) not in printed and fake_secret(2) not in printed


def test_the_home_folder_cannot_be_granted(python_root):
    trust(write(python_root, {"devtools.toml": "[grants]\nread = ['~']", "test_a.py": ""}))
    assert "holds the home folder" in call(python_root, "run_tests").text


@pytest.mark.full
def test_a_host_database_is_reached_only_while_its_grant_is_trusted(python_root, postgresql):  # noqa: F811

    url = postgresql.reader
    test = f"import psycopg\ndef test_a(): assert psycopg.connect({url!r}).execute('SELECT 1').fetchone()"
    port = urlsplit(url).port
    write(python_root, {"test_a.py": test})
    with RawServer(python_root) as server:
        server.initialize()
        refused = server.call("run_tests")
        assert not refused["passed"] and any(f"ports = [{port}]" in note for note in refused["notes"])
        write(python_root, {"devtools.toml": f"[grants]\nports = [{port}]"})
        assert not server.call("run_tests")["passed"]
        assert cli(python_root, "trust", "--yes").returncode == 0
        assert server.call("run_tests")["passed"]
        write(python_root, {"devtools.toml": f"[grants]\nports = [{port}, 1]"})
        edited = server.call("run_tests")
        assert not edited["passed"] and "changed since it was trusted" in edited["notes"][0]
