import random
import subprocess

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.listing import list_page
from tests.files.helpers import ROOM, build, names, places, read

NAMES = ["a", "b", "ab", "a.c", "b.o", "#a", "!a", "a b", "[a]"]
PARTS = [
    *NAMES,
    "*",
    "**",
    "?",
    "a*",
    "*b",
    "*.?",
    "[ab]",
    "[!a]*",
    "[a-c].[[:alpha:]]",
    r"\#a",
    r"\!a",
    "a ",
    "[",
    "*a*b*",
]


def git(root, *words):
    return subprocess.run(["git", *words], cwd=root, check=True, capture_output=True, text=True).stdout


def test_the_same_files_as_git_on_random_ignore_files(root):
    rng = random.Random(0)

    def pattern():
        body = "/".join(rng.choices(PARTS, k=rng.choice([1, 1, 2, 3])))
        return rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + body + rng.choice(["", "", "/"])

    files = {}
    for case in range(80):
        for folder in ("", "a/", "a/b/", "ab/"):
            files |= {f"{case}/{folder}{name}": "hit" for name in rng.sample(NAMES[3:], 3)}
        for folder in ("", "a/"):
            files[f"{case}/{folder}.gitignore"] = "\n".join(pattern() for _ in range(rng.randint(1, 6)))
    view = build(root, files | {"ab/b/a": "hit"})
    git(root, "init")
    listed = git(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    expected = sorted(path for path in listed if not path.endswith(".gitignore"))
    assert 300 < len(expected) < 900
    assert sorted(path for path, _ in places(view, "hit")) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_is_ignored_is_skipped_without_git_but_read_by_name(root, encoding):
    ignore = "build/\r\n*.log\r\n".encode(encoding)
    view = build(root, {".gitignore": ignore, "build/x.log": "hit", "src/a.log": "hit", "src/b": "hit"})
    assert names(view, depth=3) == ["src", "src/b", ".gitignore"]
    assert list_page(view, "", 3, "", ROOM).ignored == 2
    assert places(view, "hit") == places(view, "hit", path="src") == [("src/b", 1)]
    assert read(view, "src/a.log").content == "hit"
    assert names(view, "build") == ["x.log"]


@pytest.mark.parametrize("configured", [False, True])
def test_rules_from_above_the_root(root, home, configured):
    git(root, "init")
    build(root, {".gitignore": "/app/a\n", ".git/info/exclude": "b\n"})
    users = {".gitconfig": "[core]\n\texcludesFile = ~/mine\n", "mine": "c\n"}
    build(home, users if configured else {".config/git/ignore": "c\n"})
    assert names(build(root / "app", dict.fromkeys("abcd", ""))) == ["d"]


def test_a_project_that_its_repository_ignores_is_still_shown(root):
    git(root, "init")
    build(root, {".gitignore": "*\n"})
    assert names(build(root / "app", {"a": ""})) == ["a"]


def test_rules_that_take_too_long_end_the_call(root, monkeypatch):
    monkeypatch.setattr("devtools_mcp.files.view.CALL_SECONDS", -1)
    with pytest.raises(DevtoolsError, match="fewer patterns"):
        names(build(root, {".gitignore": "*.log"}))


def test_a_carriage_return_inside_a_pattern_does_not_split_it(root):
    assert names(build(root, {".gitignore": ".gitignore\nIcon[\r]\n", "]": ""})) == ["]"]


TRACKED = ["web/src/lib/api.ts", "web/src/lib/deep/more.ts", "web/kept.log"]
UNTRACKED = ["web/src/lib/built.js", "web/src/lib/deep/x.keep", "lib/built.js", "web/other.log"]


@pytest.mark.parametrize("index", ["--index-version=2", "--index-version=4", "--split-index"])
def test_what_git_tracks_is_found_whatever_the_rules_say(root, index):
    rules = {".gitignore": "lib/\n*.log\n!*.keep\n", "web/new.ts": "hit"}
    view = build(root, dict.fromkeys(TRACKED + UNTRACKED, "hit") | rules)
    git(root, "init")
    git(root, "add", "--force", *TRACKED)
    git(root, "update-index", *index.split("="))
    expected = sorted(git(root, "ls-files", "--cached", "--others", "--exclude-standard").split())
    assert sorted(path for path, _ in places(view, "hit")) == expected[1:] == sorted([*TRACKED, "web/new.ts"])
    assert names(view, "web/src", depth=3) == ["lib", "lib/deep", "lib/deep/more.ts", "lib/api.ts"]
    assert ("src/lib/api.ts", 1) in places(build(root / "web", {}), "hit")


def test_a_change_to_the_index_is_seen_at_once(root):
    view = build(root, {".gitignore": "*.log\n", "a.log": "hit"})
    git(root, "init")
    git(root, "add", "--force", "a.log")
    assert places(view, "hit") == [("a.log", 1)]
    git(root, "rm", "--cached", "a.log")
    assert places(view, "hit") == []


def test_so_is_what_a_repository_inside_the_project_tracks(root):
    view = build(root, {".gitignore": "lib/\n", "sub/a/lib/tracked": "hit", "sub/a/lib/built": "hit"})
    git(root / "sub", "init")
    git(root / "sub", "add", "--force", "a/lib/tracked")
    assert places(view, "hit") == places(view, "hit", path="sub/a") == [("sub/a/lib/tracked", 1)]


def test_a_secret_file_stays_hidden_though_git_tracks_it(root):
    view = build(root, {".gitignore": ".env\n", ".env": "hit"})
    git(root, "init")
    git(root, "add", "--force", ".env")
    assert places(view, "hit") == []
