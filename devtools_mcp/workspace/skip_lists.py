"""The folders that walks of the project leave out, and why the lists differ.

The JUnit reader keeps a list of its own (guest/junit/sources.py), as it cannot import from here.
"""

import re

# Walks of the whole tree. These decide what the sandbox hides, so they skip as little as they can.

# Not the project's own files. A Python environment can have any name: walk.py tells it by its content.
INSTALLED = frozenset({".git", "node_modules"})
CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"})
# Other people's code: many files, often hard links, and none of the user's secrets.
PACKAGES = frozenset({"node_modules", "site-packages"})
# The parts of a Python environment in which secret files are not looked for.
ENVIRONMENT_LIBRARIES = re.compile(r"\.git|node_modules|site-packages|(?:python|pypy)\d\.\d+t?")
# Editors and the system write these in the background, so a change to one is not an edit.
WRITTEN_IN_BACKGROUND = CACHES | {".git", ".DS_Store"}

# Detection. A wrong find misleads, and a setting can name what was missed, so these skip much more.

VENDORED = PACKAGES | {"vendor", "third_party"}
_BUILD_OUTPUT = frozenset({"target", "build", "dist"})
_TEST_DATA = frozenset({"test", "tests", "testdata", "fixtures", "example", "examples"})
_NOT_PROJECT_CODE = VENDORED | _BUILD_OUTPUT | _TEST_DATA | {"venv", "__pycache__"}

_WITHOUT_CHECKS = re.compile(r"[._].*|env|third.party|docs?|samples?|templates?|benchmarks?")
_WITHOUT_SUITES = re.compile(
    r""".*\.egg-info | \{\{.*
    | (?:.*[_-])? (?:examples?|samples?|demos?|fixtures?|templates?|docs?|tests?|test[_-]?data)
    | testing | specs? | e2e | documentation | benches | fuzz | playgrounds?
    | bower_components | vendored | thirdparty | external
    | out | coverage | tmp | static | assets | public""",
    re.VERBOSE,
)


def is_skipped_for_migrations(name: str) -> bool:
    """The shortest list, because migrations can lie deep inside an application, under almost any name."""
    return name.startswith(".") or name in _NOT_PROJECT_CODE or name == "out"


def is_skipped_for_checks(name: str) -> bool:
    """Whether a folder of this name is unlikely to be a package with linters of its own."""
    name = name.lower()
    return name in _NOT_PROJECT_CODE or bool(_WITHOUT_CHECKS.fullmatch(name))


def is_skipped_for_suites(name: str) -> bool:
    """Stricter than for checks: a person reviews proposed checks, while a detected suite simply runs."""
    return is_skipped_for_checks(name) or bool(_WITHOUT_SUITES.fullmatch(name.lower()))


def is_skipped_by_go(name: str) -> bool:
    """What `go test ./...` leaves out, and node_modules."""
    return name.startswith((".", "_")) or name in ("vendor", "testdata", "node_modules")
