"""What init does to the editors' files."""

import codecs
import json
import os
import shutil
import sys
import tomllib

import pytest

from devtools_mcp.editors import zed
from devtools_mcp.editors.files import disk
from devtools_mcp.editors.status import check_editors
from tests.editors.running import EVERY_EDITOR, SOURCE, init, load, snapshot
from tests.support import fake_secret, write

CLAUDE = ("--editor", "claude-code", "--yes")
TOKEN = fake_secret("init", 10).lower()
THEIRS = {
    ".mcp.json": f'{{"mcpServers": {{"other": {{"command": "x", "env": {{"PLAIN": "{TOKEN}"}}}}}}}}',
    ".claude/settings.json": '{\n    "permissions": {\n        "deny": ["Bash"],\n'
    '        "allow": []\n    }\n}\n',
    ".vscode/settings.json": "{\n}\n",
    ".zed/settings.json": f'// old: {TOKEN}\n{{\n\t"tab_size": 2, /* keep */\n}}\n',
    ".cursor/hooks.json": "// nothing yet\n",
    ".cursor/cli.json": "",
    ".codex/config.toml": f"# mine\n[features]\nshell_tool = true  # why\n\n"
    f"[mcp_servers.other]\nargs = ['{TOKEN}']",
    ".gemini/settings.json": "{}",
}
links = pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")


@pytest.mark.full
def test_an_empty_project_gets_every_editor_and_loses_them_again(root, home):
    assert not any(status.argv or status.terminal_off for status in check_editors(root))
    assert init(root, *EVERY_EDITOR, "--yes", "--user-settings").code == 0
    for status in check_editors(root):
        assert status.argv[:4] == ["uvx", "--from", SOURCE, "devtools-mcp"] and status.terminal_off
    written = snapshot(root)
    assert not any(str(root.parent).encode() in data for data in written.values() if data)
    assert "Nothing to change" in init(root, *EVERY_EDITOR, "--yes", "--user-settings").text
    assert snapshot(root) == written
    assert init(root, "--remove", "--yes", "--user-settings").code == 0
    assert snapshot(root) == {} and not any(snapshot(home).values())


