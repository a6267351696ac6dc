"""run_tests and list_tests."""

import contextlib
from dataclasses import replace
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from devtools_mcp.changes.results import WithChanges
from devtools_mcp.changes.scope import scope_of
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.checkout import checkout_of
from devtools_mcp.git.confined import open_history
from devtools_mcp.git.revisions import find_commit
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.services.planning import plan, without_their_ports
from devtools_mcp.services.shared import SharedSet, take_news
from devtools_mcp.services.spec import ServiceSpec
from devtools_mcp.settings.folders import state_folder
from devtools_mcp.settings.project import Project
from devtools_mcp.testing import given_env, targets
from devtools_mcp.testing.spec import ListTestsSpec, Revision, RunTestsSpec, SuiteSettings, TestStandbySpec
from devtools_mcp.text import plural
from devtools_mcp.toolkit.call import Call, Session
from devtools_mcp.toolkit.repeats import Repeat
from devtools_mcp.toolkit.run_result import Failure, RunResult
from devtools_mcp.toolkit.running_servers import with_servers
from devtools_mcp.toolkit.tool import RUN_LIMIT, AnyTool, Arguments, Part, Tool
from devtools_mcp.toolkit.variables import Variables, checked_variables
from devtools_mcp.toolkit.waiting import start_job

R = TypeVar("R", bound=RunResult)


class ListTests(Arguments):
    test_path: Annotated[str, Field(max_length=8192)] = ""
    name: Annotated[str, Field(max_length=1000)] = ""
    suite: Annotated[str, Field(max_length=200)] = ""
    env: Variables = {}


class RunTests(Arguments):
    test_path: Annotated[str, Field(max_length=8192)] = ""
    name: Annotated[str, Field(max_length=1000)] = ""
    only: Literal["all", "failed"] = "all"
    fail_fast: bool = False
    suite: Annotated[str, Field(max_length=200)] = ""
    args: Annotated[list[Annotated[str, Field(max_length=8192)]], Field(max_length=200)] = []
    compare_with: Annotated[str, Field(max_length=500)] = ""
    script: bool = True
    env: Variables = {}
    shared_services: bool = False


class Counts(Part):
    passed: int = 0
    failed: int = 0
    errors: int = 0
    skipped: int = 0


class TestRun(WithChanges, RunResult):
    passed: bool = False
    counts: Counts = Field(default_factory=Counts)
    xfailed: int = 0
    xpassed: int = 0
    not_run: int = 0
    extra_errors: int = 0  # those of `errors` that are outside any test, as in a class's set-up
    failures: list[Failure] = []
    printed: str = Field(default="", exclude_if=lambda text: not text)  # by passing tests, in a small run
    newly_failing: list[str] = []
    newly_failing_count: int = 0
    newly_fixed: list[str] = []
    newly_fixed_count: int = 0
    suites: list[str] = []
    standby: bool = False

    def failure(self) -> object:
        places = [(each.file, each.line, each.count) for each in self.failures]
        return None if self.passed else [self.counts, places]

    def text(self) -> str:
        if self.status == "completed":
            lines = [f"{self._verdict()}: {self._tally()} in {self.seconds:g} s"]
        else:
            lines = [self.unfinished_line(), f"So far: {self._tally()}"]
        if ages := [each.already_failing for each in self.failures if each.was_compared]:
            lines.append(_ages_line(ages))
        if self.newly_failing_count:
            lines.append(_changed_line("Newly failing", self.newly_failing, self.newly_failing_count))
        if self.newly_fixed_count:
            lines.append(_changed_line("Newly fixed", self.newly_fixed, self.newly_fixed_count))
        lines += [failure.text(number) for number, failure in enumerate(self.failures, 1)]
        if self.printed:
            lines.append(f"Passing tests printed:\n{self.printed}")
        return "\n".join([*lines, *self.output_lines(), *self.change_lines(), *self.footer_lines()])

    def _tally(self) -> str:
        errors = "error" if self.counts.errors == 1 else "errors"
        if self.extra_errors and self.not_run:  # or the sum would seem to be the number of tests
            errors += f" ({self.extra_errors:,} outside any test)"
        numbers = {
            "passed": self.counts.passed,
            "failed": self.counts.failed,
            errors: self.counts.errors,
            "skipped": self.counts.skipped,
            "xfailed": self.xfailed,
            "xpassed": self.xpassed,
            "not run": self.not_run,
        }
        parts = [f"{number:,} {name}" for name, number in numbers.items() if number]
        return ", ".join(parts) or "no tests ran"

    def _verdict(self) -> str:
        if self.passed:
            return "PASSED"
        return "FAILED" if self.failures else "NOT PASSED"


