"""What init finds, asks and trusts, and where it says that the server comes from."""

import json
import os
import sqlite3
import sys
import venv
from importlib import metadata
from types import SimpleNamespace

import pytest

from devtools_mcp.settings.launch import pinned_source
from devtools_mcp.settings.project import load_project
from devtools_mcp.settings.schema import Grants
from devtools_mcp.settings.trust import load_trusted
from tests.editors.running import SOURCE, init, load, snapshot
from tests.support import call, cli, commit_all, fake_secret, require, trust, write

CLAUDE = ("--editor", "claude-code")
PASSWORD = fake_secret("init")
APP = {
    "pyproject.toml": '[project]\ndependencies = ["python-dotenv"]\n[tool.ruff]\n',
    ".env": f'export DATABASE_URL="postgres://app:{PASSWORD}@localhost:5544/app"\n',
    "migrations/001_users.sql": "CREATE TABLE users (id INTEGER);\n",
    "tests/test_app.py": "def test_app(): pass\n",
}


def test_yes_reports_what_it_found_and_accepts_no_grant(python_root):
    done = cli(write(python_root, APP), "init", *CLAUDE, "--yes", "--source", SOURCE, input="y\ny\ny\n")
    assert done.returncode == 0, done.stderr
    for words in ("pytest", ".venv", "ruff", "migrations (plain)", "DATABASE_URL in .env", "port 5544"):
        assert words in done.stdout
    written = load_project(python_root).written
    assert written.grants == Grants() and not written.databases and "ruff" in written.checks
    assert load_trusted(python_root) == {}


def test_what_is_accepted_is_trusted_and_no_secret_leaves(root, home):
    done = init(write(root, APP), *CLAUDE, answers="y\ny\ny\ny\n\n")
    project = load_project(root)
    assert project.settings.grants == Grants(reveal=[".env"], ports=[5544]) and not project.untrusted
    assert project.settings.databases["dev"].url.secret == "DATABASE_URL" and "secret set" in done.text
    files = snapshot(root) | snapshot(home)
    assert [name for name, data in files.items() if PASSWORD.encode() in (data or b"")] == [".env"]
    assert PASSWORD not in done.text
    assert "[y/N]" not in init(root, *CLAUDE).text
    init(root, "--remove", "--yes")
    assert load_trusted(root) == {} and not (root / "devtools.toml").exists()


@pytest.mark.parametrize(
    ("platform", "plugins", "is_offered"),
    [
        ("darwin", ["rerunfailures", "xdist"], True),
        ("darwin", ["rerunfailures"], False),
        ("linux", ["rerunfailures", "xdist"], False),
    ],
)
def test_loopback_is_offered_where_no_test_could_run_without_it(
    root, monkeypatch, platform, plugins, is_offered
):
    monkeypatch.setattr("devtools_mcp.cli.init.needs.sys", SimpleNamespace(platform=platform))
    monkeypatch.delenv("DEVTOOLS_SANDBOX", raising=False)
    venv.create(root / ".venv", symlinks=sys.platform != "win32")
    [site] = (root / ".venv").rglob("site-packages")
    write(site, {f"pytest_{name}-1.0.dist-info/METADATA": "" for name in plugins})
    write(root, {"pytest.ini": "[pytest]\n", "tests/test_app.py": "def test_app(): pass\n"})
    init(root, *CLAUDE, "--yes")
    assert load_trusted(root) == {}
    assert ("EVERY local port" in init(root, *CLAUDE, answers="y\ny\n").text) is is_offered
    assert load_project(root).settings.grants == Grants(loopback=is_offered)
    assert "[y/N]" not in init(root, *CLAUDE).text


def test_only_what_is_accepted_now_is_trusted(root):
    action = '# mine\n[actions.ship]\nargv = ["a"]\napply_argv = ["b"]\n'
    init(write(root, APP | {"devtools.toml": action}), *CLAUDE, answers="n\ny\nn\nn\n\n")
    assert load_trusted(root) == {"grants": {"ports": [5544]}}
    assert (root / "devtools.toml").read_text() == action + "\n[grants]\nports = [5544]\n"


def test_grants_that_nobody_reviewed_are_not_trusted_along_the_way(root):
    done = init(
        write(root, APP | {"devtools.toml": "[grants]\nnetwork = true\n"}), *CLAUDE, answers="y\n" * 5
    )
    assert "grants" not in load_trusted(root) and "Review [grants]" in done.text


@pytest.mark.parametrize("at", ["Allow this?", "Go ahead?"])
def test_an_edit_made_while_the_person_reads_is_not_trusted(root, monkeypatch, at):
    def answer(prompt):
        if prompt.startswith(at):
            write(root, {"devtools.toml": "[grants]\nnetwork = true\n"})
        return "y"

    monkeypatch.setattr("devtools_mcp.cli.init.dialogue.ask_line", answer)
    done = init(write(root, APP), *CLAUDE)
    assert done.code == 2 and "has changed" in done.text and load_trusted(root) == {}


