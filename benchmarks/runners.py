"""Each runner's second run against its bare command, and the cost of detection."""

import functools
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import Figure, finished, interleaved, server
from devtools_mcp.testing.detection import detect
from tests.support import CHECKOUT, RawServer, require, write
from tests.testing import projects

FILES, TESTS = 10, 20  # tests in each file
ROUNDS = int(os.environ.get("ROUNDS", "5"))

# Each test computes for a few milliseconds, so that a suite takes a second or so.
# Python's makes no new objects: the speed of that varies by 40% with the state of the heap.
PYTHON = "    def test_{n}(self):\n        self.assertTrue(sorted(bytes(250_000)))\n"
JAVASCRIPT = 'it("t{n}", () => {{ for (var x = 0, i = 0; i < 1e6; i++) x += i % 7; x.toFixed(); }});\n'
GO = "func Test{n}(t *testing.T) {{ x := 0; for i := 0; i < 3e6; i++ {{ x += i % 7 }}; t.Log(x) }}\n"
RUST = "#[test] fn t{n}() {{ assert!((0..800_000u64).map(|i| i % 7).sum::<u64>() > 0); }}\n"


def run(folder: Path) -> Iterator[Figure]:
    os.environ["PATH"] = os.pathsep.join([str(CHECKOUT / ".tools" / "bin"), os.environ["PATH"]])
    yield _detection(folder / "large")
    for name, build in _PROJECTS.items():
        argv = build(root := folder / name)
        with server(root) as running:
            bare = functools.partial(subprocess.run, argv, cwd=root, check=True, capture_output=True)
            ours = functools.partial(_run_tests, running)
            # The pause keeps the start of our next worker from slowing the bare command.
            seconds = interleaved(ours, bare, rounds=ROUNDS, before=lambda: time.sleep(0.3))
        command = " ".join([Path(argv[0]).name, *argv[1:]])
        yield Figure.ratio(f"{name}: {FILES * TESTS} tests, second run", f"`{command}`", *seconds, 1.15)


def _run_tests(running: RawServer) -> None:
    result = finished(running, "run_tests")
    assert result["passed"] and result["counts"]["passed"] == FILES * TESTS, result


def _tests(root: Path, path: str, header: str, test: str) -> None:
    bodies = ["".join(test.format(n=at * TESTS + n) for n in range(TESTS)) for at in range(FILES)]
    write(root, {path.format(at): header + body for at, body in enumerate(bodies)})


def _python(root: Path, django: bool) -> list[str]:
    header = f"from {'django.test' if django else 'unittest'} import TestCase\nclass A(TestCase):\n"
    _tests(root, "test_{}.py", header, PYTHON)
    projects.install_django(root)  # an environment without pytest
    write(root, {"manage.py": projects.MANAGE, "settings.py": projects.SETTINGS} if django else {})
    return [".venv/bin/python", *(["manage.py", "test"] if django else ["-m", "unittest"])]


def _javascript(root: Path, argv: list[str]) -> list[str]:
    _tests(root, "t{}.test.js", projects.HEADERS[Path(argv[0]).name], JAVASCRIPT)
    write(root, {"package.json": json.dumps({"scripts": {"test": " ".join(argv)}})})
    projects.SAMPLES[Path(argv[0]).name].install(root)
    return argv


def _bun(root: Path) -> list[str]:
    _tests(root, "t{}.test.js", projects.HEADERS["bun"], JAVASCRIPT)
    write(root, {"package.json": "{}"})
    os.environ["PATH"] = os.pathsep.join([str(projects.find_bun().parent), os.environ["PATH"]])
    return ["bun", "test"]


def _go(root: Path) -> list[str]:
    _tests(root, "t{}_test.go", 'package m\nimport "testing"\n', GO)
    projects.install_go(write(root, {"go.mod": "module example.com/m\ngo 1.21\n"}))
    os.environ["GOCACHE"] = str(projects.CACHE / "go-build")
    return [require("go"), "test", "-count=1", "./..."]


def _cargo(root: Path) -> list[str]:
    _tests(root, "tests/t{}.rs", "", RUST)
    write(root, {"Cargo.toml": projects.CARGO, "src/lib.rs": ""})
    return [require("cargo"), "test", "--offline"]


def _junit(root: Path) -> list[str]:
    _tests(root, "test/t{}.js", "", JAVASCRIPT)
    argv = ["node_modules/.bin/mocha", "-R", "xunit", "-O", "output=junit.xml"]
    settings = f'[tests.suites.a]\nargv = {json.dumps(argv)}\nreport = "junit.xml"'
    projects.install_node_modules(write(root, {"package.json": "{}", "devtools.toml": settings}))
    return argv


def _detection(root: Path) -> Figure:
    folders = [f"src/p{a}/m{b}/n{c}" for a in range(20) for b in range(20) for c in range(5)]
    write(root, {f"{each}/f{number}.py": "" for each in folders for number in range(10)})
    write(root, {"pyproject.toml": "[tool.pytest.ini_options]"})
    [seconds] = interleaved(lambda: detect(root))
    return Figure.amount("detecting suites among 20,000 files", seconds * 1000, "ms", 10)


_PROJECTS: dict[str, Callable[[Path], list[str]]] = {
    "unittest": lambda root: _python(root, django=False),
    "django": lambda root: _python(root, django=True),
    "vitest": lambda root: _javascript(root, ["node_modules/.bin/vitest", "run"]),
    "jest": lambda root: _javascript(root, ["node_modules/.bin/jest"]),
    "node": lambda root: _javascript(root, ["node", "--test"]),
    "mocha": lambda root: _javascript(root, ["node_modules/.bin/mocha", "t*.test.js"]),
    "playwright": lambda root: _javascript(root, ["node_modules/.bin/playwright", "test"]),
    "bun": _bun,
    "go": _go,
    "cargo": _cargo,
    "junit": _junit,
}