def _ages_line(ages: list[bool | None]) -> str:
    line = f"Causes: {ages.count(False)} new with this change, {ages.count(True)} already failing"
    return f"{line}, {ages.count(None)} that cannot be told" if None in ages else line


def _changed_line(label: str, shown: list[str], count: int) -> str:
    if not shown:  # their ids are too long
        return f"{label}: {count:,}"
    more = ", ..." if count > len(shown) else ""
    return f"{label} ({count:,}): {', '.join(shown)}{more}"


class TestList(RunResult):
    tests: list[str] = []
    total: int = 0
    failures: list[Failure] = []

    def text(self) -> str:
        heading = plural(self.total, "test") if self.status == "completed" else self.status_line()
        lines = [heading, *self.tests]
        if self.failures:
            lines.append("Some tests could not be loaded:")
        lines += [failure.text(number) for number, failure in enumerate(self.failures, 1)]
        return "\n".join([*lines, *self.closing_lines()])


async def run_tests(call: Call, arguments: RunTests) -> TestRun:
    if arguments.shared_services:  # their data can change while the project does not
        return await _start(call, arguments, TestRun)
    repeat = Repeat(call, arguments.model_dump_json())
    await repeat.admit()
    result = await _start(call, arguments, TestRun)
    await repeat.note(result)
    return result


async def list_tests(call: Call, arguments: ListTests) -> TestList:
    return await _start(call, RunTests(**arguments.model_dump()), TestList)


async def _start(call: Call, arguments: RunTests, result: type[R]) -> R:
    project, session = call.project, call.session
    if "\0" in "".join([arguments.name, arguments.test_path, *arguments.args]):
        raise DevtoolsError("invalid_arguments", "An argument holds a NUL character.", "Leave it out.")
    settings, hide = SuiteSettings.of(project.settings.tests), project.settings.files.hide
    paths, options = targets.split(project.root, hide, settings, arguments.test_path, arguments.args)
    env = checked_variables(arguments.env, project.root)
    given_env.check(project, env)
    policy, notes = _policy(project, session, env, may_keep=result is TestRun)
    services = []
    if replaced := given_env.replaced_services(project, env):
        if arguments.shared_services:
            message = f"`env` puts SQLite in the place of the shared service `{replaced[0]}`."
            raise DevtoolsError("invalid_arguments", message, "Leave out that variable or `shared_services`.")
        notes += [f"The service `{name}` was not started, as `env` gives a SQLite URL." for name in replaced]
    if arguments.shared_services:
        policy, on_services = await _with_shared_services(call, arguments, policy)
        notes += on_services
    else:
        services = _services(project, policy, env)
    revision = None
    if arguments.compare_with:
        revision = await call.in_thread(_find_revision, project, arguments.compare_with)
    kind = RunTestsSpec if result is TestRun else ListTestsSpec
    untrusted = project.why_off("grants")
    spec = kind(
        policy=policy,
        settings=settings,
        suite=arguments.suite,
        targets=paths,
        args=options,
        name=arguments.name,
        only_failed=arguments.only == "failed",
        fail_fast=arguments.fail_fast,
        notes=[note for note in (untrusted, *notes) if note],
        trust_command=project.command_line("trust"),
        scope=scope_of(call),
        user_state=str(state_folder()),
        services=services,
        compare_with=revision,
        script=arguments.script,
        has_env=bool(env),
        shared_services=arguments.shared_services,
        conditions=given_env.conditions(project, env, arguments.shared_services),
    )
    given = arguments.model_dump(exclude_defaults=True)
    if env:
        given["env"] = ",".join(env)  # a job's record is stored, and a value may be a password
    summary = " ".join(f"{key}={value}" for key, value in given.items())
    timeout = project.settings.tests.timeout_seconds
    if not _wants_standby(project):
        session.workers.dismiss(TestStandbySpec)
    answer = await start_job(call, spec, result, timeout=timeout, summary=summary, standby=TestStandbySpec)
    ran = answer.suites if isinstance(answer, TestRun) else []
    session.memory(_LastRun).suite = ran[0] if ran else arguments.suite
    session.memory(_LastRun).env = env
    if not session.workers.has_standby(TestStandbySpec):
        renew_standby(project, session)
    return answer