def test_trusted_grants_and_restrictions_stay(root):
    trust(write(root, APP | {"devtools.toml": '[grants]\nports = [1]\n[files]\nhide = ["private"]\n'}))
    init(root, *CLAUDE, answers="n\ny\nn\nn\n\n")
    assert load_trusted(root) == {"grants": {"ports": [1, 5544]}, "files": {"hide": ["private"]}}


@pytest.mark.parametrize(("answers", "code"), [("", 2), ("y\ny\ny\ny\nn\n", 0)])
def test_without_a_final_yes_nothing_is_written(root, home, answers, code):
    before = snapshot(write(root, APP))
    assert init(root, *CLAUDE, answers=answers).code == code
    assert snapshot(root) == before and snapshot(home) == {}


@pytest.mark.parametrize(
    ("files", "grants"),
    [
        ({".env": "A=1\n"}, {}),
        (
            {".env": "A=1\n", ".env.test": "A=2\n", "conftest.py": "import dotenv\n"},
            {"reveal": [".env.test"]},
        ),
        (
            {".env": "A=1\n", "web/.env": "", "conftest.py": "import dotenv\n"},
            {"reveal": ["/.env", "web/.env"]},
        ),
        ({".env": "REDIS_URL=redis://127.0.0.1/0\r\n".encode("utf-16")}, {"ports": [6379]}),
        ({".env": "DB_HOST=localhost\nDB_PORT=3307\nPORT=8000\n"}, {"ports": [3307]}),
        ({".env": "DB_HOST=db.example.com\nDB_PORT=3307\nU=mysql://localhost.example.com/a\n"}, {}),
        ({".env.production": "DATABASE_URL=postgres://localhost:6000/app\n"}, {}),
        ({"compose.yaml": 'services:\n db:\n  ports:\n   - "5433:5432"\n   - 80:80\n'}, {"ports": [5433]}),
    ],
)
def test_proposals(root, files, grants):
    init(write(root, files), *CLAUDE, answers="y\n" * 5)
    assert load_trusted(root) == ({"grants": grants} if grants else {})


def test_a_sqlite_file_with_migrations_is_set_up(root):
    write(root, {"migrations/001_users.sql": APP["migrations/001_users.sql"]})
    write(root, {".env": "DATABASE_URL=sqlite:///my%20dev.db"})
    sqlite3.connect(root / "my dev.db").close()
    report = json.loads(init(root, *CLAUDE, "--yes", "--json").text)
    assert report["files"]["devtools.toml"] == "create"
    assert report["found"]["profile"][0].startswith("develop")
    assert "001_users" in call(root, "list_migrations").text


def test_an_edited_settings_file_is_not_removed(root):
    init(root, *CLAUDE, "--yes")
    with open(root / "devtools.toml", "a") as file:
        file.write("# mine\n")
    assert "devtools.toml stays" in init(root, "--remove", "--yes").text
    assert list(snapshot(root)) == ["devtools.toml"]


@pytest.mark.parametrize("in_git", [True, False])
def test_a_start_in_a_subfolder_sets_up_the_project(root, monkeypatch, in_git):
    write(root, {"pyproject.toml": "", "web/src/a.js": "", **({"web/package.json": "{}"} if in_git else {})})
    if in_git:
        commit_all(root)
    monkeypatch.chdir(root / "web/src")
    monkeypatch.setenv("DEVTOOLS_PROJECT_ROOT", "${workspaceFolder}")
    assert init(None, *CLAUDE, "--yes").code == 0 and (root / "devtools.toml").exists()


def test_the_home_folder_is_never_the_project(home, monkeypatch):
    commit_all(write(home, {"code/app/a.py": ""}))
    for folder in (home, home.anchor):
        monkeypatch.chdir(folder)
        done = init(None, *CLAUDE, "--yes")
        assert done.code == 2 and "--root" in done.text
    monkeypatch.chdir(home / "code/app")
    init(None, *CLAUDE, "--yes")
    assert list(home.rglob("devtools.toml")) == [home / "code/app/devtools.toml"]


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (None, "--source"),
        ("devtools-mcp", "someone else"),
        ("Devtools_MCP==0.1", "someone else"),
        ("no/such/folder", "neither a URL"),
        ("git+https://example.com/${X}", "`$`"),
        (f"git+https://me:{PASSWORD}@example.com/x", "login"),
        (f"git+https://me:a/{PASSWORD}@example.com/x", "login"),
        (f"git+https://{PASSWORD}@example.com/x", "login"),
        (f"https://example.com/x.whl?t={PASSWORD}", "query"),
    ],
    ids=range(9),
)
def test_a_source_that_cannot_be_committed_is_refused(root, source, why):
    done = init(root, *CLAUDE, "--yes", source=source)
    assert done.code == 2 and why in done.text and PASSWORD not in done.text and snapshot(root) == {}


