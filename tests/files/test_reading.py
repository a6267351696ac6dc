import codecs
import json
import random
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files import document
from devtools_mcp.files.document import BLOCK, SAMPLE_BYTES
from devtools_mcp.redaction.private_keys import REACH
from tests.files.helpers import REDACTOR, VALUE, build, pages, places, private_key, read, reveals
from tests.support import call

TEXT = "# Men\u00fa\n\n\u00ab\u00a0caf\u00e9\u00a0\u00bb costs \u20ac5 \u2013 na\u00efve\nlast line\n"
SAVED = {
    "utf-8": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("copies", [1, 2500])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("saved", SAVED)
def test_text_reads_and_searches_alike_however_it_was_saved(root, saved, end, copies):
    text = TEXT * copies + f"d\u00e9j\u00e0 {VALUE} vu"
    view = build(root, {"a.txt": SAVED[saved](text.replace("\n", end))})
    found = pages(view, "a.txt", max_lines=9999, chars_left=100_000)
    assert "".join(page.content for page in found) == REDACTOR.redact(text)
    assert found[0].total_lines == found[-1].end_line == 4 * copies + 1
    for query, regex in (("d\u00e9j\u00e0", False), (r"^d.j. .* vu$", True)):
        assert places(view, query, regex=regex) == [("a.txt", 4 * copies + 1)]


@pytest.mark.parametrize("copies", [1, 3000])
@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("gbk", "这是一个测试文件"),
        ("big5", "這是一個測試檔案"),
        ("shift_jis", "これはソースの表示テストです"),  # two of these end in the byte of a backslash
        ("euc-jp", "これはソースの表示テストです"),
        ("euc-kr", "한국어 인코딩 테스트입니다"),
    ],
)
def test_asian_encodings_read_and_search_right(root, encoding, comment, copies):
    text = f"# {comment}\npath = 'a\\b'\n" * copies + f"{comment[::-1]}{VALUE}\n"
    view = build(root, {"a.py": text.encode(encoding)})
    found = pages(view, "a.py", max_lines=999)
    assert "".join(page.content for page in found) == REDACTOR.redact(text)
    assert places(view, comment[::-1]) == [("a.py", 2 * copies + 1)]


def test_a_doubtful_guess_is_said_in_the_result(root):
    build(root, {"stray": "日本語 hit".encode() + b" \xe9\n", "clean": "日本語 hit\n"})
    page = call(root, "read_document", path="stray")
    assert "is a guess" in page.data["encoding_note"]
    assert page.data["encoding_note"] in page.text
    assert "encoding_note" not in call(root, "read_document", path="clean").data
    found = call(root, "search_documents", query="hit")
    assert found.data["encoding_note"].endswith(f"in: stray ({page.data['encoding']}).")
    assert found.data["encoding_note"] in found.text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_accent_is_read_right(root, encoding):
    view = build(root, {"a": ("x\n" * 300_000 + "Zoë\n").encode(encoding)})
    assert read(view, "a", 300_001).content == "Zoë\n"


def test_a_byte_past_the_sample_that_does_not_fit_is_said(root):
    page = read(build(root, {"a": b"x\n" * SAMPLE_BYTES + b"caf\xe9\n"}), "a", SAMPLE_BYTES + 1)
    assert page.content == "caf\ufffd\n"
    assert "not valid utf-8" in page.encoding_note


@pytest.mark.parametrize(("encoding", "word"), [("utf-8", "ok"), ("utf-8", "café"), ("cp1252", "café")])
def test_a_log_full_of_colour_codes_is_text(root, encoding, word):
    text = f"\x1b[32m{word}\x1b[0m\n" * 50
    page = read(build(root, {"log": text.encode(encoding)}), "log")
    assert (page.content, page.encoding) == (text, encoding)


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("", 1, ("", 0, None)),
        ("a\nb\n", 1, ("a\nb\n", 2, None)),
        ("a\nb\nc", 1, ("a\nb\n", 3, 3)),
        ("a\nb\nc", 3, ("c", 3, None)),
        ("a\nb\n", 3, ("", 2, None)),
        ("a\nb\n", 10**30, ("", 2, None)),
        ("a\x0cb\u2028c\rd\ne\n", 2, ("e\n", 2, None)),
    ],
)
def test_page_borders(root, text, line, expected):
    page = read(build(root, {"a": text}), "a", line, max_lines=2)
    assert (page.content, page.total_lines, page.next_line) == expected


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"%PDF-1.7\n", bytes(range(1, 256)), bytes(99)]
)
def test_a_binary_is_named_as_one(root, data):
    with pytest.raises(DevtoolsError, match=f"binary file of {len(data)} bytes"):
        read(build(root, {"a": data}), "a")


