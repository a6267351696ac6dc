"""run_tests(env=...): what it sets, what it may not, and which grants such a run holds."""

import socket
import sys

import anyio
import pytest

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.settings.project import project_state
from devtools_mcp.toolkit.call import Caller
from tests.support import call, cli, commit_all, fake_secret, trust, write
from tests.testing.projects import counts, run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a sandbox")

NEEDS_MODE = "import os\ndef test_mode(): assert os.environ['MODE'] == 'given'\n"


@pytest.mark.full
def test_env_overrides_the_settings_in_reruns_comparisons_and_the_cli(python_root):
    root = write(python_root, {"test_a.py": NEEDS_MODE, "devtools.toml": "tests.env.MODE = 'set'"})
    commit_all(root)
    first = call(write(root, {".env": "OTHER=1"}), "run_tests")
    assert not first.data["passed"] and "`env`" not in first.text  # no variable is missing
    assert run(root, only="failed", env={"MODE": "given"})["passed"]
    assert cli(root, "test", "--env", "MODE=given").returncode == 0
    assert "NAME=VALUE" in cli(root, "test", "--env", "MODE").stderr
    write(root, {"test_a.py": NEEDS_MODE.replace("==", "!=")})
    result = run(root, compare_with="HEAD", env={"MODE": "given", "NOTE": "not-for-the-record"})
    assert result["failures"][0]["already_failing"] is False and "`env` again" in result["next"]
    stored = [file for file in project_state(root).rglob("*") if file.is_file()]
    assert stored and not any(b"not-for-the-record" in file.read_bytes() for file in stored)


@pytest.mark.full
def test_list_tests_takes_it_and_a_missing_variable_is_pointed_to_it(python_root, monkeypatch):
    monkeypatch.setenv("MODE", "the user's")
    write(python_root, {"test_a.py": "import os\nos.environ['MODE']\ndef test_a(): ..."})
    assert "Pass MODE in `env`" in call(python_root, "run_tests").text
    assert call(python_root, "list_tests", env={"MODE": ""}).data["tests"] == ["test_a.py::test_a"]


@pytest.mark.parametrize(
    ("env", "why"),
    [
        ({"A=B": ""}, "no name"),
        ({"A": "\0"}, "NUL"),
        ({"HOME": "/"}, "the sandbox sets it"),
        ({"DEVTOOLS_EXCHANGE": "a"}, "the sandbox sets it"),
        ({"PYTEST_ADDOPTS": "--co"}, "`args`"),
        ({"npm_config_script_shell": "a"}, "something other"),
        ({"NODE_OPTIONS": "--no-warnings --import=./a.js"}, "`--import=./a.js`"),
    ],
)
def test_what_would_change_the_run_itself_is_refused(root, env, why):
    reply = call(root, "run_tests", env=env)
    assert reply.data["code"] == "invalid_arguments" and why in reply.text


def test_env_replaces_no_granted_secret_or_url_of_a_service(root, monkeypatch):
    monkeypatch.setenv("LOGIN", fake_secret(1))
    settings = "grants.env = ['LOGIN']\n[services.db]\nkind = 'redis'\nurl_env = 'CACHE'"
    trust(write(root, {"devtools.toml": settings}))
    assert "a secret's value" in call(root, "run_tests", env={"LOGIN": "a"}).text
    assert "URL of the service `db`" in call(root, "run_tests", env={"CACHE": "a"}).text
    assert "URL of the service `db`" in call(root, "run_tests", env={"cache": "sqlite://"}).text
    assert (
        "shared service `db`" in call(root, "run_tests", env={"CACHE": "sqlite:"}, shared_services=True).text
    )


@pytest.mark.full
def test_a_sqlite_url_takes_the_place_of_a_service(python_root):
    settings = "[services.db]\nkind = 'postgresql'\nurl_env = 'DB'"
    test = "import os\ndef test_a(): assert os.environ['DB'] == 'sqlite://'"
    result = run(write(python_root, {"devtools.toml": settings, "test_a.py": test}), env={"DB": "sqlite://"})
    assert result["passed"] and "`db` was not started" in " ".join(result["notes"])


@pytest.mark.full
def test_a_run_with_env_keeps_nothing_and_has_grants_only_beside_programs(python_root, monkeypatch):
    monkeypatch.setenv("LOGIN", fake_secret(1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        tests = f"""
            import os, socket
            def test_port(): socket.create_connection(("127.0.0.1", {port})).close()
            def test_secret(): os.environ["LOGIN"]
            def test_write(): open("kept.txt", "w").close()
        """
        settings = f"[grants]\nports = [{port}]\nenv = ['LOGIN']\nkeep = ['kept.txt']"
        trust(write(python_root, {"devtools.toml": settings, "test_a.py": tests}))

        def run_on(**options):
            dispatcher = Dispatcher(python_root, **options)
            return anyio.run(dispatcher.call, "run_tests", {"env": {"MODE": "a"}}, Caller())

        assert run_on().data["passed"]
        assert not (python_root / "kept.txt").exists()
        for limited in (run_on(toolsets="tests"), run_on(read_only=True)):
            assert limited.data["counts"] == counts(passed=1, failed=2)
            assert "does not get `ports`, `keep`, `env` of [grants]" in limited.text
