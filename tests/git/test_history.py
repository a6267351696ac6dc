import base64
import json
import os
import random

import pytest

from tests.support import call, commit_all, fake_secret, git, write

ROWS = "".join(f"private words {row}\n" for row in range(9))


def history(root, **arguments):
    reply = call(root, "show_history", **arguments)
    assert not reply.is_error, reply.text
    return reply.data


def code(root, **arguments):
    return call(root, "show_history", **arguments).data.get("code")


def subjects(root, **arguments):
    return [commit["subject"] for commit in history(root, **arguments)["commits"]]


def commit(root, message, files=None, *options):
    write(root, files or {})
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", message, *options)
    return git(root, "rev-parse", "HEAD").strip()


def pages(root, **arguments):
    cursor = ""
    while cursor is not None:
        reply = call(root, "show_history", cursor=cursor, **arguments)
        assert not reply.is_error and "cut to size" not in reply.text, reply.text
        yield reply.data
        cursor = reply.data["next_cursor"]


def many_commits(root, count):
    """Commit N appends the line "row N" to rows.txt."""
    stream = ""
    for number in range(count):
        rows = "".join(f"row {row}\n" for row in range(number + 1))
        stream += f"commit refs/heads/main\ncommitter Test <test@example.com> {10**9 + number} +0000\n"
        stream += f"data <<END\nStep {number}\nEND\nM 644 inline rows.txt\ndata {len(rows)}\n{rows}\n"
    git(root, "init", "-q")
    git(root, "fast-import", "--quiet", input=stream)
    git(root, "reset", "-q", "--hard")


@pytest.mark.full
def test_the_log_of_a_revision_a_range_and_a_renamed_file(repo):
    git(repo, "tag", "v1")
    commit(
        repo, "Edit a\n\nWith a body.", {"a.txt": "one\ntwo\nthree\nfour\n"}, "--author=Zoë <z@example.com>"
    )
    git(repo, "mv", "a.txt", "src/a.txt")
    newest = commit(repo, "Move a")
    first, second, third = history(repo)["commits"]
    date = git(repo, "log", "-1", "--format=%aI").strip()
    assert first == {
        "id": newest,
        "author": "Test",
        "date": date,
        "subject": "Move a",
        "refs": "HEAD -> main",
    }
    assert (second["author"], second["subject"], third["refs"]) == ("Zoë", "Edit a", "tag: v1")
    assert subjects(repo, revision="v1..") == subjects(repo, revision="v1...main") == ["Move a", "Edit a"]
    assert subjects(repo, path="src/a.txt") == ["Move a", "Edit a", "Add files"]
    assert subjects(repo, path="src") == ["Move a", "Add files"]
    assert code(repo, path="never.txt") == code(repo, revision="nowhere") == "not_found"


@pytest.mark.full
def test_pages_add_up_to_the_whole(root):
    many_commits(root, 260)
    git(root, "mv", "rows.txt", "moved.txt")
    commit(root, "Move")
    steps = [f"Step {number}" for number in reversed(range(260))]
    logged = [each["subject"] for page in pages(root, path="moved.txt") for each in page["commits"]]
    assert logged == ["Move", *steps]
    found = [each["subject"] for page in pages(root, search="row 2") for each in page["commits"]]
    assert found == [step for step in steps if step.startswith("Step 2")]
    blamed = "".join(page["content"] for page in pages(root, view="blame", path="moved.txt")).splitlines()
    assert [line.split(": ")[1] for line in blamed[::2]] == steps[::-1]
    assert blamed[1::2] == [f"  {number + 1}: row {number}" for number in range(260)]

    text = "".join(f'line {number} "é"\n' for number in range(4000))
    cursor = history(root)["next_cursor"]
    commit(root, "Long", {"long.txt": text})
    assert "".join(page["content"] for page in pages(root, view="file", path="long.txt")) == text
    diff = "".join(page["content"] for page in pages(root, view="commit")).splitlines()
    assert [line[1:] for line in diff if line.startswith("+line")] == text.splitlines()
    assert code(root, cursor=cursor) == "invalid_cursor"


@pytest.mark.full
def test_a_search_finds_messages_and_changes(repo):
    commit(repo, "Add a helper", {"src/b.py": "b = 1\ndef Needle(): pass\n"})
    commit(repo, "Touch the file", {"src/b.py": "b = 2\ndef Needle(): pass\n"})
    commit(repo, "Other\n\nIt mentions the needle.")
    git(repo, "mv", "src/b.py", "c.py")
    commit(repo, "Move")
    commit(repo, "Remove it", {"c.py": "b = 2\n"})
    assert subjects(repo, search="needle") == ["Remove it", "Other", "Add a helper"]
    assert subjects(repo, search="needle()", path="c.py") == ["Remove it", "Add a helper"]
    assert subjects(repo, search="--all") == subjects(repo, search="n.edle") == []


