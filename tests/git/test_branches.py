import os
import shlex
import sys

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.branches import inspect_branch
from devtools_mcp.git.checkout import checkout_of
from devtools_mcp.git.confined import open_history
from devtools_mcp.git.deletion import delete
from devtools_mcp.settings.project import load_project
from tests.support import CHECKOUT, call, commit_all, fake_secret, git, missing, write


def branches(root):
    return git(root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def ahead(root, name, message="Work"):
    commit = git(root, "commit-tree", "-p", "main", "-m", message, "main^{tree}").strip()
    git(root, "update-ref", f"refs/heads/{name}", commit)
    return commit


def inspected(root, name):
    checkout = checkout_of(load_project(root))
    with open_history(checkout) as confined:
        return checkout, inspect_branch(confined, name)


def refusal(root, name):
    before = contents(root)
    data = call(root, "delete_branch", name=name, confirm=True).data
    assert not data.get("deleted") and contents(root) == before
    return data["code"]


@pytest.mark.parametrize("form", ["loose", "packed", "both"])
def test_a_merged_branch_goes_and_can_be_restored(repo, form):
    for name in ("topic/done", "topic-other", "zebra"):
        git(repo, "branch", name)
    git(repo, "tag", "-am", "A tag", "v1")
    if form != "loose":
        git(repo, "pack-refs", "--all")
    if form == "both":
        commit_all(repo)
        git(repo, "branch", "-f", "topic/done")
    commit, before = git(repo, "rev-parse", "topic/done").strip(), contents(repo / ".git")
    preview = call(repo, "delete_branch", name="topic/done").data
    assert (preview["deleted"], preview["unmerged"], contents(repo / ".git")) == (False, [], before)
    done = call(repo, "delete_branch", name="topic/done", confirm=True).data
    assert (done["deleted"], done["commit"]) == (True, commit)
    assert branches(repo) == ["main", "topic-other", "zebra"] and "v1^{}" in git(repo, "show-ref", "-d")
    touched = {path for path, _ in before.items() ^ contents(repo / ".git").items()}
    assert touched <= {"refs/heads/topic/done", "logs/refs/heads/topic/done", "packed-refs"}
    assert not (repo / ".git/logs/refs/heads/topic").exists()
    git(repo, "fsck")
    git(repo, *shlex.split(done["next"].split("`")[1])[1:])
    assert git(repo, "rev-parse", "topic/done").strip() == commit


def test_unmerged_commits_are_shown_and_kept(repo):
    secret = "ghp_" + fake_secret(2, 36)
    commit = ahead(repo, "work", f"Use {secret}")
    git(repo, "tag", "work", "main")  # git prefers a tag of the same name
    git(repo, "replace", "--graft", "main", commit)
    data = call(repo, "delete_branch", name="work").data
    assert [each["commit"] for each in data["unmerged"]] == [commit] and secret not in str(data)
    assert refusal(repo, "work") == "not_merged"


def test_merged_into_the_current_branch_is_not_enough(repo):
    git(repo, "switch", "-qc", "current", ahead(repo, "work"))
    assert refusal(repo, "work") == "not_merged"
    assert refusal(repo, "main") == "default_branch"


def test_the_remote_names_the_default_branch(repo):
    git(repo, "update-ref", "refs/remotes/origin/develop", ahead(repo, "work"))
    git(repo, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    git(repo, "branch", "develop")
    assert refusal(repo, "develop") == "default_branch"
    assert call(repo, "delete_branch", name="work", confirm=True).data["deleted"]


def test_no_default_branch(repo):
    git(repo, "branch", "-m", "one")
    git(repo, "branch", "two")
    assert refusal(repo, "two") == "no_default_branch"


def test_the_target_of_an_alias_stays(repo):
    git(repo, "switch", "-q", "--detach")
    git(repo, "branch", "-m", "main", "real")
    git(repo, "symbolic-ref", "refs/heads/main", "refs/heads/real")
    assert refusal(repo, "real") == "symbolic_ref"


def test_worktrees(repo, tmp_path):
    tree = tmp_path.resolve() / "tree"
    git(repo, "worktree", "add", "-qb", "there", str(tree))
    git(repo, "switch", "-qc", "here")
    git(repo, "branch", "free")
    assert refusal(repo, "there") == refusal(tree, "here") == "checked_out"
    git(tree, "-c", "sequence.editor=echo break >", "rebase", "-qi", "HEAD")
    assert refusal(repo, "there") == "checked_out"
    assert call(tree, "delete_branch", name="free", confirm=True).data["deleted"]


@pytest.mark.parametrize("name", ["-D", "../../HEAD", "wor*", "WORK", "work^", "origin/main", "a\0"])
def test_only_a_local_branch_by_its_name(repo, name):
    git(repo, "branch", "work")
    git(repo, "update-ref", "refs/remotes/origin/main", "main")
    assert refusal(repo, name) == "not_found"


@pytest.mark.parametrize("event", ["moved", "moved and packed", "checked out", "locked"])
def test_a_branch_that_changes_meanwhile_stays(repo, event):
    git(repo, "branch", "work")
    checkout, seen = inspected(repo, "work")
    if "moved" in event:
        ahead(repo, "work")
    if "packed" in event:
        git(repo, "pack-refs", "--all")
    if event == "checked out":
        git(repo, "switch", "-q", "work")
    if event == "locked":
        write(repo, {".git/packed-refs.lock": ""})
    before = contents(repo)
    with pytest.raises(DevtoolsError) as raised:
        delete(checkout, seen)
    assert raised.value.retryable and contents(repo) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_no_link_is_followed(repo, tmp_path):
    git(repo, "-c", "core.logAllRefUpdates=false", "branch", "topic/decoy")
    outside = write(tmp_path / "outside", {"decoy": "kept"})
    (repo / ".git/logs/refs/heads/topic").symlink_to(outside)
    assert refusal(repo, "topic/decoy") == "git_failed" and (outside / "decoy").exists()


@pytest.mark.full
def test_a_reftable_and_sha256(root, monkeypatch):
    folder = CHECKOUT / ".tools/checks-git/bin"
    if not folder.is_dir():
        missing("a git with reftables")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    git(root, "init", "-q", "--ref-format=reftable", "--object-format=sha256")
    git(write(root, {"a.txt": "a\n"}), "add", "a.txt")
    assert "+a\n" in call(root, "show_changes").data["diff"]
    git(root, "commit", "-qm", "Add a file")
    for name in ("done", "moving"):
        git(root, "branch", name)
    git(root, "switch", "-qc", "here")
    checkout, seen = inspected(root, "moving")
    ahead(root, "moving")
    write(root, {".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n"})
    (root / ".git/hooks/reference-transaction").chmod(0o755)
    git(root, "config", "hook.decoy.event", "reference-transaction")
    git(root, "config", "hook.decoy.command", "false")
    with pytest.raises(DevtoolsError, match="expected"):
        delete(checkout, seen)
    assert refusal(root, "here") == "checked_out"
    before = contents(root / ".git")
    assert call(root, "delete_branch", name="done", confirm=True).data["deleted"]
    assert branches(root) == ["here", "main", "moving"]
    assert all(path.startswith("reftable/") for path, _ in before.items() ^ contents(root / ".git").items())


def test_a_branch_with_an_unusual_space_is_seen_to_be_in_a_rebase(repo):
    name = "a\u00a0b"
    git(repo, "branch", name)
    write(repo, {".git/rebase-merge/head-name": f"refs/heads/{name}\n"})
    assert call(repo, "delete_branch", name=name, confirm=True).data["code"] == "checked_out"
