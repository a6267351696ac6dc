"""init in a project that the first release set up.

The sample is what that release wrote for every editor under test-and-fix, with some of its records, and the
files that differ under its other profiles. Never edit it.
"""

import json
import shutil
from pathlib import Path

import pytest

from devtools_mcp.dispatch.catalog import TOOLS, TOOLSETS, parse_toolsets
from devtools_mcp.editors import zed
from devtools_mcp.editors.files.document import lookup
from devtools_mcp.editors.profiles import BASIC_TOOLSETS
from devtools_mcp.editors.registry import EDITORS
from devtools_mcp.editors.status import read_config
from devtools_mcp.settings.folders import config_folder, project_key
from tests.compatibility.test_released_tools import RELEASED
from tests.editors.running import EVERY_EDITOR, SOURCE, init, load, snapshot
from tests.support import COMMAND, RawServer, write

SAMPLE_FILE = Path(__file__).with_name("samples") / "first_release.jsonl"
SAMPLE = [json.loads(line) for line in SAMPLE_FILE.read_text("utf-8").splitlines()]
OLD_PROFILES = ["test-and-fix", "review", "migrate"]
DATABASE = {"devtools.toml": '[databases.dev]\nurl = "sqlite:///dev.db"\n'}
FOLDERS = {"claude-code": ".claude", "vscode": (".vscode", ".github")}
BASIC = ",".join(BASIC_TOOLSETS)


def old_project(root, profile, editors=EDITORS):
    """As in a fresh clone. It has a database where that release's default would be the wrong guess."""
    for each in SAMPLE:
        if "text" in each and each["profile"] in ("test-and-fix", profile):
            folders = [".mcp.json", *(FOLDERS.get(name, f".{name}") for name in editors)]
            if any(each["file"].startswith(folder) for folder in folders):
                write(root, {each["file"]: each["text"]})
    return write(root, DATABASE if profile == "test-and-fix" else {})


def add_old_records(root):
    for each in SAMPLE:
        if "record" in each:
            name = f"{project_key(root / each['record']['file'])}.json"
            write(config_folder() / "init", {name: json.dumps(each["record"])})


def add_old_zed_settings():
    [settings] = [each["zed_user_settings"] for each in SAMPLE if "zed_user_settings" in each]
    write(zed.user_file().parent, {"settings.json": json.dumps(settings, indent=2)})


def entry(root, name):
    return lookup(read_config(root, EDITORS[name].SERVER_FILE), *EDITORS[name].SERVER_KEYS)


def toolsets(root, name):
    return parse_toolsets(entry(root, name).get("env", {}).get("DEVTOOLS_TOOLSETS"))


def profile_of(root, name):
    return entry(root, name)["env"]["DEVTOOLS_INIT_PROFILE"]


def edit_entry(root, **more):
    config = load(root / ".mcp.json")
    config["mcpServers"]["devtools"] |= more
    write(root, {".mcp.json": json.dumps(config)})


def offered(root):
    """By a real server, started as .mcp.json says."""
    started = entry(root, "claude-code")
    with RawServer(None, command=[*COMMAND, *started["args"][3:]], env=started["env"], cwd=root) as server:
        server.initialize()
        return {tool["name"] for tool in server.request("tools/list")["result"]["tools"]}


@pytest.mark.parametrize(
    "editors",
    [list(EDITORS), *(pytest.param([name], marks=pytest.mark.full) for name in EDITORS)],
    ids="+".join,
)
@pytest.mark.parametrize("profile", OLD_PROFILES)
def test_a_clone_keeps_its_profile_and_its_toolsets(root, profile, editors):
    old_project(root, profile, editors)
    before = {name: toolsets(root, name) & set(BASIC_TOOLSETS) for name in editors}
    named = [word for name in editors for word in ("--editor", name)]
    done = init(root, *named, "--yes")
    assert done.code == 0 and "--profile develop" in done.text
    assert {name: toolsets(root, name) for name in editors} == before
    assert all(SOURCE in entry(root, name)["args"] for name in editors)
    assert not (root / ".github/agents/devtools-develop.agent.md").exists()
    if editors in (["vscode"], ["zed"]):  # their files do not differ between test-and-fix and migrate
        assert (profile_of(root, editors[0]) == "review") == (profile == "review")
    else:
        assert {profile_of(root, name) for name in editors} == {profile}


@pytest.mark.full
@pytest.mark.parametrize("has_records", [True, False])
def test_only_naming_develop_gives_the_new_tools(root, home, has_records):
    old_project(root, "test-and-fix")
    if has_records:
        add_old_records(root)
    init(root, *EVERY_EDITOR, "--yes")
    new_tools = offered(root) - {tool["name"] for tool in RELEASED}
    assert all(TOOLS[name].read_only for name in new_tools) and "run_program" not in new_tools
    assert "Nothing to change" in init(root, *EVERY_EDITOR, "--yes").text

    if not has_records:
        shutil.rmtree(config_folder())
    assert "your own list" not in init(root, *EVERY_EDITOR, "--yes", "--profile", "develop").text
    assert {"run_program", "apply_changes"} <= offered(root)
    for name in EDITORS:
        assert set(TOOLSETS) - toolsets(root, name) == ({"files"} if name == "cursor" else set())
    rules = load(root / ".claude/settings.json")["permissions"]
    assert "mcp__devtools__apply_changes" in set(rules["allow"]) - set(rules["deny"])
    assert not entry(root, "codex").get("disabled_tools")


