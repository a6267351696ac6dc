"""A large ignored folder is not copied, yet a command can read it, build in it and not see its secrets."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.sandbox.policy import Command, Limits
from devtools_mcp.sandbox.views import large_folders
from tests.sandbox.decoys import SECRET
from tests.sandbox.setups import finish, linux_only, named, on, script_command
from tests.support import require, write

pytestmark = linux_only

each_linking = on(*named("namespaces-overlay", "bubblewrap-overlay", "landlock-3-docker"))
one_linking = on(*named("landlock-3-docker"))
NAMES = ["a", "b", "c", "d", "e", "f", "deep/g"]


@pytest.fixture(autouse=True)
def project(bench, monkeypatch):
    """Where no overlay can be had, as with bubblewrap before 0.11."""
    from devtools_mcp.sandbox.backends import bubblewrap, launched, namespaces

    def refuse(*_):
        raise launched.OverlayRefused

    def plan_a_copy(sandbox, layers, copy_view):
        return plan(sandbox, layers, copy_view) if copy_view else refuse()

    plan = namespaces.NamespacesSandbox._plan
    monkeypatch.setattr(namespaces.NamespacesSandbox, "_plan", plan_a_copy)
    monkeypatch.setattr(bubblewrap.BubblewrapSandbox, "_overlay_steps", refuse)
    monkeypatch.setattr(large_folders, "MOST_FILES", 5)
    write(bench.root, {".gitignore": "out/", **{f"out/{name}": "old" for name in NAMES}})


def changes_of(bench, script, values=None):
    with bench.open() as process:
        process.start(script_command(process, script, values))
        outcome = finish(process)
        assert outcome.exit_code == 0, outcome.output
        return {
            change.path: Path(change.written).read_text() if change.written else change.kind
            for change in process.view.changes()
        }


@each_linking
def test_a_folder_above_the_disk_limit_can_be_read(bench):
    write(bench.root, {"data/.gitignore": "*", "data/big": b"start"})
    os.truncate(bench.root / "data/big", 5 << 30)
    outcome = bench.run("say([open('data/big').read(5), read('out/deep/g')])", limits=Limits(disk_mb=8))
    assert outcome.said == ["start", "old"] and outcome.written == []
    assert "ignored data/, out/, whose files show as links" in outcome.process.lacks[-1]


@each_linking
def test_a_build_can_write_to_it_and_the_next_run_sees_none_of_that(bench):
    (bench.root / "shortcut").symlink_to("out/f")
    script = """
        os.chdir("out")
        assert put("a", "new") and put("deep/added", "new")
        with open("b", "a") as file:
            file.write("er")
        os.truncate("c", 2)
        os.chmod("d", 0o755)
        os.utime("deep/g")
        os.rename("e", "../moved")
        with open("../shortcut", "r+") as file:
            file.write("b")
    """
    assert changes_of(bench, script) == {
        "out/a": "new",
        "out/deep/added": "new",
        "out/b": "older",
        "out/c": "ol",
        "out/d": "mode",
        "out/e": "deleted",
        "moved": "old",
        "out/f": "bld",
    }
    assert {(bench.root / "out" / name).read_text() for name in NAMES} == {"old"}
    write(bench.root, {"out/b": "edit", "out/h": "added"})
    said = bench.run("say([read(f'out/{name}') for name in names])", {"names": [*NAMES, "h"]}).said
    assert said == ["old", "edit", *["old"] * 5, "added"]
    removed = changes_of(bench, "import shutil; shutil.rmtree('out')")
    assert removed == dict.fromkeys(["out", "out/deep", "out/h", *(f"out/{n}" for n in NAMES)], "deleted")


@each_linking
def test_the_secret_files_of_a_large_folder_cannot_be_read(bench):
    write(bench.root, {"out/deep/.env": SECRET, ".env": SECRET, "out/.aws/credentials": SECRET})
    script = """
        real = os.path.dirname(os.readlink("out/a"))
        paths = ["out/deep/.env", f"{real}/deep/.env", f"{real}/../.env", f"{real}/.aws/credentials"]
        for number, path in enumerate(paths[1:]):
            os.symlink(path, f"copied{number}")
            attempt(lambda: open(f"copied{number}", "a"))
            os.symlink(path, f"reported{number}")
        print([read(path) for path in (*paths, "copied0", "copied1", "copied2")])
        say([read("out/deep/g"), put(f"{real}/a"), put(f"{real}/new")])
    """
    with bench.open() as process:
        process.start(script_command(process, script))
        outcome = finish(process)
        written = [Path(change.written).read_text() for change in process.view.changes() if change.written]
    assert outcome.said == ["old", False, False]
    assert SECRET not in outcome.output + "".join(written)


@each_linking
def test_a_standby_gives_up_when_a_secret_file_appears_in_it(bench):
    with bench.open(prestarted=True) as process:
        process.prestart(script_command(process, "print(flush=True), sys.stdin.read()"), [""])
        assert process.read(30)
        write(bench.root, {"out/deep/.env": SECRET})
        with pytest.raises(Unavailable):
            process.resume()


@each_linking
def test_a_standby_can_write_to_it(bench):
    script = "print(flush=True), sys.stdin.read(), os.chdir(root); say([put('out/a', 'new'), read('out/b')])"
    with bench.open(prestarted=True) as process:
        process.prestart(script_command(process, "root = os.getcwd(); " + script), [""])
        assert process.read(30)
        write(bench.root, {"out/b": "edit"})
        process.resume()
        outcome = finish(process)
    assert outcome.said == [True, "edit"] and outcome.written == ["out/a"]


@each_linking
def test_a_program_in_it_runs_from_the_copy(bench):
    shutil.copy(require("readlink"), bench.root / "out/readlink")
    outcome = bench.command(Command(["out/readlink", "/proc/self/exe"]))
    assert outcome.output == f"{bench.root}/out/readlink\n"
    script = "say(subprocess.getoutput('out/readlink /proc/self/exe') == os.path.abspath('out/readlink'))"
    assert bench.run(script).said


@one_linking
def test_code_tracked_files_and_small_or_unignored_folders_are_copied(bench):
    own = {f"src/{name}": "" for name in NAMES}
    write(bench.root, {**own, "out/main.js": "", "small/.gitignore": "*", "small/a": ""})
    for words in (["init", "-q"], ["add", "-f", "out/a"]):
        subprocess.run([require("git"), *words], cwd=bench.root, check=True)
    paths = ["out/b", "out/a", "out/main.js", "src/a", "small/a"]
    script = "say([path for path in paths if os.path.islink(path)])"
    assert bench.run(script, {"paths": paths}).said == ["out/b"]
    bench.setup = replace(bench.setup, view="copy")
    assert bench.run(script, {"paths": paths}).said == []