def test_one_commit(repo):
    assert "+b = 1" in history(repo, view="commit")["content"]
    commit(repo, "Change two\n\nWhy.", {"a.txt": "one\n2\nthree\n", "new.bin": b"\0\1"})
    content = history(repo, view="commit")["content"]
    for part in ("Test <test@example.com>", "    Why.\n", "added new.bin", " one\n-two\n+2\n", "[binary"):
        assert part in content
    assert "new.bin" not in history(repo, view="commit", path="a.txt")["content"]


@pytest.mark.full
def test_a_merge_and_a_shallow_clone_say_what_they_are(repo, tmp_path):
    git(repo, "switch", "-qc", "side")
    commit(repo, "Side", {"side.txt": "side\n"})
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "-q", "--no-ff", "side", "-m", "Merge")
    data = history(repo, view="commit")
    assert "+side" in data["content"] and "first parent" in data["notes"][0]
    git(repo, "clone", "-q", "--depth=1", f"file://{repo}", str(clone := tmp_path.resolve() / "clone"))
    for arguments in ({}, {"view": "commit"}, {"view": "blame", "path": "a.txt"}, {"view": "branches"}):
        assert "shallow" in history(clone, **arguments)["notes"][0]


@pytest.mark.parametrize(
    "saved",
    [
        "café\nb\n".encode(),
        *(
            pytest.param("café\r\nb\r\n".encode(encoding), marks=pytest.mark.full)
            for encoding in ("utf-8-sig", "utf-16", "cp1252")
        ),
    ],
)
def test_a_file_as_it_was(repo, saved):
    commit(repo, "Save", {"old.txt": saved})
    git(repo, "rm", "-q", "old.txt")
    commit(repo, "Remove")
    assert history(repo, view="file", revision="HEAD~1", path="old.txt")["content"] == "café\nb\n"
    assert history(repo, view="file", revision="HEAD~1", path="old.txt", start_line=2)["content"] == "b\n"


@pytest.mark.full
def test_what_is_no_text_file_is_named(repo):
    commit(repo, "Add", {"b.bin": b"\0\1\0\0\0", "large.txt": b"x" * (9 << 20), "empty": ""})
    write(repo, {"untracked.txt": "a\n"})
    expected = {"b.bin": "binary_file", "large.txt": "too_large", "src": "not_a_file", ".": "not_a_file"}
    expected |= {"untracked.txt": "not_found", "": "invalid_arguments", "..": "outside_root", "empty": None}
    for view in ("file", "blame"):
        assert {path: code(repo, view=view, path=path) for path in expected} == expected
        assert code(repo, view=view, path="a.txt", start_line=4) == "invalid_arguments"
    assert code(repo, view="commit", search="one") == "invalid_arguments"


@pytest.mark.full
def test_blame_has_the_line_numbers_of_the_file_on_disk(repo):
    second = commit(repo, "Change two", {"a.txt": "one\n2\nthree\n"})
    git(repo, "config", "core.autocrlf", "true")
    write(repo, {"a.txt": b"new\r\none\r\n2\r\nthree\r\n"})
    lines = history(repo, view="blame", path="a.txt")["content"].splitlines()
    assert lines[:2] == ["Not committed yet", "  1: new"]
    assert lines[4].startswith(second[:12]) and "Test: Change two" in lines[4] and lines[5] == "  3: 2"
    data = history(repo, view="blame", path="a.txt", revision="HEAD", start_line=2)
    assert [each["subject"] for each in data["commits"]] == ["Change two", "Add files"]


@pytest.mark.full
def test_blame_follows_the_mailmap_and_skips_listed_commits(repo):
    formatted = commit(repo, "Format", {"a.txt": "one\n two\nthree\n"})
    commit(repo, "List", {".mailmap": "Real Name <test@example.com>\n", "skip": f"# why\n{formatted}\n"})
    git(repo, "config", "blame.ignoreRevsFile", "skip")
    for revision in ("", "HEAD"):
        [only] = history(repo, view="blame", path="a.txt", revision=revision)["commits"]
        assert (only["author"], only["subject"]) == ("Real Name", "Add files")


@pytest.mark.full
def test_branches(repo):
    git(repo, "remote", "add", "origin", "nowhere")
    git(repo, "switch", "-qc", "topic")
    commit(repo, "Topic")
    git(repo, "switch", "-q", "main")
    git(repo, "update-ref", "refs/remotes/origin/main", commit(repo, "Pushed"))
    git(repo, "branch", "-qu", "origin/main")
    commit(repo, "Not pushed")
    keys = ("name", "remote", "current", "compared_with", "ahead", "behind")
    assert [[each[key] for key in keys] for each in history(repo, view="branches")["branches"]] == [
        ["main", False, True, "origin/main", 1, 0],
        ["topic", False, False, "main", 1, 2],
        ["origin/main", True, False, "main", 0, 1],
    ]


