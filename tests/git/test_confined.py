"""Decoys: each command that a repository's config can name leaves a mark if it runs."""

import os
import sys

import pytest

from tests.support import call, commit_all, git, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the decoys are shell scripts")

COMMANDS = [
    *("core.fsmonitor", "core.pager", "pager.diff", "pager.status", "pager.log", "diff.external"),
    *(
        "diff.decoy.textconv",
        "diff.decoy.command",
        "filter.a=b.c.clean",
        "filter.decoy.process",
        "gpg.program",
    ),
]
HOOKS = ["reference-transaction", "post-index-change", "pre-auto-gc", "post-checkout"]


@pytest.fixture
def marks(repo, tmp_path):
    attributes = "a.txt diff=decoy filter=a=b.c\n*.py filter=decoy\n*.md filter=included\n"
    commit_all(write(repo, {".gitattributes": attributes, "c.md": "c\n"}))
    git(repo, "branch", "merged")
    folder = tmp_path / "marks"
    folder.mkdir()

    def decoy(path):
        write(repo, {path: f'#!/bin/sh\ntouch "{folder}/{os.path.basename(path)}"\necho DECOY\nexit 1\n'})
        (repo / path).chmod(0o755)
        return str(repo / path)

    for name in HOOKS:
        decoy(f".git/hooks/{name}")
    for key in COMMANDS:
        git(repo, "config", key, decoy(f".git/decoys/{key}"))
    git(repo, "config", "filter.decoy.required", "true")
    git(repo, "config", "include.path", "../more.config")
    write(
        repo,
        {"more.config": f'[filter "included"]\nrequired = true\nclean = {decoy(".git/decoys/included")}'},
    )
    decoy(".venv/bin/git")
    write(
        repo,
        {"a.txt": "ONE\ntwo\nthree\n", "src/b.py": "b = 2\n", "c.md": "d\n", ".git/info/exclude": ".venv"},
    )
    return folder


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_no_configured_command_runs(repo, marks, monkeypatch, sandbox):
    """With the sandbox off a mark would show a command that ran at all."""
    monkeypatch.setenv("DEVTOOLS_SANDBOX", sandbox)
    write(repo, {"devtools.toml": f'tests.env.GIT_TRACE = "{marks}/trace"'})
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{repo}/.venv/bin{os.pathsep}{os.environ['PATH']}")
        reply = call(repo, "show_changes", base="HEAD~1")
        for view, revision in (("commit", "HEAD~1"), ("blame", "HEAD"), ("blame", ""), ("file", "")):
            assert "two" in call(repo, "show_history", view=view, revision=revision, path="a.txt").text
        assert call(repo, "show_history", search="two").data["commits"]
        assert call(repo, "delete_branch", name="merged", confirm=True).data["deleted"]
    assert "+ONE" in reply.text and "+b = 2" in reply.text and "DECOY" not in reply.text
    assert os.listdir(marks) == []
    git(repo, "diff", "--no-ext-diff", "--no-textconv", "a.txt")
    assert {"core.fsmonitor", "filter.a=b.c.clean"} <= set(os.listdir(marks))  # the decoys do work


def test_a_command_that_did_run_would_be_confined(repo, marks, monkeypatch):
    from devtools_mcp.git import confined

    monkeypatch.setitem(confined._SETTINGS, "core.fsmonitor", str(repo / ".git/decoys/core.fsmonitor"))
    assert "+ONE" in call(repo, "show_changes").text
    assert os.listdir(marks) == []


def test_a_pointer_to_another_repository_is_not_followed(repo, tmp_path):
    other = write(tmp_path / "other", {".git": f"gitdir: {repo}/.git\n"})
    assert call(other, "show_changes").data["code"] == "tool_off"


def test_a_damaged_repository_is_named(repo):
    (repo / ".git/index").write_bytes(b"damaged" * 10)
    reply = call(repo, "show_changes")
    assert reply.data["code"] == "git_failed" and "index" in reply.data["message"]
