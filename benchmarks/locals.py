"""What it costs to collect the variables of 1,200 failures."""

import functools
import time
from pathlib import Path

from benchmarks.harness import Figure, environment, finished, interleaved, server
from tests.support import RawServer, write

FAILURES = 1200
FUNCTION = """
def total_{n}(count):
    items = [{{"name": f"item {{at}}", "price": at}} for at in range(50)]
    customer, note = Customer("ann", items), "text " * 100
    return sum(item["price"] for item in items) / (count - count)
"""
LIBRARY = "import dataclasses\n@dataclasses.dataclass\nclass Customer:\n    name: str\n    items: list\n"
TEST = '@pytest.mark.parametrize("count", range({each}))\ndef test_{n}(count):\n    lib.total_{n}(count)\n'
# The product has no switch for it, so every other run brings its own.
WITHOUT_LOCALS = """
    import sys

    def pytest_sessionstart():
        for name, module in list(sys.modules.items()):
            if name.endswith(".variables") and hasattr(module, "Examples"):
                module.Examples.wants = lambda self, place: False
"""


def run(folder: Path) -> list[Figure]:
    # With 100 lines, as many failures are described as ever are.
    return [_compare(folder, lines) for lines in (3, 100)]


def _compare(folder: Path, lines: int) -> Figure:
    files = {
        "pytest.ini": "",
        "lib.py": LIBRARY + "".join(FUNCTION.format(n=n) for n in range(lines)),
        "test_a.py": "import lib, pytest\n"
        + "".join(TEST.format(n=n, each=FAILURES // lines) for n in range(lines)),
    }
    root = write(folder / str(lines), files)
    environment(root, "pytest==9.2.0")
    with server(root) as client:
        calls = [functools.partial(_fail, client, root, has_locals) for has_locals in (True, False)]
        seconds = interleaved(*calls, rounds=11, before=lambda: time.sleep(0.5))
    return Figure.ratio(f"{FAILURES:,} failures on {lines} lines", "the same without locals", *seconds, 1.05)


def _fail(client: RawServer, root: Path, has_locals: bool) -> None:
    write(root, {"conftest.py": "" if has_locals else WITHOUT_LOCALS})
    result = finished(client, "run_tests")
    assert result["counts"]["failed"] == FAILURES, result
    output = client.call("read_job_output", job_id=result["job_id"], test="test_a.py::test_0[0]")
    assert ("-- Variables at" in output["content"]) == has_locals, output
