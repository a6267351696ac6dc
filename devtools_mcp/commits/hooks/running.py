"""Runs a commit's hooks in the sandbox. Only the message and a change set come out of it."""

import json
import os
from dataclasses import replace

from devtools_mcp.changes.model import parents_of
from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.commands.execute import latest_line
from devtools_mcp.commits.hooks import git_dir, pre_commit, verdict, view
from devtools_mcp.commits.hooks.finding import Hooks
from devtools_mcp.commits.hooks.programs import toolchain_for
from devtools_mcp.commits.spec import CommitFields, CommitSpec
from devtools_mcp.commits.staging import Staged
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.confined import GUESTS, Git
from devtools_mcp.git.refs import Head
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.caches import bytecode
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.toolchains.programs import build_environment, cached_folders
from devtools_mcp.workspace.scan import scan

MAX_MESSAGE_BYTES = 1 << 20

_MESSAGE_FILE = "COMMIT_EDITMSG"


def run_hooks(
    fields: CommitFields,
    job: RunningJob,
    spec: CommitSpec,
    git: Git,
    hooks: Hooks,
    head: Head,
    staged: Staged,
    message: bytes,
) -> bytes | None:
    """The message as the hooks left it. None if they stop the commit: `fields` then says why."""
    assert spec.policy.backend != "off", "the view's .git is rewritten, so it must be a throwaway one"
    checkout = spec.checkout
    project_scan = scan(str(job.root), spec.policy.hide, spec.policy.reveal)
    policy = view.of_checkout(git, hooks, spec.policy, project_scan)
    tracked = git_dir.prepare_index(git, staged.tree)
    hidden = set((scan(policy.root, policy.hide) if checkout.prefix else project_scan).hidden)
    git_dir.mark_absent(git, [path for path in tracked if hidden and hidden & {path, *parents_of(path)}])
    installed = pre_commit.find_installed(checkout.repository.top)

    def command(paths: SandboxPaths) -> Command:
        git_dir.create(paths, spec, git, head)
        commands = _commands(paths, spec, hooks, paths.put(_MESSAGE_FILE, message))
        request = {"git": str(checkout.program), "tree": staged.tree, "hooks": commands}
        paths.put("hooks.json", json.dumps(request).encode())
        env = {name: value for name, value in spec.identity.items() if name.startswith("GIT_AUTHOR_")}
        env |= {"GIT_INDEX_FILE": os.path.join(paths.exchange, "index")}
        env |= {"GIT_EDITOR": ":", **pre_commit.private_store(paths, installed)}
        argv = [own_python()[0], "-I", "-S", str(GUESTS / "hooks.py"), paths.exchange]
        return Command(argv, env=env, defaults=build_environment(paths.cache, policy.network))

    def report_progress() -> StopReason | None:
        job.progress(f"Hooks: {latest_line(job)}")
        return job.stop_reason()

    shown = pre_commit.folders_to_show(job.root, installed)
    toolchain = toolchain_for(checkout, hooks, spec.python)
    recorder = Recorder(job, spec.scope)
    with sandboxed.start(sandboxed.Request(_full(policy, spec, shown), command, toolchain)) as process:
        status = job.watch(process, should_stop=report_progress)
        part = view.ProjectPart(process.view, checkout.prefix, project_scan)
        if status.reached_its_end:
            recorder.add(part)
        edited_message = process.paths.get(_MESSAGE_FILE, MAX_MESSAGE_BYTES + 1) or b""
        run = verdict.Run(process, status, recorder, part.outside, set(tracked), hooks)
        may_go_on = verdict.judge(fields, job, spec, run)
    if not may_go_on:
        bytecode.drop_stale(process.paths, everything=True)  # it may be of edits that are never applied
        return None
    if len(edited_message) > MAX_MESSAGE_BYTES:
        fault = f"Nothing was committed: a hook made the message longer than {MAX_MESSAGE_BYTES >> 20} MB."
        raise DevtoolsError("too_large", fault, "A person can commit in a terminal.")
    return edited_message


def _full(policy: Policy, spec: CommitSpec, shown: list[str]) -> Policy:
    checkout = spec.checkout
    cached = [checkout.prefix + folder for folder in cached_folders(checkout.root, "")]
    read = [*policy.read, *own_python()[1], *checkout.policy.read, *shown]
    return replace(policy, read=read, cached=cached, renames_folders=True)


def _commands(paths: SandboxPaths, spec: CommitSpec, hooks: Hooks, message_file: str) -> list[list[str]]:
    source = ["message"] if spec.message else ["commit", "HEAD"]
    arguments = {"prepare-commit-msg": [message_file, *source], "commit-msg": [message_file]}
    repository = spec.checkout.repository
    prefix = paths.root.removesuffix(paths.policy.root)  # of a relocated copy
    commands = []
    for file in hooks.files:
        is_in_view = file.is_relative_to(repository.top) or file.is_relative_to(repository.common_dir)
        commands.append([f"{prefix}{file}" if is_in_view else str(file), *arguments.get(file.name, [])])
    return commands
