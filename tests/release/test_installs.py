"""Each way to install it does a whole task, outside the checkout and with a new home folder."""

import importlib.metadata
import json
import zipfile
from pathlib import Path

import pytest

from release import bundle
from release.manifest import BUNDLE
from tests.packages.projects import pyproject, switch_on
from tests.packages.registry import Registry
from tests.release.programs import run, with_clients
from tests.support import CHECKOUT, RawServer, commit_all, git, write

pytestmark = pytest.mark.full

PROJECT = {
    ".gitignore": ".venv\n*.db\n",
    "pytest.ini": "[pytest]\n",
    "tests/test_sum.py": """
        import os

        def test_wrong():
            assert 1 + 1 == 3

        def test_the_server_keeps_to_itself():
            assert not [name for name in os.environ if name.startswith(("UV", "STAGING"))]
        """,
}


@pytest.fixture(scope="module")
def registry():
    """Serves the pytest that runs these tests, and what it needs."""
    needs = ["iniconfig", "packaging", "pluggy", "pygments"]
    with Registry() as server:
        for name in ["pytest", *needs]:
            installed = importlib.metadata.distribution(name)
            files = {str(path): path.read_binary() for path in installed.files if path.suffix == ".py"}
            server.publish_wheel(name, installed.version, needs if name == "pytest" else [], files=files)
        yield server
        server.shutdown()


@pytest.fixture
def project(uv, registry, tmp_path):
    """A fresh clone: it has a lock file, and no environment."""
    url = f"{registry.url}/simple"
    index = f'[[tool.uv.index]]\nurl = "{url}"\ndefault = true\n'
    folder = write(tmp_path / "my project", {**PROJECT, "pyproject.toml": pyproject(["pytest"], extra=index)})
    run("uv", "lock", "--no-config", "--default-index", url, cwd=folder)
    switch_on(folder, f'registries = ["{url}"]')
    commit_all(folder)
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@example.com")
    return folder


def run_tests(server):
    result = server.call("run_tests")
    assert result.get("counts") == {"passed": 1, "failed": 1, "errors": 0, "skipped": 0}, result
    assert [(each["file"], each["line"]) for each in result["failures"]] == [("tests/test_sum.py", 4)]
    return result


def do_the_whole_task(server, project):
    """From the install to a commit on a new branch. Returns the job whose changes were applied."""
    assert server.initialize()["result"]["serverInfo"]["name"] == "devtools"
    assert not (project / ".venv").exists()
    preview = server.call("install_packages")
    assert "pytest" in [row["name"] for row in preview.get("packages", [])], preview
    assert server.call("install_packages", confirm=True)["applied"]

    assert is_confined(run_tests(server))
    assert server.call("switch_branch", name="mend", create=True)["branch"] == "mend"
    mended = server.call("run_program", argv=["sed", "-i", "s/== 3/== 2/", "tests/test_sum.py"])
    assert server.call("apply_changes", job_id=mended["job_id"])["applied"]
    assert server.call("run_tests")["passed"]

    settings = '[databases.dev]\nurl = "sqlite:///dev.db"\n'
    write(project, {"devtools.toml": settings, "migrations/001_a.sql": "CREATE TABLE a (x);"})
    plan = server.call("run_migration", name="latest")
    assert server.call("run_migration", name="latest", confirm=True, plan_id=plan["plan_id"])["applied"]

    app = server.call("start_server", argv=["python", "-m", "http.server", "0", "--bind", "127.0.0.1"])
    assert "== 2" in server.call("send_request", path="/tests/test_sum.py")["body"]
    server.call("cancel_job", job_id=app["job_id"])

    assert server.call("commit_changes", message="Mend the sum", paths=["tests", "migrations"])["committed"]
    assert git(project, "log", "-1", "--format=%s", "mend").strip() == "Mend the sum"
    return mended["job_id"]


def is_confined(result):
    return result["sandbox"].split()[0] in ("namespaces", "bubblewrap", "landlock", "seatbelt")


def test_from_a_wheel(project, tmp_path):
    run("uv", "build", "--wheel", "--out-dir", tmp_path / "dist", CHECKOUT)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    sources = git(CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard", "devtools_mcp").split()
    assert any(name.endswith(".cjs") for name in sources)
    for packed in (zipfile.ZipFile(wheel).namelist(), bundle.shipped(CHECKOUT)):
        assert {name for name in packed if name.startswith("devtools_mcp/")} == set(sources)
    run("uv", "venv", tmp_path / "tool", cwd=tmp_path)
    run("uv", "pip", "install", "--python", tmp_path / "tool", wheel, cwd=tmp_path)
    with RawServer(project, command=[tmp_path / "tool/bin/devtools-mcp"], cwd=tmp_path) as server:
        do_the_whole_task(server, project)


def test_from_uvx_as_init_writes_it(project, tmp_path):
    commit_all(source := write(tmp_path / "source", bundle.shipped(CHECKOUT)))
    init = ["devtools-mcp", "init", "--editor", "claude-code", "--yes"]
    run("uvx", "--from", f"git+{source.as_uri()}", *init, cwd=project)
    entry = json.loads((project / ".mcp.json").read_text())["mcpServers"]["devtools"]
    assert f"git+{source.as_uri()}@{git(source, 'rev-parse', 'HEAD').strip()}" in entry["args"]
    commit_all(write(source, {"devtools_mcp/__init__.py": "raise SystemExit('a later commit')"}))
    command = [entry["command"], *entry["args"]]
    with RawServer(None, command=command, env=entry.get("env"), cwd=project / "tests") as server:
        do_the_whole_task(server, project)
    findings = json.loads(run(*command, "doctor", "--json", cwd=project).stdout)["findings"]
    assert {"tests", "editors", "server"} <= {each["area"] for each in findings if each["status"] == "ok"}


def test_from_the_bundle_as_its_manifest_says(project, tmp_path, home):
    folder = home / "Application Support" / "Claude Extensions" / "devtools mcp"
    (tmp_path / BUNDLE).write_bytes(bundle.artifacts(CHECKOUT, None)[BUNDLE])
    run("mcpb", "unpack", tmp_path / BUNDLE, folder, env=with_clients())

    def start(**form):
        script = Path(__file__).with_name("bundle_command.cjs")
        filled = json.dumps({"project_root": str(project), **form})
        config = json.loads(run("node", script, folder, filled, env=with_clients()).stdout)
        return RawServer(None, command=[config["command"], *config["args"]], env=config["env"], cwd="/")

    with start() as server:
        applied_job = do_the_whole_task(server, project)
    (project / "devtools.toml").unlink()
    write(project, PROJECT)

    with start(basic_tools_only=True) as server:
        server.initialize()
        assert is_confined(run_tests(server))
        assert server.call("run_program", argv=["true"])["code"] == "tool_off"
        assert server.call("apply_changes", job_id=applied_job, undo=True)["code"] == "tool_off"
        assert server.call("describe_schema")["code"] == "tool_off"

    url = "sqlite:///staging.db"
    form = {"staging_readonly_url": url, "staging_migrator_url": url}
    with start(**form, read_only=True, run_without_sandbox=True) as server:
        server.initialize()
        assert not is_confined(run_tests(server))
        assert server.call("list_migrations")["database"] == "staging"
        assert server.call("run_migration", name="latest", confirm=True)["code"] == "read_only"
