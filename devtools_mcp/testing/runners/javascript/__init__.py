"""The runners for JavaScript, as the project's own test script starts them.

The package manager runs the script, with all its steps. The guest's side is guest/javascript/script_main.cjs.
"""

import contextlib
import json
import os
from dataclasses import replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.testing.options import may_narrow
from devtools_mcp.testing.report import Report
from devtools_mcp.testing.runners.javascript import browsers, scripts
from devtools_mcp.testing.runners.javascript.results import JavaScriptResults
from devtools_mcp.testing.runners.registry import RUNNERS, is_javascript
from devtools_mcp.testing.runners.runner import ResultParser, Selection, Suite
from devtools_mcp.toolchains import node, node_managers
from devtools_mcp.toolchains.installs import joined, program_in, project_folders, real
from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.programs import build_environment, find_program
from devtools_mcp.toolchains.toolchain import Toolchain
from devtools_mcp.toolchains.versions import parse_version

PLUGINS = Path(__file__).resolve().parents[3] / "guest" / "javascript"

# The runners that are packages: its name, the oldest version that works, and the command that tests.
_PACKAGES = {
    "vitest": ("vitest", (1,), []),
    "jest": ("jest", (27,), []),
    "mocha": ("mocha", (8,), []),
    "playwright": ("@playwright/test", (1, 40), ["test"]),
}
# Where bun runs our own scripts, for want of Node.js, it must not load the project's settings for them.
_BUN_ALONE = ["--no-env-file", f"--config={os.devnull}"]
# A task runner would replay the output of an earlier run, in which we could follow no test.
_NO_REPLAYS = {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "WIREIT_CACHE": "none"}


def toolchain(root: Path, suite: Suite) -> Toolchain:
    runner = _installed_runner(root, suite)
    if suite.runner == "bun":
        return _bun_toolchain(root, suite)
    found = node.find_node(root, suite.directory)
    description = f"{runner} on {found.description}" if runner else found.description
    notes = [*found.notes, *_what_is_not_run(root, suite)]
    others = find_program(root, suite.directory, "node", suite.python)  # a script may call any toolchain
    return joined(replace(found, description=description, notes=notes), others, *browsers.of(root, suite))


def cached(suite: Suite) -> list[str]:
    return []


def command(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection) -> Command:
    root = Path(sandbox.policy.root)
    manager = _manager(root, suite)
    manifest = scripts.own_manifest(root / suite.directory)
    has_script = manager and scripts.has_script(manifest, suite.script)
    modules = node.module_folders(root, project_folders(root, suite.directory))
    every_runner = [name for name in RUNNERS if is_javascript(name)]
    packages = [suite, *suite.members] if suite.has_own_tests else suite.members
    request = {
        "root": sandbox.root,
        "cache": sandbox.cache,
        "ids": [] if suite.directory in selection.ids else selection.ids,
        "name": selection.name,
        "list": selection.list_only,
        "fail_fast": selection.fail_fast,
        "args": {suite.runner: selection.args},
        "narrowed": may_narrow(selection.args),
        "nested": suite.nested,
        "top": suite.directory,
        "script": [manager, "run", suite.script] if has_script else None,
        "opaque": not suite.members and not scripts.names_a_runner(manifest),
        "runners": [suite.runner] if suite.is_declared else every_runner,
        "packages": [_ways_to_run(sandbox, package, manager, toolchain) for package in packages],
        # Otherwise a test without its snapshot would write one that is thrown away, and pass every time.
        "write_snapshots": any("snap" in pattern for pattern in sandbox.policy.keep),
        "linked_modules": bool(modules) and not real(modules[0]).is_relative_to(root),
    }
    sandbox.put("request.json", json.dumps(request).encode())
    sandbox.put("marks.jsonl", b"")
    defaults = build_environment(sandbox.cache, sandbox.policy.network)
    env = {"DEVTOOLS_EXCHANGE": sandbox.exchange, "DEVTOOLS_COMMON": str(PLUGINS / "common.cjs")}
    runtime_options = _BUN_ALONE if Path(toolchain.program).stem == "bun" else []
    argv = [toolchain.program, *runtime_options, str(PLUGINS / "script_main.cjs")]
    return Command(argv, suite.directory, env | _NO_REPLAYS, defaults=defaults)


def parser(
    sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain, selection: Selection, report: Report
) -> ResultParser:
    return JavaScriptResults(sandbox, report, suite, selection)


def _bun_toolchain(root: Path, suite: Suite) -> Toolchain:
    bun = find_program(root, suite.directory, "bun", suite.python)
    try:
        program = node.find_node(root, suite.directory).program
    except DevtoolsError:
        program = bun.program
    return replace(bun, program=program, notes=[*bun.notes, *_what_is_not_run(root, suite)])


