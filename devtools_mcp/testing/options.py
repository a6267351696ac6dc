"""What `args` may pass to each runner, and what we need to know of it.

The refusals are guard rails: the sandbox is the boundary, and a run with no results is never a pass.
"""

import re

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.testing.report import Failure
from devtools_mcp.testing.runners.runner import Suite

_WAITS = (
    "would wait for a person",
    "Leave it out. A failure comes with its line, and in Python with its variables.",
)
_REPORT = "would break the report that results are read from", "Leave it out. read_job_output has the output."
_NO_TESTS = "would run no tests", "Leave it out. list_tests lists the tests."
_BAIL = "is set by run_tests", "Use fail_fast=true."
_PROGRAM = "would run something other than the project's tests", "Leave it out."

_INSPECT = "--inspect --inspect-brk --inspect-wait"
_REFUSED = {
    "pytest": {
        _WAITS: "--pdb --trace --pdbcls -f --looponfail",
        _REPORT: "-pno:terminal -pno:main -pno:runner -pno:_devtools_guest.python.pytest_plugin",
        _NO_TESTS: "--co --collect-only --collectonly --setup-only --setup-plan --fixtures --funcargs "
        "--fixtures-per-test --markers --cache-show -V",
        _PROGRAM: "--tx --px --pastebin",
    },
    "unittest": {},
    "django": {_WAITS: "--pdb", _REPORT: "--testrunner"},
    "vitest": {
        _WAITS: f"-w --watch --ui --open --standalone {_INSPECT}",
        _REPORT: "--merge-reports",
        _NO_TESTS: "-v --list-tags --clear-cache",
        _BAIL: "--bail",
    },
    "jest": {
        _WAITS: "--watch --watch-all --init",
        _REPORT: "--test-runner --runner",
        _NO_TESTS: "-v --list-tests --show-config --clear-cache --collect-tests",
        _BAIL: "-b --bail",
    },
    "node": {
        _WAITS: f"--watch --watch-path -i --interactive {_INSPECT}",
        _REPORT: "--test-reporter --test-reporter-destination --test-isolation --experimental-test-isolation",
        _NO_TESTS: "-v -c --check",
        _PROGRAM: "-e --eval -p --print --run",
    },
    "mocha": {
        _WAITS: f"-w --watch {_INSPECT}",
        _REPORT: "-p --parallel",
        _NO_TESTS: "-V --dry-run --list-interfaces --list-reporters",
        _BAIL: "-b --bail",
        _PROGRAM: "-n --node-option",
    },
    "playwright": {
        _WAITS: "--ui --ui-host --ui-port --debug --headed",
        _NO_TESTS: "--list",
        _BAIL: "-x --max-failures",
    },
    "bun": {
        _WAITS: f"--watch --hot {_INSPECT}",
        _REPORT: "--dots --only-failures --reporter=dots --cwd",
        _BAIL: "--bail",
        _PROGRAM: "-e --eval -p --print",
    },
    "go": {
        _REPORT: "-json -v=false",
        _NO_TESTS: "-list -c -n",
        _WAITS: "-fuzz",
        _PROGRAM: "-exec -toolexec -vettool",
    },
    "cargo": {
        _REPORT: "--message-format --format --nocapture --no-capture -q --quiet --target-dir",
        _NO_TESTS: "--list --no-run",
        _PROGRAM: "--config",
    },
    "junit": {},
}
_FOR_ALL = {_NO_TESTS: "-h --help --version"}

# Options that leave what runs as it is. After any other, only a part of the suite may have run.
_KEEPS_ALL_TESTS = re.compile(
    r"-[vqslux]+|--(?:verbose|quiet|silent|cov|no-cov|tb|durations|showlocals|keepdb|runInBand|.*update).*"
)
_UPDATES = re.compile(r"-u|--?(?:[\w-]*update|force-regen|inline-snapshot).*")

_SNAPSHOT_ARGS = {
    "vitest": "-u",
    "jest": "-u",
    "node": "--test-update-snapshots",
    "playwright": "--update-snapshots",
    "bun": "--update-snapshots",
}
_JAVASCRIPT_SNAPSHOT = re.compile(r"(?i)\bsnapshots?\b|to\w+Snapshot|toHaveScreenshot")
# pytest has a plugin for that. Each is known by its message, or else by the failing line.
_PYTEST_SNAPSHOTS = {
    r"\[- snapshot\]|--snapshot-update|== snapshot$|snapshot ==": "--snapshot-update",
    r"--force-regen|_regression\.check\(": "--force-regen",
    r"\bsnapshot\(": "--inline-snapshot=fix",
}


def check(suites: list[Suite], args: list[str]) -> None:
    runners = list(dict.fromkeys(suite.runner for suite in suites))
    if len(runners) > 1:
        names = ", ".join(f"{suite.name} ({suite.runner})" for suite in suites)
        raise DevtoolsError(
            "invalid_arguments",
            "`args` are for one runner, and this request concerns several.",
            f"Give a `test_path`, or a `suite`: {names}.",
        )
    for runner in runners:
        tables = [*_REFUSED.get(runner, {}).items(), *_FOR_ALL.items()]
        for word, following in zip(args, [*args[1:], ""], strict=True):
            if runner == "pytest" and word.startswith("@"):
                raise _refused(word, runner, "would read options from a file", "Pass the options themselves.")
            spellings = _spellings(runner, word, following)
            for (why, step), names in tables:
                if any(_is_spelt(runner, name, spellings) for name in names.split()):
                    raise _refused(word.partition("=")[0], runner, why, step)


def may_narrow(args: list[str]) -> bool:
    options = [word for word in args if word.startswith("-")]
    return bool(args) and not (options and all(map(_KEEPS_ALL_TESTS.fullmatch, options)))


def updates_snapshots(args: list[str]) -> bool:
    return any(map(_UPDATES.fullmatch, args))


def snapshot_args(runner: str, failure: Failure) -> str:
    """The option that accepts what this failure got as the new snapshot. Empty for any other failure."""
    if runner == "pytest":
        for pattern, option in _PYTEST_SNAPSHOTS.items():
            if re.search(pattern, f"{failure.message[:2000]}\n{failure.source}"):
                return option
    headline = failure.message.partition("\n")[0]
    is_snapshot = _JAVASCRIPT_SNAPSHOT.search(headline) or ".snapshot(" in failure.source
    return _SNAPSHOT_ARGS.get(runner, "") if is_snapshot else ""


def _spellings(runner: str, word: str, following: str) -> set[str]:
    """The forms in which the tables could name this word."""
    if not word.startswith("-"):
        return set()
    spellings = {word, word.partition("=")[0], word + following}
    if runner == "go":
        return spellings | {re.sub(r"^--?(?:test\.)?", "-", each) for each in spellings}
    if runner == "pytest" and (joined := re.fullmatch(r"-([xvqslfh]+)", word)):
        spellings |= {f"-{letter}" for letter in joined[1]}
    if word.startswith("--"):  # --watchAll is --watch-all
        spellings |= {re.sub(r"[A-Z]", r"-\g<0>", each).lower() for each in spellings}
    return spellings


def _is_spelt(runner: str, name: str, spellings: set[str]) -> bool:
    if runner == "django":  # it takes any start of an option's name
        return any(len(each) > 3 and name.startswith(each) for each in spellings) or name in spellings
    return name in spellings


def _refused(option: str, runner: str, why: str, step: str) -> DevtoolsError:
    return DevtoolsError(
        "invalid_arguments", f"`{option[:80]}` cannot be passed to {runner}: it {why}.", step
    )
