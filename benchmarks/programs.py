"""run_program against the bare program, and apply_changes against `cp -r`."""

import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import Figure, environment, finished, interleaved, peak_mb, server
from devtools_mcp.storage import remove_tree

BACKENDS = ("namespaces", "bubblewrap", "landlock") if sys.platform == "linux" else ("auto",)
FILES = 20_000
PAUSE_SECONDS = 0.5  # an agent thinks between two calls, and meanwhile the next worker gets ready
GENERATE = f"""
import os
for number in range({FILES}):
    os.makedirs(f"out/{{number // 100}}", exist_ok=True)
    with open(f"out/{{number // 100}}/{{number}}.js", "w") as file:
        file.write(f"export const value = {{number}};\\n" * 60)
"""
PAST_THE_LIMIT = "open('large', 'w').truncate(600 << 20)"


def run(folder: Path) -> list[Figure]:
    root = folder / "project"
    root.mkdir()
    python = environment(root, "iniconfig")
    (root / ".env").write_text(f"API_KEY={os.urandom(16).hex()}\n")  # so that content is searched for it
    figures = [_empty_program(root, python, backend) for backend in BACKENDS]
    del os.environ["DEVTOOLS_SANDBOX"]
    return figures + _large_change_set(root, python, folder)


def _empty_program(root: Path, python: Path, backend: str) -> Figure:
    os.environ["DEVTOOLS_SANDBOX"] = backend
    with server(root) as client:

        def ours() -> None:
            assert client.call("run_program", argv=["python", "-c", "pass"])["exit_code"] == 0

        seconds, bare = interleaved(
            ours,
            lambda: subprocess.run([python, "-c", "pass"], cwd=root, check=True),
            before=lambda: time.sleep(PAUSE_SECONDS),
        )
    work = f"`python -c pass` through run_program: {backend}"
    return Figure(work, "bare", seconds, bare, "s", "+0.15 s", seconds <= bare + 0.15)


def _large_change_set(root: Path, python: Path, folder: Path) -> list[Figure]:
    subprocess.run([python, "-c", GENERATE], cwd=folder, check=True)
    with server(root) as client:
        ran = finished(client, "run_program", argv=["python", "-"], input=GENERATE)
        assert ran["changes_count"] == FILES, ran

        def apply() -> None:
            assert client.call("apply_changes", job_id=ran["job_id"])["changes_count"] == FILES

        def clear() -> None:
            remove_tree(root / "out")
            os.sync()

        ours, theirs = interleaved(
            apply,
            lambda: subprocess.run(["cp", "-r", folder / "out", root], check=True),
            before=clear,
            rounds=5,
        )
        memory = peak_mb(client.process.pid)
        started = time.perf_counter()
        assert (
            "at most"
            in client.call("run_program", argv=["python", "-c", PAST_THE_LIMIT])["skipped"][0]["reason"]
        )
        refusal = time.perf_counter() - started
    return [
        Figure.ratio(f"Applying {FILES:,} new files", "`cp -r`", ours, theirs, 3),
        Figure.amount("The server's memory after that", memory, "MB", 150),
        Figure.amount("A run that writes 600 MB, past the limit", refusal, "s", 1),
    ]