def test_a_long_line_has_an_exact_way_on(root):
    line = " ".join(map(str, range(30_000)))
    view = build(root, {"a": f"first\n{line}\nlast\n"})
    found = pages(view, "a")
    assert "".join(page.content for page in found) == f"first\n{line}\nlast\n"
    assert (found[1].end_line, found[1].next_line) == (2, 3)  # following `next_line` alone also ends
    with pytest.raises(DevtoolsError, match="Line 1 has only 5 characters"):
        read(view, "a", 1, 9)


PIECES = st.sampled_from(
    [VALUE, "\n", "\r\n", " ", "word ", '"\\\t', "\U0001f600\u00e9", "y" * 990, "z " * 700]
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(PIECES, max_size=25), st.integers(0, 60), st.integers(1, 4), st.integers(1010, 1500))
def test_no_page_border_reveals_a_value(tmp_path_factory, pieces, shift, max_lines, chars_left):
    text = "".join(pieces)
    filler = "." * (BLOCK - shift - 1) + "\n"  # so that the text lies across a block border too
    view = build(tmp_path_factory.mktemp("pages"), {"a": filler + text})
    content, where = "", (2, 1)
    while where[0]:
        page = read(view, "a", *where, max_lines, chars_left)
        assert len(json.dumps(page.content)) <= chars_left
        content += page.content
        where = (page.end_line, page.next_column) if page.next_column else (page.next_line, 1)
    assert not reveals(content)
    assert content == REDACTOR.redact(filler + text.replace("\r\n", "\n"))[len(filler) :]


@pytest.mark.parametrize("before", [0, BLOCK // 8 - 100, 3 * BLOCK // 8 - 200])
def test_a_key_stays_masked_when_a_page_starts_in_its_middle(root, before):
    key, body = private_key()
    key = key.replace("-----END", "(cut off)")  # so that only its start gives it away
    view = build(root, {"a": "a line.\n" * before + key + "after\n"})
    for line in (2, 20, 40, 51):
        content = read(view, "a", before + line, max_lines=2).content
        assert not any(part[:12] in content for part in body)
    assert read(view, "a", before + 53).content == "after\n"
    assert places(view, body[30][5:25]) == []


def test_any_page_of_a_large_file_takes_little_memory(root):
    view = build(root, {"log": b"".join(b"%07d %s\n" % (n, b"x " * 50) for n in range(1, 100_001))})
    read(view, "log")
    tracemalloc.start()
    try:
        for line in (*random.Random(0).sample(range(1, 100_000), 5), 100_000):
            assert read(view, "log", line).content.startswith(f"{line:07d} ")
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()
    (root / "log").write_bytes(b"\n" * 2_000_000 + b"new\n")  # the line index is not reused
    assert read(view, "log", 2_000_001).content == "new\n"


def test_counting_that_runs_out_of_time_says_so(root, monkeypatch):
    view = build(root, {"log": "line\n" * BLOCK})
    monkeypatch.setattr(document, "COUNT_SECONDS", -1)
    monkeypatch.setattr("devtools_mcp.files.reading._TOTAL_SECONDS", -1)
    assert read(view, "log").total_lines is None
    with pytest.raises(DevtoolsError) as caught:
        read(view, "log", BLOCK)
    assert (caught.value.code, caught.value.retryable) == ("still_counting", True)


def test_redaction_starts_early_enough_for_any_key():
    assert BLOCK >= 4 * REACH  # UTF-32 has four bytes a character


def test_a_missing_file_is_looked_for_in_other_folders(root):
    view = build(root, {"shop/orders/models.py": "", "secret/models.py": ""}, hide=["secret"])
    with pytest.raises(DevtoolsError, match=r"That name is at `shop/orders/models.py`\."):
        read(view, "orders/models.py")
