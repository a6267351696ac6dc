"""What to write in devtools.toml for a project in which no suite was detected."""

import json
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.testing.runners.javascript.scripts import prepares_tests, script_with
from devtools_mcp.testing.runners.registry import RUNNERS
from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.toolchain import table_at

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
    known = _mocha(root) or _by_marker_file(root)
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


def _mocha(root: Path) -> tuple[list[str], str] | None:
    """The project's own command, with another reporter."""
    manifest = manifest_of(root)
    script = script_with(manifest, "mocha")
    if not script:
        return None
    dropped = script.options(("-R", "--reporter"), "-w|--watch|-b|--bail|--exit")
    start = script.words.index("mocha")
    own = [word for word in script.words[start:] if word not in dropped]
    text = str(table_at(manifest, "scripts").get("test"))
    ends_with_mocha = "mocha" in text.rpartition("&&")[2].split()
    if (start or prepares_tests(manifest)) and ends_with_mocha and not dropped:
        own = ["npm", "test", "--"]  # with its wrappers, and the steps before it
    # Without --exit, a server that a failing test leaves open keeps mocha alive.
    return [*own, "--exit", "--reporter=xunit", "--reporter-option", "output={report}", "{path}"], ""


def _table(argv: list[str], report: str) -> str:
    table = f"[tests.suites.main]\nargv = {json.dumps(argv, ensure_ascii=False)}"
    return f'{table}\nreport = "{report}"' if report else table
