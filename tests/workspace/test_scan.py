import os
import time
from types import SimpleNamespace

import pytest

from devtools_mcp.workspace import git_index
from devtools_mcp.workspace.listings import CLOCK_TICK_NS, stamp_of
from devtools_mcp.workspace.scan import scan, without_credentials
from devtools_mcp.workspace.state import changed_since
from tests.support import commit_all, git, write

ENVIRONMENT = {"pyvenv.cfg": "", "bin/python": "", "lib/python3.11/site-packages/a/key.pem": ""}


def hidden(root, *names, **patterns):
    return sorted(scan(str(write(root, dict.fromkeys(names, "A=1"))), **patterns).hidden)


def test_secret_files_are_hidden_at_any_depth_and_examples_are_not(root):
    names = [".env", ".ssh", "a/b/.ENV.local", "deploy/id_rsa"]
    assert hidden(root, ".ssh/config", *names[:1], *names[2:], ".env.example", "env.py") == names


def test_reveal_shows_a_secret_file_but_never_a_hidden_one(root):
    assert hidden(root, ".env.test", "data/.env.test", hide=["data"], reveal=["**/.env.test"]) == ["data"]
    assert ".env.test" in scan(str(root), reveal=[".env.test"]).secret_files


@pytest.mark.parametrize(
    ("reveal", "absent"), [([], [".secrets"]), ([".secrets/"], []), ([".secrets/test"], [".secrets/a/live"])]
)
def test_every_file_in_a_secret_folder_is_masked_and_can_be_revealed_alone(root, reveal, absent):
    names = [".secrets/a/live", ".secrets/test"]
    assert hidden(root, *names, reveal=reveal) == absent
    assert sorted(scan(str(root), reveal=reveal).secret_files) == names


def test_without_git_fixtures_stay_but_the_tests_own_settings_do_not(root):
    assert hidden(root, "tests/apps/.env", "tests/server.key", "tests/.env") == ["tests/.env"]


def test_with_git_only_tracked_fixtures_stay(root):
    commit_all(write(root, {"tests/apps/.env": "A=1", ".env": "A=1"}))
    assert hidden(root, "tests/fixtures/.env") == [".env", "tests/fixtures/.env"]


@pytest.mark.parametrize("version", ["2", "4"])
def test_an_untracked_secret_is_no_fixture_for_resembling_a_tracked_one(root, version):
    commit_all(write(root, {"web/tests/apps/.env": "A=1", "web/tests/apps/a.py": ""}))
    git(root, "update-index", "--index-version", version)
    assert hidden(root, "tests/apps/.env") == ["tests/apps/.env"]


def test_fixtures_are_found_in_a_sha256_repository(root):
    git(root, "init", "--object-format=sha256")
    commit_all(write(root, {"a.py": "", "tests/apps/.env": "A=1"}))
    assert hidden(root, "tests/other/.env") == ["tests/other/.env"]


@pytest.mark.parametrize(
    "index",
    [
        b"not an index",
        b"DIRC\0\0\0\2\xff\xff\xff\xff" + bytes(99),
        b"DIRC\0\0\0\4\0\0\0\1" + bytes(63) + b"a" * 20_000_000,
        b"DIRC\0\0\0\4\0\0\0\1" + bytes(62) + b"\xff" * 20_000_000,
    ],
    ids=["garbage", "cut short", "an endless name", "an endless number"],
)
def test_a_damaged_index_reveals_nothing_and_does_not_stall(root, monkeypatch, index):
    monkeypatch.setattr(git_index, "MAX_SECONDS", 0.05)
    commit_all(write(root, {"tests/apps/.env": "A=1"}))
    assert hidden(root) == []
    (root / ".git/index").write_bytes(index)
    assert hidden(root) == ["tests/apps/.env"]


def test_a_root_below_the_top_finds_its_fixtures(root):
    commit_all(write(root, {"web/tests/apps/.env": "A=1", "api/tests/other/.env": "A=1"}))
    assert hidden(root / "web", "tests/other/.env") == ["tests/other/.env"]


def test_other_names_of_a_secret_are_hidden_too(root):
    write(root, {".env": "A=1", "settings/real": "B=1"})
    os.link(root / ".env", root / "notes.txt")
    (root / ".env.local").symlink_to("settings/real")
    assert hidden(root) == [".env", ".env.local", "notes.txt", "settings/real"]


def test_installed_code_is_not_walked_but_hide_holds_there(root):
    write(root / "tools", ENVIRONMENT), write(root, {"node_modules/a/.env": "", "node_modules/b/c": ""})
    found = scan(str(root), hide=["node_modules/b"])
    assert (sorted(found.installed), found.hidden) == (["node_modules", "tools"], ["node_modules/b"])
    assert found.hidden_in("node_modules") == ["b"]


