import os
import random
import re
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files import query
from devtools_mcp.files import search as searching
from devtools_mcp.files.search import search_page
from tests.files.helpers import REDACTOR, ROOM, VALUE, build, places, read, reveals, search

SOURCE = (
    "def load(path):\n    return Path(path).read()  # a.b\n"
    "CAF\u00c9 = 2024\n\n\u041f\u0440\u0438\u0432\u0435\u0442\n"
)


@pytest.mark.parametrize(
    ("text", "regex", "lines"),
    [
        ("path", False, [1, 2]),
        ("Path", False, [2]),
        ("load(", False, [1]),
        ("d.f", False, []),
        ("caf\u00e9", False, [3]),
        ("\u043f\u0440\u0438\u0432\u0435\u0442", False, [5]),
        (r"^def \w+\(", True, [1]),
        (r"\Sead\(\)|caf", True, [2, 3]),
        (r"(?i)DEF|RETURN", True, [1, 2]),
        (r"\d{4}$", True, [3]),
        (r"[[:digit:]]{,4}4", True, [3]),
        (r"\p{Cyrillic}+", True, [5]),
        (r"\Aca", True, [3]),
        (r"\bcaf\u00e9\b".replace(r"\u00e9", "\u00e9"), True, [3]),
        (r"^$", True, [4]),
        (r":\s+return", True, []),
        (r"(?<=\()path(?=\):)", True, [1]),
        (r"(un)?load", True, [1]),
        (r"\d(?!\s|\d)", True, [3]),
        (r"\d\s*+$", True, [3]),
        ("return path", False, [2]),
    ],
)
def test_queries(root, text, regex, lines):
    assert [line for _, line in places(build(root, {"a": SOURCE}), text, regex=regex)] == lines


@pytest.mark.parametrize(
    "text", ["(", "a{2,1}", "*", "a\nb", "((a{99}){99}){99}", "(" * 450 + ")" * 450, r"\p{No_such}"]
)
def test_a_bad_pattern_is_refused(root, text):
    with pytest.raises(DevtoolsError) as caught:
        search(build(root, {}), text, regex=True)
    assert caught.value.code == "invalid_pattern"


def test_no_pattern_stalls(root, monkeypatch):
    monkeypatch.setattr(query, "MATCH_SECONDS", 0.05)
    view = build(root, {"a" * 200: "a" * 5000 + "!\n"})
    assert places(view, "a", glob="*a" * 50 + "*b") == []
    with pytest.raises(DevtoolsError) as caught:
        search(view, "^(a|aa)+$", regex=True)
    assert caught.value.code == "pattern_too_slow"


@pytest.mark.parametrize("filler", [0, 30_000])
def test_whether_a_guess_is_right_changes_nothing(root, filler):
    view = build(root, {"a": "filler\n" * filler + f"use={VALUE} here\n"})
    for template in ("{}", "use={}", "SERVICE|{}", "REDACTED|{}", r"\[R|{}", r"=\B|{}", r"\W{{2}}|{}"):
        right, wrong = (
            search_page(view, template.format(guess), "", "", True, "", ROOM)
            for guess in (VALUE[:5], "Wr0ng")
        )
        assert right == wrong
    assert [match.text for match in search(view, "use=.+ here", regex=True)] == [
        REDACTOR.redact(f"use={VALUE} here")
    ]
    assert places(view, "[REDACTED") == [("a", filler + 1)]


@settings(
    derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.integers(0, 300), st.integers(0, 300), st.booleans())
def test_no_cut_reveals_a_value(root, before, after, far):
    line = f"{'. ' * 32_700 * far}{VALUE}{' ' * before}needle{' ' * after}{VALUE}"
    view = build(root, {"a": line})
    (match,) = search(view, "needle")
    assert "needle" in match.text
    assert not reveals(match.text)
    assert match.column is None or read(view, "a", 1, match.column).content.startswith("needle")


