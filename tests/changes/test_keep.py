"""What `keep` writes at once, and what an action says of the rest."""

import os

import pytest

from devtools_mcp.changes import keep
from devtools_mcp.cli.trust_text import describe
from tests.changes.helpers import PYTHON, SETUPS, tree
from tests.commands.projects import declare, script_action
from tests.sandbox.setups import on
from tests.support import call, commit_all, fake_secret, trust, write

SECRET = fake_secret("keep")
PRELUDE = """
import os, shutil, subprocess, sys
def put(path, text="changed"):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    open(path, "w").write(text)
"""


def act(root, code, grants, more=""):
    """The dry run and the apply of an action. The settings that are there already stay."""
    settings = root / "devtools.toml"
    earlier = settings.read_text() if settings.exists() else ""
    script_action(root, PRELUDE + code, grants)
    settings.write_text(f"{earlier}\n{more}\n{settings.read_text()}")
    trust(root)
    before = tree(root, without=())
    dry = call(root, "run_action", name="go")
    assert dry.data["passed"] and tree(root, without=()) == before, dry.text
    done = call(root, "run_action", name="go", confirm=True)
    assert all(dry.data[key] == done.data[key] for key in ("files", "dropped", "deleted_files")), done.text
    return dry, done, before


def dropped(reply):
    return {each["path"]: each["reason"] for each in reply.data["dropped"]}


@on(*SETUPS)
def test_keep_writes_only_what_it_names_with_its_mode(backend, root):
    write(root, {"snaps/old.txt": "old", "snaps/same.txt": "changed", "app.py": "old"})
    names = ["snaps/old.txt", "snaps/same.txt", "snaps/deep/new.txt", "app.py"]
    code = f"names = {names}\n[put(name) for name in names]; os.chmod(names[0], 0o4750)"
    _, done, _ = act(root, code, 'keep = ["snaps/**"]')
    assert (done.data["files"], done.data["discarded"]) == (
        ["snaps/deep/new.txt", "snaps/old.txt"],
        ["app.py"],
    )
    assert [(root / name).read_text() for name in names] == ["changed"] * 3 + ["old"]
    assert (root / names[0]).stat().st_mode & 0o7777 == 0o750 and done.text.startswith("APPLIED: go")


def test_keep_never_writes_what_runs_outside_or_is_secret(root):
    environment = {"tools/pyvenv.cfg": "", "tools/bin/python": "", "tools/lib/a.py": ""}
    write(root, {".env": SECRET, "customers/a.csv": SECRET, ".git/HEAD": "", **environment})
    exact = [".vscode/tasks.json", ".github/workflows/a.yml", ".mcp.json", "a.pth", "a.code-workspace"]
    names = [".git/hooks/pre-commit", ".GIT/config", "sub/.git/config", ".envrc", "Devtools.toml.", *exact]
    names += [".claude/settings.json", ".venv/bin/python", "tools/lib/a.py", "node_modules/.prisma/a.js"]
    names += [".env", "id_rsa", ".ssh/config", "customers/a.csv", "customers/b.csv", "AGENTS.md", ".cargo/a"]
    code = f"[put(name) for name in {[*names, '__pycache__/a.pyc', 'fine']}]"
    _, done, before = act(root, code, f"keep = {['**', *exact]}", "[files]\nhide = ['customers']")
    assert done.data["files"] == ["fine"] and done.text.startswith("PARTLY APPLIED")
    (root / "fine").unlink()
    assert tree(root, without=()) == before


def test_keep_reaches_what_a_person_approves_only_by_its_exact_name(root):
    _, done, _ = act(root, "put('AGENTS.md'); put('CLAUDE.md')", 'keep = ["*.md", "AGENTS.md"]')
    assert done.data["files"] == ["AGENTS.md"] and "exact name" in dropped(done)["CLAUDE.md"]


def test_keep_follows_no_link_on_either_side(root, home):
    write(home, {"file": SECRET, "folder/file": SECRET})
    (root / "to-file").symlink_to(home / "file")
    (root / "to-folder").symlink_to(home / "folder")
    code = f"""
os.remove("to-file"), os.remove("to-folder"), os.mkfifo("fifo")
os.symlink({str(home / "file")!r}, "stolen"), os.symlink("go.py", "inside")
put("to-file"), put("to-folder/file")
open("large", "w").truncate({keep.MAX_FILE_BYTES + 1})
"""
    _, done, before = act(root, code, 'keep = ["**"]')
    assert done.data["files"] == [] and tree(root, without=()) == before
    assert [(home / name).read_text() for name in ("file", "folder/file")] == [SECRET, SECRET]
    assert set(dropped(done)) == {"to-file", "to-folder", "stolen", "inside", "large"}


