"""One small project in each runner's language, and what is needed to run it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.settings.project import project_cache
from tests.support import CHECKOUT, add_environment, call, missing, require, write

TOOLS = CHECKOUT / ".tools" / "runners"
CACHE = Path(tempfile.gettempdir(), f"devtools-test-go-{os.getuid() if hasattr(os, 'getuid') else ''}")


def run(root, tool="run_tests", **arguments):
    """The whole result, however long a compiler takes."""
    reply = call(root, tool, **arguments)
    while not reply.is_error and reply.data["status"] == "working":
        reply = call(root, "get_job", job_id=reply.data["job_id"])
    assert not reply.is_error, reply.text
    assert len(reply.text) <= 8000
    print(reply.text)  # shown if the test fails
    return reply.data


def counts(passed=0, failed=0, errors=0, skipped=0):
    return {"passed": passed, "failed": failed, "errors": errors, "skipped": skipped}


def places(result):
    return {(each["file"], each["line"]) for each in result["failures"]}


def install_node_modules(root, source=TOOLS):
    """A real folder, as npm leaves it."""
    require("node")
    if not (source / "node_modules").is_dir():
        missing("vitest")
    link_tree(source / "node_modules", root / "node_modules")


def script_tool(name):
    """The folder of a package that test scripts call."""
    folder = TOOLS.with_name("runners-scripts") / "node_modules" / name
    return folder.resolve() if folder.is_dir() else missing(name)


def install_globally(prefix, monkeypatch, name, program):
    """As `npm install --global --prefix` leaves it, with its folder on PATH."""
    link_tree(script_tool(name), prefix / "lib/node_modules" / name)
    (prefix / "bin").mkdir(exist_ok=True)
    (prefix / "bin" / name).symlink_to(f"../lib/node_modules/{name}/{program}")
    monkeypatch.setenv("PATH", f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}")


def link_tree(source, target):
    """A copy that is quick to make."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["cp", "-al", source, target], capture_output=True).returncode:
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, symlinks=True)


def install_django(root):
    add_environment(root, source=TOOLS / "django" if (TOOLS / "django").is_dir() else missing("Django"))
    share_cache(root)


def install_python(root):
    add_environment(root)
    share_cache(root)


def install_go(root):
    require("go")
    share_cache(root)


def find_bun():
    programs = TOOLS.with_name("runners-bun").glob("node_modules/@oven/*/bin/bun")
    return next(programs, None) or missing("bun")


def install_bun(root):
    """Where its own installer puts it, in the fake home."""
    link_tree(find_bun().resolve().parent, Path.home() / ".bun/bin")


def share_cache(root):
    """Filling a build cache takes half a minute for Go's standard library, and seconds for Django."""
    CACHE.mkdir(mode=0o700, exist_ok=True)
    project_cache(root).mkdir(parents=True, exist_ok=True)
    if sys.platform != "win32" and not (shared := project_cache(root) / "shared").exists():
        shared.symlink_to(CACHE)


@dataclass
class Sample:
    """`half` has a bug that fails `odd one` and `odd three`. `even` passes, and one test is skipped."""

    install: object
    files: dict
    library: str  # holds `half`
    line: int  # where it fails
    mended: str
    tests: str  # the test file
    ids: tuple  # even, odd one, odd three
    hang: str  # test files, in which `spins` never ends and `leaves` exits with 0
    exit: str
    broken: str  # a library with a syntax error in line 2
    failing: dict = field(default_factory=lambda: {"failed": 2})

    def build(self, root):
        write(root, self.files)
        self.install(root)
        return root


PYTHON_TESTS = """
    import unittest
    from lib import half

    class Half(unittest.TestCase):
        def test_even(self):
            self.assertEqual(half(4), 2)

        def test_odd_one(self):
            half(1)

        def test_odd_one_more(self):
            half(3)

        @unittest.skip("later")
        def test_skipped(self): ...
"""
PYTHON_LIBRARY = "def half(n):\n    if n % 2:\n        raise ValueError(f'{n} is odd')\n    return n // 2\n"
MANAGE = """
    import os, sys
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
    from django.core.management import execute_from_command_line
    execute_from_command_line(sys.argv)
"""
SETTINGS = (
    'SECRET_KEY = "x"\nDATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}}\n'
)


def _python(install, failing, files):
    case = "import os, unittest\nclass A(unittest.TestCase):\n    def test_first(self): ...\n"
    names = ("even", "odd_one", "odd_one_more")
    return Sample(
        install,
        {"lib.py": PYTHON_LIBRARY, "tests/__init__.py": "", "tests/test_lib.py": PYTHON_TESTS, **files},
        library="lib.py",
        line=3,
        mended="def half(n):\n    return n // 2\n",
        tests="tests/test_lib.py",
        ids=tuple(f"tests/test_lib.py::Half::test_{name}" for name in names),
        hang=case + "    def test_spins(self):\n        while True: pass\n",
        exit=case + "    def test_leaves(self):\n        os._exit(0)\n",
        broken="#\ndef half(n:\n",
        failing=failing,
    )


JAVASCRIPT_TESTS = """
describe("half", () => {
  it("even", () => { if (half(4) !== 2) throw new Error("wrong"); });
  it("odd [x] 1+1", () => { half(1); });
  it("odd [x] 1+1 (more)", () => { half(3); });
  it.skip("skipped", () => {});
});
"""
HALF = "function half(n) {\n  if (n % 2)\n    throw new RangeError(`${n} is odd`);\n  return n / 2;\n}\n"
HEADERS = {
    "vitest": 'import { describe, it, expect, beforeAll } from "vitest";\n',
    "jest": "// Its functions are globals.\n",
    "node": 'const { describe, it, before: beforeAll } = require("node:test");\n',
    "mocha": "const beforeAll = before;\n",
    "playwright": 'const { test: it, expect } = require("@playwright/test"), { describe } = it;\n',
    "bun": 'import { describe, it, expect, beforeAll } from "bun:test";\n',
}