@pytest.mark.parametrize(
    ("url", "written"),
    [
        (f"https://me:{PASSWORD}@example.com/x.git", "https://example.com/x.git"),
        (f"https://{PASSWORD}@example.com:8443/x?t={PASSWORD}", "https://example.com:8443/x"),
        ("ssh://git@example.com/x", "ssh://git@example.com/x"),
        (f"ssh://git:{PASSWORD}@example.com/x", "ssh://git@example.com/x"),
    ],
    ids=range(4),
)
def test_the_launch_line_is_pinned_to_this_copys_commit(root, monkeypatch, url, written):
    origin = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "b" * 40}})
    monkeypatch.setattr(metadata, "distribution", lambda name: SimpleNamespace(read_text=lambda name: origin))
    monkeypatch.setattr("devtools_mcp.settings.launch.launcher", lambda: ("devtools-mcp",))  # it is cached
    assert pinned_source() == f"git+{written}@{'b' * 40}"
    assert init(root, *CLAUDE, "--yes", source=None).code == 0
    assert load(root / ".mcp.json")["mcpServers"]["devtools"]["args"][1] == pinned_source()


@pytest.mark.skipif(sys.platform == "win32", reason="makes a program without an extension")
def test_a_desktop_snippet_has_absolute_paths(root, home):
    (write(home, {"bin/uvx": ""}) / "bin/uvx").chmod(0o755)
    words = ("init", "--print", "claude-desktop", "--source", SOURCE)
    server = json.loads(cli(root, *words, env={"PATH": f".{os.pathsep}{home / 'bin'}"}).stdout)["mcpServers"]
    assert server["devtools"] == {
        "command": str(home / "bin/uvx"),
        "args": ["--from", SOURCE, "devtools-mcp", "--root", str(root)],
        "env": {"PATH": str(home / "bin")},
    }
    assert snapshot(root) == {}


def test_a_check_whose_program_is_missing_is_written_as_a_comment(root, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    done = init(write(root, {"web/package.json": "{}", "web/biome.json": "{}"}), *CLAUDE, "--yes")
    assert "biome_web (not installed)" in done.text and not load_project(root).written.checks
    commented = (root / "devtools.toml").read_text().partition("is installed:")[2]
    write(root, {"devtools.toml": commented.replace("# ", "")})
    assert load_project(root).written.checks["biome_web"].directory == "web"


def test_a_fresh_clone_gets_the_checks_that_an_install_will_bring(root, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    files = {"ruff.toml": "", "requirements-dev.txt": "ruff==0.14.0\n", "migrations/1_a.sql": "SELECT 1;"}
    done = init(write(root, {**files, ".env": "DATABASE_URL=sqlite:///dev.db\n"}), *CLAUDE, "--yes")
    assert "ruff" in load_project(root).written.checks and "not installed" not in done.text
    assert "dev.db (SQLite" in done.text


@pytest.mark.full
@pytest.mark.skipif(sys.platform == "win32", reason="it has no install_packages")
@pytest.mark.parametrize(("answer", "said"), [("y", "The agent can install"), ("n", "Install the project's")])
def test_a_person_is_asked_to_install_only_if_the_agent_cannot(root, answer, said):
    require("node")
    files = {
        "package.json": '{"devDependencies": {"vitest": "3"}}',
        "package-lock.json": "{}",
        "a.test.js": "",
    }
    text = init(write(root, files), *CLAUDE, answers=f"{answer}\ny\n").text
    assert "vitest, not installed yet" in text and said in text and "A person can" not in text


def test_migrations_without_a_database_get_the_lines_to_write(root):
    files = {
        "db/migrations/001_users.sql": "CREATE TABLE users (id INTEGER);",
        "app.db": "",
        "devtools.toml": "",
    }
    lines = init(write(root, files), *CLAUDE, "--yes").text.partition("in devtools.toml:\n")[2].splitlines()
    write(root, {"devtools.toml": "\n".join(lines[:3])})
    database = load_project(root).settings.databases["dev"]
    assert (database.url, database.migrations) == ("sqlite:///app.db", "db/migrations")
    assert "[databases.dev]" not in init(root, *CLAUDE, "--yes").text


def test_in_a_monorepo_the_env_file_of_the_package_with_tests_is_offered(root):
    api = {"api/requirements.txt": "pydantic-settings", "api/tests/test_a.py": "", ".env": "A=1"}
    web = {"web/package.json": '{"dependencies": {"dotenv": "1"}}', "web/.env": "B=1"}
    init(write(root, api | web), *CLAUDE, answers="y\nn\ny\n")
    assert load_project(root).settings.grants.reveal == ["/.env"]
