"""History, changes and commits against bare git, on a repository of 30,000 commits and 7,000 files."""

import itertools
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import Figure, finished, interleaved, server
from tests.support import RawServer

BACKENDS = ("namespaces", "landlock") if sys.platform == "linux" else ("auto",)
COMMITS = 30_000
FILES = 7_000
LINES = 200  # of BUSY_FILE, which is one page of a blame
BUSY_FILE = "app0/part0/module0.py"  # every hundredth commit changes it
EXTRA_SECONDS = 0.3
PAUSE_SECONDS = 0.5  # an agent thinks between two calls, and meanwhile the next worker gets ready

_edits = itertools.count()


def run(folder: Path) -> Iterator[Figure]:
    config = folder / "gitconfig"
    config.write_text("[user]\nname = Benchmark\nemail = benchmark@example.com\n[gc]\nauto = 0\n")
    os.environ["GIT_CONFIG_GLOBAL"] = str(config)
    root = folder / "project"
    _build(root)
    for backend in BACKENDS:
        os.environ["DEVTOOLS_SANDBOX"] = backend
        with server(root) as client:
            yield from compare(client, root, BUSY_FILE, backend)
    del os.environ["DEVTOOLS_SANDBOX"], os.environ["GIT_CONFIG_GLOBAL"]


def compare(client: RawServer, root: Path, file: str, backend: str) -> Iterator[Figure]:
    def edit() -> None:
        with open(root / file, "a") as opened:
            opened.write(f"edit = {next(_edits)}\n")
        time.sleep(PAUSE_SECONDS)

    def figure(work: str, ours: Callable[[], None], *commands: list[str]) -> Figure:
        def bare() -> None:
            for words in commands:
                _git(root, *words)

        seconds, theirs = interleaved(ours, bare, before=edit, rounds=5)
        met = seconds <= theirs + EXTRA_SECONDS
        return Figure(f"{work}: {backend}", "bare git", seconds, theirs, "s", f"+{EXTRA_SECONDS} s", met)

    def log() -> None:
        assert len(client.call("show_history")["commits"]) == 30

    def log_of_file() -> None:
        assert len(client.call("show_history", path=file)["commits"]) == 30

    def blame() -> None:
        assert client.call("show_history", view="blame", path=file)["commits"]

    def changes() -> None:
        assert "+edit = " in client.call("show_changes")["diff"]

    def commit() -> None:
        assert finished(client, "commit_changes", message="Edit a file")["files"] == [file]

    yield figure("`log`", log, ["log", "-30"])
    yield figure("`log` of a file", log_of_file, ["log", "-30", "--follow", "--", file])
    yield figure("`blame`", blame, ["blame", f"-L1,{LINES}", "--", file])
    yield figure("`show_changes`", changes, ["status"], ["diff", "HEAD"])
    yield figure("a commit", commit, ["add", "--all"], ["commit", "-m", "Edit a file"])


def _git(root: Path, *words: str, given: bytes = b"") -> None:
    subprocess.run(["git", *words], cwd=root, input=given, capture_output=True, check=True)


def _build(root: Path) -> None:
    root.mkdir()
    _git(root, "init", "--initial-branch=main")
    _git(root, "fast-import", given="".join(_history()).encode())
    _git(root, "reset", "--hard")
    time.sleep(1)  # git reads every file again that is as new as the index
    _git(root, "update-index", "--refresh", "--force-write-index")


def _history() -> Iterator[str]:
    """For `git fast-import`. The first commit adds every file, and each later one changes a line."""
    chance = random.Random(0)
    names = [f"app{number // 250}/part{number // 10 % 25}/module{number}.py" for number in range(FILES)]
    files = {name: [f"value{line} = {name!r}\n" for line in range(20)] for name in names}
    files[BUSY_FILE] = [f"value{line} = 0\n" for line in range(LINES)]
    for number in range(COMMITS):
        changed = BUSY_FILE if number % 100 == 0 else chance.choice(names)
        line = chance.randrange(len(files[changed]))
        files[changed][line] = f"value{line} = {number}\n"
        yield f"commit refs/heads/main\ncommitter Author <author@example.com> {10**9 + number * 600} +0000\n"
        yield f"data <<END\nStep {number}\nEND\n"
        for name in [changed] if number else names:
            yield f"M 644 inline {name}\ndata <<END\n{''.join(files[name])}END\n"
