"""scripts/guards [WORD ...]: checks that each promise's test passes, and fails without its guard."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import cache_from_source
from pathlib import Path
from xml.etree import ElementTree

from tests.guards.promises import promises
from tests.support import CHECKOUT, git

MAX_WORKERS = 4


def main(words):
    chosen = [each for each in promises() if not words or any(word in each.test for word in words)]
    if not chosen:
        sys.exit(f"No test in SECURITY.md has {' or '.join(words)} in its id.")
    workers = min(os.cpu_count() or 1, MAX_WORKERS, len(chosen))
    with ThreadPoolExecutor(workers) as pool:
        held = sum(pool.map(count_held, [chosen[start::workers] for start in range(workers)]))
    print(f"{held} of {len(chosen)} tests pass with their guard and fail without it.")
    sys.exit(held < len(chosen))


def count_held(chosen):
    with copy_of_checkout() as copy:
        controls, output = run_tests(copy, chosen)
        if set(controls.values()) != {"passed"}:
            print(output)
        return sum(check(promise, copy, controls) for promise in chosen)


def check(promise, copy, controls):
    guarded = {
        outcome for case, outcome in controls.items() if promise.name in (case, case.partition("[")[0])
    }
    if guarded != {"passed"}:
        print(f"BROKEN: {promise.name} does not pass with its guard", flush=True)
        return False
    with edited(promise.unguarded(copy)):
        outcomes, output = run_tests(copy, [promise], "--exitfirst")
    held = "failure" in outcomes.values()  # not an error: one in a fixture says nothing about the guard
    why = found[1] if (found := re.search(r"(?m)^(?:E| +\|) +((?:\w*Error|Failed|assert).*)", output)) else ""
    print(f"{'held' if held else 'NOT HELD'}: {promise.name}\n    {why[:160]}", flush=True)
    return held


@contextlib.contextmanager
def copy_of_checkout():
    with tempfile.TemporaryDirectory(prefix="devtools-guards-") as folder:
        copy = Path(folder).resolve()
        for name in git(CHECKOUT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
            if (CHECKOUT / name).is_file():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(CHECKOUT / name, copy / name)
        for name in (".venv", ".tools"):
            (copy / name).symlink_to(CHECKOUT / name)
        yield copy


@contextlib.contextmanager
def edited(sources):
    originals = {path: path.read_text("utf-8") for path in sources}
    try:
        write_sources(sources)
        yield
    finally:
        write_sources(originals)


def write_sources(sources):
    for path, source in sources.items():
        path.write_text(source, "utf-8")
        Path(cache_from_source(path)).unlink(missing_ok=True)  # it misses an edit in the same second


def run_tests(copy, chosen, *options):
    """Each case's outcome, and pytest's output."""
    report = copy / "report.xml"
    report.unlink(missing_ok=True)
    # PYTHONPATH leads the servers that the tests start to the copy too. With CI set, a missing program fails.
    env = {**os.environ, "PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "", "CI": "1"}
    argv = [
        sys.executable,
        "-P",
        "-m",
        "pytest",
        "-q",
        "--full",
        "--tb=short",
        f"--junitxml={report}",
        *options,
    ]
    argv += [f"{copy}/{each.test}" for each in chosen]
    # Not from the top: a worker leaves the working folder off its path, and would find the original.
    done = subprocess.run(argv, cwd=copy / "docs", env=env, capture_output=True, text=True)
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else ()
    return {
        case.get("name"): next((child.tag for child in case), "passed") for case in cases
    }, done.stdout + done.stderr


if __name__ == "__main__":
    main(sys.argv[1:])
