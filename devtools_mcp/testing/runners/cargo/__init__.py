"""`cargo test`. events.py reads what it prints."""

import itertools
import os
import posixpath
import re
from pathlib import Path

from devtools_mcp.sandbox import disk
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.cargo.events import CargoResults
from devtools_mcp.testing.runners.cargo.targets import Choice, choice_for, has_own_harness
from devtools_mcp.testing.runners.places import source_of
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.toolchains.programs import build_environment
from devtools_mcp.toolchains.rust import find_cargo
from devtools_mcp.toolchains.toolchain import Toolchain, table_at, toml_of

_FILTER = re.compile(r"[\w:][\w:./#-]*")  # rustdoc splits its arguments at spaces, and expands @file
_NOTHING = "no-test-has-this-name"
_MAX_FILTERS = 2000


def toolchain(root: Path, suite: Suite) -> Toolchain:
    return find_cargo(root, suite.directory)


def cached(suite: Suite) -> list[str]:
    return [posixpath.join(suite.directory, "target")]


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    choices = [choice_for(sandbox, suite.directory, test) for test in selection.ids] or [Choice()]
    argv = [toolchain.program, "test", "--offline", "--message-format=json"]
    argv += _targets(sandbox, suite, choices)
    if not selection.fail_fast:
        argv.append("--no-fail-fast")
    for_cargo = list(itertools.takewhile(lambda word: word != "--", selection.args))
    argv += [*for_cargo, "--", *selection.args[len(for_cargo) + 1 :]]
    if selection.list_only:
        argv.append("--list")
    elif not has_own_harness(sandbox, suite.directory):
        # Only this format says when a test starts, and tells of a failure before its binary ends.
        argv += ["-Zunstable-options", "--format=json"]
        if (selection.ids or selection.name) and "--show-output" not in argv:
            argv.append("--show-output")  # of passing tests
    argv += _filters(choices, selection.name)
    [target] = cached(suite)
    # With no sandbox, nothing puts the private folder in the project's place.
    private = disk.cached_folders(sandbox.policy) if sandbox.policy.backend == "off" else {}
    env = {
        "CARGO_TARGET_DIR": private.get(target) or os.path.join(sandbox.root, target),
        "CARGO_TERM_QUIET": "false",
        "CARGO_TERM_VERBOSE": "false",
    }
    defaults = build_environment(sandbox.cache, sandbox.policy.network)
    return Command(argv, suite.directory, env, defaults=defaults)


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return CargoResults(sandbox, report, suite, selection)


def _tests_whole_workspace(text: str) -> bool:
    manifest = toml_of(text)
    if text and not manifest:  # cargo may know newer TOML than we do, and no member must go untested
        return True
    return "workspace" in manifest and "default-members" not in table_at(manifest, "workspace")


def _targets(sandbox: SandboxPaths, suite: Suite, choices: list[Choice]) -> list[str]:
    if all(choice.packages for choice in choices):
        words = [f"--package={name}" for choice in choices for name in choice.packages]
    else:
        manifest = source_of(sandbox, posixpath.join(suite.directory, "Cargo.toml"))
        words = ["--workspace"] if _tests_whole_workspace(manifest) else []
    flags = {flag for choice in choices for flag in choice.flags}
    can_be_combined = "--doc" not in flags or len(flags) == 1
    if can_be_combined and all(choice.flags for choice in choices):
        words += sorted(flags)
    return list(dict.fromkeys(words))


def _filters(choices: list[Choice], name: str) -> list[str]:
    exact = all(choice.exact for choice in choices)
    filters = [choice.filter for choice in choices]
    if exact:
        filters = [each for each in filters if name.casefold() in each.casefold()] or [_NOTHING]
    elif name:
        filters = [name]
    if "" in filters or len(filters) > _MAX_FILTERS:
        return []
    safe = [each if _FILTER.fullmatch(each) else _NOTHING for each in dict.fromkeys(filters)]
    return ["--exact", *safe] if exact else safe
