"""No cache outlives an edit: a run that starts after the last one gives the bare runner's verdict."""

import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from devtools_mcp.settings.project import project_cache
from tests.support import call, commit_all, require, wait_until, write
from tests.testing.projects import CARGO, HEADERS, SAMPLES, run

pytestmark = [pytest.mark.full, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's backends")]

SEED = int(os.environ.get("SEED", "1"))
ROUNDS = int(os.environ.get("ROUNDS", "0"))  # more than the one for each kind of edit
BACKENDS = {
    "namespaces": ("namespaces", "auto"),
    "namespaces-copy": ("namespaces", "copy"),
    "bubblewrap": ("bubblewrap", "auto"),
    "landlock": ("landlock", "auto"),
    "off": ("off", "auto"),
}


@dataclass
class Project:
    """Its test passes if `source` holds 1. With 2 the file has the same size."""

    files: dict
    source: str
    text: str
    bare: list

    def put(self, root, value):
        (root / self.source).write_text(self.text % value)


PROJECTS = {
    "pytest": Project(
        {"test_a.py": "from src.deep.lib import VALUE\ndef test_a(): assert VALUE == 1"},
        "src/deep/lib.py",
        "VALUE = %d\n",
        [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider"],
    ),
    "vitest": Project(
        {
            "package.json": '{"devDependencies": {"vitest": "4"}}',
            "a.test.js": HEADERS["vitest"]
            + 'import { value } from "./src/deep/lib.js";\nit("a", () => expect(value).toBe(1));',
        },
        "src/deep/lib.js",
        "export const value = %d;\n",
        ["node_modules/.bin/vitest", "run", "--no-cache"],
    ),
    "cargo": Project(
        {
            "Cargo.toml": CARGO + "[lib]\ndoctest = false",
            "src/lib.rs": "mod deep;\n#[test] fn a() { assert_eq!(deep::VALUE, 1); }",
        },
        "src/deep/mod.rs",
        "pub const VALUE: u8 = %d;\n",
        ["cargo", "test", "--offline"],
    ),
}


def build(root, runner):
    project = PROJECTS[runner]
    write(root, {**project.files, project.source: project.text % 1})
    SAMPLES[runner].install(root)
    return project


def use(backend, root, monkeypatch):
    name, view = BACKENDS[backend]
    if name == "bubblewrap":
        require("bwrap")
    monkeypatch.setenv("DEVTOOLS_SANDBOX", name)
    write(root, {"devtools.toml": f'[tests]\nview = "{view}"'})


@pytest.fixture(scope="module")
def bare_verdict(tmp_path_factory):
    """From a fresh checkout, which has no cache that could mislead the bare runner either."""
    verdicts = {}

    def verdict(runner, text):
        if (runner, text) not in verdicts:
            twin = tmp_path_factory.mktemp("twin")
            project = build(twin, runner)
            (twin / project.source).write_text(text)
            verdicts[runner, text] = (
                subprocess.run(project.bare, cwd=twin, capture_output=True).returncode == 0
            )
        return verdicts[runner, text]

    return verdict


def in_place(root, project, value):
    project.put(root, value)


def keeping_its_time(root, project, value):
    before = (root / project.source).stat()
    project.put(root, value)
    os.utime(root / project.source, ns=(before.st_atime_ns, before.st_mtime_ns))


def by_swapping_folders(root, project, value):
    """The other version has waited beside the project since the start, with the same mtime."""
    before = (root / project.source).stat()
    spare = root.parent / f"spare{value}"
    if (spare / project.source).stat().st_mtime_ns != before.st_mtime_ns:
        os.utime(spare / project.source, ns=(before.st_atime_ns, before.st_mtime_ns))
    (root / "src").rename(root.parent / "old")
    (spare / "src").rename(root / "src")
    shutil.rmtree(root.parent / "old")
    shutil.copytree(root / "src", spare / "src")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("runner", PROJECTS)
def test_random_edits_between_and_during_runs(root, monkeypatch, bare_verdict, runner, backend):
    project = build(root, runner)
    use(backend, root, monkeypatch)
    for value in (1, 2):
        shutil.copytree(root / "src", root.parent / f"spare{value}/src")
        project.put(root.parent / f"spare{value}", value)
        for folder in (root, root.parent / f"spare{value}"):
            os.utime(folder / project.source, (1e9, 1e9))
    time.sleep(1.1 if runner == "pytest" else 0)  # bytecode of a file that is younger is never trusted
    seconds = run(root)["seconds"]

    chance = random.Random(f"{SEED} {runner} {backend}")
    kinds = [by_swapping_folders, keeping_its_time, in_place]
    edits = [*kinds, *chance.choices(kinds, k=ROUNDS)]
    during = chance.randrange(len(kinds))
    for number, edit in enumerate(edits):
        value = 2 - number % 2
        if number == during or (number >= len(kinds) and chance.random() < 0.5):
            with ThreadPoolExecutor() as pool:
                earlier = pool.submit(call, root, "run_tests")
                time.sleep(chance.uniform(0, seconds))
                edit(root, project, value)
                if chance.random() < 0.5:  # or else the two runs overlap
                    earlier.result()
                passed = run(root)["passed"]
        else:
            edit(root, project, value)
            passed = run(root)["passed"]
        assert passed == bare_verdict(runner, project.text % value) == (value == 1), (number, edit.__name__)


def test_an_edit_while_cargo_compiles_a_slow_dependency(root, view):
    project = build(root, "cargo")
    waits = """fn main() {
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        std::fs::write(out.join("waiting"), "").unwrap();
        while !out.join("go").exists() { std::thread::sleep(std::time::Duration::from_millis(20)); }
    }"""
    slow = {"slow/Cargo.toml": CARGO.replace("half", "slow"), "slow/src/lib.rs": "", "slow/build.rs": waits}
    manifest = project.files["Cargo.toml"] + '\n[dependencies]\nslow = { path = "slow" }\n[workspace]'
    write(root, {**slow, "Cargo.toml": manifest})
    with ThreadPoolExecutor() as pool:
        earlier = pool.submit(run, root)
        [waiting] = wait_until(lambda: list(project_cache(root).glob("folders/**/waiting")), 120)
        project.put(root, 2)
        waiting.with_name("go").touch()
        earlier.result()
    assert not run(root)["passed"]


def test_a_build_of_an_edit_that_was_never_applied(root, view):
    project = build(root, "cargo")
    project.put(root, 2)
    script = f"sed -i s/2/1/ {project.source} && cargo test && sed -i s/1/2/ {project.source}"
    write(root, {"Makefile": f"try:\n\t{script}\n".encode()})
    assert run(root, "run_program", argv=["make", "try"])["exit_code"] == 0
    assert not run(root)["passed"]


def test_bytecode_of_the_revision_that_was_compared_with(root, view):
    """conftest.py stands for a revision that is written out in the same second as the edit."""
    project = build(root, "pytest")
    same_time = f"import os\nos.utime({project.source!r}, (1e9, 1e9))"
    commit_all(write(root, {"conftest.py": same_time, ".gitignore": ".venv"}))
    project.put(root, 2)
    time.sleep(1.1)  # bytecode of a file that is younger is never trusted
    [cause] = run(root, compare_with="HEAD", args=["--strict-markers"])["failures"]
    assert cause["already_failing"] is False
    assert not run(root)["passed"]


def test_bytecode_of_a_file_that_a_test_run_rewrote(root, view):
    project = build(root, "pytest")
    project.put(root, 2)
    os.utime(root / project.source, (1e9, 1e9))
    rewrite = f"""
        import os, pathlib
        pathlib.Path({project.source!r}).write_text({project.text % 1!r})
        os.utime({project.source!r}, (1e9, 1e9))
    """
    time.sleep(1.1)
    assert run(write(root, {"conftest.py": rewrite}))["passed"]
    assert not run(write(root, {"conftest.py": ""}))["passed"]


def test_an_edit_that_go_compiles_under_the_old_hash(root, monkeypatch):
    """-toolexec holds the compiler back until the file has been edited."""
    hold = """
        #!/bin/sh
        case "$*" in */compile*lib.go*)
            touch "$GOCACHE/../$MARK"
            while [ -e "$GOCACHE/../$MARK" ]; do sleep 0.02; done
        esac
        exec "$@"
    """
    test = "func TestA(t *testing.T) { if lib.Value != 1 { t.Fail() } }"
    mark = f"held-{os.urandom(6).hex()}"
    files = {
        "go.mod": "module m\ngo 1.21\n",
        "lib/lib.go": f"package lib // {mark}\nconst Value = 2\n",
        "a_test.go": f'package m\nimport ("testing"; "m/lib")\n{test}',
        "hold": hold,
        "devtools.toml": f'[tests.env]\nMARK = "{mark}"\nGOFLAGS = "-toolexec={root}/hold"',
    }
    SAMPLES["go"].install(write(root, files))
    (root / "hold").chmod(0o755)
    held = project_cache(root) / "shared" / mark
    with ThreadPoolExecutor() as pool:
        earlier = pool.submit(run, root)
        wait_until(held.exists, 300)
        write(root, {"lib/lib.go": files["lib/lib.go"].replace("= 2", "= 1")})
        held.unlink()
        earlier.result()
    assert not run(write(root, {"lib/lib.go": files["lib/lib.go"], "devtools.toml": ""}))["passed"]
