import os
import subprocess

import pytest

from tests.commits.support import (
    assert_sound,
    commit,
    git,
    git_commit,
    head,
    refused_commit,
    run_git,
    state,
    twin_of,
)
from tests.support import call, connect, fake_secret, require, user_config, write

full = pytest.mark.full
MESSAGE = "\n Fix  it \nin two lines\n\n\n# not a comment\nText\r\n\nSigned-off-by: Zoë <z@example.com>"


def test_it_is_the_commit_that_git_makes(repo):
    git(repo, "config", "core.autocrlf", "input")
    write(repo, {"a.txt": "staged\n"})
    git(repo, "add", "a.txt")
    write(
        repo, {"a.txt": "on disk\n", "src/b.py": b"b = 2\r\n", "src/n é*w.py": "", "src/x.log": "ignored\n"}
    )
    (repo / "src/b.py").chmod(0o755)
    (repo / "src/link").symlink_to("b.py")
    twin = twin_of(repo)
    before = head(repo)
    result = commit(repo, MESSAGE, paths=["src"])
    git(twin, "add", "src")
    git(twin, "commit", "-m", MESSAGE, "--", "src")
    assert state(repo) == state(twin)
    assert result["files"] == ["src/b.py", "src/link", "src/n é*w.py"]
    assert git(repo, "show", ":a.txt") == "staged\n"
    assert git(repo, "diff-files", "--name-only") == "a.txt\n"  # the index has the files' times
    git(repo, *result["undo"].split()[1:])
    assert head(repo) == before


@full
@pytest.mark.parametrize("cleanup", ["strip", "verbatim"])
def test_the_config_decides_how_a_message_is_tidied(repo, cleanup):
    git(repo, "config", "commit.cleanup", cleanup)
    twin = twin_of(write(repo, {"a.txt": "new\n"}))
    commit(repo, MESSAGE)
    git(twin, "commit", "-a", "-m", MESSAGE)
    assert state(repo) == state(twin)


@full
def test_the_identity_comes_from_includes_and_the_repository(repo, home):
    write(home, {".gitconfig": f'[includeIf "gitdir:{repo}/"]\npath = work\n'})
    write(repo, {"a.txt": "new\n"})
    refusal = refused_commit(repo)
    assert refusal["code"] == "no_identity" and "git config --global user.email" in refusal["next"]
    write(home, {"work": "[user]\nname = At Work\nemail = work@example.com\n"})
    git(repo, "config", "author.email", "here@example.com")
    commit(repo)
    assert git(repo, "log", "-1", "--format=%an %ae %ce") == "At Work here@example.com work@example.com\n"


@full
def test_what_cannot_be_committed_is_named(repo):
    assert refused_commit(repo)["code"] == "nothing_to_commit"
    write(repo, {"a.txt": "new\n", "x.log": "", ".env": "A=1\n"})
    assert "ignored" in refused_commit(repo, paths=["x.log"])["message"]
    assert refused_commit(repo, paths=["a.txt", "typo"])["code"] == "not_found"
    assert refused_commit(repo, paths=[".env"])["code"] == "hidden"
    assert refused_commit(repo, paths=["../elsewhere"])["code"] == "outside_root"
    for arguments in ({"message": " \n"}, {"message": "a\0b"}, {"paths": [""]}):
        assert refused_commit(repo, **arguments)["code"] == "invalid_arguments"
    with open(repo / "large.bin", "wb") as file:
        file.truncate(51 << 20)
    assert refused_commit(repo)["code"] == "too_large"
    (repo / "large.bin").unlink()
    git(repo, "init", "-q", "nested")
    git_commit(repo / "nested", {"n": ""})
    result = commit(repo, "--amend")
    assert result["files"] == ["a.txt"] and "`nested/`" in result["notes"][0]


@full
def test_a_file_that_git_would_put_in_a_pack(repo):
    commit(write(repo, {"data.bin": os.urandom(9 << 20)}))
    assert_sound(repo)


def test_no_hidden_file_is_committed_or_deleted(repo):
    git_commit(repo, {".env.test": "A=1\n", "gone.pem": "old\n", "private/plan.txt": "plan\n"})
    write(repo, {"devtools.toml": 'files.hide = ["private/"]', "id_rsa": "key\n", ".env.test": "A=2\n"})
    (repo / "gone.pem").unlink()
    git(repo, "add", "id_rsa")
    result = commit(repo)
    assert git(repo, "show", "--name-only", "--format=") == "devtools.toml\n"
    assert "hidden" in result["notes"][0] and "id_rsa" not in str(result)