async def _with_shared_services(call: Call, arguments: RunTests, policy: Policy) -> tuple[Policy, list[str]]:
    names = ", ".join(f"`{name}`" for name in call.project.settings.services)
    if not names:
        raise DevtoolsError(
            "invalid_arguments",
            "This project has no [services] to share, and tests never get a SQLite file's scratch copy.",
            "Leave `shared_services` out.",
        )
    if arguments.compare_with:
        raise DevtoolsError(
            "invalid_arguments",
            "A comparison on the shared services would run the old code on data that the new code has left.",
            "Leave out `compare_with` or `shared_services`.",
        )
    notes = [f"This ran against the shared services ({names}), which keep what the tests wrote."]
    if policy.network and not call.project.settings.programs.grants.network:
        # With the machine's own ports, the tests would meet a real server in a service's place.
        policy = replace(policy, network=False)
        notes.append("So it had no network, as programs have none.")
    shared = call.session.memory(SharedSet)
    policy, on_ports = await call.in_thread(shared.added_for_tests, call.project, policy)
    return policy, [" ".join(notes), *take_news(call), *on_ports]


def _services(project: Project, policy: Policy, env: dict[str, str]) -> list[ServiceSpec]:
    replaced = given_env.replaced_services(project, env)
    return [plan(project, name, policy.network) for name in project.settings.services if name not in replaced]


def _find_revision(project: Project, name: str) -> Revision:
    checkout = checkout_of(project)
    with open_history(checkout) as git:
        return Revision(name, find_commit(git, name.strip()), checkout)


class _LastRun:
    def __init__(self) -> None:
        self.suite: str | None = None  # None until this session has run tests
        self.env: dict[str, str] = {}  # the next run is likely to give the same


def renew_standby(project: Project, session: Session) -> None:
    """Get the next run ready, once this session has run tests at all."""
    suite = session.memory(_LastRun).suite
    session.workers.dismiss(TestStandbySpec)
    if suite is not None and _wants_standby(project):
        with contextlib.suppress(DevtoolsError):  # the next call will say what is wrong
            policy, _ = _policy(project, session, session.memory(_LastRun).env, may_keep=True)
            settings = SuiteSettings.of(project.settings.tests)
            services = _services(project, policy, session.memory(_LastRun).env)
            session.workers.prepare(TestStandbySpec(policy, settings, suite, services))


def _wants_standby(project: Project) -> bool:
    return project.settings.tests.standby and project.user.standby


def _policy(
    project: Project, session: Session, env: dict[str, str], may_keep: bool
) -> tuple[Policy, list[str]]:
    """With notes for the result. `env` is part of the policy, so no standby with other variables fits."""
    grants = project.settings.grants
    if env:
        runs_programs = "run_program" in session.offered(project) and not session.read_only
        grants = given_env.grants_with_env(grants, runs_programs)
    policy = policy_for(project, grants, may_keep=may_keep and not session.read_only)
    policy = replace(without_their_ports(project, policy), env=policy.env | env)
    if grants != project.settings.grants:  # what it builds must not run later with more grants
        policy = policy.with_own_cache("env")
    return with_servers(policy, session), [given_env.note_on_grants(project.settings.grants, grants)]


def _reaches_out(project: Project) -> bool:
    return project.settings.grants.reaches_out


TOOLS: list[AnyTool] = [
    Tool(
        name="run_tests",
        title="Run tests",
        description="Run the project's tests in a sandbox. Failures come grouped by cause, with the line at "
        "fault. `test_path` is a folder, file or test id (empty: all); `name` filters by part of a name; "
        '`only="failed"` reruns what failed; `args` go to the runner; '
        '`compare_with="HEAD"` tells what failed before your edits; '
        "script=false skips the builds and lints of package.json's test script; "
        "shared_services=true uses the services that programs and migrations filled, not empty ones.",
        toolsets=("tests",),
        arguments=RunTests,
        result=TestRun,
        run=run_tests,
        writes=lambda project: bool(project.settings.grants.keep) or _reaches_out(project),
        open_world=_reaches_out,
        audited=(
            "test_path",
            "name",
            "only",
            "fail_fast",
            "suite",
            "args",
            "compare_with",
            "script",
            "shared_services",
        ),
        limit=RUN_LIMIT,
        calls_per_minute=600,
    ),
    Tool(
        name="list_tests",
        title="List tests",
        description="List test ids without running the tests. Filters as in run_tests.",
        toolsets=("tests",),
        arguments=ListTests,
        result=TestList,
        run=list_tests,
        open_world=_reaches_out,
        audited=("test_path", "name", "suite"),
        limit=RUN_LIMIT,
        calls_per_minute=600,
    ),
]
