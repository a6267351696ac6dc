"""Whatever a test writes among a runner's events, the report is sound and fits into an answer."""

import contextlib
import functools
import tempfile
from pathlib import Path

from devtools_mcp.dispatch import catalog, reply
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.store import JobStore, Record
from devtools_mcp.redaction import Redactor
from devtools_mcp.sandbox.exit_status import ExitStatus
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Limits, Policy
from devtools_mcp.testing import summary
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.cargo.events import CargoResults
from devtools_mcp.testing.runners.events import EventParser
from devtools_mcp.testing.runners.go.events import GoResults
from devtools_mcp.testing.runners.go.sources import Module
from devtools_mcp.testing.runners.runner import Selection, Suite
from devtools_mcp.testing.verdict import SuiteRun, explain_ending
from devtools_mcp.toolkit.tool import RUN_LIMIT
from tests.stress.fuzz.mutations import as_lines, in_pieces

FILES = {
    "a.py": "x = 1\n",
    "go.mod": "module m",
    "a_test.go": "func TestA(t *testing.T) {}",
    "a.rs": "fn a() {}",
}
GO = {"Package": "m", "Test": "TestA"}
SPAN = {"is_primary": True, "label": "here", "file_name": "a.rs", "line_start": 1, "expansion": None}
TARGET = {"target": {"src_path": "a.rs"}}
SEEDS = [
    as_lines(
        {"event": "begin", "standby": True},
        {"event": "selected", "count": 1},
        {"event": "start", "id": "a.py::a"},
        {"event": "failure", "id": "a.py::a", "type": "E", "message": "no", "file": "a.py", "line": 1},
        {"event": "finish", "id": "a.py::a", "outcomes": ["failed"], "key": "k"},
        {"event": "end", "exit_code": 1},
    ),
    as_lines(
        *({"event": kind, "ids": ["a.py::b"]} for kind in ("near", "listed", "others")),
        {"event": "more", "count": 0},
        {"event": "output", "id": "a.py::b", "detail": "x"},
        {"event": "unloaded", "id": "a.py", "outcome": "skipped"},
        {"event": "end", "exit_code": 5},
    ),
    as_lines(
        "./a_test.go:1:2: undefined: x",
        {"Action": "run", **GO},
        {
            "Action": "output",
            "Output": "    a_test.go:1: wrong\npanic: no\nm.TestA()\n\ta_test.go:1 +1\n",
            **GO,
        },
        {"Action": "output", "Output": "--- FAIL: TestA (0.00s)\n", **GO},
        {"Action": "fail", **GO},
        {"Action": "fail", "Package": "m"},
    ),
    as_lines(
        {"reason": "compiler-artifact", "executable": "a-1", **TARGET},
        {
            "reason": "compiler-message",
            "message": {"level": "error", "message": "no", "rendered": "no", "spans": [SPAN]},
            **TARGET,
        },
        {"reason": "build-finished", "success": True},
        "     Running unittests a.rs (a-1)",
        {"type": "suite", "event": "started", "test_count": 1},
        {"type": "test", "event": "started", "name": "m::a"},
        {
            "type": "test",
            "event": "failed",
            "name": "m::a",
            "stdout": "thread 'a' panicked at a.rs:1:1:\nno\n",
        },
        {"type": "suite", "event": "failed", "passed": 0, "failed": 1, "ignored": 0},
    ),
    as_lines(
        {"reason": "build-finished", "success": True},
        *("running 2 tests", "test a ... FAILED", "test a.rs - b (line 1) ... ok", "---- a stdout ----"),
        *("Error: no", "failures:", "error: test failed, to rerun pass `--lib`"),
    ),
]
WORDS = [b"\n", b"\r", b"\0", b"\\u0000", b"\\u001b[2J", b"\\ud800", b"::", b"/", b"../", b"[", b"a" * 300]


@functools.cache
def project():
    folder = tempfile.TemporaryDirectory()
    for name, text in FILES.items():
        Path(folder.name, name).write_text(text)
    return folder


def follow(runner, report, data, ending):
    sandbox = SandboxPaths(Policy(project().name, ""), project().name, "", "", "", "", "")
    parser = {
        "pytest": lambda: EventParser(report),
        "go": lambda: GoResults(sandbox, report, Module(sandbox, ""), Selection()),
        "cargo": lambda: CargoResults(sandbox, report, Suite("a", runner), Selection()),
    }[runner]()
    for piece in in_pieces(data):
        parser.feed(piece)
    if runner != "pytest":
        with contextlib.suppress(DevtoolsError):  # a missing dependency
            parser.finish(ending, "")


def check(data):
    runner = "go" if b"Action" in data else "cargo" if b"reason" in data else "pytest"
    root = Path(project().name)
    # The job has no folder, so that its output is cleaned and then lost.
    job = RunningJob(JobStore(root / "state"), Record("job", "run_tests"), root, Redactor(), 1)
    run = SuiteRun(Suite("a", runner), Selection(), Report(job.output.detail), [], None)
    run.status = ExitStatus(exit_code=1, stopped=None)
    follow(runner, run.report, data, run.status)
    explain_ending(job, run, Limits())
    result = catalog.TOOLS["run_tests"].result.model_validate(summary.of_run(job, [run], [], {}))
    answer = reply.from_result(result, job.redactor, RUN_LIMIT)
    assert not answer.data["passed"], "nothing that is written makes a pass of exit code 1"
    assert len(answer.text) <= RUN_LIMIT and b"\x1b" not in answer.text.encode()
