"""python -m benchmarks [NAME ...]: run the benchmarks and print their figures as a table."""

import importlib
import sys
from pathlib import Path

from benchmarks.harness import private_folder

HELPERS = {"__main__", "harness", "projects", "causes", "data_bugs", "chart"}


def main() -> None:
    known = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if path.stem not in HELPERS)
    names = sys.argv[1:] or known
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(known)}.")
    print("| work | against | ours | theirs | ratio | target | |\n|---|---|---|---|---|---|---|")
    for name in names:
        with private_folder() as folder:
            for figure in importlib.import_module(f"benchmarks.{name}").run(folder):
                print(figure.row(), flush=True)


main()
