"""What a commit and a switch do to `.git`, and what they leave alone."""

import os
import re

import pytest

from devtools_mcp.settings.project import project_state
from tests.commits.support import (
    add_hook,
    assert_sound,
    commit,
    git,
    git_commit,
    head,
    refused_commit,
    refused_switch,
    run_git,
    state,
    switch,
    twin_of,
)
from tests.support import call, cli, write
from tests.support import git as git_with_input

pytestmark = pytest.mark.full

COMMANDS = ("core.fsmonitor", "core.editor", "core.pager", "diff.external", "gpg.program", "trailer.a.cmd")
HOOKS = ("post-commit", "post-checkout", "post-index-change", "reference-transaction", "pre-auto-gc")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_data_is_written_and_no_configured_command_runs(repo, tmp_path):
    git(repo, "branch", "other")
    mark = f"touch {tmp_path}/mark"
    for name in (*HOOKS, "decoy"):
        add_hook(repo, name, mark)
    for key in COMMANDS:
        git(repo, "config", key, str(repo / ".git/hooks/decoy"))
    before = contents(repo / ".git")
    write(repo, {"a.txt": "new\n"})
    assert call(repo, "commit_changes", message="Change it\n\na: b").data["committed"]
    assert call(repo, "switch_branch", name="other").data["switched"]
    changed = {name for name, _ in contents(repo / ".git").items() ^ before.items()}
    objects = {name for name in changed if re.fullmatch(r"objects/\w\w/\w{38}", name)}
    assert changed - objects == {"HEAD", "index", "logs/HEAD", "logs/refs/heads/main", "refs/heads/main"}
    assert len(objects) == 3 and not (tmp_path / "mark").exists()
    git(repo, "status")
    assert (tmp_path / "mark").exists()  # the decoys do work


def test_no_link_in_the_git_folder_is_written_through(repo, tmp_path):
    outside = write(tmp_path, {"outside.txt": "untouched\n"}) / "outside.txt"
    (repo / ".git/logs/HEAD").unlink()
    (repo / ".git/logs/HEAD").symlink_to(outside)
    reply = call(repo, "switch_branch", name="new", create=True)
    assert outside.read_text() == "untouched\n" and "leads through a link" in reply.text


@pytest.mark.parametrize("folder", [".git", ".GIT", ".."])
def test_a_branch_cannot_bring_a_file_into_the_git_folder_or_above(repo, folder):
    blob = git(repo, "rev-parse", "HEAD:a.txt").strip()
    inner = git_with_input(repo, "mktree", input=f"100644 blob {blob}\tplanted\n").strip()
    tree = git_with_input(repo, "mktree", input=f"040000 tree {inner}\t{folder}\n").strip()
    git(repo, "branch", "other", git(repo, "commit-tree", tree, "-m", "Plant a file").strip())
    assert refused_switch(repo, "other")["code"] == "unsupported"
    assert not (repo / folder / "planted").exists()


def test_a_commit_made_meanwhile_is_not_lost(repo, monkeypatch, without_a_worker):
    from devtools_mcp.commits import recording

    create = recording.create

    def create_after_a_person(*arguments):
        git_commit(repo, {"theirs.txt": ""}, "By a person")
        return create(*arguments)

    monkeypatch.setattr(recording, "create", create_after_a_person)
    reply = call(write(repo, {"a.txt": "new\n"}), "commit_changes", message="Change it")
    assert git(repo, "log", "-1", "--format=%s") == "By a person\n"
    assert (reply.data["code"], reply.data["retryable"]) == ("branch_changed", True)


def test_a_project_that_is_itself_a_submodule(repo, tmp_path):
    outer = tmp_path / "outer"
    git(tmp_path, "init", "-q", "outer")
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(repo), "library")
    library = outer / "library"
    add_hook(outer, "commit-msg", 'git diff --cached --name-only >> "$1"', ".git/modules/library/hooks")
    switch(library, "topic", create=True)
    commit(write(library, {"a.txt": "new\n"}))
    assert git(library, "log", "-1", "--format=%B") == "Change it\na.txt\n\n"
    switch(library, "main")
    assert (library / "a.txt").read_text() == "one\ntwo\n" and not state(library)["status"]
    assert_sound(library)


def test_a_killed_job_does_not_rule_its_commit_out(repo, monkeypatch, without_a_worker):
    from devtools_mcp.commits import recording

    move_head = recording.move_head

    def move_and_die(*arguments):
        move_head(*arguments)
        os._exit(0)

    write(repo, {"a.txt": "new\n"})
    monkeypatch.setattr(recording, "move_head", move_and_die)
    if (child := os.fork()) == 0:
        try:
            call(repo, "commit_changes", message="Change it")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    [record] = project_state(repo).rglob("job.json")
    reply = call(repo, "get_job", job_id=record.parent.name)
    assert "NOT COMMITTED" not in reply.text and f"Commit {head(repo)[:12]} was being written" in reply.text


@pytest.mark.parametrize("tool", ["commit_changes", "switch_branch"])
def test_a_message_that_git_had_prepared_does_not_reach_a_later_commit(repo, tool):
    git(repo, "switch", "-qc", "other")
    git_commit(repo, {"a.txt": "theirs\n"})
    git(repo, "switch", "-q", "main")
    git_commit(repo, {"a.txt": "ours\n"})
    assert "CONFLICT" in run_git(repo, "merge", "--squash", "other").stdout
    git(write(repo, {"a.txt": "both\n"}), "add", "a.txt")
    prepared = {"SQUASH_MSG", "MERGE_MSG"}
    refused_switch(repo, "other")
    refused_commit(repo, paths=["src"])
    assert prepared <= set(os.listdir(repo / ".git"))

    twin = twin_of(repo)
    if tool == "commit_changes":
        commit(repo)
        git(twin, "commit", "-m", "Change it")
    else:
        switch(repo, "new", create=True, start="main")
        git(twin, "switch", "-c", "new", "main")
    assert state(repo) == state(twin)
    assert prepared.isdisjoint(os.listdir(twin / ".git") + os.listdir(repo / ".git"))


def test_clean_finishes_a_killed_commit_before_it_deletes_the_journal(repo, monkeypatch, without_a_worker):
    from devtools_mcp.git import writing

    write(repo, {"a.txt": "new\n"})
    if (child := os.fork()) == 0:
        try:
            monkeypatch.setattr(writing, "_complete", lambda journal: os._exit(0))
            call(repo, "commit_changes", message="Change it")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0 and "index.lock" in state(repo)["leftovers"]
    assert cli(repo, "clean", "--all").returncode == 0
    assert (state(repo)["leftovers"], state(repo)["status"]) == ([], "")
    assert git(repo, "log", "-1", "--format=%s") == "Change it\n"
