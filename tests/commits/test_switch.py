import os

import pytest

from tests.commits.support import (
    Person,
    commit,
    git,
    git_commit,
    head,
    refused_switch,
    run_git,
    state,
    switch,
    twin_of,
)
from tests.support import write

full = pytest.mark.full


def add_branch(repo, files, name="other"):
    git(repo, "switch", "-qc", name)
    git_commit(repo, files)
    git(repo, "switch", "-q", "main")


def test_it_is_the_switch_that_git_makes(repo):
    git(repo, "switch", "-qc", "other")
    git(repo, "rm", "-qr", "src")
    write(repo, {"run.sh": "true\n"}).joinpath("run.sh").chmod(0o755)
    git_commit(repo, {"run.sh": "true\n", "src": "a file now\n", "deep/er/c.txt": "c\n"})
    git(repo, "switch", "-q", "main")
    twin = twin_of(write(repo, {"a.txt": "carried over\n", "untracked": ""}))
    assert switch(repo, "other")["files_count"] == 4
    git(twin, "switch", "other")
    assert state(repo) == state(twin)
    assert git(repo, "diff-files", "--name-only") == "a.txt\n"  # the index has the files' times
    assert switch(repo, "fix/it", create=True, start="main")["previous"] == "other"
    git(twin, "switch", "-c", "fix/it", "main")
    assert state(repo) == state(twin)


@full
def test_files_get_the_line_ends_and_permissions_that_git_gives(repo):
    add_branch(repo, {".gitattributes": "*.bat eol=crlf\n", "new/run.bat": "one\n"})
    mask = os.umask(0o002)
    try:
        twin = twin_of(repo)
        assert Person("accept").call(repo, "switch_branch", name="other")["switched"]
        git(twin, "switch", "other")
    finally:
        os.umask(mask)
    assert (repo / "new/run.bat").read_bytes() == b"one\r\n"
    assert state(repo) == state(twin)


@pytest.mark.parametrize(
    "how", ["unstaged", *(pytest.param(how, marks=full) for how in ("staged", "assumed"))]
)
def test_no_edit_is_discarded(repo, how):
    add_branch(repo, {"a.txt": "theirs\n"})
    if how == "assumed":
        git(repo, "update-index", "--assume-unchanged", "a.txt")
    write(repo, {"a.txt": "my work\n"})
    if how == "staged":
        git(repo, "add", "a.txt")
    refusal = refused_switch(repo, "other")
    assert refusal["code"] == "would_lose_work"
    assert how == "assumed" or "`a.txt`" in refusal["message"]


@pytest.mark.parametrize(
    ("theirs", "mine"),
    [
        ("x.log", "x.log"),
        *(pytest.param(*pair, marks=full) for pair in [("n", "n"), ("n", "n/x.log"), ("x.log/n", "x.log")]),
    ],
)
def test_no_untracked_or_ignored_file_is_overwritten(repo, theirs, mine):
    add_branch(repo, {theirs: "theirs\n"})
    write(repo, {mine: "my work\n"})
    assert f"`{mine}`" in refused_switch(repo, "other")["message"]


@full
def test_nothing_is_written_through_a_link(repo, tmp_path):
    add_branch(repo, {"docs/page.md": "page\n"})
    (tmp_path / "elsewhere").mkdir()
    (repo / "docs").symlink_to(tmp_path / "elsewhere")
    assert refused_switch(repo, "other")["code"] == "would_lose_work"
    assert os.listdir(tmp_path / "elsewhere") == []


def test_a_protected_file_needs_a_person(repo):
    add_branch(repo, {".husky/pre-commit": "echo theirs\n", "server.pem": "private words\n"})
    refusal = refused_switch(repo, "other")
    assert refusal["approval_required"] and refusal["branch"] == "main"
    assert ".husky/pre-commit" in refusal["risks"][0] and "server.pem" not in str(refusal)
    person = Person("accept")
    assert person.call(repo, "switch_branch", name="other")["switched"]
    [question] = person.questions
    assert "+echo theirs" in question and "server.pem" in question and "private words" not in question


@full
@pytest.mark.parametrize("path", ["devtools.toml", "tools/hooks/pre-commit", "link"])
def test_what_else_needs_a_person(repo, path):
    git(repo, "config", "core.hooksPath", "tools/hooks")
    git(repo, "switch", "-qc", "other")
    if path == "link":
        (repo / path).symlink_to("../home")
        git(repo, "add", path)
    git_commit(repo, {"n" if path == "link" else path: ""})
    git(repo, "switch", "-q", "main")
    before = state(repo)
    assert Person("decline").call(repo, "switch_branch", name="new", create=True, start="other")["risks"]
    assert state(repo) == before
    step = refused_switch(repo, "new", create=True, start="other")["next"]
    git(repo, *step.split("`")[1].split()[1:])
    assert git(repo, "branch", "--show-current") == "new\n" and os.path.lexists(repo / path)


@full
def test_names(repo):
    git(repo, "branch", "fix/one")
    git(repo, "tag", "v1")
    for name in (
        "-f",
        "HEAD",
        "a..b",
        "a b",
        "../../config",
        "refs/heads/x",
        "x.lock",
        "a\0b",
        "@{-1}",
        "n" * 300,
    ):
        assert refused_switch(repo, name, create=True)["code"] == "invalid_arguments", name
    for name in ("main", "fix", "fix/one/more"):
        assert refused_switch(repo, name, create=True)["code"] == "branch_exists"
    assert "fix/one" in refused_switch(repo, "fix/on")["message"]
    assert refused_switch(repo, "v1")["code"] == "not_found"
    assert refused_switch(repo, "fix/one", start="v1")["code"] == "invalid_arguments"
    assert refused_switch(repo, "new", create=True, start="--orphan")["code"] == "invalid_arguments"
    assert "already" in switch(repo, "main")["notes"][0]


@full
def test_a_branch_of_a_remote_and_one_of_another_worktree(repo, tmp_path):
    add_branch(repo, {"c.txt": "c\n"})
    git(tmp_path, "clone", "-q", str(repo), "clone")
    result = switch(tmp_path / "clone", "other")
    assert result["created"] and "--set-upstream-to=origin/other" in result["notes"][0]
    git(repo, "worktree", "add", "-q", str(tmp_path / "second"), "other")
    assert refused_switch(repo, "other")["code"] == "checked_out"


@full
def test_from_a_detached_head(repo):
    git(repo, "switch", "-q", "--detach")
    assert "detached" in commit(write(repo, {"a.txt": "new\n"}))["notes"][0]
    left = head(repo)
    assert left in switch(repo, "main")["notes"][0]


@full
def test_what_a_switch_from_here_cannot_do(repo):
    add_branch(repo, {".gitattributes": "*.psd filter=lfs\n", "art.psd": "a pointer\n"})
    assert refused_switch(repo, "other")["code"] == "needs_filter"
    add_branch(repo, {"a.txt": "theirs\n"}, "third")
    git(repo, "sparse-checkout", "set", "docs")
    assert "sparse" in refused_switch(repo, "third")["message"]
    git(repo, "sparse-checkout", "disable")
    git_commit(repo, {"a.txt": "ours\n"})
    assert run_git(repo, "merge", "third").returncode
    assert refused_switch(repo, "new", create=True)["code"] == "operation_in_progress"
