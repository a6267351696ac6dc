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
# The product has no switch for it, so the project that is measured against brings its own.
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
    usual = write(folder / f"with-{lines}", {**files, "conftest.py": ""})
    plain = write(folder / f"without-{lines}", {**files, "conftest.py": WITHOUT_LOCALS})
    for root in (usual, plain):
        environment(root, "pytest==9.2.0")
    with server(usual) as first, server(plain) as second:
        calls = [functools.partial(_fail, first, usual, True), functools.partial(_fail, second, plain, False)]
        seconds = interleaved(*calls, rounds=7, before=lambda: time.sleep(0.5))
    return Figure.ratio(f"{FAILURES:,} failures on {lines} lines", "the same without locals", *seconds, 1.05)


def _fail(client: RawServer, root: Path, has_locals: bool) -> None:
    write(root, {"edit.txt": str(time.time())})  # the same failure again and again would be slowed down
    result = finished(client, "run_tests")
    assert result["counts"]["failed"] == FAILURES, result
    output = client.call("read_job_output", job_id=result["job_id"], test="test_a.py::test_0[0]")
    assert ("-- Variables at" in output["content"]) == has_locals, output
