"""An apply is all or nothing, and can be undone."""

import itertools
import json
import os
import resource
import shutil
import signal
import stat
import subprocess
import sys
import time

import anyio
import pytest

from devtools_mcp.changes import apply as applying
from devtools_mcp.changes import recorder, store
from devtools_mcp.changes.scope import Scope
from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.jobs import pool
from devtools_mcp.jobs.store import JobStore
from devtools_mcp.redaction import Redactor
from devtools_mcp.settings.project import project_state
from devtools_mcp.toolkit.call import Caller
from tests.changes.helpers import PYTHON, SETUPS, apply, kinds, run, skipped, snippet, tree
from tests.commands.projects import script_action, script_check
from tests.sandbox.setups import on
from tests.support import COMMAND, call, cli, user_config, wait_until, write

FILES = {
    "edit": "old",
    "gone": "gone",
    "run.sh": "",
    "to-folder": "file",
    "to-file/a": "a",
    "tree/deep/b": "b",
}
EVERY_KIND = """
    put("edit"); put("new/deep/file"); os.remove("gone"); os.chmod("run.sh", 0o755)
    os.symlink("edit", "link")
    os.remove("to-folder"); put("to-folder/inner"); shutil.rmtree("to-file"); put("to-file")
    os.rename("tree", "moved")
"""


def test_the_very_bytes_are_written_and_nothing_is_run_again(root):
    ran = snippet(root, "Path('random').write_bytes(data := os.urandom(12)); print(data.hex())")
    assert apply(root, ran).data["applied"] and (root / "random").read_bytes().hex() == ran.data["output"]
    again = apply(root, ran)
    assert again.data["applied"] and again.data["changes"] == [] and "already had 1" in again.text


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda root: (root / "edit").write_text("OLD"), "edit"),
        (lambda root: (root / "gone").chmod(0o600), "gone"),
        (lambda root: write(root, {"new/deep/file": "mine"}), "new/deep/file"),
        (lambda root: (root / "edit").unlink(), "edit"),
        (lambda root: write(root, {"to-file/later": ""}), "to-file"),
    ],
)
def test_an_edit_since_the_run_stops_all_of_it(root, edit, named):
    ran = snippet(write(root, FILES), EVERY_KIND)
    edit(root)
    before = tree(root)
    refused = apply(root, ran)
    assert refused.data["code"] == "conflict" and f"`{named}`" in refused.text and tree(root) == before


@on(*SETUPS)
@pytest.mark.parametrize("edit", ["write", "delete", "swap"])
def test_an_edit_during_the_run_is_never_overwritten(backend, root, tmp_path, edit):
    write(root, {"src/a": "old", "other": ""})
    write(tmp_path, {"src/a": "mine"})
    user_config("[limits]\nwait_seconds = 0")
    code = "import time; f = open('src/a', 'r+'); print(6 * 7, 'open'); time.sleep(1); f.write('new')"
    job_id = call(root, "run_program", argv=[PYTHON, "-uc", code]).data["job_id"]
    wait_until(lambda: "42 open" in call(root, "read_job_output", job_id=job_id).text)
    if edit == "write":
        (root / "src/a").write_text("mine")
    elif edit == "delete":
        (root / "src/a").unlink()
    else:
        (root / "src").rename(tmp_path / "before")
        (tmp_path / "src").rename(root / "src")
    before = tree(root)
    wait_until(lambda: call(root, "get_job", job_id=job_id).data["status"] == "completed")
    assert call(root, "apply_changes", job_id=job_id).data["code"] == "conflict" and tree(root) == before


def test_edits_to_other_files_do_not_matter_and_paths_pick_a_part(root):
    ran = snippet(write(root, FILES), EVERY_KIND)
    write(root, {"unrelated": "", "gone": "edited"})
    done = apply(root, ran, paths=["./new/deep/file", str(root / "edit"), "to-folder/"])
    assert set(kinds(done)) == {"new/deep/file", "edit", "to-folder", "to-folder/inner"}
    assert (root / "tree").exists() and (root / "gone").read_text() == "edited"
    assert apply(root, ran, paths=["moved", "tree"]).data["applied"]
    assert apply(root, ran, paths=["edit"], undo=True).data["applied"] and (root / "moved").exists()
    assert apply(root, ran, undo=True).data["applied"] and (root / "tree/deep/b").exists()
    assert apply(root, ran, undo=True).data["code"] == "nothing_to_undo"
    wrong = apply(root, ran, paths=["edti"])
    assert wrong.data["code"] == "not_found" and "`edit`" in wrong.text


