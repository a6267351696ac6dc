"""The work of run_program, inside its worker."""

import contextlib
import json
from collections.abc import Iterator

from devtools_mcp.changes.report import report
from devtools_mcp.commands import git_program, grouping, guard_rails, no_effect, waiting_signs
from devtools_mcp.commands.execute import ANSWER_CHARACTERS, CommandResult, describe_run, ends_of, execute
from devtools_mcp.commands.places import Places
from devtools_mcp.commands.problems import Problem, lines_of, read_problems
from devtools_mcp.commands.spec import ProgramFields, ProgramSpec, ProgramStandbySpec
from devtools_mcp.commands.tracebacks import read_tracebacks
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.redaction import Redactor
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.process import import_backends
from devtools_mcp.services import links
from devtools_mcp.text import few
from devtools_mcp.toolchains.programs import find_program

_CHANGES_CHARACTERS = 1400
_PROBLEMS_CHARACTERS = 1500


def run_program(job: RunningJob, spec: ProgramSpec) -> ProgramFields:
    def so_far() -> ProgramFields:
        sign = waiting_signs.while_running(job.output.recent[-4000:], spec.offered)
        return {"output": ends_of(job.output.recent, 3000), "notes": [sign] if sign else []}

    is_git = guard_rails.program_name(spec.command.argv[0]) == "git"
    variables = git_program.git_variables if is_git else None
    result = execute(job, spec.command, spec.policy, so_far=so_far, variables=variables)

    fields: ProgramFields = {}
    reported = report(fields, job, result.recorder, spec.policy, _CHANGES_CHARACTERS)
    notes = [*_explain(job, spec, result), *reported.notes, *spec.notes]
    is_about_the_index = "--cached" in spec.command.argv or "--staged" in spec.command.argv
    if is_git and (fields.get("changes") or is_about_the_index):
        notes.append(git_program.NOTE)
    if caches := sorted(result.recorder.caches.left_out):
        notes.append(f"Tools' caches are left out of the changes: {few(caches)}.")
    describe_run(fields, job, spec.command, result, notes)
    if not _only_left_empty_folders(spec, result):
        fields["next"] = fields["next"] or reported.how_to_apply

    output = job.output.stored()
    if problems := _problems(job, spec, result, output):
        fields["problems"], _ = grouping.fit(problems, _PROBLEMS_CHARACTERS)
    _share_the_room(fields, output.strip(), reported.diff)
    fields["truncated"] |= reported.has_more_diff
    return fields


@contextlib.contextmanager
def ready(spec: ProgramStandbySpec) -> Iterator[None]:
    """Imports and compiles ahead what a run needs. Nothing of the project is kept."""
    import_backends()
    Redactor([]).redact("1 passed, 1 failed: KeyError: token")
    with contextlib.suppress(DevtoolsError, OSError):
        find_program(spec.root, "", "python")
    yield


def _only_left_empty_folders(spec: ProgramSpec, result: CommandResult) -> bool:
    """As tests often do. They stay listed, and can still be applied."""
    if guard_rails.program_name(spec.command.argv[0]) == "mkdir":
        return False
    return all(entry.is_folder and entry.kind == "added" for entry in result.recorder.changes.entries)


def _explain(job: RunningJob, spec: ProgramSpec, result: CommandResult) -> list[str]:
    recent = job.output.recent[-8000:]
    if result.passed:
        return no_effect.notes_on(job.root, spec.command, result.process.view.scan.hidden)
    if not result.status.reached_its_end:
        timed_out = result.status.stopped is StopReason.TIMEOUT
        sign = waiting_signs.while_running(recent, spec.offered) if timed_out else ""
        return [*filter(None, [sign]), "It did not reach its end, so what it wrote was thrown away."]
    notes = list(filter(None, [waiting_signs.after_exit(recent)]))
    if any("*" in word and word in recent for word in spec.command.argv[1:]):
        notes.append(no_effect.NO_WILDCARDS)
    notes += no_effect.notes_on_downloads(recent, spec.offered)
    notes += links.notes_on_folders(job.root, spec.policy.links, recent)
    found = hints.explain_failure(result.process, recent, takes_env=True)
    return notes + hints.as_notes(found, spec.command.trust_command, where="in `grants` under [programs]")


def _problems(job: RunningJob, spec: ProgramSpec, result: CommandResult, output: str) -> list[Problem]:
    command = spec.command
    places = Places(
        job.root, result.process.paths.root, command.directory, command.argv[:50], spec.policy.hide
    )
    lines = lines_of(output)
    found = read_tracebacks(lines, places.resolve) + read_problems(lines, places.resolve)
    if result.passed:  # then `file:line: text` is more often a match of grep's than a problem
        return [each for each in found if each.message.lower().startswith(("warning", "error"))]
    return found


def _share_the_room(fields: ProgramFields, output: str, diff: str) -> None:
    """Each gets half of what is left, and whatever the other does not need."""
    chars_left = max(ANSWER_CHARACTERS - len(json.dumps(fields)), 1000)
    for_output = max(chars_left // 2, chars_left - len(json.dumps(diff[:chars_left])))
    fields["output"] = ends_of(output, for_output)
    fields["diff"] = _first_lines(diff, chars_left - len(json.dumps(fields["output"])))
    fields["truncated"] = fields["output"] != output or fields["diff"] != diff


def _first_lines(text: str, characters: int) -> str:
    kept = []
    for line in text[: max(characters, 0) + 1].splitlines(keepends=True):
        characters -= len(json.dumps(line)) - 2
        if characters < 0:
            break
        kept.append(line)
    return "".join(kept)