@full
def test_a_hidden_file_is_not_committed_under_another_name(repo):
    git_commit(repo, {"server.pem": "private words\n"})
    (repo / "server.pem").rename(repo / "notes.txt")
    assert "notes.txt: the content of a hidden file" in refused_commit(repo)["message"]


def test_a_known_secret_is_never_committed(repo):
    value = fake_secret(1)
    write(repo, {".env": f"API_TOKEN={value}\n", "a.txt": f"one\nuse {value}\n"})
    refusal = refused_commit(repo)
    assert "a.txt:2: the value of a known secret" in refusal["message"] and value not in str(refusal)
    assert run_git(repo, "cat-file", "-e", git(repo, "hash-object", "a.txt").strip()).returncode


@pytest.mark.parametrize("encoding", ["utf-8", pytest.param("utf-16", marks=full)])
def test_a_providers_key_is_never_committed(repo, encoding):
    write(repo, {"new.txt": f"\r\nghp_{fake_secret(2, 36)}\r\n".encode(encoding)})
    assert "new.txt:2: a key (github-token)" in refused_commit(repo)["message"]


@full
def test_only_what_a_file_gains_counts(repo):
    old = f"ghp_{fake_secret(3, 36)}\n{'<' * 7} ours\n"
    git_commit(repo, {"a.txt": old})
    commit(write(repo, {"a.txt": old + "Title\n=======\n"}))
    (repo / "a.txt").rename(repo / "moved.txt")
    commit(repo)
    write(repo, {"a.txt": "new\n"})
    assert refused_commit(repo, f"Use ghp_{fake_secret(4, 36)}")["code"] == "secret_in_commit"
    body = "\n".join(fake_secret(row, 64) for row in range(5))
    write(repo, {"a.txt": "-----BEGIN {0}-----\n{1}\n-----END {0}-----\n".format("PRIVATE KEY", body)})
    assert refused_commit(repo)["code"] == "secret_in_commit"


@full
def test_a_renamed_file_is_two_paths_and_one_file(repo):
    (repo / "a.txt").rename(repo / "moved.txt")
    reply = call(repo, "commit_changes", message="Move it")
    assert (reply.data["files"], reply.data["files_count"]) == (["a.txt", "moved.txt"], 2)
    assert "2 paths: a.txt, moved.txt" in reply.text and "git counts 1 file:" in reply.text
    assert "1 file changed" in git(repo, "show", "--shortstat")


def test_a_conflict_marker_is_never_committed(repo):
    write(repo, {"a.txt": f"\ufeff{'<' * 7} HEAD\r\none\r\n=======\r\ntwo\r\n{'>' * 7}\r\n".encode()})
    refusal = refused_commit(repo)
    assert refusal["code"] == "conflict_marker"
    assert "a.txt:1" in refusal["message"] and "a.txt:5" in refusal["message"]


@full
def test_longer_conflict_markers_count_in_pairs(repo):
    commit(write(repo, {"a.txt": f"Title\n{'>' * 32}\n"}))
    write(repo, {"new.md": f"{'<' * 32} HEAD\none\n{'=' * 32}\ntwo\n{'>' * 32} other\n"})
    assert refused_commit(repo)["code"] == "conflict_marker"


def test_a_file_that_needs_a_filter_is_refused(repo):
    write(repo, {".gitattributes": "*.psd filter=lfs\n", "art.psd": "pixels"})
    assert refused_commit(repo)["code"] == "needs_filter"


@full
def test_a_filter_counts_only_where_git_would_run_it(repo):
    write(repo, {".gitattributes": "*.txt filter=tidy\n", "a.txt": "new\n"})
    commit(repo)
    git(repo, "config", "filter.tidy.clean", "cat")
    write(repo, {"a.txt": "newer\n", "src/b.py": ""})
    assert refused_commit(repo)["code"] == "needs_filter"
    commit(repo, paths=["src"])


@full
def test_an_amend_keeps_the_author_and_can_keep_the_message(repo):
    git_commit(repo, {"c.txt": "c\n"})
    twin = twin_of(write(repo, {"a.txt": "new\n"}))
    git(repo, "config", "user.name", "Another")
    git(twin, "config", "user.name", "Another")
    commit(repo, "", amend=True)
    commit(repo, "Better words", amend=True)
    git(twin, "commit", "-a", "--amend", "--no-edit")
    git(twin, "commit", "--amend", "-m", "Better words")
    assert state(repo) == state(twin)
    (repo / "c.txt").unlink()
    assert refused_commit(write(repo, {"a.txt": "one\ntwo\n"}), amend=True)["code"] == "nothing_to_commit"


