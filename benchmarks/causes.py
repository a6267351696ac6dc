"""python -m benchmarks.causes: what an agent learns of planted bugs, beside the end of `pytest -q`.

Then, for bugs that depend on data, whether it learns the offending value: see data_bugs.py.
It first checks that the counts on each untouched project are bare pytest's, and that no file changed.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from benchmarks import data_bugs
from benchmarks.harness import finished, private_folder, server
from benchmarks.projects import BUGS, RELEASES, planted, prepare
from devtools_mcp.storage import signature

TAIL = 8000


def bare(root: Path) -> str:
    return subprocess.run([root / ".venv/bin/pytest", "-q"], cwd=root, capture_output=True, text=True).stdout


def compare_counts(root: Path) -> None:
    before = {path: signature(path) for path in root.rglob("*")}
    with server(root) as client:
        result = finished(client, "run_tests")
    assert before == {path: signature(path) for path in root.rglob("*")}, "a project file changed"
    ours = {
        name: count for name, count in {**result["counts"], "xfailed": result["xfailed"]}.items() if count
    }
    last_line = bare(root).strip().rpartition("\n")[2]
    theirs = {
        name: int(count)
        for count, name in re.findall(r"(\d+) (passed|failed|skipped|xfailed|errors)", last_line)
    }
    assert ours == theirs, (ours, theirs)
    print(f"{root.name}: {ours}, as bare pytest", file=sys.stderr)


def row(name: str, kind: str, root: Path) -> str:
    bugs = BUGS[name, kind]
    with planted(root, bugs) as places, server(root) as client:
        result = finished(client, "run_tests")
        tail = bare(root)[-TAIL:]
    shown = {(failure["file"], failure["line"]) for failure in result["failures"]}
    messages = "\n".join(failure["message"] for failure in result["failures"])
    cells = [
        f"{name}, {len(bugs)}",
        f"{result['counts']['failed'] + result['counts']['errors']:,}",
        f"{sum(bug.typo in messages for bug in bugs)} / {sum(bug.typo in tail for bug in bugs)}",
        f"{sum(place in shown for place in places)} / {sum(_mentions(tail, *place) for place in places)}",
        f"{len(json.dumps(result).encode()):,} / {len(tail.encode()):,}",
    ]
    return f"| {' | '.join(cells)} |"


def _mentions(text: str, file: str, line: int) -> bool:
    return f"{file}:{line}" in text or f'{file}", line {line}' in text


def print_typos(roots: dict[str, Path]) -> None:
    print("| project, bugs | tests failed | causes named | lines shown | bytes |\n|---|---|---|---|---|")
    for project, root in roots.items():
        compare_counts(root)
        for how_many in ("mass", "three"):
            print(row(project, how_many, root), flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.causes")
    parser.add_argument("projects", nargs="*", default=list(RELEASES))
    parser.add_argument("--data", action="store_true", help="only the bugs that depend on data")
    arguments = parser.parse_args()
    with private_folder() as folder:
        roots = {project: prepare(project, folder) for project in arguments.projects}
        if not arguments.data:
            print_typos(roots)
        data_bugs.print_table(roots, folder)


if __name__ == "__main__":
    main()
