"""The commands for people, as real processes."""

import json
import os
import signal
import subprocess
import sys

import pytest

from devtools_mcp.settings.project import load_project, project_cache
from tests.support import CHECKOUT, COMMAND, call, cli, fake_secret, trust, write

KEYRING = {"PYTHON_KEYRING_BACKEND": "tests.cli.keyring_file.FileKeyring", "PYTHONPATH": str(CHECKOUT)}
TESTS = "def test_good(): ...\ndef test_bad(): raise ValueError('\\x1b]0;x\\x07no')"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal or signals")


@pytest.mark.full
def test_test_jobs_audit_and_clean(python_root):
    write(python_root, {"test_a.py": TESTS})
    failed = cli(python_root, "test", "--json")
    result = json.loads(failed.stdout)
    assert failed.returncode == 1 and result["failures"] == call(python_root, "run_tests").data["failures"]
    assert cli(python_root, "test", "-k", "good").returncode == 0
    refused = cli(python_root, "test", "../elsewhere")
    assert (refused.returncode, refused.stdout) == (2, "") and "outside the project" in refused.stderr
    assert cli(python_root, "jobs").stdout.count("run_tests") == 3
    assert "ValueError: no" in cli(python_root, "jobs", result["job_id"], "--output").stdout
    table = cli(python_root, "audit", "--tool", "run_tests").stdout
    assert "name=good" in table and "outside_root" in table and "get_job" not in table
    assert cli(python_root, "clean").returncode == 0 and not project_cache(python_root).exists()
    assert call(python_root, "get_job", job_id=result["job_id"]).data["code"] == "job_expired"
    assert json.loads(cli(python_root, "audit", "--json").stdout)["entries"]


@posix
@pytest.mark.full
def test_a_terminal_gets_progress_and_colour_but_none_of_the_projects_escapes(python_root):
    write(python_root, {"test_a.py": TESTS + "\ndef test_slow(): __import__('time').sleep(1.5)"})
    ours, theirs = os.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    process = subprocess.Popen(
        [*COMMAND, "test", "--root", python_root], stdout=theirs, stderr=theirs, env=env
    )
    os.close(theirs)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal:
        while b"Next:" not in screen:
            screen += terminal.read(4096)
        assert process.wait(30) == 1
    assert (
        b"2 of 3 tests done" in screen and b"\x1b[31m1. ValueError: no" in screen and b"\x1b]0;" not in screen
    )


@posix
@pytest.mark.full
def test_watch_runs_again_after_an_edit(python_root):
    write(python_root, {"test_a.py": "def test_a(): assert 0"})
    argv = [*COMMAND, "test", "--watch", "--root", python_root]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:

        def next_run():
            return "".join(iter(lambda: process.stdout.readline().partition("Waiting for a change")[0], ""))

        try:
            assert next_run().startswith("FAILED")
            write(python_root, {"test_a.py": "def test_a(): assert 1"})
            assert "Newly fixed (1): test_a.py::test_a" in next_run()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_call_takes_any_tool_and_refuses_bad_json(root):
    assert "hello" in cli(write(root, {"a.md": "hello"}), "call", "read_document", '{"path": "a.md"}').stdout
    refused = cli(root, "call", "read_document", "{path: a.md}", "--json")
    assert (refused.returncode, json.loads(refused.stdout)["code"]) == (2, "invalid_arguments")
    assert "Did you mean `test`?" in cli(root, "tset").stderr


def test_commands_that_do_not_serve_never_import_the_sdk(root):
    for words in (["--help"], ["call", "get_job"], ["trust"], ["audit"]):
        imports = cli(root, *words, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "devtools_mcp.cli" in imports and "| mcp" not in imports.replace("  ", "").replace(
            "|mcp", "| mcp"
        )


def test_trust_shows_what_changed_and_asks_for_each_entry(root):
    action = '[actions.ship]\nargv = ["a"]\napply_argv = ["b\\n  + harmless"]\ngrants = { network = true }'
    write(root, {"devtools.toml": f"[grants]\nports = [5432]\n{action}"})
    nobody = cli(root, "trust")
    assert nobody.returncode == 2 and "--yes" in nobody.stderr and len(load_project(root).untrusted) == 2
    shown = cli(root, "trust", input="y\nn\n").stdout
    assert "+ tests, checks and git hooks may connect to port 5432" in shown and "WHOLE NETWORK" in shown
    assert "\n  + harmless" not in shown and list(load_project(root).untrusted) == ["actions.ship"]
    write(root, {"devtools.toml": "[grants]\nports = [6379]"})
    shown = cli(root, "trust", "--yes").stdout
    assert "- tests, checks and git hooks may connect to port 5432" in shown and load_project(
        root
    ).settings.grants.ports == [6379]
    assert "trust --revoke --yes" in cli(root, "trust", "--revoke").stderr
    cli(root, "trust", "--revoke", "--yes")
    assert load_project(root).settings.grants.ports == []


@pytest.mark.full
def test_a_secret_goes_from_a_pipe_to_the_tests_and_is_masked(python_root, tmp_path, home):
    value = fake_secret(1)
    test = "import os\ndef test_a(): assert os.environ['LOGIN'] == 'x'"
    trust(write(python_root, {"devtools.toml": "[grants]\nenv = ['LOGIN']", "test_a.py": test}))
    assert "secret set LOGIN" in cli(python_root, "test", env=KEYRING).stderr
    assert cli(python_root, "secret", "set", "LOGIN", input=value + "\r\n", env=KEYRING).returncode == 0
    assert list(json.loads((home / "keyring.json").read_text()).values()) == [value]
    assert cli(python_root, "secret", "list", env=KEYRING).stdout == "LOGIN\n"
    assert "no secrets" in cli(write(tmp_path / "other", {"a": ""}), "secret", "list", env=KEYRING).stdout
    shown = cli(python_root, "test", env=KEYRING).stdout
    assert "[REDACTED" in shown and value[:8] not in shown
    assert cli(python_root, "secret", "delete", "LOGIN", env=KEYRING).returncode == 0
    assert json.loads((home / "keyring.json").read_text()) == {}


def test_a_value_on_the_command_line_and_a_missing_keyring_are_refused(root):
    typed = cli(root, "secret", "set", "name", fake_secret(1), env=KEYRING)
    assert typed.returncode == 2 and fake_secret(1) not in typed.stderr
    assert "never taken from the command line" in typed.stderr
    headless = cli(root, "secret", "set", "staging-reader", input="x")
    assert headless.returncode == 2 and "Set STAGING_READER in the server's environment" in headless.stderr


def test_trust_names_all_that_get_a_grant(root):
    write(root, {"devtools.toml": '[grants]\nreveal = [".env"]\nread = ["."]\nenv = ["A"]\nnetwork = true'})
    shown = cli(root, "trust", "--yes").stdout
    for what in ("may read the secret file", "may read everything", "get the value of A"):
        assert f"git hooks, migrations, programs and servers {what}" in shown
    assert "+ tests, checks and git hooks may use the WHOLE NETWORK" in shown
