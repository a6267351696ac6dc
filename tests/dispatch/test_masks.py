"""What is masked on the way out or to the disk, whatever a tool or a command hands over."""

import dataclasses
import json

import pytest

from devtools_mcp.dispatch import catalog
from devtools_mcp.dispatch.job_tools import JobOutput
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import project_state
from tests.redaction.labelled import Maker
from tests.support import call, commit_all, fake_secret, write

SECRET = fake_secret(1)


@pytest.fixture
def answer_of(root, monkeypatch):
    def answer(run):
        monkeypatch.setenv("API_TOKEN", SECRET)
        tool = dataclasses.replace(catalog.TOOLS["read_job_output"], run=run)
        monkeypatch.setitem(catalog.TOOLS, tool.name, tool)
        reply = call(root, tool.name, job_id="any")
        assert SECRET not in reply.text + json.dumps(reply.data)
        return reply.data

    return answer


def test_a_result_is_redacted_whatever_its_tool_did(answer_of):
    async def careless(call, arguments):
        return JobOutput(status="completed", content=f"got {SECRET}", next_line=None)

    assert answer_of(careless)["content"] == "got [REDACTED:API_TOKEN]"


def test_an_error_is_redacted(answer_of):
    async def careless(call, arguments):
        raise DevtoolsError("refused", f"Got {SECRET}.", f"Drop {SECRET}.")

    assert answer_of(careless)["next"] == "Drop [REDACTED:API_TOKEN]."


def test_what_a_command_prints_is_redacted_before_it_is_stored(python_root):
    files = {"devtools.toml": '[checks.show]\nargv = ["python", "show.py"]', "show.py": f"print({SECRET!r})"}
    job_id = call(write(python_root, {**files, ".env": f"KEY={SECRET}"}), "run_check", name="show").data[
        "job_id"
    ]
    stored = {
        path.name: path.read_text() for path in (project_state(python_root) / "jobs" / job_id).iterdir()
    }
    assert stored["output.log"] == "[REDACTED:KEY]\n" and SECRET not in str(stored)


def test_two_tokens_that_a_test_compares_differ_and_neither_shows(python_root):
    first, second = Maker(1).jwt(), Maker(2).jwt()
    test = (
        "def made(name): return open(name).read()[::-1]\ndef test_same(): assert made('one') == made('two')\n"
    )
    answer = call(
        write(python_root, {"test_a.py": test, "one": first[::-1], "two": second[::-1]}), "run_tests"
    )
    assert "[REDACTED:jwt]" in answer.text and "[REDACTED:jwt-2]" in answer.text and "differ" in answer.text
    everything = answer.text + call(python_root, "read_job_output", job_id=answer.data["job_id"]).text
    for token in (first, second):
        signature = token.rpartition(".")[2]
        assert not any(signature[at : at + 8] in everything for at in range(len(signature) - 7))


def test_the_value_in_a_file_that_is_named_for_it_is_masked_elsewhere_too(root):
    write(root, {"secrets/db_password.txt": f"{SECRET}\n", "app.log": f"sent {SECRET}\n"})
    assert call(root, "read_document", path="app.log").data["content"] == "sent [REDACTED:db_password.txt]\n"


@pytest.mark.full
def test_a_diff_shows_that_a_secret_changed(root):
    def files(value):
        rows = "ann,\n" * 400
        return {"a.py": f"password = '{value}'\n", "users.csv": f"name,token\n{rows}bob,{value}\n"}

    commit_all(write(root, files(SECRET)))
    diff = call(write(root, files(fake_secret(2))), "show_changes").data["diff"]
    assert "-password = '[REDACTED:password]'\n+password = '[REDACTED:password-2]'" in diff
    assert "-bob,[REDACTED:token]\n+bob,[REDACTED:token-2]" in diff