def _installed_runner(root: Path, suite: Suite) -> str:
    """Its name and version. Raises if it is missing: in a workspace, if it is missing in every package."""
    errors = []
    for package in (suite, *suite.members):
        try:
            return _name_and_version(root, package)
        except DevtoolsError as error:
            errors.append(error)
    raise errors[-1]


def _name_and_version(root: Path, suite: Suite) -> str:
    if suite.runner not in _PACKAGES:
        return ""
    _, oldest, _ = _PACKAGES[suite.runner]
    manifest = manifest_of(_package_of(root, suite))
    version = str(manifest.get("version"))[:30]
    if parse_version(version) < oldest:
        raise DevtoolsError(
            "runner_missing",
            f"{suite.runner} {version} is too old ({'.'.join(map(str, oldest))} or later is needed).",
            "Run it with run_program or upgrade it with install_packages, if you have those tools. "
            "A person can give the suite an `argv` and a JUnit `report` in devtools.toml.",
        )
    return f"{suite.runner} {version}"


def _package_of(root: Path, suite: Suite) -> Path:
    name, _, _ = _PACKAGES[suite.runner]
    if suite.runner == "playwright":  # the library has the same runner in it
        with contextlib.suppress(DevtoolsError):
            return node.find_package(root, suite.directory, "playwright")
    return node.find_package(root, suite.directory, name)


def _manager(root: Path, suite: Suite) -> str:
    """The project's own, or else npm, which runs scripts much as the others do. Empty if neither is there."""
    choice = node_managers.chosen_manager(project_folders(root, suite.directory))
    if suite.runner == "bun" and choice.name in ("npm", "bun"):  # npm is only the default
        return "bun"
    lacks_its_files = choice.name == "yarn" and not choice.folder.is_relative_to(root)
    if not lacks_its_files and node_managers.find_manager(root, choice.name, choice):
        return choice.name
    beside_node = program_in(Path(node.find_node(root, suite.directory).program).parent, "npm")
    return "npm" if beside_node or node_managers.find_manager(root, "npm", choice) else ""


def _what_is_not_run(root: Path, suite: Suite) -> list[str]:
    folders = project_folders(root, suite.directory)
    notes = []
    if scripts.has_script(scripts.own_manifest(folders[0]), suite.script):
        wanted, manager = node_managers.chosen_manager(folders).name, _manager(root, suite)
        if not manager:
            notes.append(f"{wanted} was not found, so the `{suite.script}` script and its steps are not run.")
        elif manager not in (wanted, "bun"):
            notes.append(f"{wanted} was not found or cannot be used here, so npm runs the script.")
    if suite.is_declared or not suite.directory:  # a detected suite below the root is run from the top
        above = [folder for folder in folders[1:] if scripts.prepares_tests(scripts.own_manifest(folder))]
        if above:
            notes.append(f"The steps before the tests in {above[0] / 'package.json'} are not run.")
    return notes


def _ways_to_run(
    sandbox: SandboxPaths, suite: Suite, manager: str, toolchain: Toolchain
) -> dict[str, object]:
    """The commands to try in turn, for the tests of a package that the first script did not reach."""
    manifest = scripts.own_manifest(Path(sandbox.policy.root, suite.directory))
    names = [suite.script] if scripts.has_script(manifest, suite.script) else []
    if suite.script == "test" and scripts.find_runner(manifest, suite.runner, ["test:unit"]).runner:
        names.append("test:unit")
    commands = [{"argv": [manager, "run", name], "direct": False} for name in names if manager]
    commands.append({"argv": _runner_alone(sandbox, suite, toolchain), "direct": True})
    return {"folder": suite.directory, "commands": commands}


def _runner_alone(sandbox: SandboxPaths, suite: Suite, toolchain: Toolchain) -> list[str]:
    if suite.runner == "bun":
        return ["bun", "test"]
    if suite.runner not in _PACKAGES:
        manifest = scripts.own_manifest(Path(sandbox.policy.root, suite.directory))
        return [toolchain.program, *scripts.typescript_options(manifest), "--test"]
    _, _, command = _PACKAGES[suite.runner]
    try:
        package = _package_of(Path(sandbox.policy.root), suite)
    except DevtoolsError:  # in one package of a workspace; starting it will say so
        return [suite.runner]
    # pnpm's shim sets NODE_PATH, by which tests find hoisted packages.
    modules = next(folder for folder in package.parents if folder.name == "node_modules")
    shim = modules / ".bin" / suite.runner
    if os.name != "nt" and shim.is_file() and not shim.is_symlink():
        return [_in_sandbox(sandbox, shim), *command]
    programs = manifest_of(package).get("bin")  # one path, or a table of them
    program = programs.get(suite.runner) if isinstance(programs, dict) else programs
    return [toolchain.program, _in_sandbox(sandbox, package / str(program)), *command]


def _in_sandbox(sandbox: SandboxPaths, path: Path) -> str:
    relative = sandbox.relative(str(path))
    return os.path.join(sandbox.root, relative) if relative else str(path)
