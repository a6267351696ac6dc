"""The jobs behind run_tests and list_tests, and the fields that they return."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NotRequired, TypedDict

from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.summary import ChangeSetFields
from devtools_mcp.jobs.spec import JobSpec, RunFields, StandbySpec
from devtools_mcp.sandbox.policy import Policy

if TYPE_CHECKING:
    from devtools_mcp.git.checkout import Checkout
    from devtools_mcp.services.spec import ServiceSpec
    from devtools_mcp.settings.schema import Tests


@dataclass(frozen=True)
class DeclaredSuite:
    """A table under [tests.suites]."""

    runner: str = ""
    directory: str = ""
    python: str = ""
    argv: list[str] = field(default_factory=list)
    report: str = ""
    script: str = "test"


@dataclass(frozen=True)
class SuiteSettings:
    """What [tests] says about the suites, without pydantic."""

    python: str = ""
    preload: list[str] = field(default_factory=list)
    suites: dict[str, DeclaredSuite] = field(default_factory=dict)

    @classmethod
    def of(cls, tests: "Tests") -> "SuiteSettings":
        suites = {name: DeclaredSuite(**suite.model_dump()) for name, suite in tests.suites.items()}
        return cls(tests.python, list(tests.preload), suites)


@dataclass(frozen=True)
class Revision:
    """What `compare_with` names."""

    name: str
    commit: str
    checkout: "Checkout"


@dataclass(frozen=True)
class RunTestsSpec(JobSpec):
    work = "devtools_mcp.testing.job:run_tests"

    policy: Policy
    settings: SuiteSettings
    suite: str
    targets: list[str]  # folders, files or tests' ids, already contained
    name: str
    only_failed: bool
    fail_fast: bool
    notes: list[str]
    trust_command: str
    scope: Scope
    user_state: str  # the folder that all of this user's projects share
    services: "list[ServiceSpec]"
    args: list[str] = field(default_factory=list)  # without the paths among them
    compare_with: Revision | None = None
    script: bool = True  # false starts JavaScript's runners without the package's test script
    has_env: bool = False  # the call gave variables, which are in `policy`
    shared_services: bool = False  # they are in `policy`, and `services` is empty
    conditions: str = ""  # a digest of its variables and services; only like runs are compared


@dataclass(frozen=True)
class ListTestsSpec(RunTestsSpec):
    work = "devtools_mcp.testing.job:list_tests"


@dataclass(frozen=True)
class TestStandbySpec(StandbySpec):
    work = "devtools_mcp.testing.standby:ready"

    policy: Policy
    settings: SuiteSettings
    suite: str  # the one that ran last
    services: "list[ServiceSpec]"


class FailureFields(TypedDict):
    message: str
    file: str | None
    line: int | None
    count: int
    tests: list[str]
    source: str
    causes: NotRequired[int]
    already_failing: NotRequired[bool | None]
    locals: NotRequired[dict[str, str]]


class CountFields(TypedDict):
    passed: int
    failed: int
    errors: int
    skipped: int


class TestRunFields(RunFields, ChangeSetFields, total=False):
    passed: bool
    counts: CountFields
    xfailed: int
    xpassed: int
    not_run: int
    extra_errors: int
    failures: list[FailureFields]
    printed: str
    newly_failing: list[str]
    newly_failing_count: int
    newly_fixed: list[str]
    newly_fixed_count: int
    suites: list[str]
    standby: bool


class TestListFields(RunFields, total=False):
    tests: list[str]
    total: int
    failures: list[FailureFields]