def test_a_pushed_commit_is_not_amended(repo):
    git(repo, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert refused_commit(repo, amend=True)["code"] == "already_pushed"


@pytest.mark.parametrize(
    "work", ["merge", pytest.param("rebase", marks=full), pytest.param("cherry-pick", marks=full)]
)
def test_nothing_is_committed_during_a_merge(repo, work):
    git(repo, "switch", "-qc", "other")
    git_commit(repo, {"a.txt": "theirs\n"})
    git(repo, "switch", "-q", "main")
    git_commit(repo, {"a.txt": "ours\n"})
    assert run_git(repo, work, "other").returncode
    refusal = refused_commit(write(repo, {"a.txt": "both\n"}))
    assert refusal["code"] == "operation_in_progress" and work in refusal["message"]


@pytest.fixture
def signing(repo, home):
    subprocess.run([require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    write(home, {"signers": f"zoe@example.com {(home / 'key.pub').read_text()}"})
    settings = {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": "~/key"}
    for key, value in {**settings, "gpg.ssh.allowedSignersFile": "~/signers"}.items():
        git(repo, "config", "--global", key, value)
    return write(repo, {"a.txt": "new\n"})


def test_a_commit_is_never_silently_unsigned(signing):
    refusal = refused_commit(signing)
    assert refusal["code"] == "signing_required" and "sign_commits = true" in refusal["next"]


@full
def test_signing(signing, home):
    user_config("sign_commits = true")
    assert commit(signing)["signed"]
    git(signing, "verify-commit", "HEAD")
    assert_sound(signing)
    (home / "key").unlink()
    assert refused_commit(write(signing, {"a.txt": "newer\n"}))["code"] == "signing_failed"
    git(signing, "config", "commit.gpgSign", "false")
    assert "not signed" in commit(signing)["notes"][0]


def test_signing_runs_no_program_of_the_project(signing, tmp_path, monkeypatch):
    user_config("sign_commits = true")
    write(signing, {".git/bin/ssh-keygen": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (signing / ".git/bin/ssh-keygen").chmod(0o755)
    monkeypatch.setenv("PATH", f"{signing}/.git/bin{os.pathsep}{os.environ['PATH']}")
    git(signing, "config", "gpg.ssh.program", f"{signing}/.git/bin/ssh-keygen")
    assert refused_commit(signing)["code"] == "signing_required"
    git(signing, "config", "--unset", "gpg.ssh.program")
    assert commit(signing)["signed"]
    assert not (tmp_path / "ran").exists()


@full
def test_a_held_lock_is_respected(repo):
    write(repo, {"a.txt": "new\n", ".git/index.lock": "another git's"})
    refusal = refused_commit(repo)
    assert (refusal["code"], refusal["retryable"]) == ("busy", True)


@pytest.mark.anyio
async def test_a_read_only_server_neither_commits_nor_switches(repo):
    before = state(write(repo, {"a.txt": "new\n"}))
    async with connect(repo, "--read-only") as client:
        committed = await client.call_tool("commit_changes", {"message": "Change it"})
        switched = await client.call_tool("switch_branch", {"name": "new", "create": True})
    assert state(repo) == before
    assert committed.structured_content["code"] == switched.structured_content["code"] == "read_only"


def test_a_virtual_environment_is_committed_only_by_name(repo):
    result = commit(write(repo, {"env/pyvenv.cfg": "", "env/lib/six.py": "", "environment.py": ""}))
    assert result["files"] == ["environment.py"] and "`env`" in " ".join(result["notes"])
    assert commit(repo, paths=["env"])["files"] == ["env/lib/six.py", "env/pyvenv.cfg"]


def test_a_new_database_is_committed_only_by_name(repo):
    write(
        repo, {"devtools.toml": '[databases.dev]\nurl = "sqlite:///dev.db"', "dev.db": "", "dev.db-wal": ""}
    )
    result = commit(repo)
    assert result["files"] == ["devtools.toml"] and "`dev.db`" in " ".join(result["notes"])
    assert commit(repo, paths=["dev.db"])["files"] == ["dev.db"]
