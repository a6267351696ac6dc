"""The migration tools through the real server."""

# ruff: noqa: F811

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import types

from devtools_mcp.settings.project import project_state
from tests.migrations.projects import ITEMS, make_site, site  # noqa: F401
from tests.support import RawServer, call, connect, fake_secret, modern, user_config, wait_until, write

ROW = "INSERT INTO items VALUES ({}, 'a');\n".format
SLOW = {
    "sqlite": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
    "WHERE EXISTS (SELECT 1 FROM items WHERE id = 99)) SELECT count(*) FROM n;",
    "postgresql": "SELECT pg_sleep(60) FROM items WHERE id = 99;",
    "mysql": "UPDATE items SET label = SLEEP(60) WHERE id = 99 AND label = 'b';",
}
ENGINES = ["sqlite", "postgresql", "mysql"]


def start(root, *flags, **options):
    server = RawServer(root, *flags, **options)
    server.initialize()
    return server


def prepare(site, sql):
    site.add(1, "items", ITEMS + ROW(1))
    site.migrate()
    return site.add(2, "change", sql)


@pytest.mark.full
def test_confirm_applies_only_what_this_server_previewed(site):
    name = prepare(site, ROW(2))
    with start(site.root) as server:
        first = server.call("run_migration", name=name, confirm=True)
        assert (first["applied"], first["rehearsed"]) == (False, True) and "no unused plan" in first[
            "warnings"
        ][0]
        site.add(2, "change", ROW(3))
        second = server.call("run_migration", name=name, confirm=True)
        assert not second["applied"] and "changed" in second["warnings"][0] and "(3," in second["sql"]
        assert site.ids() == [1]
        done = server.call("run_migration", name=name, confirm=True)
        assert (done["applied"], done["plan_id"], done["ran"]) == (True, second["plan_id"], [name])
    assert site.ids() == [1, 3]


@pytest.mark.full
def test_a_plan_outlives_its_server_but_only_by_id(site):
    name = prepare(site, ROW(2))
    later = site.add(3, "later", ROW(3))
    plan_id = site.preview(name).plan_id
    for arguments in ({"name": name}, {"name": later, "plan_id": plan_id}):
        assert not call(site.root, "run_migration", confirm=True, **arguments).data["applied"]
    done = call(site.root, "run_migration", name=name, confirm=True, plan_id=plan_id)
    assert done.data["applied"] and done.text.startswith("APPLIED")
    assert site.ids() == [1, 2]


@pytest.mark.full
def test_a_wrong_name_gets_the_nearest(site):
    prepare(site, ROW(2))
    reply = call(site.root, "run_migration", name="002_chnage")
    assert reply.is_error and "Did you mean `002_change`" in reply.text


@pytest.mark.full
def test_a_read_only_server_applies_nothing(site):
    name = prepare(site, ROW(2))
    with start(site.root, "--read-only") as server:
        error = server.call("run_migration", name=name, confirm=True, plan_id=site.preview().plan_id)
    assert error["code"] == "read_only" and site.ids() == [1]


@pytest.mark.parametrize(
    ("approval", "sql", "applied"),
    [
        ("risky", "DELETE FROM items;", False),
        ("always", ROW(2), False),
        ("never", "DELETE FROM items;", True),
    ],
)
def test_the_approval_setting(site, approval, sql, applied):
    name = prepare(site, sql)
    site.configure(approval=approval)
    done = call(site.root, "run_migration", name=name, confirm=True, plan_id=site.preview().plan_id).data
    assert done["applied"] == applied == (site.ids() != [1])
    assert applied or (done["code"] == "approval_required" and f"migrate {name}" in done["next"])


