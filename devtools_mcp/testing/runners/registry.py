"""The test runners. Each is imported only when a suite needs it."""

import importlib
from typing import cast

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.testing.runners.runner import Runner

_PYTHON = (".py",)
_JAVASCRIPT = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")

# Runner -> the endings of its test files. Its module here has its name; JavaScript runners share one.
RUNNERS: dict[str, tuple[str, ...]] = {
    "pytest": _PYTHON,
    "unittest": _PYTHON,
    "django": _PYTHON,
    "vitest": _JAVASCRIPT,
    "jest": _JAVASCRIPT,
    "node": _JAVASCRIPT,
    "mocha": _JAVASCRIPT,
    "playwright": _JAVASCRIPT,
    "bun": _JAVASCRIPT,
    "go": (".go",),
    "cargo": (".rs",),
    "junit": (),
}


def is_javascript(runner: str) -> bool:
    return RUNNERS.get(runner) == _JAVASCRIPT


def runner_named(name: str) -> Runner:
    if name not in RUNNERS:
        raise DevtoolsError(
            "invalid_settings",
            f"There is no runner `{name[:40]}`.{did_you_mean(name, RUNNERS)}",
            f"In devtools.toml, a person can set `runner` to one of: {', '.join(RUNNERS)}.",
        )
    module = "javascript" if is_javascript(name) else name
    return cast(Runner, importlib.import_module(f"devtools_mcp.testing.runners.{module}"))
