import json
import re
import tomllib

import pytest

from devtools_mcp.dispatch.catalog import TOOLS
from devtools_mcp.editors import guarded
from devtools_mcp.editors.profiles import DEVELOP, MIGRATE, PROFILES, REVIEW, TEST_AND_FIX
from devtools_mcp.editors.registry import EDITORS
from devtools_mcp.workspace import hidden, protected
from release.profiles import files
from tests.compatibility.test_released_tools import RELEASED

FILES = files()


def test_develop_has_every_tool_and_approves_those_that_destroy_nothing():
    assert DEVELOP.tools(our_files=True) == list(TOOLS) and not DEVELOP.refused_tools(our_files=True)
    assert DEVELOP.safe_tools(our_files=True) == [
        name for name, tool in TOOLS.items() if not tool.destructive
    ]
    assert {"run_program", "apply_changes"} <= set(DEVELOP.safe_tools(our_files=False))
    assert json.loads(FILES[".claude-plugin/plugin.json"])["settings"] == {"agent": "develop"}


def test_profiles_follow_the_catalog():
    assert {tool["name"] for tool in RELEASED} <= set(MIGRATE.tools(our_files=True))
    assert "run_tests" in TEST_AND_FIX.safe_tools(False) and "run_migration" not in TEST_AND_FIX.tools(True)
    assert all(TOOLS[name].read_only for name in REVIEW.tools(True))
    assert "run_migration" in REVIEW.refused_tools(True) and "run_migration" not in MIGRATE.safe_tools(True)
    only_for_files = set(MIGRATE.refused_tools(False)) - set(MIGRATE.refused_tools(True))
    assert only_for_files == {"list_directory", "read_document", "search_documents"}


@pytest.mark.parametrize("profile", [TEST_AND_FIX, REVIEW, MIGRATE], ids=lambda profile: profile.name)
def test_a_released_profile_has_no_new_tool_that_writes(profile):
    assert set(profile.server_toolsets) == {name for tool in RELEASED for name in tool["toolsets"]}
    new_tools = set(TOOLS) - {tool["name"] for tool in RELEASED}
    left_on = new_tools - set(profile.refused_tools(our_files=True))
    assert all(TOOLS[name].read_only for name in left_on)
    assert not {"run_program", "apply_changes"} & {*left_on, *profile.tools(our_files=True)}


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("editor", EDITORS.values(), ids=EDITORS)
def test_each_published_profile_parses_and_has_the_terminal_off(profile, editor):
    def read(name):
        text = FILES.get(f"profiles/{profile}/{editor.NAME}/{'user-settings.json' if name == user else name}")
        if name.endswith(".json"):
            return json.loads(text)
        return tomllib.loads(text) if name.endswith(".toml") else text

    user = str(editor.user_file())
    assert editor.terminal_is_off(read) and not editor.terminal_is_off(lambda name: None)
    server = read(editor.SERVER_FILE)[editor.SERVER_KEYS[0]]["devtools"]
    assert [server["command"], server["args"][0], server["args"][2]] == ["uvx", "--from", "devtools-mcp"]
    assert ("DEVTOOLS_READ_ONLY" in server.get("env", {})) == (profile == "review")


def test_hosts_are_denied_only_what_the_server_hides():
    for pattern in guarded.SECRET_FILES:
        assert hidden.reason(
            pattern.replace("**", "x").replace("*", "x").replace("?", "-"), is_folder=False
        ), pattern
    assert not hidden.matcher(guarded.SECRET_FILES)(".env.example")


def gemini_decides(path):
    rules = tomllib.loads(FILES["profiles/develop/gemini/.gemini/devtools-policy.toml"])["rule"]
    arguments = json.dumps({"content": '"file_path":".env"', "file_path": path}, separators=(",", ":"))
    for rule in sorted(rules, key=lambda rule: -rule["priority"]):
        if "argsPattern" in rule and re.search(rule["argsPattern"], arguments):
            assert len(rule["argsPattern"]) <= 2048  # Gemini skips a longer one
            return rule["decision"].removesuffix("_user")
    return None


def zed_decides(path):
    tools = json.loads(FILES["profiles/develop/zed/user-settings.json"])["agent"]["tool_permissions"]["tools"]
    for key, decision in (("always_deny", "deny"), ("always_confirm", "ask")):
        if re.search(tools["edit_file"][key][0]["pattern"], path, re.IGNORECASE):
            return decision
    return None


def example_of(glob):
    return "a/" + glob.replace("**", "x").replace("*", "x")


@pytest.mark.parametrize(
    ("path", "decision"),
    [
        ("devtools.toml", "deny"),
        ("./a/../DevTools.toml", "deny"),
        ("C:\\code\\.gemini\\settings.json", "deny"),
        ("/code/web/.env.local", "deny"),
        (".git/hooks/pre-commit", "deny"),
        (".git", "deny"),
        (".github/agents/a.agent.md", "deny"),
        ("web/node_modules/a/index.js", "deny"),
        (".github/workflows/ci.yml", "ask"),
        ("docs/agents.md", "ask"),
        (".env.example", None),
        (".gitignore", None),
        ("package.json", None),
        ("src/not_devtools.toml", None),
    ],
)
def test_edit_patterns(path, decision):
    assert gemini_decides(path) == zed_decides(path) == decision


def test_every_protected_path_reaches_every_host_that_has_rules():
    claude = json.loads(FILES["profiles/develop/claude-code/.claude/settings.json"])["permissions"]
    cursor = json.loads(FILES["profiles/develop/cursor/.cursor/cli.json"])["permissions"]
    vscode = json.loads(FILES["profiles/develop/vscode/.vscode/settings.json"])[
        "chat.tools.edits.autoApprove"
    ]
    for table, decisions in ((protected.NEVER, ["deny"]), (protected.NEEDS_APPROVAL, ["deny", "ask"])):
        for glob in protected.as_globs(table):
            assert (
                gemini_decides(example_of(glob)) in decisions and zed_decides(example_of(glob)) in decisions
            )
            assert any(f"Edit(**/{glob})" in claude[decision] for decision in decisions)
            assert f"Write(**/{glob})" in cursor["deny"] and vscode[f"**/{glob}"] is False


def test_hosts_guard_no_path_that_the_one_list_leaves_free():
    for glob in (*guarded.NEVER_EDITED, *guarded.ASKED_ABOUT):
        assert protected.find_never(example_of(glob)) or protected.find_needing_approval(example_of(glob))


def test_cursor_can_still_edit_ci_where_it_has_no_apply_changes():
    assert "Write(**/.github/**)" not in FILES["profiles/test-and-fix/cursor/.cursor/cli.json"]
