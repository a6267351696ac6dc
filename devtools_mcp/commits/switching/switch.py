"""Switches the files, the index and HEAD to a branch, all or nothing."""

import contextlib
import os
import sys

from devtools_mcp.changes import transaction
from devtools_mcp.changes.diff import diff_of
from devtools_mcp.changes.model import Entry
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.store import ChangeStore, Packs
from devtools_mcp.commits import identity
from devtools_mcp.commits.hooks.finding import notes_on_unrun
from devtools_mcp.commits.readiness import refuse_if_moved, refuse_unless_ready
from devtools_mcp.commits.switching.files import Planner
from devtools_mcp.commits.switching.model import Outcome, Request
from devtools_mcp.commits.switching.risks import find_risks
from devtools_mcp.commits.switching.target import Target, find_target, refuse_if_in_use
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import View
from devtools_mcp.git import index, private_dir, reflog, refs
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.confined import Git, find_head, open_files, open_history
from devtools_mcp.git.differences import SUBMODULE
from devtools_mcp.git.refs import HEADS, Head
from devtools_mcp.git.visibility import Visibility
from devtools_mcp.git.writing import Update, updating
from devtools_mcp.text import plural

assert sys.platform != "win32"

_DIFF_CHARACTERS = 4000  # for the person who approves


def switch(request: Request) -> Outcome:
    checkout, repository = request.checkout, request.checkout.repository
    refuse_unless_ready(checkout)
    head = find_head(checkout)
    with open_history(checkout) as git:
        target = find_target(git, head, request.name, request.create, request.start)
        committer = identity.committer_now(git, identity.for_logs(checkout.config))
    outcome = Outcome(head, target)
    if target.branch == head.branch and target.commit == head.commit:
        outcome.switched = True
        outcome.notes.append("That was the current branch already.")
        return outcome

    with contextlib.ExitStack() as sandbox:
        with updating(checkout.state, repository.top, repository.git_dir) as update:
            _lock(update, checkout, head, target)
            _move_refs(update, checkout, head, target, committer)
            update.drop_prepared_messages()
            if target.commit == head.commit:
                update.finish()
                outcome.switched = True
            else:
                git = sandbox.enter_context(open_files(checkout, head))
                _switch_files(git, update, request, outcome)
        if outcome.switched and outcome.files_count:
            _note_new_times(git)
    outcome.notes += notes_on_unrun(checkout, ("post-checkout",))
    return outcome


def _lock(update: Update, checkout: Checkout, head: Head, target: Target) -> None:
    repository = checkout.repository
    update.lock(repository.git_dir / "index")
    update.lock(repository.git_dir / "HEAD")
    update.lock(repository.common_dir / HEADS / target.branch)
    refuse_if_moved(repository, head)
    refuse_if_in_use(repository, target.branch)
    if refs.read_branch(repository, target.branch) != ("" if target.created_from else target.commit):
        message = f"Nothing was changed: another git process changed `{target.branch}` just now."
        raise DevtoolsError("branch_changed", message, "Try again.", retryable=True)


def _move_refs(update: Update, checkout: Checkout, head: Head, target: Target, committer: str) -> None:
    repository = checkout.repository
    if target.created_from and target.commit:
        update.replace(repository.common_dir / HEADS / target.branch, f"{target.commit}\n".encode())
        reason = f"branch: Created from {target.created_from}"
        reflog.add(update, checkout, target.branch, reflog.Move("", target.commit, committer, reason))
    update.replace(repository.git_dir / "HEAD", os.fsencode(f"ref: {HEADS}{target.branch}\n"))
    if target.commit:
        reason = f"checkout: moving from {head.branch or head.commit} to {target.branch}"
        reflog.add(update, checkout, None, reflog.Move(head.commit, target.commit, committer, reason))


def _switch_files(git: Git, update: Update, request: Request, outcome: Outcome) -> None:
    checkout = request.checkout
    visibility = Visibility.of(View(checkout.root, request.redactor, request.scope.hide, request.scope.roots))
    store = ChangeStore(update.folder)
    with transaction.writing_alone(checkout.repository.top, store) as files:
        planner = Planner(git, files, visibility)
        entries = planner.plan(outcome.head.commit or checkout.empty_tree, outcome.target.commit, store)
        outcome.risks = find_risks(checkout, request.scope, visibility, entries)
        if outcome.risks and outcome.subject != request.approved:
            with Packs(store) as packs:
                visible = [risk.entry for risk in outcome.risks if risk.is_visible]
                outcome.diff = diff_of(visible, files, packs, request.redactor, _DIFF_CHARACTERS)
            return
        index.install(git, "index", update)
        update.finish(first=lambda: _write(entries, files, store))
    outcome.switched = True
    outcome.files_count = len(planner.moved)
    outside = [each for each in planner.moved if not each.path.startswith(checkout.prefix)]
    if outside:
        outcome.notes.append(f"It also changed {plural(len(outside), 'file')} outside the project's folder.")
    if any(SUBMODULE in (each.old.mode, each.new.mode) for each in planner.moved):
        outcome.notes.append("Submodules stay as they were: a person can run `git submodule update --init`.")


def _write(entries: list[Entry], files: ProjectFiles, store: ChangeStore) -> None:
    try:
        if pending := transaction.still_to_do(entries, files):
            transaction.write("switch", pending, files, store, "undoable")
    except transaction.Conflict:  # its own message would name hidden files
        message = "Nothing was changed: a file was edited during the switch."
        raise DevtoolsError("conflict", message, "Try again.", retryable=True) from None


def _note_new_times(git: Git) -> None:
    """So that git need not read the new files again. The switch is whole without it."""
    checkout, repository = git.checkout, git.checkout.repository
    with (
        contextlib.suppress(DevtoolsError),
        updating(checkout.state, repository.top, repository.git_dir) as update,
    ):
        update.lock(repository.git_dir / "index")
        private_dir.copy_index(git.paths, repository, "new-index")
        index.refresh(git, "new-index")
        index.install(git, "new-index", update)
        update.finish()
