"""What is masked on the way out or to the disk, whatever a tool or a command hands over."""

import dataclasses
import json

import pytest

from devtools_mcp.dispatch import catalog
from devtools_mcp.dispatch.job_tools import JobOutput
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import project_state
from tests.support import call, fake_secret, write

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
