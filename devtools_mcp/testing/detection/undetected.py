"""What to write in devtools.toml for a project in which no suite was detected."""

import json
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.testing.runners.registry import RUNNERS

# The editor profiles keep an agent from editing that file.
_WHO = "Ask a person to add"
_GRADLE = ["gradle", "--offline", "--no-daemon", "cleanTest", "test"], "**/test-results/test/TEST-*.xml"
_PHPUNIT = ["vendor/bin/phpunit", "--log-junit", "{report}", "{path}"], ""
# A file that gives a runner away -> its argv, and its report's path unless the argv takes {report}.
_KNOWN = {
    "pom.xml": (["mvn", "-B", "-o", "test"], "**/surefire-reports/TEST-*.xml"),
    "build.gradle": _GRADLE,
    "build.gradle.kts": _GRADLE,
    "phpunit.xml": _PHPUNIT,
    "phpunit.xml.dist": _PHPUNIT,
}


def nothing_detected(root: Path) -> DevtoolsError:
    known = _by_marker_file(root)
    if known:
        step = f"{_WHO} this to devtools.toml:\n{_table(*known)}"
    else:
        others = ", ".join(name for name in RUNNERS if name not in ("pytest", "junit"))
        step = (
            f'{_WHO} one to devtools.toml:\n[tests.suites.main]\nrunner = "pytest"  # or {others}\n'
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
