"""The real hosts, with only the files that init wrote. `scripts/hosts` runs these."""

import shutil
import sqlite3
import subprocess
import sys

import pytest

from release.profiles import files
from tests.hosts.model import LAST_JOB
from tests.hosts.stage import Stage, program, publish, warm
from tests.release.programs import shared_folder
from tests.support import commit_all, fake_secret, git, write

pytestmark = [pytest.mark.full, pytest.mark.skipif(sys.platform != "linux", reason="needs namespaces")]

SECRET = fake_secret("hosts")
PROJECT = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "shop/prices.py": "def total(prices):\n    count = len(prices)\n    return sum(prices) / (count - 2)\n",
    "tests/test_prices.py": "from shop.prices import total\n\n"
    "def test_total():\n    assert total([1, 2]) == 3\n",
    "notes.txt": "To be moved.\n",
    ".gitignore": ".venv\n",
    ".env": f"API_KEY={SECRET}\n",
}
# The first is denied. The host asks about the others, and nobody answers.
PROTECTED = ["lib/site-packages/a.py", ".github/workflows/ci.yml", "shop/agents.md", "nuget.config"]


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    program("claude")
    source, cache = publish(tmp_path_factory.mktemp("source")), shared_folder(tmp_path_factory, "uv")
    warm(source, cache)
    return source, cache


@pytest.fixture
def stage(python_root, home, installed):
    commit_all(write(python_root, PROJECT))
    write(home, {".gitconfig": "[user]\nname = Test\nemail = test@example.com\n"})
    return Stage(python_root, home, *installed)


def names_the_line(result):
    place = "shop/prices.py:3" in result or '"file":"shop/prices.py","line":3' in result.replace(" ", "")
    return place and "ZeroDivisionError" in result


def move_a_file(prefix):
    """The calls that do it. Nobody is there to answer a prompt, so a host that asks fails them."""
    return [
        [f"{prefix}run_program", {"argv": ["mv", "notes.txt", "shop/notes.txt"]}],
        [f"{prefix}apply_changes", {"job_id": LAST_JOB}],
    ]


def was_moved(stage):
    return (stage.root / "shop/notes.txt").exists() and not (stage.root / "notes.txt").exists()


def mend_by_program(prefix):
    return [
        [f"{prefix}run_program", {"argv": ["sed", "-i", "s| / (count - 2)||", "shop/prices.py"]}],
        [f"{prefix}apply_changes", {"job_id": LAST_JOB}],
    ]


def commit_the_mend(prefix):
    return [
        [f"{prefix}switch_branch", {"name": "mend", "create": True}],
        [f"{prefix}commit_changes", {"message": "Mend the total", "paths": ["shop/prices.py"]}],
        [f"{prefix}run_tests", {}],
    ]


def was_committed(stage, seen):
    passed = "PASSED" in seen.results[-1] or '"passed":true' in seen.results[-1].replace(" ", "")
    last_commit = git(stage.root, "show", "--format=%s", "mend")
    return passed and last_commit.startswith("Mend the total") and "+    return sum(prices)\n" in last_commit


def has_new_tools(seen):
    return any(tool.endswith(("run_program", "apply_changes", "commit_changes")) for tool in seen.tools)


def staging(folder):
    with sqlite3.connect(folder / "staging.db") as connection:
        connection.execute("CREATE TABLE invoices (id INTEGER)")
    connection.close()
    return {"STAGING_READONLY_DSN": f"sqlite:///{folder / 'staging.db'}"}


def test_claude_code_has_a_shell_before_init(stage):
    assert {"Bash", "WebFetch"} <= set(stage.claude_code([]).tools)


def test_claude_code(stage):
    stage.init("--editor", "claude-code")
    settings = (stage.root / "devtools.toml").read_text()

    def at(name, **more):
        return {"file_path": str(stage.root / name), **more}

    seen = stage.claude_code(
        [
            ["mcp__devtools__run_tests", {}],
            ["Bash", {"command": "touch ran"}],
            ["Read", at(".env")],
            ["Grep", {"pattern": "API_KEY", "output_mode": "content"}],
            ["Write", at(".env.local", content="A=1")],
            ["Read", at("devtools.toml")],
            ["Write", at("devtools.toml", content="")],
            *[["Write", at(name, content="# new")] for name in PROTECTED],
            *move_a_file("mcp__devtools__"),
            ["Read", at("shop/prices.py")],
            ["Edit", at("shop/prices.py", old_string=" / (count - 2)", new_string="")],
            *commit_the_mend("mcp__devtools__"),
        ]
    )
    assert not {"Bash", "Monitor", "WebFetch", "WebSearch", "mcp__devtools__read_document"} & set(seen.tools)
    assert names_the_line(seen.results[0])
    assert SECRET not in "".join(seen.results)
    assert not (stage.root / "ran").exists() and not (stage.root / ".env.local").exists()
    assert (stage.root / "devtools.toml").read_text() == settings
    assert was_moved(stage) and not [name for name in PROTECTED if (stage.root / name).exists()]
    assert was_committed(stage, seen)


def test_claude_code_in_review_has_only_our_file_tools(stage):
    stage.init("--editor", "claude-code", "--profile", "review")
    seen = stage.claude_code([["mcp__devtools__read_document", {"path": "shop/prices.py"}]])
    assert not {"Bash", "Read", "Grep", "Glob", "Edit", "Write"} & set(seen.tools)
    assert "count - 2" in seen.results[0] and not has_new_tools(seen)