def test_an_undo_keeps_later_work(root):
    ran = snippet(write(root, FILES), EVERY_KIND)
    apply(root, ran)
    write(root, {"edit": "later", "new/deep/mine": ""})
    before = tree(root)
    assert "`edit` changed since the apply" in apply(root, ran, undo=True).text and tree(root) == before
    write(root, {"edit": "new"})
    undone = apply(root, ran, undo=True)
    assert undone.text.startswith("UNDONE IN PART") and list(skipped(undone)) == ["new/deep"]
    assert (root / "new/deep/mine").exists() and (root / "edit").read_text() == "old"


def test_an_undo_outlasts_the_job_and_the_change_set_for_seven_days(root, monkeypatch):
    ran = run(write(root, {"untracked": "precious"}), "rm", "untracked")
    apply(root, ran)
    JobStore(project_state(root)).prune(keep=0)
    monkeypatch.setattr(store, "KEEP_SETS", 0)
    changes = store.ChangeStore(project_state(root))
    (record,) = changes.undo_records(ran.data["job_id"])
    os.utime(record, (0, time.time() - store.KEEP_SECONDS + 60))
    changes.prune()
    assert changes.load(ran.data["job_id"]) is None
    assert {stat.S_IMODE(path.stat().st_mode) for path in changes.folder.rglob("*")} <= {0o600, 0o700}
    shutil.copytree(changes.folder, root.parent / "saved")
    assert apply(root, ran, undo=True).data["applied"] and (root / "untracked").read_text() == "precious"
    shutil.copytree(root.parent / "saved", changes.folder, dirs_exist_ok=True)
    os.utime(record, (0, time.time() - store.KEEP_SECONDS - 60))
    changes.prune()
    assert not list(changes.folder.glob("*/*"))


def in_child(prepare, work, root, job_id):
    """Applies or undoes in a process of its own. Returns its exit code."""
    if (pid := os.fork()) == 0:
        try:
            request = applying.Request(root, project_state(root), Scope(), Redactor(), job_id, [], [])
            prepare()
            work(request)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kill_at(step):
    """Before the system call with that number, of those that change a file."""
    steps = itertools.count()

    def hook(event, arguments):
        writes = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.symlink")
        if (writes or (event == "open" and arguments[2] & os.O_CREAT)) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    return lambda: sys.addaudithook(hook)


@pytest.mark.parametrize("undo", [False, True])
@pytest.mark.full
def test_a_kill_at_each_step_loses_nothing(root, undo):
    before = tree(write(root, FILES))
    ran = snippet(root, EVERY_KIND)
    apply(root, ran)
    after = tree(root)
    half_done = 0
    for step in itertools.count():
        apply(root, ran, undo=not undo)  # to where this attempt starts
        assert tree(root) == (after if undo else before)
        code = in_child(kill_at(step), applying.undo if undo else applying.apply, root, ran.data["job_id"])
        if code == 0:
            break
        assert code == -signal.SIGKILL
        half_done += tree(root) not in (before, after)
        assert not call(root, "list_directory").is_error
        assert tree(root) in (before, after), step
    assert half_done > 10 and tree(root) == (before if undo else after)


def test_an_edit_after_a_kill_is_left_alone(root):
    ran = snippet(write(root, FILES), EVERY_KIND)
    for step in itertools.count():
        in_child(kill_at(step), applying.apply, root, ran.data["job_id"])
        if (root / "edit").read_text() == "new":
            break
        call(root, "list_directory")
    (root / "edit").write_text("mine")
    call(root, "list_directory")
    assert (root / "edit").read_text() == "mine" and (root / "gone").exists()


def test_a_write_that_fails_half_way_leaves_the_project_as_it_was(root):
    before = tree(write(root, FILES))
    ran = snippet(root, EVERY_KIND + "    put('z', 'x' * 100_000)")

    def small_files_only():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    assert in_child(small_files_only, applying.apply, root, ran.data["job_id"]) == 1
    assert tree(root) == before and apply(root, ran).data["applied"]


@pytest.mark.parametrize("damage", ["content", "short", "path", "newer"])
def test_a_damaged_change_set_writes_nothing(root, damage):
    ran = snippet(root, "put('a'); put('b')")
    record = project_state(root) / "changes/sets" / f"{ran.data['job_id']}.json"
    if damage in ("content", "short"):
        record.with_suffix(".pack").write_bytes(b"newNEW" if damage == "content" else b"new")
    else:
        text = record.read_text()
        record.write_text(
            text.replace('"b"', '"../b"') if damage == "path" else text.replace(": 1,", ": 2,", 1)
        )
    assert apply(root, ran).data["code"] == ("newer_format" if damage == "newer" else "job_damaged")
    assert not os.listdir(root) and not (root.parent / "b").exists()


def test_a_read_only_server_writes_no_change_set(root):
    server = Dispatcher(root, read_only=True)
    ran = anyio.run(server.call, "run_program", {"argv": ["touch", "a"]}, Caller())
    refused = anyio.run(server.call, "apply_changes", {"job_id": ran.data["job_id"]}, Caller())
    assert refused.data["code"] == "read_only" and not os.listdir(root) and "apply_changes" not in ran.text