@pytest.mark.parametrize(
    ("bom", "encoding", "newline"),
    [
        (b"", "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
        (b"", "cp1252", "\r\n"),
    ],
)
def test_the_users_files_come_back_byte_for_byte(root, bom, encoding, newline):
    texts = {name: text.replace("keep", "café").replace("\n", newline) for name, text in THEIRS.items()}
    before = snapshot(write(root, {name: bom + text.encode(encoding) for name, text in texts.items()}))
    assert init(root, *EVERY_EDITOR, "--yes").code == 0
    assert all(SOURCE in disk.read(root / status.file).text for status in check_editors(root))
    merged = (root / ".zed/settings.json").read_bytes()
    assert merged.startswith(bom + texts[".zed/settings.json"].rstrip("}\r\n").encode(encoding))
    assert init(root, "--remove", "--yes").code == 0
    assert snapshot(root) == before


def test_a_dry_run_writes_nothing_and_shows_none_of_the_users_values(root, home):
    before = snapshot(write(root, THEIRS))
    shown = init(root, *EVERY_EDITOR, "--dry-run", "--user-settings")
    assert shown.code == 0 and "+shell_tool = false" in shown.text and SOURCE in shown.text
    assert TOKEN not in shown.text
    assert snapshot(root) == before and snapshot(home) == {}


def test_a_teammate_can_remove_it_without_losing_the_projects_own_rules(root, home):
    write(root, THEIRS)
    init(root, *EVERY_EDITOR, "--yes")
    shutil.rmtree(home)
    home.mkdir()
    removed = init(root, "--remove", "--yes")
    assert load(root / ".claude/settings.json") == {"permissions": {"deny": ["Bash"]}}
    assert (root / ".mcp.json").read_text() == THEIRS[".mcp.json"]
    assert not any(
        b"devtools" in data for name, data in snapshot(root).items() if data and name != "devtools.toml"
    )
    assert "features.shell_tool" in removed.text and "devtools.toml stays" in removed.text


def test_removing_one_editor_leaves_the_others_working(root):
    init(root, *CLAUDE, "--editor", "vscode")
    init(root, "--remove", *CLAUDE)
    assert (
        not (root / ".claude").exists()
        and (root / ".mcp.json").exists()
        and (root / "devtools.toml").exists()
    )
    init(root, "--remove", "--editor", "vscode", "--yes")
    assert snapshot(root) == {}


def test_a_profile_replaces_the_last_and_stays(root):
    init(root, *EVERY_EDITOR, "--yes", "--profile", "migrate")
    first = load(root / ".claude/settings.json")["permissions"]
    init(root, *EVERY_EDITOR, "--yes", "--read-only")
    assert "Nothing to change" in init(root, *EVERY_EDITOR, "--yes").text
    assert "Write" in load(root / ".claude/settings.json")["permissions"]["deny"]
    init(root, *EVERY_EDITOR, "--yes", "--profile", "migrate")
    assert "Nothing to change" in init(root, *EVERY_EDITOR, "--yes").text
    last = load(root / ".claude/settings.json")["permissions"]
    assert {key: set(rules) for key, rules in last.items()} == {
        key: set(rules) for key, rules in first.items()
    }
    assert "DEVTOOLS_READ_ONLY" not in load(root / ".mcp.json")["mcpServers"]["devtools"]["env"]
    assert "sandbox_mode" not in (root / ".codex/config.toml").read_text()


def test_an_upgrade_keeps_what_the_user_added_to_our_entry(root):
    entry = {"command": "uvx", "args": ["--from", "old", "devtools-mcp", "--read-only"]}
    entry["env"] = {"STAGING_READONLY_DSN": "sqlite:///a.db"}
    write(root, {".gemini/settings.json": json.dumps({"mcpServers": {"devtools": entry}})})
    init(root, "--editor", "gemini", "--yes")
    server = load(root / ".gemini/settings.json")["mcpServers"]["devtools"]
    assert server["args"] == ["--from", SOURCE, "devtools-mcp", "--read-only"]
    assert server["env"]["STAGING_READONLY_DSN"] == "sqlite:///a.db"


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        (".mcp.json", '{"mcpServers": {', "not valid JSON (line 1)"),
        (".mcp.json", '{"mcpServers": {"devtools": {"command": "chrome-devtools-mcp"}}}', "another server"),
        (".codex/config.toml", "[features", "not valid TOML"),
        (".gemini/devtools-policy.toml", "# mine\n", "init did not write it"),
        (".zed", "a file", ".zed is not a folder"),
        (".cursor/mcp.json", " " * (2 << 20), "at most 1 MB"),
        ("devtools.toml", "[grnts]\n", "Did you mean `grants`"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_used_is_left_alone_and_named(root, name, content, why):
    write(root, {name: content.encode()})
    done = init(root, *EVERY_EDITOR, "--yes")
    assert done.code == 2 and why in done.text and name in done.text.rpartition("was left alone")[0]
    assert (root / ".claude/settings.json").exists() == (name != ".mcp.json")
    init(root, "--remove", "--yes")
    assert (root / name).read_text() == content


@pytest.mark.parametrize(("text", "form"), [("// mine\n{}", "comments"), ('{"a": "//",}', "trailing commas")])
def test_a_file_that_the_host_would_skip_is_merged_and_pointed_out(root, text, form):
    done = init(write(root, {".claude/settings.json": text}), *CLAUDE)
    assert f"Correct .claude/settings.json: Claude Code does not read a file with {form}." in done.text
    assert "Bash" in (root / ".claude/settings.json").read_text() and not check_editors(root)[0].terminal_off


def test_vs_code_takes_comments_in_its_settings_but_not_in_mcp_json(root):
    write(root, dict.fromkeys((".mcp.json", ".vscode/settings.json"), "// mine\n{}"))
    done = init(root, "--editor", "vscode", "--yes")
    assert "Correct .mcp.json: VS Code does not read a file with comments." in done.text
    assert "Correct .vscode" not in done.text


def test_doctor_is_told_of_a_file_that_does_not_parse(root):
    write(root, {".claude/settings.json": "{"})
    status = check_editors(root)[0]
    assert status.detected and list(status.unreadable) == [".claude/settings.json"]


@links
def test_links_and_modes_are_kept(root):
    write(root, {"shared/mcp.json": "{}", ".claude/settings.json": "{}"})
    (root / "shared/mcp.json").chmod(0o640)
    (root / ".mcp.json").symlink_to("shared/mcp.json")
    os.link(root / ".claude/settings.json", root / "twin.json")
    assert init(root, *CLAUDE).code == 0
    assert (root / ".mcp.json").is_symlink() and "mcpServers" in load(root / "shared/mcp.json")
    assert (root / "shared/mcp.json").stat().st_mode & 0o777 == 0o640
    assert "permissions" in load(root / "twin.json")


@links
def test_a_link_out_of_the_project_or_to_a_secret_is_not_followed(root, home):
    write(home, {".claude/settings.json": "{}"})
    write(root, {"credentials.json": "{}", ".zed/keep": ""})
    (root / ".claude").symlink_to(home / ".claude")
    (root / ".zed/settings.json").symlink_to("../credentials.json")
    done = init(root, *CLAUDE, "--editor", "zed")
    assert done.code == 2 and "leads out of the project" in done.text
    assert load(home / ".claude/settings.json") == load(root / "credentials.json") == {}


def test_zeds_own_settings_are_touched_only_when_asked(root):
    mine = '{"agent": {"default_profile": "ask"}}'
    path = write(zed.user_file().parent, {"settings.json": mine}) / "settings.json"
    assert "--user-settings" in init(root, "--editor", "zed", "--yes").text
    init(root, "--editor", "zed", answers="\n")
    assert path.read_text() == mine
    init(root, "--editor", "zed", answers="y\ny\n")
    init(root, "--remove", "--yes")
    assert load(path)["agent"]["default_profile"] == "devtools-develop"
    init(root, "--remove", "--yes", "--user-settings")
    assert path.read_text() == mine


def test_hidden_files_and_named_variables_reach_the_profiles(root):
    settings = '[files]\nhide = ["customers/**"]\n[databases.a]\nurl = { env = "DATABASE_URL" }\n'
    write(root, {"devtools.toml": settings})
    init(root, *EVERY_EDITOR, "--yes")
    assert "Read(**/customers/**)" in load(root / ".claude/settings.json")["permissions"]["deny"]
    assert (
        load(root / ".gemini/settings.json")["mcpServers"]["devtools"]["env"]["DATABASE_URL"]
        == "${DATABASE_URL}"
    )
    codex = tomllib.loads((root / ".codex/config.toml").read_text())
    assert "DATABASE_URL" in codex["mcp_servers"]["devtools"]["env_vars"]
    assert (root / "devtools.toml").read_text() == settings


def test_editors_are_found_in_the_project_and_the_home_folder(root, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    write(root, {"CLAUDE.md": ""})
    (home / ".codex").mkdir()
    assert "Install uv" in init(root, "--yes").text
    assert {path.name for path in root.iterdir()} == {
        "CLAUDE.md",
        ".claude",
        ".codex",
        ".mcp.json",
        "devtools.toml",
    }
