import json
import os
import shlex
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.settings.project import project_cache
from tests.commands.projects import script_action
from tests.support import (
    RawServer,
    call,
    cli,
    commit_all,
    connect,
    fake_secret,
    modern,
    trust,
    user_config,
    wait_until,
    write,
)

COUNT = "import sys; open('count.txt', 'a').write(sys.argv[1]); open('other.txt', 'w'); print(sys.argv[1])"
KEEP = 'keep = ["count.txt"]'
CONFIRM = {"name": "go", "confirm": True}


def dry(root):
    reply = call(root, "run_action", name="go")
    assert reply.data.get("passed") and not reply.data["applied"], reply.text
    return reply.data


def apply(root):
    return call(root, "run_action", **CONFIRM).data


def count(root):
    return (root / "count.txt").read_text() if (root / "count.txt").exists() else ""


def test_one_apply_after_one_dry_run(root):
    script_action(root, COUNT, KEEP)
    assert apply(root)["code"] == "dry_run_required"
    tried = dry(root)
    assert (tried["output"], tried["files"], tried["discarded"]) == ("dry", ["count.txt"], ["other.txt"])
    assert count(root) == ""
    done = apply(root)
    assert (done["applied"], done["output"], done["files"]) == (True, "apply", ["count.txt"])
    assert count(root) == "apply" and not (root / "other.txt").exists()


def test_of_two_at_once_one_applies(root):
    dry(script_action(root, "print('no write changes the project')"))
    with ThreadPoolExecutor() as pool:
        outcomes = [each.get("applied") or each["code"] for each in pool.map(apply, [root, root])]
    assert sorted(outcomes, key=str) == [True, "dry_run_required"]


@pytest.mark.parametrize("change", ["edit", "package", "removal", "commit", "settings", "age"])
def test_any_change_voids_the_dry_run(root, change, monkeypatch):
    commit_all(script_action(write(root, {"a.txt": "1", "node_modules/x/a.js": "1"}), COUNT, KEEP))
    dry(root)
    if change in ("edit", "package"):
        path = root / ("a.txt" if change == "edit" else "node_modules/x/a.js")
        before = path.stat()
        path.write_text("2")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "removal":
        (root / "a.txt").unlink()
    elif change == "commit":
        commit_all(root)
    elif change == "settings":
        script_action(root, COUNT, KEEP, timeout_seconds=9)
    else:
        monkeypatch.setattr("devtools_mcp.toolkit.pending.LIFETIME_SECONDS", 0)
    refused = apply(root)
    named = {"edit": "`a.txt`", "package": "a.js", "settings": "settings", "age": "old"}.get(
        change, "project"
    )
    assert (refused["code"], count(root)) == ("dry_run_required", "") and named in refused["message"]


def test_a_failed_dry_run_voids_an_earlier_one(root):
    marker = "os.path.join(os.environ['XDG_CACHE_HOME'], 'once')"
    dry(script_action(root, f"import os; os.makedirs({marker})"))
    assert not call(root, "run_action", name="go").data["passed"]
    assert apply(root)["code"] == "dry_run_required"


def test_an_untrusted_or_changed_action_is_off(root):
    dry(script_action(root, COUNT, KEEP, approval="always"))
    settings = root / "devtools.toml"
    settings.write_text(settings.read_text().replace("always", "never"))
    assert call(root, "run_action", name="go").data["code"] == apply(root)["code"] == "untrusted"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a private network")
def test_only_the_apply_gets_the_grants(root, monkeypatch):
    secret = fake_secret(4)
    monkeypatch.setenv("DEPLOY_PASS", secret)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        code = f"""
            import os, socket
            token, cache = os.environ.get("DEPLOY_PASS"), os.environ["XDG_CACHE_HOME"]
            reached = socket.socket().connect_ex(("127.0.0.1", {port})) == 0
            print(reached, os.path.exists(".env"), os.environ.get("TARGET"), os.path.exists(cache), token)
            os.makedirs(cache, exist_ok=True)
            open(cache + "/login", "w").write(str(token))
        """
        for reach in (f"ports = [{port}]", "network = true"):
            grants = f'{reach}, env = ["DEPLOY_PASS"], reveal = [".env"]'
            script_action(write(root, {".env": "A=b"}), code, grants, approval="never")
            with open(root / "devtools.toml", "a") as file:
                file.write('\n[tests.env]\nTARGET = "production"\n[grants]\nnetwork = true')
            trust(root)
            words = dry(root)["output"].split()
            assert words[:3] + words[4:] == ["False", "False", "None", "None"]
            output = apply(root)["output"]
            assert (
                output.startswith("True True None False ") and "REDACTED" in output and secret not in output
            )
    assert [path.read_text() for path in project_cache(root).rglob("login")] == ["None"]


