"""The work of run_check, inside its worker."""

import json
import re

from devtools_mcp.changes.report import report
from devtools_mcp.commands import grouping
from devtools_mcp.commands.execute import (
    ANSWER_CHARACTERS,
    CommandResult,
    add_output,
    describe_run,
    ends_of,
    execute,
)
from devtools_mcp.commands.guard_rails import program_name
from devtools_mcp.commands.places import Places
from devtools_mcp.commands.problems import Problem, lines_of, read_problems
from devtools_mcp.commands.spec import CheckFields, CheckSpec
from devtools_mcp.jobs.output import HEAD_BYTES, TAIL_BYTES
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import hints
from devtools_mcp.text import plural, shorten

_CHARACTERS_FOR_NEXT = 300
_CHANGES_CHARACTERS = 600
_NOT_INSTALLED = re.compile(
    r"GOPROXY=off|--offline|offline mode|ENOTCACHED|no such command: `|is not installed for the toolchain"
)
_CHECKED_NOTHING = re.compile(r"(?i)\b(?:on|checked) 0 files|\bno (?:\w+ )?files (?:found|are present)")
_EXPAND_WILDCARDS = ("eslint", "prettier", "stylelint")  # and fail if nothing matches


def check(job: RunningJob, spec: CheckSpec) -> CheckFields:
    command = spec.command
    result = execute(job, command, spec.policy)
    places = Places(job.root, result.process.paths.root, command.directory, command.argv, spec.policy.hide)
    output = job.output.stored()
    found = read_problems(lines_of(output), places.resolve)

    notes = list(spec.notes)
    if len(output.encode()) > HEAD_BYTES + TAIL_BYTES:
        notes.append("The middle of the output was too long to keep, so there may be more problems.")
    problems = found
    if spec.within:
        problems = [each for each in found if f"{each.file}/".startswith(f"{spec.within}/")]
        elsewhere = plural(len(found) - len(problems), "problem")
        notes.append(
            f"This check takes no path, so all of it ran. Left out: {elsewhere} outside `{spec.within}`."
        )
    if result.passed and not found:
        notes += _notes_on_empty_pass(command.argv, job.output.recent)
    abort = "" if result.passed else hints.memory_abort(output)
    ran_to_its_end = not (result.status.problem or abort)
    explained = result.passed or (ran_to_its_end and any(each.is_error for each in found))
    notes += _notes_on_sandbox(spec, result, f"{job.output.recent}\n{abort}", explained)

    fields: CheckFields = {"name": command.name, "passed": result.passed, "total": len(problems)}
    reported = report(fields, job, result.recorder, spec.policy, _CHANGES_CHARACTERS)
    if reported.how_to_apply:
        notes.append(reported.how_to_apply)
    describe_run(fields, job, command, result, notes)
    if found:
        fields["output"] = _output_beside_problems(job, places, explained)
    else:
        add_output(fields, job, ANSWER_CHARACTERS - len(json.dumps(fields)) - _CHARACTERS_FOR_NEXT)
    _add_problems(job, fields, problems)
    if fields.get("truncated") and not fields["next"]:
        fields["next"] = f'read_job_output(job_id="{job.id}") has the rest; `search` picks a file or a rule.'
    return fields


def _notes_on_empty_pass(argv: list[str], output: str) -> list[str]:
    step = "Run it on a folder with run_program, or tell the user."
    if _CHECKED_NOTHING.search(output):
        return [f"It seems to have checked NO FILES, so this pass shows nothing. {step}"]
    wildcards = [word for word in argv[1:] if "*" in word and not word.startswith("-")]
    if wildcards and not output.strip() and program_name(argv[0]) not in _EXPAND_WILDCARDS:
        pattern = shorten(wildcards[0], 100)
        return [f"It may have checked NO FILES: it printed nothing, and no shell expands `{pattern}`. {step}"]
    return []


def _notes_on_sandbox(spec: CheckSpec, result: CommandResult, evidence: str, explained: bool) -> list[str]:
    notes = []
    if not explained:
        notes += hints.as_notes(hints.explain_failure(result.process, evidence), spec.command.trust_command)
    if not result.passed and _NOT_INSTALLED.search(evidence):
        notes.append("Something that it needs is not installed, and checks download nothing: ask a person.")
    return notes


def _output_beside_problems(job: RunningJob, places: Places, explained: bool) -> str:
    """The tool's closing line, or more where the problems do not explain its failure."""
    recent = job.output.recent
    if not explained:
        return ends_of(recent[-1200:], 1200)
    last_line = recent.strip().rpartition("\n")[2]
    return "" if read_problems([last_line], places.resolve) else ends_of(last_line, 160)


def _add_problems(job: RunningJob, fields: CheckFields, problems: list[Problem]) -> None:
    rules = grouping.tally(problems)
    chars_left = ANSWER_CHARACTERS - len(json.dumps([fields, rules])) - 200
    fields["problems"], cut = grouping.fit(problems, chars_left)
    if cut:
        fields["truncated"] = True
        fields["rules"] = rules
        listed = "".join(f"{each.place}: {each.message}\n" for each in problems)
        job.output.overview(f"{plural(len(problems), 'problem')}:\n{listed}\nThe output:\n")