def test_a_marker_beside_a_secret_does_not_stop_the_walk(root):
    write(root / "deploy", ENVIRONMENT)
    assert "deploy/.env" in hidden(root, "deploy/.env")


def test_a_folder_dressed_as_an_environment_shelters_nothing(root):
    write(root / "deploy", {**ENVIRONMENT, "ssl/cacert.pem": "", "src/a/.git/config": "token = WORD"})
    names = ["deploy/.aws", "deploy/data/a.csv", "deploy/lib/server.key", "deploy/prod/.env"]
    found = hidden(root, "deploy/.aws/config", *names[1:], hide=["*.csv"])
    assert found == [*names, "deploy/src/a/.git/config"]
    assert scan(str(root)).installed == ["deploy"]


def test_a_link_to_an_example_hides_no_example(root):
    write(root, {".env.example": "A=", "examples/live": "B=1"})
    (root / ".env").symlink_to(".env.example")
    (root / ".env.local").symlink_to("examples/live")
    assert hidden(root) == [".env", ".env.local", "examples/live"]


def test_a_hidden_environment_is_not_listed_as_installed(root):
    write(root / "tools", ENVIRONMENT)
    assert scan(str(root), hide=["tools"]).installed == []


@pytest.mark.parametrize(
    "config",
    [
        "[remote 'a']\n\turl = https://me:WORD@example.com/a.git\n",
        '[url "https://WORD@example.com/"]\r\n\tinsteadOf = ex:\r\n',
        "[http]\n\textraHeader = Authorization: Bearer WORD\n",
        "[http] extraheader = Authorization: Bearer WORD\n",
        "[http]\n\textraheader = Authorization: \\\n\tBearer WORD\n",
        "[http]\n\tproxy = socks5://me:WORD@proxy:1080\n",
        "[credential]\n\thelper = !echo password=WORD\n",
        "[sendemail]\n\tsmtpPass = WORD\n",
    ],
)
def test_credentials_leave_a_git_config(config):
    kept = b"[core]\n\tbare = false\n[remote 'b']\n\turl = ssh://git@example.com/b.git\n"
    cleaned = without_credentials(config.encode() + kept)
    assert b"WORD" not in cleaned and cleaned.endswith(kept) and cleaned.startswith(config[:5].encode())


def test_changed_since_names_an_edit_and_ignores_caches(root):
    write(root, {"src/a.py": "", "src/__pycache__/a.pyc": ""})
    time.sleep(0.02)
    then = time.time_ns()
    time.sleep(0.02)
    write(root, {"src/__pycache__/b.pyc": ""})
    assert changed_since(str(root), then) is None
    write(root, {"src/a.py": "edited"})
    assert changed_since(str(root), then) == "src/a.py"


def test_no_git_config_stalls_the_scan():
    config = b"socks" * 200_000
    assert without_credentials(config) == config


def _swap_folders(root):
    (root / "a").rename(root / "old")
    (root / "deep" / "b").rename(root / "a")


def _add_keeping_times(root):
    before = (root / "a").stat()
    write(root, {"a/id_rsa": ""})
    os.utime(root / "a", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "edit",
    [
        _swap_folders,
        _add_keeping_times,
        lambda root: (root / "a/notes").rename(root / "a/notes.pem"),
        lambda root: os.link(root / "deep/b/.env", root / "a/alias"),
        lambda root: write(root, {"a/.aws/config": ""}),
        lambda root: write(root / "a", ENVIRONMENT),
    ],
)
@pytest.mark.parametrize("hide", [[], ["notes"]])
def test_an_earlier_scan_never_changes_what_is_found(root, edit, hide):
    write(root, {"a/notes": "", "deep/b/.env": "", "still/same": ""})
    time.sleep(2 * CLOCK_TICK_NS / 1e9)
    earlier = scan(str(root))
    edit(root)
    quick, fresh = scan(str(root), hide, earlier=earlier), scan(str(root), hide)
    assert (quick.hidden, quick.installed, dict(quick.inodes)) != (earlier.hidden, [], dict(earlier.inodes))
    assert (quick.hidden, quick.installed, quick.inodes) == (fresh.hidden, fresh.installed, fresh.inodes)
    is_reused = quick.listings["still"] is earlier.listings["still"]
    assert is_reused is (not hide and os.name != "nt")


@pytest.mark.parametrize(("changed_ns", "is_trusted"), [(1234, True), (10**9, False), (10**10 - 1234, False)])
def test_a_rounded_or_recent_change_time_proves_nothing(changed_ns, is_trusted):
    status = SimpleNamespace(st_ino=1, st_size=1, st_mtime_ns=1, st_ctime_ns=changed_ns, st_mode=0)
    is_equal = stamp_of(status, 10**10) == stamp_of(status, 10**10 + 1)
    assert is_equal is (is_trusted and os.name != "nt")
