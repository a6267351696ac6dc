"""A rerun of one test after an edit, on each Linux backend, in projects that are hard for a copy.

RERUN_CHECKOUT=FOLDER measures a checkout of your own instead. RERUN_TEST names its test file, RERUN_EDIT the
file to edit, and RERUN_BARE the bare command. The published rows use:

- SymPy: sympy/core/rules.py and sympy/core/tests/test_rules.py.
- Pinia: packages/pinia/src/store.ts and getters.spec.ts, in a suite with `script = ""`.
"""

import contextlib
import itertools
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import Figure, environment, interleaved
from benchmarks.tests import bare, editing, through
from tests.support import RawServer, write

PAUSE_SECONDS = 1.2
TEST = "import lib\ndef test_double(): assert lib.double(2) == 4"
# What bubblewrap answers before 0.11, as on Ubuntu 24.04.
OLD_BUBBLEWRAP = """#!/bin/sh
case "$*" in *--overlay-src*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac
exec {} "$@"
"""


def few_files(root: Path) -> None:
    """Only the test and its module."""


def imported_modules(root: Path) -> None:
    module = "".join(
        f"def function{n}(a, b):\n    return [a + b + n for n in range({n})]\n" for n in range(30)
    )
    write(root, {f"package/module{n}.py": module for n in range(500)})
    imports = "".join(f"from . import module{n}\n" for n in range(500))
    write(root, {"package/__init__.py": imports, "tests/test_a.py": "import package\n" + TEST})


def ignored_files(count: int) -> Callable[[Path], object]:
    return lambda root: write(root, {f"data/{n // 100}/{n}.txt": b"x" for n in range(count)})


def large_target(root: Path) -> None:
    """Sparse files, which a copy would fill in."""
    write(root, {f"target/debug/deps/lib{n}.rlib": b"" for n in range(420)})
    for path in root.glob("target/debug/deps/*"):
        os.truncate(path, 10_000_000)


CASES = [
    ("a few files", few_files, 0.5),
    ("500 imported modules", imported_modules, 0.8),
    ("10,000 ignored files", ignored_files(10_000), 0.7),
    ("100,000 ignored files", ignored_files(100_000), 2),
    ("an ignored 4.2 GB target/", large_target, 0.7),
]


def run(folder: Path) -> Iterator[Figure]:
    if sys.platform != "linux":
        return
    if "RERUN_CHECKOUT" in os.environ:
        yield from checkout(folder, Path(os.environ["RERUN_CHECKOUT"]).resolve())
        return
    for number, (name, fill, target) in enumerate(CASES):
        settings = {
            "pytest.ini": "[pytest]\ntestpaths = tests\npythonpath = .",
            ".gitignore": "data/\ntarget/",
        }
        root = write(folder / f"project{number}", {**settings, "tests/test_a.py": TEST})
        fill(root)
        environment(root, "pytest==9.2.0")
        times, theirs = compare(folder, root, bare(root), editing(root, PAUSE_SECONDS))
        for backend, ours in times.items():
            yield Figure.ratio(f"{name}: {backend}", "bare pytest", ours, theirs, target)


def checkout(folder: Path, root: Path) -> Iterator[Figure]:
    edited = root / os.environ["RERUN_EDIT"]
    command = os.environ["RERUN_BARE"]
    original = edited.read_text()
    blank_lines = itertools.count(1)

    def edit() -> None:
        time.sleep(PAUSE_SECONDS)
        edited.write_text(original + "\n" * next(blank_lines))

    def run_bare() -> None:
        subprocess.run(shlex.split(command), cwd=root, capture_output=True, check=True)

    try:
        times, theirs = compare(folder, root, run_bare, edit, test_path=os.environ["RERUN_TEST"])
    finally:
        edited.write_text(original)
    for backend, ours in times.items():
        yield Figure(f"{root.name}: {backend}", f"`{command}`", ours, theirs, "s", "none", True)


def compare(
    folder: Path, root: Path, run_bare: Callable[[], object], edit: Callable[[], None], **arguments: object
) -> tuple[dict[str, float], float]:
    """The seconds on each backend, and those of the bare command."""
    with contextlib.ExitStack() as servers:
        calls = {}
        for name, (sandbox, env) in backends(folder).items():
            cache = {"XDG_CACHE_HOME": str(folder / f".cache{len(calls)}")}
            client = servers.enter_context(RawServer(root, env=env | cache))
            client.initialize()
            calls[name] = through(client, passed_under(sandbox), **arguments)
            edit()
            calls[name]()  # makes the copy
        *ours, theirs = interleaved(*calls.values(), run_bare, rounds=5, before=edit)
    return dict(zip(calls, ours, strict=True)), theirs


def passed_under(sandbox: str) -> Callable[[dict], bool]:
    return lambda result: result["passed"] and result["sandbox"].startswith(sandbox)


def backends(folder: Path) -> dict[str, tuple[str, dict[str, str]]]:
    """Each with how results name it, and the server's variables."""
    old = write(folder / "old", {"bwrap": OLD_BUBBLEWRAP.format(shutil.which("bwrap"))})
    (old / "bwrap").chmod(0o755)
    with_old = {"DEVTOOLS_SANDBOX": "bubblewrap", "PATH": f"{old}:{os.environ['PATH']}"}
    return {
        "namespaces": ("namespaces (overlay)", {"DEVTOOLS_SANDBOX": "namespaces"}),
        "bubblewrap": ("bubblewrap (overlay)", {"DEVTOOLS_SANDBOX": "bubblewrap"}),
        "bubblewrap, copy": ("bubblewrap (copy)", with_old),
        "landlock": ("landlock", {"DEVTOOLS_SANDBOX": "landlock"}),
    }
