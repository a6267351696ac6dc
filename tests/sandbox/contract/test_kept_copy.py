"""A copy that is kept between runs shows the project as it is now, and nothing that an earlier run did."""

import os
import random
import shutil
import time
from pathlib import Path

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Limits
from tests.sandbox.setups import finish, named, on, script_command, unix_only
from tests.support import write

pytestmark = unix_only

each_copy = on(*named("namespaces-copy", "bubblewrap-copy", "landlock-3-docker", "seatbelt"))
one_copy = on(*named("landlock-3-docker", "seatbelt"))

FILES = {"a.txt": "one", "src/b.txt": "two", "src/deep/c.txt": "three", "other/b.txt": "owt"}
DESCRIBE = """
def describe(top):
    found = {}
    for folder, folders, files in os.walk(top):
        for path in (os.path.join(folder, name) for name in folders + files):
            status = os.lstat(path)
            if os.path.islink(path):
                value = os.readlink(path)
            elif os.path.isdir(path):
                value = status.st_mode
            else:
                with open(path) as file:
                    value = [status.st_mode, status.st_mtime_ns, status.st_nlink, file.read()]
            found[os.path.relpath(path, top)] = value
    return found
"""
TAMPERING = {
    "same size and time": "t = os.stat('a.txt'); put('a.txt', 'eno'); "
    "os.utime('a.txt', ns=(t.st_atime_ns, t.st_mtime_ns))",
    "memory map": "import mmap; f = open('a.txt', 'r+b'); mmap.mmap(f.fileno(), 0)[0] += 1",
    "folders swapped": "os.rename('src', 'x'); os.rename('other', 'src'); os.rename('x', 'other')",
    "link for a folder": "shutil.rmtree('src'); os.symlink(outside, 'src')",
    "link for a file": "os.remove('a.txt'); os.symlink(outside + '/b.txt', 'a.txt')",
    "folder for a file": "os.remove('a.txt'); put('a.txt/inner')",
    "hard link": "os.link('a.txt', 'held'); attempt(lambda: os.link('src/b.txt', cache + '/held'))",
    "locked": "put('new/x/y'); [os.chmod(path, 0) for path in ('new/x', 'new', 'src/deep', 'a.txt', '.')]",
    "additions": "put('src/conftest.py'); put('src/__pycache__/b.pyc'); os.mkfifo('pipe')",
}


def describe(root):
    names = {"os": os}
    exec(DESCRIBE, names)
    return names["describe"](root)


def seen(bench, **changes):
    return bench.run(DESCRIBE + "say(describe('.'))", **changes).said


def settled(root, files=FILES):
    """A file that is only milliseconds old is always copied again, which would prove nothing."""
    write(root, files)
    time.sleep(0.03)


def copies(bench):
    return sorted(path.parent for path in bench.cache.glob("copies/*/tree"))


def in_copy(bench, path):
    return Path(f"{copies(bench)[0]}/tree{bench.root}", path)