@pytest.mark.full
@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_only_accept_applies_and_only_once(site, mode):
    name = prepare(site, "UPDATE items SET id = id + 1;")
    site.configure(approval="always")
    answers, asked = [], []

    async def person(context, params):
        asked.append(params.message)
        action, typed = answers.pop()
        return types.ElicitResult(action=action, content={"name": typed} if action == "accept" else None)

    async with connect(site.root, mode=mode, elicitation_callback=person) as client:

        async def confirm(plan_id, *answer):
            answers[:] = [answer]
            result = await client.call_tool(
                "run_migration", {"name": name, "confirm": True, "plan_id": plan_id}
            )
            return result.structured_content

        for answer in (("decline", ""), ("accept", "yes"), ("cancel", "")):
            plan_id = site.preview().plan_id
            refused = await confirm(plan_id, *answer)
            assert (refused["applied"], refused["code"], site.ids()) == (False, "not_approved", [1])
            assert bool(refused["plan_id"]) == (answer[0] == "cancel")
        assert (await confirm(plan_id, "accept", "dev"))["applied"]
        assert not (await confirm(plan_id, "accept", "dev"))["applied"]
    assert site.ids() == [2]
    assert len(asked) == 4 and "sqlite:///dev.db" in asked[0] and "UPDATE items" in asked[0]


@pytest.mark.full
def test_silence_in_the_legacy_era(site):
    name = prepare(site, "DELETE FROM items;")
    user_config("[limits]\nwait_seconds = 1")
    with RawServer(site.root) as server:
        server.initialize(capabilities={"elicitation": {}})
        done = server.call("run_migration", name=name, confirm=True, plan_id=site.preview().plan_id)
        (question,) = (each for each in server.notices if each["method"] == "elicitation/create")
        late = {
            "jsonrpc": "2.0",
            "id": question["id"],
            "result": {"action": "accept", "content": {"name": "dev"}},
        }
        server.send_line(json.dumps(late).encode())
        assert server.call("list_migrations")["counts"] == {"applied": 1, "pending": 1}
    assert not done["applied"] and "Nobody answered" in done["next"] and site.ids() == [1]


@pytest.mark.full
def test_silence_in_the_modern_era_and_an_answer_nobody_asked_for(site):
    name = prepare(site, "DELETE FROM items;")
    arguments = {"name": name, "confirm": True, "plan_id": site.preview().plan_id}
    unasked = {"inputResponses": {"approval": {"action": "accept", "content": {"name": "dev"}}}}
    with RawServer(site.root) as server:
        for more in ({}, {}, unasked):
            params = modern({"name": "run_migration", "arguments": arguments, **more}, {"elicitation": {}})
            assert "approval" in server.request("tools/call", params)["result"]["inputRequests"]
    assert site.ids() == [1]


@pytest.mark.full
@pytest.mark.parametrize("engine", ENGINES)
def test_two_servers_that_confirm_at_once_apply_once(make_site, engine):
    site = make_site("goose", engine)  # its history table would take a second row
    prepare(site, "")
    site.configure(approval="never")
    with start(site.root) as one, start(site.root) as two, ThreadPoolExecutor() as pool:
        for round, same_plan in enumerate([True, False], 2):
            name = site.add(round, "change", "UPDATE items SET id = id + 1;")
            first = site.preview(rehearse=False).plan_id
            second = first if same_plan else site.preview(rehearse=False).plan_id
            calls = [
                pool.submit(server.call, "run_migration", name=name, confirm=True, plan_id=plan_id)
                for server, plan_id in ((one, first), (two, second))
            ]
            assert sorted(each.result()["applied"] for each in calls) == [False, True]
            assert site.ids() == [round]


def begin_slow_apply(site, server):
    """The second of two migrations is in its slow statement, outside a transaction."""
    site.configure(approval="never")
    prepare(site, "INSERT INTO items VALUES (99, 'b');")
    name = site.add(3, "slow", ROW(3) + SLOW[site.engine], bare=True)
    plan_id = site.preview(rehearse=False).plan_id
    user_config("[limits]\nwait_seconds = 0")
    job = server.call("run_migration", name=name, confirm=True, plan_id=plan_id)
    assert (job["status"], job["applied"]) == ("working", False)
    journal = project_state(site.root) / "applies"
    wait_until(lambda: any("1 of its 2" in each.read_text() for each in journal.glob("*.json")))
    assert site.listing()["migrations"][2]["detail"] == "It is being applied now."
    return job["job_id"]


