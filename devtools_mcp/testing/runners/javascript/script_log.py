"""What a test script started, and how each part of it ended. Tests can write these files too.

marks.jsonl has one JSON object a line, named by its `kind`. `run` is the same for all marks of one runner.
`seconds` is how long the process that wrote the mark had been running.

    started {runner, step, folder}     took {files}     finished {}     exited {code}
    uncounted {runner, folder}         a runner that we cannot follow
    direct {folder}                    no script started this package's runner, so we did
    command {step, folder, command, code}    one that script_main.cjs ran

`steps` has five fields for each script that failed, each ending in NUL: step, folder, name, command, code.
A `step` is a path such as 0/41/57, which starts with that of the script that called it.
"""

import contextlib
import json
from dataclasses import dataclass, field
from typing import Any

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.testing.runners.places import holds
from devtools_mcp.testing.runners.runner import BAD_JSON

_STEP_FIELDS = 5
_MAX_STEPS = 200


@dataclass
class RunnerStart:
    runner: str
    step: str
    folder: str
    finished: bool = False  # it reached the end of its tests
    code: int | None = None  # None: it was killed
    seconds: float = 0


@dataclass(frozen=True)
class FailedStep:
    step: str
    folder: str
    name: str  # empty for a command that is no script
    command: str
    code: str


@dataclass
class ScriptLog:
    runners: dict[str, RunnerStart] = field(default_factory=dict)  # by `run`
    files: set[str] = field(default_factory=set)  # that a runner took
    uncounted: list[tuple[str, str]] = field(default_factory=list)  # runner, folder
    direct: list[str] = field(default_factory=list)
    failed_steps: list[FailedStep] = field(default_factory=list)

    def steps_at_fault(self) -> list[FailedStep]:
        """Those that failed by themselves, and not because a runner or another script in them did."""
        failed = [runner.step for runner in self.runners.values() if runner.code != 0]
        found = []
        for step in self.failed_steps:
            inner = [*failed, *(other.step for other in self.failed_steps if other.step != step.step)]
            if not any(holds(step.step, each) for each in inner):
                found.append(step)
        return found


def read_log(sandbox: SandboxPaths) -> ScriptLog:
    log = ScriptLog()
    fields = (sandbox.get("steps", 1 << 20) or b"").decode(errors="replace").split("\0")
    for start in range(0, len(fields) - _STEP_FIELDS, _STEP_FIELDS)[:_MAX_STEPS]:
        step, folder, name, command, code = fields[start : start + _STEP_FIELDS]
        log.failed_steps.append(FailedStep(step, sandbox.relative(folder) or "", name, command, code))
    for line in (sandbox.get("marks.jsonl") or b"").splitlines():
        with contextlib.suppress(*BAD_JSON):
            _add_mark(log, json.loads(line))
    return log


def _add_mark(log: ScriptLog, mark: dict[str, Any]) -> None:
    kind = mark["kind"]
    run, runner, step, folder = (str(mark.get(key, ""))[:1000] for key in ("run", "runner", "step", "folder"))
    if kind == "started":
        log.runners[run] = RunnerStart(runner, step, folder)
    elif kind == "took":
        log.files.update(map(str, mark["files"]))
    elif kind == "finished":
        log.runners[run].finished = True
    elif kind == "exited":
        log.runners[run].code = int(mark["code"])
        log.runners[run].seconds = float(mark["seconds"])
    elif kind == "uncounted":
        log.uncounted.append((runner, folder))
    elif kind == "direct":
        log.direct.append(folder)
    elif kind == "command" and mark["code"] and len(log.failed_steps) < _MAX_STEPS:
        log.failed_steps.append(FailedStep(step, folder, "", str(mark["command"]), str(mark["code"])))
