"""What passes in a terminal passes here: package managers, workspaces and the home folder."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.commands.projects import declare
from tests.databases.servers import postgresql  # noqa: F401
from tests.migrations.python_projects import ENVIRONMENT
from tests.support import (
    CHECKOUT,
    RawServer,
    add_environment,
    call,
    commit_all,
    missing,
    require,
    trust,
    write,
)
from tests.testing.projects import (
    MANAGE,
    TOOLS,
    counts,
    install_globally,
    link_tree,
    run,
    script_tool,
    share_cache,
)

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("view")]


def node_project(root, test, **manifest):
    require("node")
    header = 'const assert = require("node:assert"), { execSync } = require("node:child_process");\n'
    files = {
        "package.json": json.dumps({"scripts": {"test": "node --test"}, **manifest}),
        "a.test.js": header + f'require("node:test")("a", async () => {{ {test} }});',
    }
    return write(root, files)


@pytest.mark.parametrize(
    ("name", "program", "version"), [("pnpm", "bin/pnpm.cjs", "10.34.10"), ("yarn", "bin/yarn.js", "1.22.22")]
)
def test_a_package_manager_in_the_home_folder_is_on_the_path(root, home, monkeypatch, name, program, version):
    install_globally(home / "npm", monkeypatch, name, program)
    write(home, {"npm/lib/node_modules/private/index.js": "decoy"})
    test = f"""
        assert.equal(String(execSync("{name} --version")).trim(), "{version}");
        assert.throws(() => require("node:fs").readFileSync("{home}/npm/lib/node_modules/private/index.js"));
    """
    assert run(node_project(root, test))["passed"]


def test_the_pinned_pnpm_runs_if_it_was_downloaded_and_only_another_major_is_noted(root, home, monkeypatch):
    install_globally(home / "npm", monkeypatch, "pnpm", "bin/pnpm.cjs")
    test = 'assert.equal(String(execSync("pnpm --version")).trim(), "10.20.0");'
    result = run(node_project(root, test, packageManager="pnpm@10.20.0+sha512.abc"))
    assert "10.34.10" in result["failures"][0]["message"]
    assert not any("pnpm" in note or "dependency" in note for note in result["notes"])

    downloaded = home / ".local/share/pnpm/.tools/pnpm/10.20.0"
    link_tree(script_tool("pinned-pnpm"), downloaded / "node_modules/pnpm")
    (downloaded / "bin").mkdir()
    (downloaded / "bin/pnpm").symlink_to("../node_modules/pnpm/bin/pnpm.cjs")
    result = run(root)
    assert result["passed"] and not any("pins" in note for note in result["notes"])
    declare(root, "checks.version", argv=["pnpm", "--version"])
    assert run(root, "run_check", name="version")["output"] == "10.20.0"


@pytest.mark.parametrize("store", ["", ".pnpm/dep@1/node_modules/"], ids=["npm", "pnpm"])
def test_an_installed_package_finds_the_workspaces_own(root, store):
    modules = root / "node_modules"
    files = {
        "packages/a/package.json": '{"name": "@x/a", "main": "a.js"}',
        "packages/a/a.js": "exports.answer = 42",
        f"node_modules/{store}dep/index.js": 'module.exports = require("@x/a")',
        "node_modules/outer/package.json": '{"main": "lib/a.js", "dependencies": {"dep": "1"}}',
        "node_modules/outer/lib/a.js": 'module.exports = require("de" + "p")',
    }
    write(root, files)
    (modules / "@x").mkdir()
    (modules / "@x/a").symlink_to("../../packages/a")
    if store:
        (modules / "dep").symlink_to(f"{store}dep")
    node_project(root, 'assert.equal(require("outer"), require("@x/a"));')
    assert run(root)["counts"] == counts(passed=1)


def test_git_has_a_made_up_identity_and_the_users_default_branch(python_root, home):
    write(home, {".gitconfig": "[user]\nname = Real Name\nemail = a@b.c\n[init]\ndefaultBranch = trunk"})
    test = """
        import subprocess
        def test_commit(tmp_path):
            def git(*words):
                return subprocess.check_output(["git", *words], cwd=tmp_path, text=True)
            git("init")
            git("commit", "--allow-empty", "-m", "First")
            assert "Real Name" not in git("log", "trunk")
            git("config", "--global", "user.name", "Another")
    """
    assert run(write(python_root, {"test_a.py": test}))["passed"]


def test_a_granted_folder_is_found_from_the_home_folder_and_stays_read_only(root, home):
    write(home, {".cache/ms-playwright/a": "browser", ".cache/other/a": "decoy", "models/a/b": "model"})
    test = """
        const fs = require("node:fs"), home = require("node:os").homedir();
        const cache = process.env.XDG_CACHE_HOME || `${home}/.cache`;
        assert.equal(fs.readFileSync(`${cache}/ms-playwright/a`, "utf8"), "browser");
        assert.equal(fs.readFileSync(`${home}/models/a/b`, "utf8"), "model");
        assert.throws(() => fs.readFileSync(`${cache}/other/a`));
        assert.throws(() => fs.writeFileSync(`${cache}/ms-playwright/a`, ""));
        fs.mkdirSync(`${cache}/new`);
    """
    grants = '[grants]\nread = ["~/.cache/ms-playwright", "~/models", "~/models/a/c/d"]'
    trust(write(node_project(root, test), {"devtools.toml": grants}))
    assert run(root)["passed"]
    assert [path.name for path in (home / "models/a").iterdir()] == ["b"]


def test_an_environment_whose_files_are_links_to_uvs_cache(root, home):
    uv = CHECKOUT / ".tools/uv/bin/uv"
    wheels = TOOLS.with_name("runners-wheels")
    if not (uv.exists() and wheels.is_dir()):
        missing("uv")
    subprocess.run([uv, "venv", "-q", "--python", sys.executable], cwd=root, check=True)
    offline = ["--no-index", "--find-links", wheels, "--python", ".venv"]
    subprocess.run(
        [uv, "pip", "install", "-q", *offline, "--link-mode=symlink", "pytest"], cwd=root, check=True
    )
    [source] = root.glob(".venv/lib/*/site-packages/pytest/__init__.py")
    assert source.resolve().is_relative_to(home)
    assert run(write(root, {"test_a.py": "def test_a(): pass"}))["passed"]


def test_loopback_resolves_for_a_program_that_asks_only_for_configured_addresses(python_root):
    test = """
        from socket import *
        def test_a(): getaddrinfo("127.0.0.1", 80, AF_INET, SOCK_STREAM, 0, AI_ADDRCONFIG)
    """
    assert run(write(python_root, {"test_a.py": test}))["passed"]


def test_every_tool_takes_a_path_in_the_spelling_by_which_the_root_was_given(python_root, tmp_path):
    files = {"tests/test_a.py": "def test_a(): pass", "docs/a.md": "# Title\nword", ".gitignore": ".venv"}
    commit_all(declare(write(python_root, files), "checks.lint", argv=["cat", "{path}"]))
    link = tmp_path / "link"
    link.symlink_to(python_root)
    test, page = f"{link}/tests/test_a.py", f"{link}/docs/a.md"
    calls = {
        "run_tests": {"test_path": f"{test}::test_a"},
        "list_tests": {"test_path": test},
        "run_check": {"name": "lint", "path": page},
        "run_program": {"argv": ["cat", test], "directory": f"{link}/docs"},
        "read_document": {"path": page},
        "list_directory": {"path": f"{link}/docs"},
        "search_documents": {"query": "word", "path": f"{link}/docs"},
        "show_history": {"path": page},
        "show_changes": {"path": page},
    }
    with RawServer(link, "--toolsets", "all") as server:
        server.initialize()
        for tool, arguments in calls.items():
            result = server.call(tool, **arguments)
            assert not result.get("code") and not result.get("exit_code"), (tool, result)


def test_two_django_runs_take_turns_with_a_granted_database(root, postgresql):  # noqa: F811
    url = postgresql.url("admin")
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": url.database, "HOST": "127.0.0.1"}
    database |= {"PORT": url.port, "USER": url.user, "PASSWORD": url.password}
    test = """
        import time, django.test
        class A(django.test.TestCase):
            def test_a(self): time.sleep(1)
            def test_b(self): time.sleep(1)
    """
    settings = f'SECRET_KEY = "x"\nDATABASES = {{"default": {database!r}}}'
    write(root, {"manage.py": MANAGE, "settings.py": settings, "test_a.py": test})
    add_environment(root, source=ENVIRONMENT if ENVIRONMENT.is_dir() else missing("Django with psycopg"))
    share_cache(root)
    trust(write(root, {"devtools.toml": f"[grants]\nports = [{url.port}]"}))
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda name: run(root, name=name), ["test_a", "test_b"]))
    assert all(result["passed"] for result in results)
    for result in results:
        assert "old test database" not in call(root, "read_job_output", job_id=result["job_id"]).text
