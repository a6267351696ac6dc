"""What a result says of snapshots, and of what passing tests printed."""

from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.testing.options import snapshot_args, updates_snapshots
from devtools_mcp.testing.report import FEW_TESTS
from devtools_mcp.testing.verdict import SuiteRun
from devtools_mcp.text import plural, shorten

_PRINTED_CHARACTERS = 900
_TESTS_SHOWN = 5
_CAUSES_LOOKED_AT = 50


def on_snapshots(runs: list[SuiteRun]) -> str:
    """How to update snapshots, if one failed. It opens the result's `next` field."""
    for run in runs:
        if updates_snapshots(run.selection.args):
            continue
        for cause in list(run.report.causes.values())[:_CAUSES_LOOKED_AT]:
            if option := snapshot_args(run.suite.runner, cause.first):
                suite = f' and suite="{run.suite.name}"' if len(runs) > 1 else ""
                step = f'If the new output is right, args=["{option}"]{suite} gives new snapshots to apply. '
                # For a snapshot that does not exist, vitest says only this, with no diff.
                is_missing = cause.first.message.strip().endswith("` mismatched")
                return f"A missing snapshot counts as mismatched. {step}" if is_missing else step
    return ""


def printed(job: RunningJob, runs: list[SuiteRun]) -> str:
    prints = _prints(runs)
    if not prints or not _is_small(runs):
        return ""
    shown = prints[:_TESTS_SHOWN]
    share = _PRINTED_CHARACTERS // len(shown)
    parts = [
        f"{shorten(job.clean(test), 100)}: {shorten(job.clean(text).strip(), share)}" for test, text in shown
    ]
    if len(prints) > len(shown):
        parts.append(f"read_job_output has that of {plural(len(prints) - len(shown), 'more test')}.")
    return "\n".join(parts)


def on_prints(job: RunningJob, runs: list[SuiteRun]) -> str:
    """The `next` field after a pass: points to read_job_output if the answer may lack some prints."""
    if _is_small(runs):
        # pytest tells us of each test's prints, unless an option such as -s lets them through.
        points = any(run.suite.runner != "pytest" or run.selection.args for run in runs) and not _prints(runs)
    else:
        points = bool(_prints(runs))
    return f'read_job_output(job_id="{job.id}") has what the tests printed.' if points else ""


def _prints(runs: list[SuiteRun]) -> list[tuple[str, str]]:
    return [each for run in runs for each in run.report.printed.items()]


def _is_small(runs: list[SuiteRun]) -> bool:
    return sum(run.report.finished for run in runs) <= FEW_TESTS