def test_before_the_first_commit(root):
    git(root, "init", "-q")
    assert "no commit yet" in history(root)["notes"][0] + history(root, view="branches")["notes"][0]
    assert code(root, view="commit") == "not_found"


def assert_nothing_private(root, revision, *paths):
    reply = call(root, "show_history", view="commit", revision=revision)
    assert "private" not in json.dumps(reply.data) and "left out" in reply.text
    assert subjects(root, search="private words") == []
    for path in paths:
        for view in ("file", "blame"):
            assert code(root, view=view, revision=revision, path=path) == "hidden"


@pytest.mark.full
def test_history_hides_what_the_file_tools_hide(root):
    files = {".env": ROWS, "customers/list.csv": ROWS + "2", "gone.pem": ROWS + "3", "a.txt": "plain\n"}
    commit_all(write(root, {**files, "devtools.toml": 'files.hide = ["customers/"]'}))
    git(root, "mv", "gone.pem", "elsewhere.key")
    commit(root, "Rename")
    assert_nothing_private(root, "HEAD~1", ".env", "customers/list.csv")
    assert "+plain" in history(root, view="commit", revision="HEAD~1")["content"]


@pytest.mark.full
@pytest.mark.parametrize("how", ["committed", "staged", "untracked"])
def test_history_hides_a_file_under_its_old_names(repo, how):
    old = commit(repo, "First", {"first.txt": ROWS})
    commit(repo, "Edit", {"first.txt": ROWS + "more\n"})
    git(repo, "mv", "first.txt", "second.txt")
    commit(repo, "Rename")
    (repo / "second.txt").rename(repo / "secrets.json")
    if how == "untracked":
        write(repo, {".gitignore": "secrets.json\n"})
    git(repo, "add", "-A")
    if how != "staged":
        commit(repo, "Hide")
    assert_nothing_private(repo, old, "first.txt")
    if how == "committed":
        commit(repo, "Use the name again", {"first.txt": "public\n"})
        assert history(repo, view="file", path="first.txt")["content"] == "public\n"
        assert code(repo, view="file", revision=old, path="first.txt") == "hidden"


@pytest.mark.full
@pytest.mark.parametrize("narrowed_by", ["roots", "the root"])
def test_history_shows_nothing_outside_the_view(root, narrowed_by):
    commit_all(
        write(root, {"top.txt": ROWS, "web/a.txt": "plain\n", "devtools.toml": 'files.roots = ["web"]'})
    )
    project = root if narrowed_by == "roots" else root / "web"
    assert_nothing_private(project, "HEAD")
    path = os.path.relpath(root / "web/a.txt", project)
    assert f"+++ b/{path}\n" in history(project, view="commit")["content"]
    assert "plain" in history(project, view="blame", path=path)["content"]


@pytest.mark.full
def test_a_revision_is_only_a_commit(root, tmp_path):
    commit_all(write(root, {"keys/list.txt": ROWS, "devtools.toml": 'files.hide = ["/keys/"]'}))
    tree, blob = git(root, "rev-parse", "HEAD:keys", "HEAD:keys/list.txt").split()
    git(root, "tag", "-am", "A tree", "tagged", tree)
    for revision in (tree, blob, "tagged", "HEAD:keys", ":/Add", "HEAD^{/Add}", f"--output={tmp_path}/x"):
        reply = call(root, "show_history", view="file", revision=revision, path="list.txt")
        assert reply.data.get("code") in ("not_found", "invalid_arguments") and "private" not in reply.text
    assert code(root, revision=f"HEAD..{tree}") == "not_found"


def test_a_search_confirms_no_guess(repo):
    token = "ghp_" + fake_secret(3, 36)
    commit(repo, f"Use {token}", {"a.txt": f"header = {token}\n"})
    assert history(repo, search=token[:12]) == history(repo, search="ghp_wrongone")
    assert subjects(repo, search="header") == ["Use [REDACTED:github-token]"]


@pytest.mark.full
def test_a_key_stays_masked_from_any_line(repo):
    body = [base64.b64encode(random.Random(row).randbytes(48)).decode() for row in range(30)]
    kind = "RSA PRIVATE" + " KEY"
    commit(repo, "Key", {"k.txt": "\n".join([f"-----BEGIN {kind}-----", *body, f"-----END {kind}-----\n"])})
    for arguments in ({"view": "file"}, {"view": "blame"}, {"view": "blame", "revision": "HEAD"}):
        content = history(repo, path="k.txt", start_line=10, **arguments)["content"]
        assert "REDACTED" in content and not any(row[:12] in content for row in body)
