"""run_tests against bare pytest, and how it grows."""

import itertools
import os
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Figure, environment, finished, interleaved, peak_mb, server
from benchmarks.projects import BUGS, planted, prepare
from devtools_mcp.settings.project import project_state
from tests.support import RawServer, processes_with, write


def run(folder: Path) -> list[Figure]:
    return [*one_test(folder), *whole_suites(folder), *growth(folder), *flood(folder)]


def bare(root: Path, *words: str) -> Callable[[], object]:
    return lambda: subprocess.run([root / ".venv/bin/pytest", *words], cwd=root, capture_output=True)


def through(client: RawServer, check: Callable[[dict], object], **arguments: object) -> Callable[[], None]:
    def call() -> None:
        result = finished(client, "run_tests", **arguments)
        assert check(result), result

    return call


def editing(root: Path, pause: float) -> Callable[[], None]:
    """An agent thinks for a while between two runs, then edits."""
    numbers = itertools.count()

    def edit() -> None:
        time.sleep(pause)
        write(root, {"lib.py": f"EDIT = {next(numbers)}\ndef double(n): return 2 * n\n"})

    return edit


def one_test(folder: Path) -> list[Figure]:
    test = "import lib{}\ndef test_double(): assert lib.double(2) == 4"
    light = write(folder / "light", {"test_a.py": test.format(""), "pytest.ini": ""})
    heavy = write(folder / "heavy", {"test_a.py": test.format(", numpy, pandas"), "pytest.ini": ""})
    environment(light, "pytest==9.2.0")
    environment(heavy, "pytest==9.2.0", "numpy", "pandas")

    def compare(root: Path, settings: str, standby: bool, pause: float) -> list[float]:
        write(root, {"devtools.toml": f"[tests]\n{settings}", "lib.py": "def double(n): return 2 * n"})
        with server(root) as client:
            client.call("run_tests")
            time.sleep(3 * pause)
            ours = through(client, lambda result: result["passed"] and result["standby"] == standby)
            return interleaved(ours, bare(root), rounds=9, before=editing(root, pause))

    cold, theirs = compare(light, "standby = false", False, 0.2)
    return [
        Figure("one test, cold start", "bare pytest", cold, theirs, "s", "+0.15 s", cold <= theirs + 0.15),
        Figure.ratio(
            "edit, then one test, light imports", "bare pytest", *compare(light, "", True, 0.8), 0.6
        ),
        Figure.ratio(
            "the same with numpy and pandas preloaded",
            "bare pytest",
            *compare(heavy, "preload = ['numpy', 'pandas']", True, 1.5),
            0.3,
        ),
    ]


def whole_suites(folder: Path) -> list[Figure]:
    root = prepare("click", folder)
    with server(root) as client:
        ours = through(client, lambda result: result["passed"])
        passing = interleaved(ours, bare(root), rounds=5, before=lambda: time.sleep(1))
        with planted(root, BUGS["click", "mass"]):
            failing = through(client, lambda result: result["counts"]["failed"] >= 1000)
            mass = interleaved(failing, bare(root, "-q"), rounds=1, warm_up=False)
    return [
        Figure.ratio("a whole passing suite (click)", "bare pytest", *passing, 1.03),
        Figure.ratio("one bug fails over 1,000 of click's tests", "bare `pytest -q`", *mass, 0.2),
    ]


def growth(folder: Path) -> list[Figure]:
    def many_tests(root: Path, count: int) -> None:
        test = "import pytest\n@pytest.mark.parametrize('n', range(500))\ndef test_n(n): ..."
        write(root, {f"test_{number}.py": test for number in range(count // 500)})

    def many_files(root: Path, count: int) -> None:
        write(
            root,
            {
                "tests/test_a.py": "def test_a(): ...",
                **{f"data/{n // 100}/{n}.txt": b"x" for n in range(count)},
            },
        )

    figures = []
    for what, fill, count in (("tests", many_tests, 50_000), ("files", many_files, 100_000)):
        roots = [folder / f"{what}-{size}" for size in (count, count // 10)]
        for root, size in zip(roots, (count, count // 10), strict=True):
            fill(write(root, {"pytest.ini": "[pytest]\ntestpaths = tests" if what == "files" else ""}), size)
            (root / ".venv").symlink_to(folder / "light/.venv")
        with server(roots[0]) as large, server(roots[1]) as small:
            calls = [through(client, lambda result: result["passed"]) for client in (large, small)]
            many = what == "files"
            times = interleaved(*calls, rounds=5 if many else 1, warm_up=many, before=lambda: time.sleep(0.8))
            figures.append(Figure.ratio(f"{count:,} {what}", "a tenth of that", *times, 10))
            figures.append(
                Figure.amount(f"server memory, {count:,} {what}", peak_mb(large.process.pid), "MB", 150)
            )
    return figures


def flood(folder: Path) -> list[Figure]:
    test = "import os\ndef test_a():\n for _ in range(16384): os.write(1, (b'flood  ' * 9 + b'\\n') * 1024)"
    settings = {"pytest.ini": "[pytest]\naddopts = -s", "devtools.toml": "[tests]\nstandby = false"}
    root = write(folder / "flood", {"test_a.py": test, **settings})
    (root / ".venv").symlink_to(folder / "light/.venv")
    with server(root) as client:
        running = threading.Thread(target=through(client, lambda result: result["passed"]))
        running.start()
        worker = 0.0
        while running.is_alive():
            worker = max([worker, *_worker_peaks(root)])
        assert worker, "the worker was never seen"
        served = peak_mb(client.process.pid)
    return [
        Figure.amount("server memory while a test prints 1 GB", served, "MB", 150),
        Figure.amount("worker memory while a test prints 1 GB", worker, "MB", 150),
    ]


def _worker_peaks(root: Path) -> list[float]:
    peaks = []
    for pid in processes_with("devtools_mcp.jobs.worker"):
        try:
            if any(
                os.readlink(link).startswith(str(project_state(root)))
                for link in Path(f"/proc/{pid}/fd").iterdir()
            ):
                peaks.append(peak_mb(pid))
        except (OSError, IndexError):  # it has just ended
            continue
    return peaks
