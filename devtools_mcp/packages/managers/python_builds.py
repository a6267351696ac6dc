"""Builds the project itself, and packages that come only as source. They get no network and no store."""

import contextlib
import json
import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.packages import trees
from devtools_mcp.packages.managers import python_env, source_needs
from devtools_mcp.packages.managers.python_build_needs import requires_of
from devtools_mcp.packages.model import Build, Package, Prepared
from devtools_mcp.packages.originals import Originals, invalid_file
from devtools_mcp.packages.plans import Plan, digest_of
from devtools_mcp.packages.stage import Stage, StepFailed
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Process
from devtools_mcp.storage import private_folder
from devtools_mcp.text import few, parse_toml
from devtools_mcp.toolchains.toolchain import Toolchain, table_at

_RUNNER = str(Path(__file__).resolve().parents[2] / "guest/packages/build.py")

# Installs requirements under a prefix, with the network, and says which packages those were.
Fetch = Callable[[list[str], Path], set[Package]]
# The argv that builds, given the Python that has the build requirements and the prefix to install under.
Installer = Callable[[str, Path], list[str]]


def pyproject_of(originals: Originals, folder: str) -> dict[str, Any]:
    path = posixpath.join(folder, "pyproject.toml")
    try:
        pyproject = parse_toml(originals.text(path))
        _check_types(pyproject)
    except ValueError as error:
        raise invalid_file(path, error) from None
    return pyproject


def _check_types(pyproject: dict[str, Any]) -> None:
    """Of the entries that are read without a further check."""
    project = table_at(pyproject, "project")
    extras = table_at(project, "optional-dependencies")
    expected: list[tuple[dict[str, Any], list[str], type, str]] = [
        (pyproject, ["project", "tool"], dict, "a table"),
        (table_at(pyproject, "tool"), ["uv"], dict, "a table"),
        (project, ["name"], str, "a string"),
        (project, ["dynamic", "dependencies"], list, "a list"),
        (extras, list(extras), list, "a list"),
    ]
    for table, keys, kind, in_words in expected:
        for key in keys:
            if key in table and not isinstance(table[key], kind):
                raise ValueError(f"`{key}` must be {in_words}")


def has_dynamic_dependencies(project: dict[str, Any]) -> bool:
    dynamic = set(map(str, project.get("dynamic", [])))
    return "dependencies" in dynamic or "optional-dependencies" in dynamic


def requires_in(originals: Originals, folder: str) -> list[str]:
    """What the build of one of the project's folders needs."""
    pyproject_of(originals, folder)  # refuses one that cannot be read
    return requires_of(lambda name: originals.text(posixpath.join(folder, name)))


def fetch_tools(
    stage: Stage, prepared: Prepared, requires: list[str], fetch: Fetch, chosen_by: set[Package]
) -> str:
    """The folder that holds these build requirements. They need no approval if `chosen_by` is accepted."""
    folder = stage.folder / "tools" / digest_of(requires)[:12]
    if not folder.exists():
        private_folder(folder)
        packages = fetch(requires, folder) if requires else set()
        prepared.packages |= packages
        prepared.unpacked |= {package.name for package in packages}
        prepared.resolved.append((chosen_by, packages))
    return str(folder)


@contextlib.contextmanager
def built(
    stage: Stage, plan: Plan, toolchain: Toolchain, installer: Installer, recorder: Recorder
) -> Iterator[list[str]]:
    """`toolchain` starts the base Python, and shows the manager too."""
    environment = stage.tree / plan.environments[0]
    real = stage.originals.top / plan.environments[0]
    notes = []
    views = []
    with contextlib.ExitStack() as sandboxes:
        for number, build in enumerate(plan.builds):
            is_own = not os.path.isabs(build["source"])
            prefix = private_folder(stage.folder / "built" / str(number))
            process = _build(stage, plan, build, toolchain, installer, prefix, sandboxes)
            made = python_env.distributions(prefix)
            if not made:
                raise StepFailed("install_failed", f"The build of {build['name']} installed nothing.")
            if not is_own:
                source_needs.check(
                    stage, build["name"], Path(build["source"]), next(iter(made.values())).info
                )
            (prefix / ".lock").unlink(missing_ok=True)  # uv's own
            moved = python_env.take_in(prefix, environment, real)
            if process.paths.is_relocated:
                copied_to = process.paths.root.removesuffix(process.paths.policy.root)
                for spelling in {copied_to, quote(copied_to)}:  # one record has it as a URL
                    trees.replace_text(moved, f"{spelling}/", "/")
            if is_own:
                views.append(process.view)
                names = [path.name for path in moved if path.parent.suffix != ".dist-info"]
                notes.append(f"The build of {build['name']} put into the environment: {few(names, 8)}.")
        yield notes
        for view in views:  # only now, when the new manifests in them are no longer a change
            recorder.add(view)


def _build(
    stage: Stage,
    plan: Plan,
    build: Build,
    toolchain: Toolchain,
    installer: Installer,
    prefix: Path,
    sandboxes: contextlib.ExitStack,
) -> Process:
    tools, source = build["tools"], build["source"]
    is_own = not os.path.isabs(source)
    policy = stage.with_project() if is_own else stage.without_project(stage.policy)
    shown = [tools, str(private_folder(stage.files))] if is_own else [tools, source]
    step = f"Building {build['name']}"
    policy = replace(policy, read=shown, write=[str(prefix)])
    process = sandboxes.enter_context(stage.running(policy, toolchain, step))

    top = process.paths.directory(stage.wish.top) if is_own else process.paths.root
    venv = f"{process.paths.temp}/build-environment"
    target = os.path.normpath(os.path.join(top, source))
    orders = {
        "copy": {str(stage.files / path): f"{top}/{path}" for path in plan.files} if is_own else {},
        "venv": venv,
        "tools": tools,
        "argv": [*installer(f"{venv}/bin/python", prefix), *(["-e"] if build["editable"] else []), target],
    }
    argv = [toolchain.program, "-I", _RUNNER, process.paths.put("build.json", json.dumps(orders).encode())]
    stage.follow(process, toolchain, Command(argv, env={"NO_COLOR": "1"}), step)
    return process
