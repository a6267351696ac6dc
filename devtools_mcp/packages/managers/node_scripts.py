"""Runs install scripts: a package's on the stage, and the project's own like any other of its programs."""

import graphlib
import os
import posixpath
from dataclasses import replace
from pathlib import Path

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import trees
from devtools_mcp.packages.managers import node_project, node_settings
from devtools_mcp.packages.managers.node_project import Module
from devtools_mcp.packages.plans import Plan
from devtools_mcp.packages.stage import Stage, StepFailed
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.storage import remove_tree
from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.node import find_node
from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.programs import build_environment, find_program
from devtools_mcp.toolchains.toolchain import table_at

_EVENTS = ("preinstall", "install", "postinstall")
_OWN_EVENTS = (*_EVENTS, "prepare")


class ScriptFailed(StepFailed):
    def __init__(self, folder: str, label: str, output: str) -> None:
        super().__init__("install_failed", f"The install script of {label} failed.", output)
        self.folder = folder


def with_scripts(stage: Stage, before: dict[str, Module], after: dict[str, Module]) -> dict[str, str]:
    """The newly unpacked packages that have any, each after those that it depends on."""
    found = {
        folder: module
        for folder, module in sorted(after.items())
        if before.get(folder) != module and _commands(stage.tree / folder)
    }
    needs = {}
    for folder in found:
        names = table_at(manifest_of(stage.tree / folder), "dependencies")
        needs[folder] = [other for other, module in found.items() if module.name in names]
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError:
        order = list(found)
    return {folder: f"{found[folder].name} {found[folder].version}" for folder in order}


def are_off(stage: Stage) -> bool:
    return node_settings.setting(stage.originals, stage.wish.manager, "ignore-scripts") == "true"


def run_packages_scripts(stage: Stage, plan: Plan, network_policy: Policy) -> None:
    if not plan.scripts:
        return
    trees.unshare(stage.tree)
    npm = node_project.toolchain_for(stage, "npm")
    env = {"npm_config_update_notifier": "false", "NO_COLOR": "1", "INIT_CWD": str(stage.tree)}
    prefix = Path(find_node(stage.job.root, stage.wish.top).program).parent.parent
    if (prefix / "include/node").is_dir():  # or node-gyp would download the headers
        env["npm_config_nodedir"] = str(prefix)
        npm = replace(npm, read=installs.existing([*map(Path, npm.read), prefix / "include/node"]))
    for folder, label in plan.scripts.items():
        policy = network_policy if folder == plan.with_network else stage.policy
        policy = replace(stage.without_project(policy), write=[str(stage.tree)])
        place = stage.tree / folder
        for words in _commands(place):
            command = Command([npm.program, "--prefix", str(place), *words], str(place), env)
            try:
                stage.run(policy, npm, command, f"Running the install script of {label}")
            except StepFailed as failure:
                if failure.code != "install_failed":
                    raise
                raise ScriptFailed(folder, label, failure.output) from None
    remove_tree(stage.folder / "cache")


def run_own_scripts(stage: Stage, recorder: Recorder) -> list[str]:
    """After the install, on a view of the project, so that what they write is a change set. Gives notes."""
    if not stage.wish.is_sync or are_off(stage):  # as with the managers themselves
        return []
    notes = []
    for folder in reversed(node_project.members_of(stage.originals)):
        scripts = table_at(node_project.manifest_in(stage.originals, folder), "scripts")
        for event in filter(scripts.get, _OWN_EVENTS):
            where = posixpath.join(stage.wish.top, folder).rstrip("/")
            name = f"`{event}` of {posixpath.join(where, 'package.json')}"
            try:
                _run_own(stage, where, event, name, recorder)
            except (StepFailed, DevtoolsError):
                notes.append(f"The script {name} FAILED or was stopped; read_job_output says why.")
    return notes


def _run_own(stage: Stage, directory: str, event: str, name: str, recorder: Recorder) -> None:
    toolchain = find_program(stage.job.root, directory, stage.wish.manager)
    step = f"Running {name}"
    with stage.running(stage.with_project(), toolchain, step) as process:
        defaults = build_environment(process.paths.cache)
        # Or `run install` would run `preinstall` and `postinstall` a second time.
        env = {"npm_config_ignore_scripts": "true", "npm_config_enable_pre_post_scripts": "false"}
        command = Command(
            [toolchain.program, "run", event], directory, env if event == "install" else {}, [], defaults
        )
        stage.follow(process, toolchain, command, step)
        recorder.add(process.view)


def _commands(package: Path) -> list[list[str]]:
    """npm's arguments for each script. With --ignore-scripts it runs just the one that is named."""
    manifest = manifest_of(package)
    events = list(filter(table_at(manifest, "scripts").get, _EVENTS))
    commands = [["run", event, "--ignore-scripts"] for event in events]
    builds_itself = "install" in events or "preinstall" in events or manifest.get("gypfile") is False
    if os.path.isfile(package / "binding.gyp") and not builds_itself:
        commands.insert(0, ["exec", "--call", "node-gyp rebuild"])
    return commands
