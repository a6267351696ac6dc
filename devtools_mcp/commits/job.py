"""The work of commit_changes, inside its worker."""

import contextlib
import importlib
from collections.abc import Iterator

from devtools_mcp.changes.summary import first_paths
from devtools_mcp.commits import recording, screening
from devtools_mcp.commits.base import Base, base_for
from devtools_mcp.commits.hooks.finding import find_hooks
from devtools_mcp.commits.readiness import refuse_unless_ready
from devtools_mcp.commits.spec import CommitFields, CommitSpec, CommitStandbySpec
from devtools_mcp.commits.staging import Staged, stage
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import View
from devtools_mcp.git.confined import Git, find_head, open_files
from devtools_mcp.git.refs import Head
from devtools_mcp.git.visibility import Visibility
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.redaction import Redactor
from devtools_mcp.sandbox.process import import_backends
from devtools_mcp.text import plural, replace_surrogates, shorten
from devtools_mcp.workspace.paths import display_path
from devtools_mcp.workspace.secret_values import secrets_of

_FILES_CHARACTERS = 2500


def commit(job: RunningJob, spec: CommitSpec) -> CommitFields:
    checkout = spec.checkout
    refuse_unless_ready(checkout)
    head = find_head(checkout)
    base = base_for(checkout, head, spec.amend, job.stop_reason)
    with open_files(checkout, head, job.stop_reason) as git:
        visibility = Visibility.of(View(job.root, job.redactor, spec.scope.hide, spec.scope.roots))
        job.add_secrets(secrets_of(str(job.root), visibility.scan.secret_files))
        hooks = find_hooks(checkout, visibility)
        staged = stage(git, spec, head, visibility)
        _refuse_if_empty(git, spec, base, staged)
        screening.refuse_files(git, staged, job.redactor)
        message = _tidied(
            git, replace_surrogates(spec.message).encode() or base.message, is_final=not hooks.files
        )

        fields: CommitFields = {"committed": False, "notes": []}
        if hooks.files:
            from devtools_mcp.commits.hooks.running import run_hooks

            edited = run_hooks(fields, job, spec, git, hooks, head, staged, message)
            if edited is None:
                return fields
            message = _tidied(git, edited, is_final=True)
        screening.refuse_message(message, job.redactor)
        new = recording.create(git, spec, base, staged.tree, message)
        _warn_in_case_of_a_kill(job, new)
        recording.move_head(git, spec, head, staged, new, message)

    fields["committed"] = True
    fields["commit"] = new
    fields["signed"] = spec.signer is not None
    fields["subject"] = shorten(job.clean(message.decode(errors="replace")).partition("\n")[0], 200)
    fields["notes"] += [*staged.notes, *hooks.notes, *spec.notes]
    _describe(fields, job, spec, head, staged)
    return fields


@contextlib.contextmanager
def ready(spec: CommitStandbySpec) -> Iterator[None]:
    """Imports and compiles ahead what a commit needs."""
    import_backends()
    importlib.import_module("devtools_mcp.commits.hooks.running")
    Redactor([]).redact("Fix the token of a test that failed: KeyError")
    yield


def _refuse_if_empty(git: Git, spec: CommitSpec, base: Base, staged: Staged) -> None:
    if not spec.amend and not staged.differences:
        message = " ".join(["Nothing was committed: no file differs from the last commit.", *staged.notes])
        raise DevtoolsError("nothing_to_commit", message, "show_changes lists what can be committed.")
    if spec.amend and len(base.parents) == 1:
        parent_tree = git.run(["rev-parse", f"{base.parents[0]}^{{tree}}"]).line
        if parent_tree == staged.tree:
            message = "Nothing was committed: the amended commit would change no file."
            raise DevtoolsError("nothing_to_commit", message, "A person can drop it with `git reset HEAD^`.")


def _tidied(git: Git, message: bytes, is_final: bool) -> bytes:
    """As `git commit -m` has it. Comments go only after the hooks, and only if the config says so."""
    cleanup = git.checkout.config.get("commit.cleanup")
    if cleanup != "verbatim":
        options = ["--strip-comments"] if is_final and cleanup == "strip" else []
        message = git.run(["stripspace", *options], input=message).printed
    if b"\0" in message or not message.strip():
        fault = "Nothing was committed: the message is empty, or holds a NUL character."
        raise DevtoolsError("invalid_arguments", fault, "Say in `message` what the commit does.")
    return message if message.endswith(b"\n") else message + b"\n"


def _warn_in_case_of_a_kill(job: RunningJob, commit: str) -> None:
    """The result of a killed job has `committed: false`, though the branch may have moved."""
    note = f"Commit {commit[:12]} was being written, and may be on the branch: show_history tells."
    fields: CommitFields = {"notes": [note]}
    job.progress("Moving the branch", result=lambda: fields, now=True)


def _describe(fields: CommitFields, job: RunningJob, spec: CommitSpec, head: Head, staged: Staged) -> None:
    paths = {side.path for each in staged.differences for side in (each.old, each.new)}
    names = [path.removeprefix(spec.checkout.prefix) for path in sorted(paths)]
    fields["files"] = first_paths(names, _FILES_CHARACTERS)
    fields["files_count"] = len(names)
    if len(names) > len(staged.differences):
        files = plural(len(staged.differences), "file")
        fields["notes"].append(f"git counts {files}: one that was renamed is listed under both its paths.")
    fields["branch"] = head.branch and display_path(head.branch)
    fields["undo"] = f"git reset --soft {head.commit}" if head.commit else "git update-ref -d HEAD"
    fields["seconds"] = round(job.elapsed, 2)
    if head.branch is None:
        fields["notes"].append(
            "HEAD is detached, so no branch has this commit: switch_branch can create one."
        )
