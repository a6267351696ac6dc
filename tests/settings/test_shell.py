from types import SimpleNamespace

import pytest

from devtools_mcp.settings import shell
from devtools_mcp.settings.launch import command_line


@pytest.mark.parametrize(
    ("argv", "line"),
    [
        ([r"C:\app\python.exe", "-m", "pip"], r"C:\app\python.exe -m pip"),
        (["uvx", r"C:\My app", "a&b", "it's", "a,b"], 'uvx "C:\\My app" "a&b" "it\'s" "a,b"'),
        ([r"C:\Program Files\python.exe", "-V"], r"& 'C:\Program Files\python.exe' -V"),
        (["git", "$(a)", "it's", "it\u2019s"], "& git '$(a)' 'it''s' 'it\u2019\u2019s'"),
        (["git", "%PATH%"], "& git '%PATH%'"),
        (["git", 'a"&b'], "& git 'a\"&b'"),
        (["git", "a\u201d;b"], "& git 'a\u201d;b'"),
        (["git", "C:\\My app\\"], "& git 'C:\\My app\\'"),
        (["git", "--", "-a.b"], 'git -- "-a.b"'),
        (["git", ""], "& git ''"),
    ],
)
def test_a_word_stays_one_word_on_windows(argv, line):
    assert shell.windows_line(argv) == line


@pytest.mark.parametrize(("platform", "quoted"), [("win32", '"a&b"'), ("darwin", "'a&b'")])
def test_advice_is_quoted_for_the_platform(monkeypatch, platform, quoted):
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr("devtools_mcp.settings.launch.launcher", lambda: ("uvx",))
    assert command_line("app", "--path", "a&b") == f"uvx --path {quoted} --root app"
