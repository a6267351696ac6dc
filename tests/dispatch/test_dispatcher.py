import dataclasses
import json
import logging
import os
import sys

import anyio
import pytest

from devtools_mcp.dispatch import audit, catalog
from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.dispatch.logs import log_to_stderr
from devtools_mcp.settings.project import project_state
from devtools_mcp.toolkit.call import Caller
from tests.support import RawServer, call, fake_secret, user_config, write


def entries(root):
    return list(audit.AuditLog(project_state(root)).entries())


def test_a_fault_gives_a_reference_and_a_redacted_traceback(root, monkeypatch, capsys):
    async def broken(call, arguments):
        raise RuntimeError(f"with {os.environ['API_TOKEN']}")

    monkeypatch.setenv("API_TOKEN", fake_secret(1))
    monkeypatch.setitem(catalog.TOOLS, "get_job", dataclasses.replace(catalog.TOOLS["get_job"], run=broken))
    monkeypatch.setattr(logging.root, "handlers", [])
    dispatcher = Dispatcher(root)
    log_to_stderr(dispatcher.masks, "warning")
    answer = anyio.run(dispatcher.call, "get_job", {}, Caller())
    log = capsys.readouterr().err
    assert answer.data["code"] == "internal_error" and answer.data["message"][-9:-1] in log
    assert (
        "Traceback" in log
        and "RuntimeError: with [REDACTED" in log
        and fake_secret(1) not in log + answer.text
    )


def test_an_unknown_tool_is_named_with_its_nearest(root):
    assert "Did you mean `run_tests`?" in call(root, "runtests").text


def test_null_stands_for_an_argument_left_out(root):
    assert call(root, "get_job", job_id=None).data["jobs"] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_value_is_masked_from_the_moment_that_it_becomes_secret(root, encoding):
    word = "plum-" + "Orchard-71"
    dispatcher = Dispatcher(write(root, {"notes.md": f"it is {word}"}))

    async def read_twice():
        before = await dispatcher.call("read_document", {"path": "notes.md"}, Caller())
        write(root, {".env": f'export DB_PASSWORD="{word}"\r\n'.encode(encoding)})
        return before, await dispatcher.call("read_document", {"path": "notes.md"}, Caller())

    before, after = anyio.run(read_twice)
    assert word in before.text and not before.data["masked"]
    assert word not in after.text + json.dumps(after.data) and after.data["masked"] and "masked" in after.text


def test_calls_are_limited_and_all_are_audited(root):
    user_config("[limits]\ncalls_per_minute = 2")
    parent = f"00-{'a' * 32}-{'b' * 16}-01"
    with RawServer(write(root, {"a.md": "x"}), env={"API_TOKEN": fake_secret(1)}) as server:
        server.initialize()
        arguments = {"query": "not for the log", "path": fake_secret(1)}
        server.request(
            "tools/call",
            {"name": "search_documents", "arguments": arguments, "_meta": {"traceparent": parent}},
        )
        answers = [server.call("read_document", path="a.md") for _ in range(3)]
        server.request("tools/call", {"name": "nosuch"})
    assert answers[2]["retryable"] and 1 <= answers[2]["retry_after_seconds"] <= 30
    logged = entries(root)
    assert [entry["outcome"] for entry in logged] == ["not_found", "ok", "ok", "rate_limited", "unknown_tool"]
    assert (logged[0]["traceparent"], logged[0]["client"], logged[0]["version"]) == (parent, "raw 1", 1)
    assert logged[1]["arguments"] == {"path": "a.md"} and logged[1]["duration_ms"] >= 0 and logged[1]["time"]
    assert fake_secret(1) not in json.dumps(logged) and "not for the log" not in json.dumps(logged)


def test_a_call_that_cannot_be_audited_is_not_run(root):
    write(project_state(root).parent, {project_state(root).name: "a file, where the folder belongs"})
    assert call(write(root, {"a.md": "x"}), "read_document", path="a.md").data["code"] == "state_unwritable"


@pytest.mark.full
def test_a_repeated_failure_is_flagged_then_made_to_wait(python_root, monkeypatch):
    monkeypatch.setattr("devtools_mcp.toolkit.repeats.FREE_REPEATS", 3)
    dispatcher = Dispatcher(write(python_root, {"test_a.py": "def test_a(): assert 0"}))

    async def rerun():
        answers = [await dispatcher.call("run_tests", {}, Caller()) for _ in range(4)]
        write(python_root, {"lib.py": ""})
        return [*answers, await dispatcher.call("run_tests", {}, Caller())]

    answers = anyio.run(rerun)
    assert ["do not retry until something changes" in each.text for each in answers] == [
        False,
        True,
        True,
        False,
        False,
    ]
    assert [each.is_error for each in answers] == [False, False, False, True, False]
    assert answers[3].data["code"] == "repeated_failure" and answers[3].data["retry_after_seconds"] > 0


def test_a_repeated_failure_is_flagged_when_get_job_brings_it(python_root):
    dispatcher = Dispatcher(write(python_root, {"test_a.py": "def test_a(): assert 0"}))
    hasty = Caller()
    hasty.wait_seconds = 0

    async def flagged():
        started = await dispatcher.call("run_tests", {}, hasty)
        assert started.data["status"] == "working"
        ended = [await dispatcher.call("get_job", {"job_id": started.data["job_id"]}, Caller()) for _ in "12"]
        return ["The same failure" in each.text for each in ended]

    async def twice():
        return [await flagged(), await flagged()]

    assert anyio.run(twice) == [[False, False], [True, False]]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows will not delete a folder in use")
def test_a_root_that_has_gone_is_a_clear_error(root):
    dispatcher = Dispatcher(root)
    root.rmdir()
    assert anyio.run(dispatcher.call, "get_job", {}, Caller()).data["code"] == "no_root"