def test_keep_deletes_only_with_its_grant(root):
    write(root, {"src/a": "a", "src/b": "b", "other": "c"})
    code = "os.rename('src/a', 'src/c'); os.remove('src/b'); os.remove('other')"
    dry, done, _ = act(root, code, 'keep = ["src/**"]')
    assert sorted(os.listdir(root / "src")) == ["a", "b", "c"] and done.data["applied"]
    assert set(dropped(done)) == {"src/a", "src/b", "other"}
    assert "3 changes would be dropped" in dry.text.partition("\n")[0]
    assert done.text.startswith("PARTLY APPLIED: go ran, but 3 changes did not reach the project")

    (root / "src/c").unlink()
    (root / "devtools.toml").unlink()
    _, done, _ = act(root, code, 'keep = ["src/**"], delete = true')
    assert os.listdir(root / "src") == ["c"] and list(dropped(done)) == ["other"]
    assert done.data["deleted_files"] == ["src/a", "src/b"]


def test_a_file_that_was_moved_out_of_keep_is_not_deleted(root):
    write(root, {"src/a": "text"})
    _, done, before = act(root, "os.rename('src/a', 'b')", 'keep = ["src/**"], delete = true')
    assert tree(root, without=()) == before and "moved" in dropped(done)["src/a"]


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("subprocess.run('git -c user.name=A -c user.email=a@b commit --allow-empty -m a'.split())", ".git"),
        ("put('node_modules/left-pad/index.js')", "node_modules"),
    ],
)
def test_a_commit_or_an_install_that_is_thrown_away_is_in_the_first_line(root, code, path):
    commit_all(root)
    _, done, _ = act(root, code, "")
    assert done.data["applied"] and list(dropped(done)) == [path] and done.text.startswith("PARTLY APPLIED")


def test_an_action_takes_a_path_and_its_dry_run_speaks_only_for_that(root):
    argv = [PYTHON, "-c", "import sys; open(sys.argv[1], 'w').write('formatted')", "{path}"]
    write(root, {"-a": "", "b": ""})
    trust(declare(root, "actions.go", 'grants = { keep = ["*"] }', argv=argv, apply_argv=argv))
    assert 'path="-a"' in call(root, "run_action", name="go", path="-a").data["next"]
    assert call(root, "run_action", name="go", path="b", confirm=True).data["code"] == "dry_run_required"
    assert call(root, "run_action", name="go", path="-a", confirm=True).data["files"] == ["-a"]
    assert call(root, "run_action", name="go", path="../x").data["code"] == "outside_root"
    assert "takes no path" in call(script_action(root, ""), "run_action", name="go", path="b").text


@pytest.mark.parametrize(
    "pattern", [".github/**", "node_modules", ".git/", ".env", "*.pem", ".cargo/*", "devtools.toml"]
)
def test_trust_promises_no_keep_that_is_never_honoured(root, pattern):
    never, honoured = describe("grants", {"keep": [pattern, "**/*.snap"], "delete": True}, root)
    assert never.startswith("REFUSED") and "may write and DELETE" in honoured


def test_keep_writes_a_cache_that_it_names(root):
    code = "put('dist/a.tsbuildinfo'); put('dist/.cache/a'); put('.cache/b')"
    _, done, _ = act(root, code, 'keep = ["dist/**"]')
    assert done.data["files"] == ["dist/.cache/a", "dist/a.tsbuildinfo"] and not (root / ".cache").exists()


@pytest.mark.parametrize(("command", "expected"), [("rm --cached a", [".git"]), ("status", [])])
def test_unstaging_is_dropped_and_a_look_at_the_status_is_not(root, command, expected):
    commit_all(write(root, {"a": "text"}))
    os.utime(root / "a", (1e9, 1e9))  # so that git refreshes its index
    _, done, _ = act(root, f"subprocess.run('git {command}'.split())", "")
    assert list(dropped(done)) == expected


def test_an_edit_outside_keep_is_in_the_first_line(root):
    _, done, _ = act(write(root, {"a": "old"}), "put('a')", "")
    assert done.data["applied"] and "without 1 file outside its `keep`" in done.text.partition("\n")[0]