@pytest.mark.full
def test_tests_and_checks_end_with_a_change_set_and_actions_do_not(python_root):
    root = write(python_root, {"test_a.py": "def test_a():\n    open('a.snap', 'w').write('1')"})
    tested = call(root, "run_tests")
    assert kinds(tested) == {"a.snap": "added"} and "apply_changes" in tested.text
    assert apply(root, tested).data["applied"] and (root / "a.snap").read_text() == "1"
    checked = call(script_check(root, "open('b', 'w')"), "run_check", name="lint")
    assert kinds(checked) == {"b": "added"} and apply(root, checked).data["applied"]
    acted = call(script_action(root, "open('c', 'w')"), "run_action", name="go")
    assert apply(root, acted).data["code"] == "no_changes"
    assert apply(root, call(root, "run_action", name="go", confirm=True)).data["code"] == "no_changes"


def test_a_large_change_set_is_summed_up_and_no_deletion_is_cut(root):
    files = {f"old{number}/deep/{name}": name for number in range(60) for name in ("a", "b")}
    write(root, {**files, "keep/this": "", "src/main.py": "a\n", ".gitignore": "dist"})
    ran = snippet(
        root,
        """
        for number in range(60): shutil.rmtree(f"old{number}")
        for number in range(500): put(f"dist/{number % 7}/{number}.js", f"built {number}")
        put("src/main.py", "b\\n"); put(".cache/x"); put("a.tsbuildinfo")
        """,
    )
    assert len(ran.text) <= 8000 and len(json.dumps(ran.data)) <= 8000 and ran.data["changes_count"] == 621
    counts = {(each["path"], each["kind"]): each.get("count", 1) for each in ran.data["changes"]}
    assert counts == {("./", "deleted"): 120, ("src/main.py", "modified"): 1, ("dist/", "added"): 500}
    assert ran.data["diff"].startswith("--- a/src/main.py\n+++ b/src/main.py\n@@ -1,1 +1,1 @@\n-a\n+b\n")
    listed = call(root, "read_job_output", job_id=ran.data["job_id"], search="deleted old").data["content"]
    assert listed.count("deleted old") == 120


def test_a_rename_is_shown_as_one(root):
    ran = run(write(root, {"a": "text"}), "mv", "a", "b")
    assert kinds(ran) == {"a": "deleted", "b": "added"}
    assert "  renamed a -> b\n" in ran.text and "deleted" not in ran.text


@pytest.mark.parametrize(("limit", "value"), [("MAX_PATHS", 3), ("MAX_BYTES", 10)])
def test_past_a_limit_no_part_is_kept(root, monkeypatch, limit, value):
    assert hasattr(recorder, limit)
    lower = f"from devtools_mcp.changes import recorder; recorder.{limit} = {value}\nmain()\n"
    monkeypatch.setattr(pool, "_BOOT", pool._BOOT.replace("main()\n", lower))
    ran = snippet(write(root, {"a": "text"}), "os.remove('a')\nfor name in 'bcde': put(name)")
    assert ran.data["changes"] == [] and "at most" in skipped(ran)["."]
    refusal = apply(root, ran).data
    assert refusal["code"] == "no_changes" and "on fewer files" in refusal["next"]


@pytest.mark.full
def test_a_person_runs_looks_applies_undoes_and_cleans(root):
    write(root, {"a": "old\n"})
    ran = cli(
        None, "run", "--root", str(root), "--json", "--", PYTHON, "-", input="open('a', 'w').write('new')"
    )
    job_id = json.loads(ran.stdout)["job_id"]
    assert job_id in cli(root, "changes").stdout and "+new" in cli(root, "changes", job_id).stdout
    assert cli(root, "changes", job_id, "--apply").returncode == 0 and (root / "a").read_text() == "new"
    assert cli(root, "changes", job_id, "--undo").returncode == 0 and (root / "a").read_text() == "old\n"
    assert cli(None, "run", "--root", str(root), "--", "false").returncode == 1
    assert cli(root, "changes", job_id, "--path", "a").returncode == 2
    assert cli(root, "clean").returncode == 0 and not (project_state(root) / "changes").exists()


@pytest.mark.full
def test_a_person_is_told_what_to_type_and_their_input_is_not_garbled(root):
    ran = cli(None, "run", "--root", str(root), "--", "touch", "a")
    job_id = ran.stdout.partition("[job ")[2].partition(";")[0]
    assert f"changes {job_id} --apply" in ran.stdout
    assert f"changes {job_id} --undo" in cli(root, "changes", job_id, "--apply").stdout
    argv = [*COMMAND, "run", "--root", root, "--input", "--", "tee", "b"]
    refused = subprocess.run(argv, input=b"caf\xe9", capture_output=True)
    assert refused.returncode == 2 and b"not UTF-8" in refused.stderr
