"""Stored state that was cut short or overwritten."""

import itertools
import json
import random
import types

import anyio
import pytest

from devtools_mcp.cli.main import main
from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.settings.project import project_state
from devtools_mcp.toolkit.call import Caller
from tests.migrations.projects import ITEMS
from tests.stress.fuzz.mutations import mutate
from tests.stress.scenes import LONG, SUITE, store
from tests.support import call, wait_until, write


def damage(path, quick, long):
    """Gives the file other content at each turn."""
    whole, chance = path.read_bytes(), random.Random(0)
    target = types.SimpleNamespace(SEEDS=[whole], WORDS=[b"\0", b"\xff", b"[" * 5000])
    mutants = (mutate(whole, target, chance) for _ in range(long if LONG else quick))
    for data in (b"", whole[: len(whole) // 2], *mutants):
        path.write_bytes(data)
        yield data


@pytest.fixture
def failed_job(python_root):
    job_id = call(write(python_root, {"test_a.py": SUITE.format(0)}), "run_tests").data["job_id"]
    wait_until(lambda: not store(python_root).is_alive(job_id))
    return job_id


@pytest.mark.parametrize("name", ["job.json", "details.jsonl"])
def test_a_damaged_job_gives_its_result_or_says_so(python_root, failed_job, name):
    dispatcher, job = Dispatcher(python_root), {"job_id": failed_job}
    calls = [("get_job", job), ("get_job", {}), ("read_job_output", job), ("cancel_job", job)]

    async def try_all():
        for data in damage(store(python_root).path(failed_job, name), quick=100, long=500):
            for tool, arguments in calls:
                answer = await dispatcher.call(tool, arguments, Caller())
                assert not answer.is_error or answer.data["code"] in ("job_damaged", "newer_format"), data
                assert not answer.data.get("passed"), data

    anyio.run(try_all)


@pytest.mark.full
def test_a_damaged_history_of_failures_costs_no_run(python_root, failed_job):
    for data in damage(project_state(python_root) / "tests.json", quick=1, long=15):
        assert call(python_root, "run_tests").data["counts"]["failed"] == 1, data


@pytest.mark.full
@pytest.mark.parametrize("turn", range(12 if LONG else 2))
def test_a_damaged_plan_is_refused_or_applied_whole(make_site, turn):
    site = make_site()
    site.add(1, "items", ITEMS)
    plan_id = site.preview().plan_id
    (path,) = project_state(site.root).rglob(f"{plan_id}*")
    data = next(itertools.islice(damage(path, quick=0, long=10), turn, None))
    answer = call(site.root, "run_migration", name="latest", confirm=True, plan_id=plan_id).data
    assert answer.get("code") != "internal_error", data
    assert site.listing()["counts"] == {"applied" if site.has("items") else "pending": 1}
    # A result repeats the plan's findings. If they are damaged, it says that the outcome is not known.
    assert answer.get("code") == "job_damaged" or site.has("items") == bool(answer.get("applied")), answer


def test_a_damaged_audit_line_hides_no_other(root, capsys):
    call(root, "get_job")
    log = project_state(root) / "audit.jsonl"
    good = log.read_bytes()
    for data in damage(log, quick=60, long=1000):
        log.write_bytes(data + b"\n" + good)
        code, shown = main(["audit", "--root", str(root)]), capsys.readouterr()
        assert json.loads(good)["tool"] in shown.out if code == 0 else "newer" in shown.err, data