@pytest.mark.full
def test_a_clone_of_develop_stays_so_and_can_go_back(root):
    init(root, *EVERY_EDITOR, "--yes")
    assert "apply_changes" in (root / ".github/agents/devtools-develop.agent.md").read_text()
    shutil.rmtree(config_folder())
    assert "Nothing to change" in init(root, *EVERY_EDITOR, "--yes").text
    init(root, *EVERY_EDITOR, "--yes", "--profile", "test-and-fix")
    assert all(toolsets(root, name) <= set(BASIC_TOOLSETS) for name in EDITORS)
    assert not (root / ".github/agents/devtools-develop.agent.md").exists()
    assert "apply_changes" not in str(load(root / ".cursor/permissions.json"))


def test_a_setting_of_review_that_may_be_the_users_is_pointed_out(root):
    done = init(old_project(root, "review", ["codex"]), "--editor", "codex", "--yes", "--profile", "develop")
    assert "`sandbox_mode` may be yours" in done.text and not entry(root, "codex").get("disabled_tools")


def test_the_files_count_before_the_record(root):
    init(root, "--editor", "claude-code", "--yes", "--profile", "develop")
    old_project(root, "test-and-fix", ["claude-code"])  # as after switching to an older branch
    init(root, "--editor", "claude-code", "--yes")
    assert profile_of(root, "claude-code") == "test-and-fix"


def test_naming_develop_for_one_editor_does_not_widen_the_others_later(root):
    old_project(root, "migrate", ["claude-code", "codex"])
    init(root, "--editor", "claude-code", "--yes", "--profile", "develop")
    done = init(root, "--editor", "claude-code", "--editor", "codex", "--editor", "gemini", "--yes")
    assert [profile_of(root, name) for name in ("claude-code", "codex", "gemini")] == [
        "develop",
        "migrate",
        "develop",
    ]
    assert "Codex keeps its profile, migrate" in done.text


@pytest.mark.parametrize(
    ("own", "after"),
    [
        ({"env": {"DEVTOOLS_TOOLSETS": "tests, git"}}, "tests, git"),
        ({"env": {"DEVTOOLS_TOOLSETS": "All"}}, BASIC),
        ({"env": {"DEVTOOLS_TOOLSETS": ""}}, BASIC),
        ({"env": {"DEVTOOLS_TOOLSETS": "tests,programs"}}, "tests"),
        ({"args": ["devtools-mcp", "--toolsets", "all"]}, BASIC),
        ({"args": ["devtools-mcp", "--toolsets=all"]}, f"--toolsets={BASIC}"),
    ],
    ids=range(6),
)
def test_the_users_own_list_stays_and_takes_in_nothing_new(root, own, after):
    edit_entry(old_project(root, "migrate", []), **own)
    init(root, "--editor", "vscode", "--yes")
    started = entry(root, "vscode")
    assert (started["args"][-1] if "args" in own else started["env"]["DEVTOOLS_TOOLSETS"]) == after
    written = snapshot(root)
    init(root, "--editor", "vscode", "--yes")
    assert snapshot(root) == written


def test_a_list_that_init_cannot_make_fit_is_pointed_out(root):
    edit_entry(old_project(root, "migrate", []), env={"DEVTOOLS_TOOLSETS": "${MINE}"})
    assert "only the editor can expand" in init(root, "--editor", "vscode", "--yes").text
    edit_entry(root, env={"DEVTOOLS_TOOLSETS": "tests"})
    assert "your own list" in init(root, "--editor", "vscode", "--yes", "--profile", "develop").text
    assert toolsets(root, "vscode") == {"tests"}


def test_zeds_own_settings_gain_develop_only_for_it_and_keep_it_for_other_projects(root, tmp_path):
    old_project(root, "test-and-fix", ["zed"])
    add_old_zed_settings()
    words = ("--editor", "zed", "--yes")
    init(root, *words, "--user-settings")
    assert "apply_changes" not in zed.user_file().read_text()
    assert load(zed.user_file())["agent"]["default_profile"] == "devtools-test-and-fix"

    other = write(tmp_path / "other", {"pyproject.toml": ""})
    assert "does not have this project's profiles" in init(other, *words).text
    init(other, *words, "--user-settings")
    init(root, *words, "--user-settings")
    agent = load(zed.user_file())["agent"]
    assert "devtools-develop" in agent["profiles"]
    assert agent["tool_permissions"]["tools"]["mcp:devtools:apply_changes"] == {"default": "allow"}


def test_a_desktop_snippet_has_the_projects_profile(root, monkeypatch):
    monkeypatch.setattr("devtools_mcp.cli.init.snippet._find_uvx", lambda folders: "/bin/uvx")
    assert BASIC in init(old_project(root, "migrate", []), "--print", "jetbrains").text
    assert "DEVTOOLS_TOOLSETS" not in init(root, "--print", "jetbrains", "--profile", "develop").text