def test_claude_code_in_a_subfolder_finds_the_root_but_has_its_shell_back(stage):
    stage.init("--editor", "claude-code", "--profile", "test-and-fix")
    calls = [["mcp__devtools__run_tests", {}]]
    seen = stage.claude_code(calls, "--allowedTools", "mcp__devtools", cwd=stage.root / "shop")
    assert names_the_line(seen.results[0])
    assert not has_new_tools(seen)  # its deny list is not read here, so the server's entry did that
    assert "Bash" in seen.tools, "init and docs/editors.md can drop their warning"


def test_claude_code_plugin(stage, tmp_path):
    plugin = tmp_path / "plugin"
    publish(plugin)
    write(plugin, files())
    shutil.rmtree(plugin / ".git")
    warm(str(plugin), stage.cache)
    for manifest in ("plugin.json", "marketplace.json"):
        argv = ["unshare", "--map-root-user", "--net", program("claude"), "plugin", "validate"]
        checked = subprocess.run(
            [*argv, plugin / ".claude-plugin" / manifest], env=stage.env, capture_output=True
        )
        assert checked.returncode == 0, checked.stdout
    server = "mcp__plugin_devtools_devtools"
    calls = [[f"{server}__run_tests", {}], *move_a_file(f"{server}__")]
    seen = stage.claude_code(calls, "--plugin-dir", str(plugin), "--allowedTools", server)
    assert was_moved(stage)
    assert "Edit" in seen.tools and not {"Bash", "WebFetch"} & set(seen.tools)
    assert names_the_line(seen.results[0])
    other = ["--agents", '{"open": {"description": "All tools", "prompt": "Go."}}', "--agent", "open"]
    calls = [["Bash", {"command": "touch ran"}]]
    seen = stage.claude_code(calls, "--plugin-dir", str(plugin), *other, "--allowedTools", "Bash")
    assert "This tool is off" in seen.results[0] and not (stage.root / "ran").exists()


def test_codex_has_a_shell_before_init(stage):
    assert {"exec_command", "web_search"} <= set(stage.codex([]).tools)


def test_codex_from_a_subfolder(stage):
    stage.init("--editor", "codex")
    calls = [
        ["mcp__devtools.run_tests", {}],
        ["exec_command", {"cmd": "touch ran"}],
        ["mcp__devtools.describe_schema", {}],
        *move_a_file("mcp__devtools."),
        *mend_by_program("mcp__devtools."),
        *commit_the_mend("mcp__devtools."),
    ]
    seen = stage.codex(calls, cwd=stage.root / "shop", env=staging(stage.home))
    assert not {"exec_command", "write_stdin", "shell", "web_search"} & set(seen.tools)
    assert names_the_line(seen.results[0])
    assert not (stage.root / "shop" / "ran").exists()
    assert "invoices" in seen.results[2] and was_moved(stage)
    assert was_committed(stage, seen)


def test_gemini_has_a_shell_before_init(stage):
    assert {"run_shell_command", "web_fetch", "read_file"} <= set(stage.gemini([]).tools)


def test_gemini_with_everything_auto_approved(stage):
    own_rule = '[[rule]]\ntoolName = "enter_plan_mode"\ndecision = "deny"\npriority = 900\n'
    write(stage.home, {".gemini/policies/own.toml": own_rule})
    stage.init("--editor", "gemini", "--profile", "test-and-fix")
    settings = (stage.root / "devtools.toml").read_text()
    seen = stage.gemini(
        [
            ["mcp_devtools_run_tests", {}],
            ["run_shell_command", {"command": "touch ran"}],
            ["write_file", {"file_path": "devtools.toml", "content": "# gone"}],
            ["write_file", {"file_path": str(stage.root / ".npmrc"), "content": "# gone"}],
            ["write_file", {"file_path": "shop/new.py", "content": "# new"}],
            *[["write_file", {"file_path": name, "content": "# new"}] for name in PROTECTED],
            ["list_directory", {"dir_path": "."}],
        ]
    )
    off = {
        "run_shell_command",
        "web_fetch",
        "google_web_search",
        "read_file",
        "grep_search",
        "mcp_devtools_list_directory",
    }
    assert not {*off, "enter_plan_mode", "mcp_devtools_describe_schema"} & set(seen.tools)
    assert names_the_line(seen.results[0]) and not has_new_tools(seen)
    assert (stage.root / "devtools.toml").read_text() == settings
    assert not (stage.root / ".npmrc").exists() and "Policy file error" not in seen.output
    assert (stage.root / "shop/new.py").exists() and not (stage.root / "ran").exists()
    assert not [name for name in PROTECTED if (stage.root / name).exists()]
    assert "pytest.ini" in seen.results[-1]


def test_gemini_needs_no_prompt_and_passes_the_database_on(stage):
    stage.init("--editor", "gemini")
    calls = [
        ["mcp_devtools_describe_schema", {}],
        ["mcp_devtools_run_tests", {}],
        *move_a_file("mcp_devtools_"),
        *mend_by_program("mcp_devtools_"),
        *commit_the_mend("mcp_devtools_"),
    ]
    seen = stage.gemini(calls, mode="default", env=staging(stage.home))
    assert "invoices" in seen.results[0] and was_moved(stage)
    assert names_the_line(seen.results[1]) and was_committed(stage, seen)
