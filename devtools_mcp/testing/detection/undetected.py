"""What to write in devtools.toml for a project in which no suite was detected."""

import json
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.testing.runners.registry import RUNNERS

_GRADLE = ["gradle", "--offline", "--no-daemon", "cleanTest", "test"], "**/test-results/test/TEST-*.xml"
_PHPUNIT = ["vendor/bin/phpunit", "--log-junit", "{report}", "{path}"], ""
_ONLY_IN_SETTINGS = ("--log-junit", "{report}", "{path}")
# A file that gives a runner away -> its argv, and its report's path unless the argv takes {report}.
_KNOWN = {
    "pom.xml": (["mvn", "-B", "-o", "test"], "**/surefire-reports/TEST-*.xml"),
    "build.gradle": _GRADLE,
    "build.gradle.kts": _GRADLE,
    "phpunit.xml": _PHPUNIT,
    "phpunit.xml.dist": _PHPUNIT,
}


def nothing_detected(root: Path) -> DevtoolsError:
    """The editor profiles keep an agent from editing devtools.toml, so it is told what it can do alone."""
    known = _by_marker_file(root)
    if known:
        argv = [word for word in known[0] if word not in _ONLY_IN_SETTINGS]
        step = (
            f"Run the tests with run_program(argv={json.dumps(argv)}), if you have that tool. "
            f"A person can add this to devtools.toml:\n{_table(*known)}"
        )
    else:
        others = ", ".join(name for name in RUNNERS if name not in ("pytest", "junit"))
        step = (
            "Run the project's own test command with run_program, if you have that tool. "
            "A person can add a suite to devtools.toml:\n"
            f'[tests.suites.main]\nrunner = "pytest"  # or {others}\n'
            'directory = "."\nFor any other runner, give a command that writes JUnit XML to {report}:\n'
            + _table(["PROGRAM", "--junit-xml", "{report}"], "")
        )
    return DevtoolsError("no_tests", "No test suite was detected in this project.", step)


def _by_marker_file(root: Path) -> tuple[list[str], str] | None:
    for name, known in _KNOWN.items():
        if (root / name).is_file():
            return known
    return None


def _table(argv: list[str], report: str) -> str:
    table = f"[tests.suites.main]\nargv = {json.dumps(argv, ensure_ascii=False)}"
    return f'{table}\nreport = "{report}"' if report else table
