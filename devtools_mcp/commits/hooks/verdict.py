"""Decides from the hooks' run whether the commit goes on, and says why not."""

import os
import re
from dataclasses import dataclass

from devtools_mcp.changes.ignored import IgnoredPaths
from devtools_mcp.changes.model import Entry
from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.changes.report import report
from devtools_mcp.commands import grouping
from devtools_mcp.commands.execute import add_output
from devtools_mcp.commands.places import Places
from devtools_mcp.commands.problems import lines_of, read_problems
from devtools_mcp.commands.tracebacks import read_tracebacks
from devtools_mcp.commits.hooks.finding import BEFORE_COMMIT, Hooks
from devtools_mcp.commits.spec import CommitFields, CommitSpec
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.spec import set_status
from devtools_mcp.sandbox import guarantees, hints
from devtools_mcp.sandbox.exit_status import ExitStatus, StopReason, limit_reached
from devtools_mcp.sandbox.process import Process
from devtools_mcp.sandbox.views.change import FileChange
from devtools_mcp.text import few, shorten
from devtools_mcp.workspace.paths import display_path

_CHANGES_CHARACTERS = 800
_PROBLEMS_CHARACTERS = 1500
_OUTPUT_CHARACTERS = 2200
_NOT_STARTED = (126, 127)  # as a shell reports it
# The hooks of lefthook and of husky 4 say this, and exit with 0.
_SKIPPED_ITSELF = re.compile(r"(?m)^Can't find (?:\S+ in PATH|Husky, skipping)")
_NO_ENVIRONMENT = re.compile(r"\[INFO\] (?:Initializing|Installing) environment for")
_NO_PROGRAM = re.compile(
    r"Executable `.*` not found|`pre-commit` not found|: (?:command )?not found|ENOTCACHED"
)


@dataclass(frozen=True)
class Run:
    process: Process
    status: ExitStatus
    recorder: Recorder
    outside: list[FileChange]  # beyond a project in a subfolder
    tracked: set[str]  # the commit's files, from the top
    hooks: Hooks


def judge(fields: CommitFields, job: RunningJob, spec: CommitSpec, run: Run) -> bool:
    """True if the commit may go on."""
    fields["sandbox"] = run.process.sandbox_name
    fields["seconds"] = round(job.elapsed, 2)
    fields["notes"] += guarantees.notes(run.process.lacks)
    output = job.output.stored()
    failed = run.status.exit_code != 0 or bool(_SKIPPED_ITSELF.search(output))
    edited = _edited_files(job, spec, run)
    if not (failed or edited):
        run.recorder.changes.entries.clear()  # only caches and the like
        run.recorder.finish()
        fields["hooks"] = [file.name for file in run.hooks.files]
        fields["notes"] += _notes_on_staging(spec, run)
        return True

    how_to_apply = report(fields, job, run.recorder, spec.policy, _CHANGES_CHARACTERS).how_to_apply
    fields["exit_code"] = run.status.exit_code
    add_output(fields, job, _OUTPUT_CHARACTERS)
    if not run.status.reached_its_end:
        set_status(fields, run.status.problem)
        fields["next"] = _why_stopped(job, run)
        return False
    if failed:
        _add_problems(fields, job, spec, run, output)
    if edited:
        fields["code"] = "hook_edited_files"
        step = f"{how_to_apply} Then commit again." if how_to_apply else "A person can commit in a terminal."
        fields["next"] = f"A hook edited {few(edited)}. {step}"
    elif advice := _why_it_cannot_run(run, output):
        fields["code"] = "hook_cannot_run"
        fields["next"] = f"The {_last_hook(run)} hook cannot run here, and is never skipped. {advice}"
    else:
        fields["code"] = "hook_failed"
        fields["next"] = f"The {_last_hook(run)} hook failed. Fix what it reports, and commit again."
    if not (edited or fields.get("problems")):
        found = hints.explain_failure(run.process, job.output.recent[-8000:])
        fields["notes"] += [
            shorten(job.clean(note), 300) for note in hints.as_notes(found, spec.trust_command)[:4]
        ]
    return False


def _edited_files(job: RunningJob, spec: CommitSpec, run: Run) -> list[str]:
    """Not what git ignores, such as a cache or a report of coverage."""
    prefix = spec.checkout.prefix
    changes = run.recorder.changes
    ignored = IgnoredPaths(job.root)
    edited = []
    for entry in filter(_matters_to_git, changes.entries):
        if prefix + entry.path in run.tracked or not ignored.top(entry.path):
            edited.append(display_path(entry.path))
    # "." stands for changes that could not be stored.
    edited += [display_path(path) for path in changes.skipped if path == "." or prefix + path in run.tracked]
    if any(change.path in run.tracked and change.kind != "mode" for change in run.outside):
        edited.append("a file outside the project")
    return edited


def _matters_to_git(entry: Entry) -> bool:
    """A hook that stashes a file and puts it back may change any permission but that to execute."""
    if entry.kind == "mode" and entry.before and entry.after:
        return not entry.is_folder and bool((entry.before.mode ^ entry.after.mode) & 0o100)
    return not entry.is_folder


def _notes_on_staging(spec: CommitSpec, run: Run) -> list[str]:
    listed = os.fsdecode(run.process.paths.get("hooks.staged", 1 << 16) or b"").split("\0")[:-1]
    names = [display_path(path.removeprefix(spec.checkout.prefix)) for path in listed]
    if not names:
        return []
    return [f"A hook staged {few(names)}. That is not in the commit, which has `paths` as they are on disk."]


def _last_hook(run: Run) -> str:
    name = (run.process.paths.get("hooks.current", 100) or b"").decode(errors="replace")
    return name if name in BEFORE_COMMIT and run.status.exit_code else run.hooks.files[0].name


def _why_it_cannot_run(run: Run, output: str) -> str:
    if _NO_ENVIRONMENT.search(output):
        return "pre-commit lacks an environment: a person can run `pre-commit install-hooks`."
    if run.status.exit_code in _NOT_STARTED or _SKIPPED_ITSELF.search(output) or _NO_PROGRAM.search(output):
        return (
            "A person can install what it needs, name its folder in `read` under [grants] in devtools.toml, "
            "or commit in a terminal."
        )
    return ""


def _why_stopped(job: RunningJob, run: Run) -> str:
    stopped = run.status.stopped
    if stopped is StopReason.TIMEOUT:
        return (
            f"Nothing was committed: the hooks were stopped after {job.timeout:g} s. "
            "Raise `timeout_seconds` under [tests] in devtools.toml."
        )
    if stopped and stopped.is_limit:
        return f"Nothing was committed. {limit_reached(stopped, run.process.paths.policy.limits)}."
    return "Nothing was committed."


def _add_problems(fields: CommitFields, job: RunningJob, spec: CommitSpec, run: Run, output: str) -> None:
    prefix = spec.checkout.prefix
    places = Places(job.root, run.process.paths.directory(prefix), "", [], spec.policy.hide)

    def resolve(printed: str) -> str | None:
        return places.resolve(printed.removeprefix(prefix))

    lines = lines_of(output)
    if problems := read_tracebacks(lines, resolve) + read_problems(lines, resolve):
        fields["problems"], _ = grouping.fit(problems, _PROBLEMS_CHARACTERS)
