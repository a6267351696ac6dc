"""Random edits, commits and switches, through the tools and through git in a twin repository."""

import itertools
import os
import random
import shutil
import signal
import sys
import threading

import pytest

from tests.commits.support import (
    add_hook,
    assert_sound,
    git,
    git_commit,
    head,
    on_every_backend,
    run_git,
    state,
    twin_of,
)
from tests.support import call, write

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("without_a_worker")]

NAMES = ["a.txt", "b b.txt", "ü.txt", "d", "d/c.txt", "d/e/f.txt", "-g", "src/h[1].py"]
SHAPES = ["plain", "worktree", "subfolder", "unborn", "shallow", "submodule"]
WRITES = ("os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "os.symlink")


def build(shape, folder):
    """Returns the project's root."""
    top = folder / "top"
    git(folder.parent, "init", "-q", str(top))
    if shape != "unborn":
        git_commit(top, {"a.txt": "first\n", "web/a.txt": "first\n"})
        git_commit(top, {"d/c.txt": "second\n", "web/d/c.txt": "second\n"})
    if shape == "worktree":
        git(top, "worktree", "add", "-q", "../linked")
        return folder / "linked"
    if shape == "shallow":
        git(folder, "clone", "-q", "--depth=1", top.as_uri(), "clone")
        git(folder / "clone", "reflog", "expire", "--expire=all", "--all")  # it names the folder
        return folder / "clone"
    if shape == "submodule":
        git(folder, "clone", "-q", "top", "library")
        git(top, "-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "library")
        git(top, "commit", "-qm", "Add a submodule")
        git_commit(top / "library", {"newer.txt": ""})
    if shape == "subfolder":
        write(top, {"a.txt": "staged outside the project\n"})
        git(top, "add", "a.txt")
        return top / "web"
    return top


def edit(root, name, kind, text):
    path = root / name
    if kind == "stage":
        run_git(root, "--literal-pathspecs", "add", "--", name)
        return
    if kind == "mode":
        if path.is_file() and not path.is_symlink():
            path.chmod(path.stat().st_mode ^ 0o111)
        return
    if name.startswith("d/") and ((root / "d").is_file() or (root / "d").is_symlink()):
        (root / "d").unlink()
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if kind == "write":
        write(root, {name: text})
    elif kind == "link" and "/" not in name:
        path.symlink_to(f"to-{text.strip()}")


class Twins:
    def __init__(self, shape, tmp_path, seed):
        self.ours = build(shape, tmp_path / "ours")
        self.theirs = build(shape, tmp_path / "theirs")
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.done = []

    def edit(self):
        for _ in range(self.random.randint(1, 5)):
            kind = self.random.choice(["write"] * 5 + ["delete", "mode", "link", "stage", "stage"])
            name, text = self.random.choice(NAMES), f"{next(self.numbers)}\n"
            for root in (self.ours, self.theirs):
                edit(root, name, kind, text)

    def choose(self, kind):
        """A tool, its arguments, and the commands that do the same."""
        number = next(self.numbers)
        branches = git(self.theirs, "branch", "--format=%(refname:short)").split()
        others = [name for name in branches if name != git(self.theirs, "branch", "--show-current").strip()]
        if kind == "switch" and others:
            name = self.random.choice(others)
            return "switch_branch", {"name": name}, [["switch", name]]
        if kind in ("switch", "create"):
            name, start = f"topic/{number}", self.random.choice(["", *branches])
            arguments = {"name": name, "create": True, "start": start}
            return "switch_branch", arguments, [["switch", "-c", name, *filter(None, [start])]]
        present = sorted(name for name in os.listdir(self.theirs) if name != ".git")
        paths = [self.random.choice(present)] if kind == "some" and present else []
        amend = kind == "amend" and bool(head(self.theirs))
        options = ["-m", f"Step {number}", *(["--amend"] if amend else [])]
        commands = [["add", "-A", "--", *(paths or ["."])], ["commit", *options, "--", *(paths or ["."])]]
        if not paths and (self.theirs / ".git").exists():
            commands[1] = ["commit", *options]
        return "commit_changes", {"message": f"Step {number}", "paths": paths, "amend": amend}, commands

    def step(self, kind, kill_at=None):
        if kind != "switch" or self.random.random() < 0.5:
            self.edit()
        tool, arguments, commands = self.choose(kind)
        before = state(self.ours)
        if kill_at is not None and killed(self.ours, tool, arguments, kill_at):
            self.done.append("killed")
        if state(self.ours) == before:
            reply = call(self.ours, tool, **arguments)
            if not (reply.data.get("committed") or reply.data.get("switched")):
                assert state(self.ours) == before, reply.text
                self.check_refusal(reply, commands, before)
                return
        for words in commands:
            git(self.theirs, "--literal-pathspecs", *words)
        assert state(self.ours) == state(self.theirs), (tool, arguments)
        self.done.append(tool)

    def check_refusal(self, reply, commands, before):
        """git must refuse too. What `git add` did before that is taken back."""
        assert reply.data["code"] in ("would_lose_work", "nothing_to_commit", "checked_out"), reply.text
        index = self.theirs / git(self.theirs, "rev-parse", "--git-path", "index").strip()
        saved = index.read_bytes() if index.exists() else None
        codes = [run_git(self.theirs, "--literal-pathspecs", *words).returncode for words in commands]
        assert codes[-1], reply.text
        index.unlink(missing_ok=True)
        if saved:
            index.write_bytes(saved)
            os.utime(index, (1, 1))  # so that git trusts no file's times
        assert state(self.theirs) == before


def killed(root, tool, arguments, step):
    """Makes the call in a process that dies just before its write number `step` in the repository."""
    folder = str(root.parent)
    child = os.fork()
    if child == 0:
        writes = itertools.count()

        def count(event, details):
            is_write = event in WRITES or (event == "open" and details[1] in ("x", "a+"))
            path = str(details[0]) if is_write else "/"
            is_ours = path.startswith(folder) or not os.path.isabs(path)  # project files go by descriptor
            is_tidying = is_write and "storage.py" in sys._getframe(1).f_code.co_filename
            if is_ours and not is_tidying and next(writes) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(count)
            call(root, tool, **arguments)
        finally:
            os._exit(0)
    was_killed = os.waitpid(child, 0)[1] == signal.SIGKILL
    assert_sound(root)
    assert not call(root, "list_directory").is_error  # any call puts things right
    return was_killed


@on_every_backend
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_repository(shape, setup, tmp_path, monkeypatch):
    setup.apply(monkeypatch)
    monkeypatch.setenv("DEVTOOLS_SANDBOX", setup.backend)
    twins = Twins(shape, tmp_path, seed=f"{shape} {setup.id}")
    hooks = [git(root, "rev-parse", "--git-path", "hooks").strip() for root in (twins.ours, twins.theirs)]
    for kind in ("create", "all", "create", "some", "switch"):
        twins.step(kind)
    for root, folder in zip((twins.ours, twins.theirs), hooks, strict=True):
        add_hook(root, "commit-msg", 'git diff --cached --name-status >> "$1"', folder)
        write(root, {"last.txt": "last\n"})
    twins.step("all")
    assert "last.txt" in git(twins.ours, "log", "-1", "--format=%B")
    assert_sound(twins.ours)


@pytest.mark.parametrize("seed", range(int(os.environ.get("COMMIT_SEEDS", 2))))
def test_a_long_run_with_kills(seed, tmp_path):
    twins = Twins("plain", tmp_path, seed)
    for _ in range(16):
        kind = twins.random.choice(["all", "all", "some", "amend", "create", "switch", "switch"])
        twins.step(kind, kill_at=twins.random.choice([None, twins.random.randrange(30)]))
    assert {"killed", "commit_changes", "switch_branch"} <= set(twins.done)
    assert_sound(twins.ours)


@pytest.mark.parametrize("tool", ["commit_changes", "switch_branch"])
def test_a_kill_at_any_step_leaves_all_or_nothing(tool, tmp_path):
    root = build("plain", tmp_path / "ours")
    write(root, {"a.txt": "new\n"})
    arguments, words = {"message": "Change it"}, ["commit", "-am", "Change it"]
    if tool == "switch_branch":
        git(root, "rm", "-qr", "d")
        git_commit(root, {"a.txt": "new\n"})
        arguments, words = (
            {"name": "old", "create": True, "start": "HEAD~1"},
            ["switch", "-c", "old", "HEAD~1"],
        )
    before, original = state(root), shutil.copytree(root, tmp_path / "original")
    twin = twin_of(root)
    git(twin, *words)
    after, outcomes = state(twin), []
    for step in itertools.count(0, int(os.environ.get("KILL_STRIDE", 3))):
        was_killed = killed(root, tool, arguments, step)
        outcomes.append([before, after].index(state(root)))
        if not was_killed:
            break
        shutil.rmtree(root)
        shutil.copytree(original, root)
    assert outcomes == sorted(outcomes) and outcomes[0] == 0 and outcomes[-2:] == [1, 1]


def test_beside_a_persons_git(tmp_path):
    root = build("plain", tmp_path / "ours")
    stop = threading.Event()
    theirs = []

    def work():
        for number in itertools.count():
            write(root, {f"person/{number}": ""})
            run_git(root, "add", f"person/{number}")
            if number % 4 == 0 and not run_git(root, "commit", "-m", f"Person {number}", "person").returncode:
                theirs.append(f"Person {number}")
            run_git(root, *(["pack-refs", "--all"] if number % 3 else ["status"]))
            if stop.wait(0.25):
                return

    def until_done(tool, **arguments):
        while (reply := call(root, tool, **arguments)).is_error:
            assert reply.data["retryable"], reply.text

    person = threading.Thread(target=work)
    person.start()
    try:
        for number in range(4):
            write(root, {"a.txt": f"{number}\n"})
            until_done("commit_changes", message=f"Agent {number}", paths=["a.txt"])
            until_done("switch_branch", name=f"topic/{number}", create=True)
    finally:
        stop.set()
        person.join()
    subjects = git(root, "log", "--all", "--format=%s").splitlines()
    assert theirs and {*theirs, *(f"Agent {number}" for number in range(4))} <= set(subjects)
    for line in git(root, "log", "--all", "--grep=Agent", "--name-only", "--format=").split():
        assert line == "a.txt"
    assert git(root, "show", "HEAD:a.txt") == "3\n" and not git(root, "status", "--porcelain", "a.txt")
    log = [line.split()[:2] for line in state(root)["logs"]["HEAD"].splitlines()]
    assert all(earlier[1] == later[0] for earlier, later in itertools.pairwise(log))
    assert not state(root)["leftovers"]
    assert_sound(root)
