"""Stored checksums are of decoded text, so SQL, settings and .env must decode as the release did."""

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools_mcp.text import decode, guess_encoding

BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def released_encoding(data):
    """The detector of 0.1.0. Never change it."""
    for bom, encoding in BOMS:
        if data.startswith(bom):
            return encoding
    head = data[:1024]
    if len(head) >= 4 and b"\0" in head:
        even, odd = head[::2].count(0), head[1::2].count(0)
        if odd * 3 > len(head) and even * 20 < odd:
            return "utf-16-le"
        if even * 3 > len(head) and odd * 20 < even:
            return "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def released_decode(data):
    return data.decode(released_encoding(data), errors="replace")


WITH_BOM = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
# The release read the last three as Windows-1252, and that is the text whose checksum it stored.
WITHOUT_BOM = ["utf-8", "utf-16-le", "utf-16-be", "cp1252", "latin-1", "cp1251", "gbk", "shift_jis"]
SAVED = [("\ufeff", encoding) for encoding in WITH_BOM] + [("", encoding) for encoding in WITHOUT_BOM]
FRAMES = [
    "INSERT INTO people (name) VALUES ('{}');\n",
    "CREATE TABLE people (id INT);\r\n-- {}",
    "-- -*- coding: latin-1 -*-\nINSERT INTO pages VALUES ('<meta charset=\"gbk\">{}');\n",
    'INSERT INTO pages VALUES (\'<?xml version="1.0" encoding="windows-1252"?>{}\');\n',
    "[tests.env]\nGREETING = '{}'\n",
    "MZ_PASSWORD_OF_THE_SERVICE={}\n",  # it starts as a Windows program does
    "BM_PASSWORD_OF_THE_SERVICE={}\n",  # and this as a bitmap
]
LETTERS = "ab +-~{}\t\n\f\x1a\x1béëñßÃ©£€\u2019“Яд日本語ソ😀"


@pytest.mark.parametrize(("bom", "encoding"), SAVED)
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.sampled_from(FRAMES), st.text(LETTERS, max_size=8), st.sampled_from([1, 40]))
def test_it_agrees_with_the_release(bom, encoding, frame, value, copies):
    data = (bom + frame.replace("{}", value) * copies).encode(encoding, "ignore")
    assert decode(data) == released_decode(data)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_one_late_accent_counts(encoding):
    text = "INSERT INTO t VALUES (1);\n" * 25_000 + "INSERT INTO t VALUES ('Zoë');\n"
    assert decode(text.encode(encoding)) == released_decode(text.encode(encoding)) == text


@pytest.mark.parametrize("data", [b"", b"\n", b";", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, b"\xe9"])
def test_the_shortest_files(data):
    assert decode(data) == released_decode(data)


def test_windows_1252_after_a_utf_8_bom_is_read_where_the_release_lost_it():
    data = codecs.BOM_UTF8 + b"SELECT 'caf\xe9';"
    assert (decode(data), released_decode(data)) == ("SELECT 'café';", "SELECT 'caf\ufffd';")
    assert guess_encoding(data).doubtful
