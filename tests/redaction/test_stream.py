import random
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools_mcp.redaction import Redactor, Secret, secrets_in_file
from devtools_mcp.text import shorten
from tests.redaction import labelled
from tests.redaction.labelled import PRIVATE, Maker, pem

TOKEN = Maker(7)(40)
CASES = labelled.secrets()
KNOWN = [secret for case in CASES for secret in secrets_in_file(".env", case.dotenv.encode())]
REDACTOR = Redactor([*KNOWN, Secret("S", TOKEN)])
PIECES = [case.text for case in CASES] + labelled.look_alikes()
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def streamed(text, cuts):
    stream = REDACTOR.stream()
    borders = [0, *sorted(cuts), len(text)]
    return "".join(stream.feed(text[start:end]) for start, end in pairwise(borders)) + stream.close()


def test_one_character_at_a_time_gives_the_same_as_the_whole():
    for text in PIECES:
        assert streamed(text, range(len(text))) == REDACTOR.redact(text)


@SEEDED
@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["\n", "\r\n", " "]), st.data())
def test_no_chunk_border_changes_the_result(pieces, separator, data):
    text = separator.join(pieces)
    cuts = data.draw(st.lists(st.integers(0, len(text)), max_size=12))
    assert streamed(text, cuts) == REDACTOR.redact(text)


@SEEDED
@given(
    st.lists(
        st.sampled_from([*PIECES, TOKEN, "\n", '"', "=", "]"]) | st.text("aZ9 :@\\\u00e9\r", max_size=4),
        max_size=8,
    ),
    st.data(),
)
def test_in_any_company_a_known_value_stays_hidden_and_the_result_is_settled(pieces, data):
    text = "".join([*pieces[:4], TOKEN, *pieces[4:]])
    once = REDACTOR.redact(text)
    assert REDACTOR.redact(once) == once
    assert once.count("\n") == text.count("\n")
    cut = data.draw(st.integers(0, len(text)))
    pages = [REDACTOR.redact(text[:cut]), REDACTOR.redact(text[cut:])]
    for shown in [streamed(text, [cut]), shorten(once, cut), *pages]:
        assert not any(TOKEN[at : at + 8] in shown for at in range(33))


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in (1, 2, 3))])
@pytest.mark.full
def test_no_cut_in_an_endless_line_reveals_a_secret(seed):
    source = random.Random(seed)
    cases = [case for case in CASES if "\n" not in case.text]
    text = " ".join(source.choice(cases).text for _ in range(7000))
    assert len(text) > 500_000
    assert streamed(text, source.sample(range(len(text)), 40)) == REDACTOR.redact(text)


def test_a_secret_that_spans_the_cut_in_an_endless_line_gets_one_mask():
    assert streamed(TOKEN * 15_000, range(0, 600_000, 50_001)) == "[REDACTED:S]"


def test_a_finished_line_goes_out_at_once():
    stream = REDACTOR.stream()
    assert stream.feed(f"one\ntwo {TOKEN[:5]}") == "one\n"
    assert stream.feed(TOKEN[5:] + "\n") == "two [REDACTED:S]\n"


def test_an_endless_line_takes_bounded_memory():
    stream, piece, passed = Redactor().stream(), "some words " * 6000, 0
    tracemalloc.start()
    try:
        for _ in range(300):
            passed += len(stream.feed(piece))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 300 * len(piece) - passed < 600_000
    assert passed + len(stream.close()) == 300 * len(piece)
    assert peak < 5_000_000


def test_a_page_that_starts_or_ends_inside_a_key_shows_none_of_it():
    body = Maker(5).key_body(lines=100)
    lines = f"before\n{pem('RSA ' + PRIVATE, body)}\nafter\n".splitlines(keepends=True)
    case = labelled.Case("key", "", body)
    for at in range(0, len(lines), 3):
        for page in ("".join(lines[:at]), "".join(lines[at:])):
            whole = REDACTOR.redact(page)
            assert not labelled.reveals(case, whole)
            assert streamed(page, range(0, len(page), 500)) == whole
