"""Loads each test suite in the sandbox."""

from collections.abc import Iterator

from devtools_mcp.cli.doctor import preload
from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.doctor.finding import Finding, from_error, ok, problem, warning
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.testing.detection.undetected import nothing_detected
from devtools_mcp.testing.runners.registry import runner_named
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.testing.spec import SuiteSettings
from devtools_mcp.testing.suites import find_suites
from devtools_mcp.text import plural, shorten

_SHOWN_FAILURES = 3
_FAILURE_CHARACTERS = 400


def check(context: DoctorContext) -> Iterator[Finding]:
    settings = context.project.settings
    suites = find_suites(context.project.root, SuiteSettings.of(settings.tests), settings.files.hide)
    if not suites:
        absent = nothing_detected(context.project.root)
        yield warning(absent.message, absent.next)
    for suite in suites:
        label = f"{suite.name} ({suite.runner} in {suite.directory or '.'})"
        try:
            yield from _load(context, suite, label)
        except DevtoolsError as error:
            yield from_error(error, label)


def _load(context: DoctorContext, suite: Suite, label: str) -> Iterator[Finding]:
    project = context.project
    toolchain = runner_named(suite.runner).toolchain(project.root, suite)
    by_hand = f"`{project.command_line('test', '--suite', suite.name)}`"
    for note in toolchain.notes:
        yield warning(f"{label}: {note}", f"See whether it matters with {by_hand}.")
    if not context.can_run_code:
        yield warning(f"{label}: not tried, for want of a sandbox.", "See to the sandbox first.")
        return
    if suite.runner == "junit" or not context.offers("list_tests"):  # such tests can be run, but not listed
        yield ok(f"{label}: found {toolchain.description}. To try it, run {by_hand}.")
        return
    listing = context.call("list_tests", suite=suite.name)
    if listing["status"] == "working":
        context.call("cancel_job", job_id=listing["job_id"])
        yield warning(f"{label}: the tests were still loading when doctor gave up.", f"Run {by_hand}.")
    elif listing["failures"] or listing["status"] != "completed":
        failures = listing["failures"][:_SHOWN_FAILURES]
        causes = [shorten(failure["message"], _FAILURE_CHARACTERS) for failure in failures]
        listed = "".join(f"\n- {line}" for line in (*causes, *listing["notes"]))
        yield problem(f"{label}: tests fail to load with {toolchain.description}.{listed}", f"Run {by_hand}.")
    elif not listing["total"]:
        step = f"Write one, or set `directory` under [tests.suites.{suite.name}] in devtools.toml."
        yield warning(f"{label}: {toolchain.description} found no test.", step)
    else:
        yield ok(f"{label}: {plural(listing['total'], 'test')} loaded with {toolchain.description}.")
        yield from preload.check(project, suite, toolchain)