INSTALLS = {
    "node": lambda root: require("node"),
    "mocha": lambda root: install_node_modules(root, TOOLS.with_name("runners-mocha")),
    "playwright": lambda root: install_node_modules(root, TOOLS.with_name("runners-playwright")),
    "bun": install_bun,
}


def _javascript(runner, script):
    header, modules = HEADERS[runner], runner in ("vitest", "bun")
    imports = 'import { half } from "../lib.js";' if modules else 'const { half } = require("../lib.js");'
    exports = "export { half };" if modules else "module.exports = { half };"
    return Sample(
        INSTALLS.get(runner, install_node_modules),
        {
            "package.json": json.dumps({"scripts": {"test": script}}),
            "lib.js": HALF + exports,
            "test/lib.test.js": header + imports + JAVASCRIPT_TESTS,
        },
        library="lib.js",
        line=3,
        mended="function half(n) { return n / 2; }\n" + exports,
        tests="test/lib.test.js",
        ids=tuple(
            f"test/lib.test.js::half > {name}" for name in ("even", "odd [x] 1+1", "odd [x] 1+1 (more)")
        ),
        hang=header + 'it("first", () => {});\nit("spins", () => { for (;;); });',
        exit=header + 'it("first", () => {});\nit("leaves", () => { process.exit(0); });',
        broken="//\nfunction half(n) { return ) }\n" + exports,
    )


GO_TESTS = """
    package half

    import "testing"

    func TestEven(t *testing.T) { check(t, 4) }
    func TestOddOne(t *testing.T) { check(t, 1) }
    func TestOddOneMore(t *testing.T) { check(t, 3) }
    func TestSkipped(t *testing.T) { t.Skip("later") }
"""
GO_LIBRARY = (
    'package half\nimport "testing"\nfunc check(t *testing.T, n int) { if n%2 == 1 { t.Fatal(n, "is odd") } }'
)
GO_FIRST = "func TestFirst(t *testing.T) {}\n"

RUST_TESTS = """
    #[test] fn even() { assert_eq!(half::half(4), 2); }
    #[test] fn odd_one() { half::half(1); }
    #[test] fn odd_one_more() { half::half(3); }
    #[test] #[ignore] fn skipped() {}
"""
CARGO = '[package]\nname = "half"\nversion = "0.1.0"\nedition = "2021"\n'

SAMPLES = {
    "pytest": _python(install_python, {"failed": 2}, {}),
    "unittest": _python(
        install_python, {"errors": 2}, {"devtools.toml": '[tests.suites.a]\nrunner = "unittest"'}
    ),
    "django": _python(install_django, {"errors": 2}, {"manage.py": MANAGE, "settings.py": SETTINGS}),
    # Started as these scripts have it, each would watch for ever.
    "vitest": _javascript("vitest", "vitest --watch"),
    "jest": _javascript("jest", "jest --watchAll"),
    "node": _javascript("node", "node --test --watch"),
    "mocha": _javascript("mocha", "mocha --watch"),
    "playwright": _javascript("playwright", "playwright test --ui"),
    "bun": _javascript("bun", "bun test --watch"),
    "go": Sample(
        install_go,
        {
            "go.mod": "module example.com/m\ngo 1.19\n",
            "half/lib.go": GO_LIBRARY,
            "half/lib_test.go": GO_TESTS,
        },
        library="half/lib.go",
        line=3,
        mended='package half\nimport "testing"\nfunc check(t *testing.T, n int) {}',
        tests="half/lib_test.go",
        ids=tuple(f"half/lib_test.go::Test{name}" for name in ("Even", "OddOne", "OddOneMore")),
        hang=f'package half\nimport "testing"\n{GO_FIRST}func TestSpins(t *testing.T) {{ for {{}} }}',
        exit=f'package half\nimport ("testing"; "syscall")\n{GO_FIRST}'
        "func TestLeaves(t *testing.T) { syscall.Exit(0) }",
        broken="package half\nfunc check( {\n",
    ),
    "cargo": Sample(
        lambda root: require("cargo"),
        {
            "Cargo.toml": CARGO,
            "src/lib.rs": 'pub fn half(n: u8) -> u8 {\nif n % 2 == 1 {\npanic!("{n} is odd") }\nn / 2 }',
            "tests/lib.rs": RUST_TESTS,
        },
        library="src/lib.rs",
        line=3,
        mended="pub fn half(n: u8) -> u8 { n / 2 }",
        tests="tests/lib.rs",
        ids=tuple(f"tests/lib.rs::{name}" for name in ("even", "odd_one", "odd_one_more")),
        hang="#[test] fn first() {}\n#[test] fn spins() { loop {} }",
        exit="#[test] fn leaves() { std::process::exit(0) }",
        broken="//\npub fn half(n: u8) -> u8 { n + }\n",
    ),
}


def run_into_hang(root, settings=""):
    """A busy machine can use the time up before the hang is plain to see, so it then gets more."""
    for seconds in (3, 9, 27):
        write(root, {"devtools.toml": f"[tests]\ntimeout_seconds = {seconds}\n{settings}"})
        result = run(root)
        if any(cause["tests"] and "Timed out" in cause["message"] for cause in result["failures"]):
            break
    return result
