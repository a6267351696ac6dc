import pytest

from devtools_mcp.settings import git_settings
from devtools_mcp.settings.git_config import MAX_BYTES, read_section
from tests.support import write


def test_the_home_folders_config_overrules_the_other_and_only_core_counts(home):
    assert git_settings.ignore_file() == home / ".config/git/ignore"
    write(home, {".config/git/config": "[core]\n\texcludesFile = ~/first\n\teol = lf\n\tpager = less\n"})
    assert git_settings.ignore_file() == home / "first"
    own = (
        '[core]\r\n\texcludesfile = "~/my rules" # mine\r\n\tautocrlf = input\r\n[other]\r\n\teol = crlf\r\n'
    )
    write(home, {".gitconfig": own})
    assert git_settings.ignore_file() == home / "my rules"
    assert git_settings.line_end_settings() == {"eol": "lf", "autocrlf": "input"}


def test_values_and_includes_are_read_as_git_reads_them(home):
    included = '[Core]\n\texcludesFile = "/a/b#c"\n[include]\n\tpath = .gitconfig\n'
    write(home, {".gitconfig": "[include]\n\tpath = ~/more\n", "more": included})
    assert git_settings.ignore_file() == home / "/a/b#c"


def test_a_repositorys_config_includes_nothing(root):
    write(
        root, {"config": "[core]\n\tbare = false\n[include]\n\tpath = more\n", "more": "[core]\neol = lf\n"}
    )
    assert read_section(root / "config", "core", follow_includes=False) == {"bare": "false"}


@pytest.mark.parametrize(
    "config",
    [
        b"[core",
        b"eol = lf",
        b'[core]\neol = "lf',
        b"[]",
        b"\xff" * 99,
        b"[core]\nexcludesfile = a\0b",
        b"[include]\npath = ~\0",
        b"[core]\neol = lf\n" + b"\n" * MAX_BYTES,
    ],
    ids=range(8),
)
def test_a_damaged_or_huge_config_counts_as_empty(home, config):
    write(home, {".gitconfig": config})
    assert (git_settings.line_end_settings(), git_settings.ignore_file()) == ({}, home / ".config/git/ignore")