@pytest.mark.full
@pytest.mark.parametrize("engine", ENGINES)
def test_a_cancel_says_what_ran(make_site, engine):
    site = make_site("dbmate", engine)
    with start(site.root) as server:
        job_id = begin_slow_apply(site, server)
        server.call("cancel_job", job_id=job_id)
        done = wait_until(
            lambda: (job := server.call("get_job", job_id=job_id))["status"] != "working" and job
        )
    assert (done["status"], done["applied"], done["ran"]) == ("cancelled", False, ["002_change"])
    assert done["failure"]["left"] == "1 of its 2 statements committed (the last at line 2)."
    assert (site.states(), site.ids()) == (["applied", "applied", "failed"], [1, 3, 99])


@pytest.mark.full
@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker through /proc")
def test_a_killed_worker_leaves_a_true_result(make_site):
    site = make_site("dbmate")
    with start(site.root) as server:
        job_id = begin_slow_apply(site, server)
        lock = os.stat(project_state(site.root) / "jobs" / job_id / "lock")
        inode = f"{os.major(lock.st_dev):02x}:{os.minor(lock.st_dev):02x}:{lock.st_ino}"
        with open("/proc/locks") as locks:
            (worker,) = (int(line.split()[4]) for line in locks if inode in line.split())
        os.kill(worker, signal.SIGKILL)
        done = wait_until(
            lambda: (job := server.call("get_job", job_id=job_id))["status"] != "working" and job
        )
    assert (done["status"], done["ran"], done["running"]) == ("failed", ["002_change"], "003_slow")
    assert "line 3 was started" in site.listing()["migrations"][2]["detail"]


@pytest.mark.full
@pytest.mark.parametrize("engine", ENGINES[1:])
def test_staging_from_the_environment_previews_without_the_write_credential(make_site, engine):
    site = make_site("plain", engine)
    name = prepare(site, ROW(2))
    (site.root / "devtools.toml").unlink()
    reader = {"STAGING_READONLY_DSN": site.database.reader}
    wrong = site.database.migrator.replace(site.database.url().password, fake_secret(1))
    with start(site.root, env={**reader, "STAGING_MIGRATOR_DSN": wrong}) as server:
        plan = server.call("run_migration", name=name)
        assert plan["rehearsed"] and plan["plan_id"]
        error = server.call("run_migration", name=name, confirm=True)
        assert error["code"] == "database_login_failed"
    with start(site.root, env={**reader, "STAGING_MIGRATOR_DSN": site.database.migrator}) as server:
        done = server.call("run_migration", name=name, confirm=True, plan_id=plan["plan_id"])
    assert done["applied"] and site.ids() == [1, 2]
    said = json.dumps([plan, error, done])
    assert not any(site.database.url(role).password in said for role in ("reader", "migrator"))


def test_a_secret_in_a_migration_is_applied_but_never_shown_or_stored(site):
    secret = fake_secret(2)
    write(site.root, {".env": f"API_TOKEN={secret}"})
    name = prepare(site, f"INSERT INTO items VALUES (2, '{secret}');")
    plan = call(site.root, "run_migration", name=name)
    stored = [path.read_bytes() for path in project_state(site.root).rglob("*") if path.is_file()]
    assert plan.data["masked"] and secret.encode() not in b"".join([plan.text.encode(), *stored])
    assert call(site.root, "run_migration", name=name, confirm=True, plan_id=plan.data["plan_id"]).data[
        "applied"
    ]
    assert site.rows("SELECT label FROM items WHERE id = 2") == [(secret,)]


@pytest.mark.full
def test_long_answers_are_cut_with_a_way_to_the_rest(site):
    for number in range(1, 501):
        site.add(number, "a_migration_with_a_long_name", f"SELECT {number};")
    listed = site.listing()
    assert listed["truncated"] and listed["counts"] == {"pending": 500} and len(json.dumps(listed)) < 24_000
    plan = call(site.root, "run_migration", name="latest")
    assert (
        plan.data["step_count"] == 500 and "SELECT 250;" not in plan.text and "read_job_output" in plan.text
    )
    rest = call(site.root, "read_job_output", job_id=plan.data["job_id"], search="SELECT 250;")
    assert "SELECT 250;" in rest.data["content"]