@pytest.mark.parametrize("seed", range(4))
def test_large_files_give_what_a_plain_scan_gives(root, seed):
    rng = random.Random(seed)
    lines = []
    for _ in range(60):
        lines += ["hay and more hay"] * rng.choice([0, 1, 50, 3000])
        width = rng.choice([0, 0, 10, 40_000])
        lines.append(
            "h " * rng.randint(0, width) + rng.choice(["needle", "nee"]) + " y" * rng.randint(0, width)
        )
    view = build(root, {"a": "\n".join(lines)})
    for pattern in ("needle", "^needle|nee$"):
        expected = [("a", number) for number, line in enumerate(lines, 1) if re.search(pattern, line)]
        assert places(view, pattern, regex=True, chars_left=3000) == expected


def test_a_needle_across_a_block_border(root):
    for shift in range(7):
        view = build(root, {"a": "\n" * (2 * 65536 - shift) + "needle\n" + "\n" * 70_000})
        assert places(view, "needle") == [("a", 2 * 65536 - shift + 1)]


def test_anchors_do_not_match_where_a_long_line_is_split(root):
    view = build(root, {"a": "<" + "a " * 200_000 + ">"})
    assert places(view, "^[a ]|[a ]$", regex=True) == []


@pytest.mark.parametrize("seconds", [15, -1])
def test_pages_hold_every_match_once(root, monkeypatch, seconds):
    monkeypatch.setattr(searching, "PAGE_SECONDS", seconds)
    files = dict.fromkeys(("z", "a/b/c", "a/d", "e/f"), "hit\nmiss\n" * 40) | {"big": "-\n" * 99_999 + "hit"}
    expected = [(name, line) for name in ("z", "a/d", "a/b/c", "e/f") for line in range(1, 80, 2)]
    assert places(build(root, files), "hit") == [("big", 100_000), *expected]


def test_a_cursor_survives_changes_and_fits_only_its_search(root):
    view = build(root, {"b": "hit\n" * 101, "c": "hit\n"})
    cursor = search_page(view, "hit", "", "", False, "", ROOM).next_cursor
    (root / "a").write_text("hit\n")
    found = search_page(view, "hit", "", "", False, cursor, ROOM)
    assert [match[:2] for match in found.matches] == [("b", 101), ("c", 1)]
    for text, given_cursor in (("other", cursor), ("hit", cursor[:-1]), ("hit", "../x")):
        with pytest.raises(DevtoolsError, match="cursor"):
            search_page(view, text, "", "", False, given_cursor, ROOM)


@pytest.mark.parametrize(
    ("path", "glob", "found"),
    [
        ("", "*.py", "a.py src/b.py src/deep/c.PY"),
        ("", "**/*.{md,txt}", "src/d.md"),
        ("", "a.py, *.md", "a.py src/d.md"),
        ("", "src/*.py", "src/b.py"),
        ("", "!src/**", "a.py"),
        ("", "src\\deep\\", "src/deep/c.PY"),
        ("src", "deep/*", "src/deep/c.PY"),
        ("src", "./src/*.md", "src/d.md"),
        ("src/d.md", "", "src/d.md"),
    ],
)
def test_path_and_glob(root, path, glob, found):
    view = build(root, dict.fromkeys(["a.py", "src/b.py", "src/deep/c.PY", "src/d.md"], "hit"))
    assert [name for name, _ in places(view, "hit", path=path, glob=glob)] == found.split()


@pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks and FIFOs")
def test_nothing_hidden_or_outside_is_searched(root):
    names = [".env", ".git/config", "a/ID_RSA", "Customers/x", ".github/ci.yml", "../outside/x"]
    view = build(root, dict.fromkeys(names, "hit") | {"binary": b"hit\0\0\0\0"}, hide=["customers/**"])
    os.link(root / ".env", root / "hard")
    os.mkfifo(root / "pipe")
    for name, target in {"soft": ".env", "out": "../outside", "self": "."}.items():
        (root / name).symlink_to(target)
    assert places(view, "hit") == [(".github/ci.yml", 1)]
    assert places(view, "hit", path="self") == [("self/.github/ci.yml", 1)]
    assert search_page(view, "hit", "", "", False, "", ROOM).skipped == {"binary": 1}


def test_plain_text_matches_either_form_of_an_accent(root):
    view = build(root, {"a": "Caf\u00e9\nCafe\u0301\nCafe\n"})
    assert places(view, "caf\u00e9") == places(view, "cafe\u0301") == [("a", 1), ("a", 2)]