def keeping_times(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@each_copy
def test_only_what_was_edited_is_copied_again(bench):
    settled(bench.root)
    script = "say({path: [os.stat(path).st_ctime_ns, read(path)] for path in ('a.txt', 'src/b.txt')})"
    first = bench.run(script).said
    keeping_times(bench.root / "a.txt", "eno")
    time.sleep(0.03)
    second = bench.run(script).said
    assert second["a.txt"][1] == "eno"
    assert second["src/b.txt"] == first["src/b.txt"]


@each_copy
@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.full
def test_nothing_that_a_run_did_reaches_the_next(bench, tmp_path, monkeypatch, is_killed):
    outside = write(tmp_path / "outside", {"b.txt": "decoy", "deep/keep.txt": "decoy"})
    before = describe(outside)
    settled(bench.root)
    if is_killed:  # then nothing tidies up after the run
        monkeypatch.setattr("devtools_mcp.sandbox.views.copy.CopyView._not_to_keep", lambda view: [])
    script = DESCRIBE + "import shutil; say(describe('.')); "
    for name, tampering in [*TAMPERING.items(), ("nothing", "")]:
        outcome = bench.run(script + tampering, {"outside": outside})
        assert outcome.exit_code == 0, outcome.output
        assert outcome.said == describe(bench.root), f"in the run before `{name}`"
    assert describe(outside) == before


@one_copy
def test_an_edit_to_the_copy_is_undone_even_after_a_kill(bench, monkeypatch):
    settled(bench.root)
    monkeypatch.setattr("devtools_mcp.sandbox.views.copy.CopyView._not_to_keep", lambda view: [])
    bench.run(TAMPERING["same size and time"])
    assert in_copy(bench, "a.txt").read_text() == "eno"
    assert bench.run("say(read('a.txt'))").said == "one"


@one_copy
def test_a_file_that_has_just_become_hidden_is_gone(bench):
    settled(bench.root, {**FILES, ".env": "KEY=decoy"})
    assert {".env", "a.txt", "src/deep"} <= set(seen(bench, reveal=[".env"]))
    assert not in_copy(bench, ".env").exists()
    assert set(seen(bench, hide=["a.txt", "deep/"])) == {"src", "src/b.txt", "other", "other/b.txt"}
    (bench.root / ".env.local").symlink_to("src/b.txt")
    assert "src/b.txt" not in seen(bench)


@on(*named("landlock-3-docker", "seatbelt"))
@pytest.mark.full
def test_the_copy_follows_random_edits(bench):
    root, chance = bench.root, random.Random(17)
    settled(root)

    def swap(path, other):
        if not (path.is_relative_to(other) or other.is_relative_to(path)):
            path.rename(root / "swapping")
            other.rename(path)
            (root / "swapping").rename(other)

    def edit(path, other):
        if path.is_file() and not path.is_symlink():
            keeping_times(path, "".join(chance.choices("abc", k=path.stat().st_size)))

    def add(path, other):
        write(path.parent, {f"{chance.randrange(10**6)}/file": "new"})

    def link(path, other):
        path.with_name(f"link{chance.randrange(10**6)}").symlink_to("nowhere")

    def remove(path, other):
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    def set_mode(path, other):
        if not path.is_symlink():
            path.chmod(chance.choice([0o700, 0o755, 0o750]))

    for _ in range(30):
        for _ in range(3):
            write(root, {f"top{chance.randrange(10**6)}": "new"})
            paths = chance.sample(sorted(describe(root)), 2)
            chance.choice([swap, edit, add, link, remove, set_mode])(root / paths[0], root / paths[1])
        time.sleep(chance.choice([0, 0.03]))
        assert seen(bench) == describe(root)


@each_copy
def test_runs_at_the_same_time_share_no_copy_and_few_are_kept(bench):
    settled(bench.root)
    processes = [bench.open() for _ in range(4)]
    for number, process in enumerate(processes):
        process.start(script_command(process, f"say(read('a.txt')); put('a.txt', '{number}')"))
        assert finish(process).said == "one"
    for number, process in enumerate(processes):
        with process:
            (change,) = process.view.changes()
            assert Path(change.written).read_text() == str(number)
    assert len(copies(bench)) == 3


@one_copy
def test_what_a_run_wrote_does_not_stay_on_disk(bench):
    settled(bench.root)
    bench.run("put('out/big'); put('src/b.txt'); put('__pycache__/a.pyc')")
    assert set(describe(in_copy(bench, ""))) == set(describe(bench.root)) - {"src/b.txt"}


@one_copy
def test_a_damaged_manifest_means_a_new_copy(bench):
    settled(bench.root)
    bench.run("")
    manifest = copies(bench)[0] / "manifest"
    manifest.write_bytes(manifest.read_bytes()[:-9])
    keeping_times(in_copy(bench, "a.txt"), "eno")
    assert seen(bench) == describe(bench.root)


@one_copy
def test_a_run_cannot_reach_the_manifest(bench):
    settled(bench.root)
    bench.run("")
    values = {"manifest": copies(bench)[0] / "manifest"}
    assert bench.run("say([put(manifest), attempt(lambda: os.remove(manifest))])", values).said == [False] * 2


@one_copy
def test_the_copies_of_other_projects_go_when_old_or_many(bench):
    others = [bench.cache.parent / f"other{number}/copies/00000000-0" for number in range(14)]
    for hours, folder in enumerate(others, start=1):
        write(folder.parent, {"00000000-0/manifest": "", "00000000-0.lock": ""})
        used = time.time() - 3600 * (24 * 8 if folder is others[0] else hours)
        os.utime(folder, (used, used))
    settled(bench.root)
    bench.run("")
    assert [folder for folder in others if folder.exists()] == others[1:12]


@on(*named("landlock-3-docker"))
def test_a_project_that_outgrows_the_limit_is_refused_and_leaves_no_copy(bench):
    settled(bench.root, {"a": b"x" * 600_000})
    bench.run("", limits=Limits(disk_mb=1))
    settled(bench.root, {"b": b"x" * 600_000})
    with pytest.raises(DevtoolsError, match="does not fit"):
        bench.run("", limits=Limits(disk_mb=1))
    assert copies(bench) == []