@pytest.mark.parametrize(
    ("grants", "approval", "asks"),
    [
        ("network = true", "risky", True),
        ('env = ["DEPLOY_PASS"]', "risky", True),
        ('reveal = [".env"]', "risky", True),
        ("", "always", True),
        ("", "risky", False),
    ],
)
def test_when_a_person_must_approve(root, monkeypatch, grants, approval, asks):
    monkeypatch.setenv("DEPLOY_PASS", fake_secret(5))
    dry(script_action(root, "", grants, approval=approval))
    done = apply(root)
    assert (done["applied"], done["code"]) == (not asks, "approval_required" if asks else None)
    (hints,) = (tool["annotations"] for tool in Dispatcher(root).listing() if tool["name"] == "run_action")
    assert (hints["destructiveHint"], hints["readOnlyHint"], hints["openWorldHint"]) == (
        True,
        False,
        bool(grants),
    )


def test_without_a_sandbox_nothing_false_is_said(root, monkeypatch):
    monkeypatch.setenv("DEVTOOLS_SANDBOX", "off")
    script_action(root, "import sys; sys.argv[1] == 'apply' and open('count.txt', 'w').write('1')", KEEP)
    assert "was real" in dry(root)["notes"][0]
    assert apply(root)["applied"] and count(root) == "1"


def test_a_failed_apply_is_not_called_applied(root):
    dry(script_action(root, "import sys; sys.exit(sys.argv[1] == 'apply')"))
    done = apply(root)
    assert (done["applied"], done["exit_code"]) == (False, 1) and "part of its effect" in done["next"]
    assert apply(root)["code"] == "dry_run_required"


@pytest.mark.full
@pytest.mark.parametrize("event", ["edit", "cancel"])
def test_as_background_jobs_and_no_edit_is_overwritten(root, event):
    user_config("[limits]\nwait_seconds = 0")
    code = (
        "import time; open('count.txt', 'w').write('action'); print('written', flush=True); time.sleep(1.5)"
    )
    script_action(root, code, KEEP)

    def ended(job):
        assert job["status"] == "working"
        return wait_until(
            lambda: (data := call(root, "get_job", job_id=job["job_id"]).data)["status"] != "working" and data
        )

    assert ended(call(root, "run_action", name="go").data)["passed"]
    job = apply(root)
    wait_until(lambda: "written" in call(root, "read_job_output", job_id=job["job_id"]).text)
    if event == "edit":
        write(root, {"count.txt": "person"})
    else:
        call(root, "cancel_job", job_id=job["job_id"])
    assert not ended(job)["applied"] and count(root) == ("person" if event == "edit" else "")


@pytest.mark.full
@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_approval_through_a_client(root, mode):
    from mcp import types

    script_action(root, COUNT, KEEP, approval="always")
    asked, answers = [], []

    async def person(context, params):
        asked.append(params.message)
        action, typed = answers.pop()
        if typed == "go, after an edit":
            typed = "go"
            write(root, {"late.txt": ""})
        return types.ElicitResult(action=action, content={"name": typed} if action == "accept" else None)

    async with connect(root, mode=mode, elicitation_callback=person) as client:

        async def confirm(*answer):
            answers[:] = [answer]
            return (await client.call_tool("run_action", CONFIRM)).structured_content

        for answer in (("decline", ""), ("accept", "yes")):
            await client.call_tool("run_action", {"name": "go"})
            assert (await confirm(*answer))["code"] == "not_approved"
            assert (await confirm("accept", "go"))["code"] == "dry_run_required"
        await client.call_tool("run_action", {"name": "go"})
        assert (await confirm("accept", "go, after an edit"))["code"] == "dry_run_required"
        await client.call_tool("run_action", {"name": "go"})
        assert ((await confirm("cancel", ""))["code"], count(root)) == ("not_approved", "")
        assert (await confirm("accept", "go"))["applied"]
    assert count(root) == "apply" and len(asked) == 5 and "go.py apply" in asked[0]


@pytest.mark.full
def test_silence_approves_nothing_in_either_era(root):
    dry(script_action(root, COUNT, KEEP, approval="always"))
    user_config("[limits]\nwait_seconds = 1")
    with RawServer(root) as server:
        server.initialize(capabilities={"elicitation": {}})
        assert "Nobody answered" in server.call("run_action", **CONFIRM)["next"]
    unasked = {"inputResponses": {"approval": {"action": "accept", "content": {"name": "go"}}}}
    with RawServer(root) as server:
        for more in ({}, unasked):
            params = modern({"name": "run_action", "arguments": CONFIRM, **more}, {"elicitation": {}})
            assert "approval" in server.request("tools/call", params)["result"]["inputRequests"]
    assert count(root) == ""


@pytest.mark.full
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_person_approves_with_the_command_in_next(root):
    dry(script_action(root, COUNT, KEEP, approval="always"))
    command = shlex.split(apply(root)["next"].split("`")[1])
    piped = subprocess.run(command, input="go\n", capture_output=True, text=True)
    assert (piped.returncode, count(root)) == (1, "")
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"go\n")
    typed = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert (typed.returncode, count(root)) == (0, "apply") and "Type go to approve" in typed.stderr


def test_read_only_forbids_the_apply(root):
    dry(script_action(root, COUNT, KEEP))
    done = cli(root, "--read-only", "call", "run_action", json.dumps(CONFIRM), "--json")
    assert (json.loads(done.stdout)["code"], count(root)) == ("read_only", "")
