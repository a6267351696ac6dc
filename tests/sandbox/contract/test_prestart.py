"""A command that is started ahead sees the project only as it is when the run is asked for."""

import contextlib
import shutil

import pytest

from devtools_mcp.sandbox.base import Unavailable
from tests.sandbox.decoys import SECRET
from tests.sandbox.setups import each_view, finish, script_command
from tests.support import write

SCRIPT = """
here = os.getcwd()
early = [read(path) for path in paths]
print(flush=True), sys.stdin.read(), os.chdir(here)
say([early, [read(path) for path in paths], put("made.txt")])
"""
ENVIRONMENT = {".venv/pyvenv.cfg": "", ".venv/bin/python": "", ".venv/lib/a.py": "library"}


@contextlib.contextmanager
def waiting(bench, paths, **changes):
    with bench.open(prestarted=True, **changes) as process:
        process.prestart(script_command(process, SCRIPT, {"paths": paths}), [""])
        assert process.read(30)
        yield process


@each_view
def test_it_sees_its_environment_at_once_and_the_project_later(bench):
    write(bench.root, {"app.py": "old", "src/gone.py": "old", ".env": SECRET, **ENVIRONMENT})
    paths = [".venv/lib/a.py", "app.py", "src/gone.py", "src/new.py", ".env"]
    with waiting(bench, paths, read=[bench.root / ".venv/lib"]) as process:
        shutil.rmtree(bench.root / "src")
        write(bench.root, {"app.py": "new", "src/new.py": "new"})
        process.resume()
        outcome = finish(process)
    early, late, _ = outcome.said
    assert early == ["library", False, False, False, False]
    assert late == ["library", "new", False, "new", False]
    assert outcome.written == ["made.txt"] and not (bench.root / "made.txt").exists()


@each_view
@pytest.mark.parametrize("secret", [".env", pytest.param(".venv/.env/key", marks=pytest.mark.full)])
def test_a_secret_file_that_appears_meanwhile_is_not_shown(bench, secret):
    write(bench.root, ENVIRONMENT)
    with waiting(bench, [secret, str(bench.root / secret)], hide=["key"]) as process:
        write(bench.root, {secret: SECRET})
        try:
            process.resume()
        except Unavailable:  # the run then starts afresh
            assert secret != ".env" or bench.setup.id == "bubblewrap-overlay"
        else:
            assert finish(process).said[1] == [False, False]


@each_view
def test_packages_that_are_installed_anew_are_never_shown_as_they_were(bench):
    write(bench.root, {"node_modules/a/index.js": "old"})
    with waiting(bench, ["node_modules/a/index.js"]) as process:
        (bench.root / "node_modules").rename(bench.root.parent / "old")
        write(bench.root, {"node_modules/a/index.js": "new"})
        try:
            process.resume()
        except Unavailable:
            assert process.view.is_copy
        else:
            assert finish(process).said[1] == ["new"]
