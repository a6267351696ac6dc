import base64
import html
import json
import subprocess
import sys
from urllib.parse import quote, quote_plus

import pytest

from devtools_mcp.redaction import Redactor, Secret
from tests.redaction.labelled import ALNUM, BASE64, HEX, URLSAFE, Maker

TOKEN = Maker(7)(40)
CHOSEN = "hunter2" + "-Winter!"
MASK = "[REDACTED:S]"


def masks(count):
    return [MASK, *(f"[REDACTED:S-{number}]" for number in range(2, count + 1))]


def redact(text, value):
    return Redactor([Secret("S", value)]).redact(text)


@pytest.mark.parametrize("alphabet", [ALNUM, HEX, BASE64, URLSAFE])
def test_any_eight_characters_of_a_generated_value_are_masked_at_any_alignment(alphabet):
    value = Maker(3)(40, alphabet)
    redactor = Redactor([Secret("S", value)])
    for at in range(33):
        for lead in range(4):
            assert redactor.redact(" " * lead + value[at : at + 8]) == " " * lead + MASK


def test_seven_characters_are_not_a_fragment():
    assert redact(f"a {TOKEN[3:10]} b", TOKEN) == f"a {TOKEN[3:10]} b"


@pytest.mark.parametrize(
    "value",
    [
        CHOSEN,
        "s3cr3t",
        "hunter2",
        "correct horse battery staple",
        "73914628501",
        "Admin@2024",
        "super-secret-value",
    ],
)
def test_a_chosen_password_is_masked_whole(value):
    assert redact(f"got {value}.", value) == f"got {MASK}."


def test_the_words_of_a_chosen_password_stay():
    text = "a Winter! day for hunter2-Wi and hunter2"
    assert redact(text, CHOSEN) == text


def test_a_chosen_password_is_masked_where_a_repr_cuts_it():
    assert redact(f"'x {CHOSEN[:11]}...tail'", CHOSEN) == f"'x {MASK}...tail'"
    assert redact(f"'head...{CHOSEN[-9:]}'", CHOSEN) == f"'head...{MASK}'"


def test_short_ends_of_a_cut_or_wrapped_value_are_masked():
    assert redact(f"{TOKEN[:12]}...{TOKEN[-4:]}", TOKEN) == f"{MASK}...{MASK}"
    assert redact(f"{TOKEN[:4]}...{TOKEN[-12:]}", TOKEN) == f"{MASK}...{MASK}"
    assert redact(f"E  {TOKEN[:35]}\nE  {TOKEN[35:]}\n", TOKEN) == f"E  {MASK}\nE  {masks(2)[1]}\n"


@pytest.mark.parametrize("value", ["postgres", "test", "sunshine", "test-secret-key", "1234", "admin123"])
def test_an_ordinary_value_is_masked_only_as_a_credential(value):
    prose = f"tests/{value}/test_a.py::test_{value} FAILED: role {value} at {value}://{value}@db\nf(token={value})"
    assert redact(prose, value) == prose
    for frame in ["db://app:{}@db/x", "DB_PASSWORD={}", '"password": "{}"', "host=db password={} port=1"]:
        assert redact(frame.format(value), value) == frame.format("[REDACTED:password]")


@pytest.mark.parametrize("prefix", ["django-insecure-", "sk_" + "test_", "production-", "12345678"])
def test_the_common_part_of_a_value_stays(prefix):
    assert redact(f"starts with {prefix} here", prefix + TOKEN) == f"starts with {prefix} here"
    assert redact(prefix + TOKEN, prefix + TOKEN) == MASK


ENCODERS = [
    quote,
    quote_plus,
    html.escape,
    lambda value: quote(value, ""),
    lambda value: json.dumps(value)[1:-1],
    lambda value: json.dumps(json.dumps(value))[3:-3],
    lambda value: repr(value)[1:-1],
    lambda value: repr(value.encode())[2:-1],
    lambda value: value.encode().hex(),
    lambda value: base64.b64encode(value.encode()).decode(),
    lambda value: base64.urlsafe_b64encode(value.encode()).decode(),
]


@pytest.mark.parametrize("encode", ENCODERS)
@pytest.mark.parametrize("value", [TOKEN, 'Gr\u00fcn <Tee> & "it\'s" 4/2\\?'])
def test_encodings(value, encode):
    assert redact(f"( {encode(value)} )", value) == f"( {MASK} )"


@pytest.mark.parametrize("lead", ["a:", "ab:", "abc:"])
def test_base64_within_a_longer_text(lead):
    before, after = redact(base64.b64encode(f"{lead}{CHOSEN}\n".encode()).decode(), CHOSEN).split(MASK)
    assert len(before) <= 6
    assert len(after) <= 5


def test_each_line_of_a_value_is_masked_by_itself():
    lines = [Maker(seed)(30) for seed in range(3)]
    assert redact("\r\n".join(lines), "\n".join(lines)) == "\r\n".join(masks(3))


def test_values_that_share_a_start_or_overlap_are_all_masked():
    values = [CHOSEN + f"{number:02}" for number in range(40)] + [TOKEN[:25], TOKEN[15:]]
    redactor = Redactor(Secret("S", value) for value in values)
    assert {redactor.redact(value) for value in [*values, TOKEN]} == {MASK}


def test_thousands_of_values_are_all_masked():
    make = Maker(4)
    values = [make(32, HEX) for _ in range(3000)]
    redactor = Redactor(Secret("S", value) for value in values)
    assert redactor.redact(" ".join(value[5:20] for value in values[::30])) == " ".join(masks(100))


def test_a_mask_never_shows_the_value_and_cannot_shelter_one():
    assert Redactor([Secret(TOKEN, TOKEN)]).redact(TOKEN) == "[REDACTED:secret]"
    assert Redactor([Secret("a b\n]", TOKEN)]).redact(TOKEN) == "[REDACTED:a_b]"
    assert TOKEN not in redact(f"[REDACTED:{TOKEN}]", TOKEN)
    assert TOKEN not in repr(Secret("S", TOKEN))


def test_a_value_that_reads_like_a_mask_leaves_masks_alone():
    assert redact("[REDACTED:huggingface-token]", "huggingface-token") == "[REDACTED:huggingface-token]"


@pytest.mark.parametrize(
    "value", ["", " ", "\n", "\ud800" + TOKEN, "\u5bc6\u7801\u662f\u79d8\u5bc6\u7684\u4e1c\u897f", "\0" * 9]
)
def test_odd_values_leave_other_text_alone(value):
    text = "plain text \ud800 ?????????? \u4f60\u597d\u4e16\u754c\u4f60\u597d\u4e16\u754c\u4f60\u597d\n"
    assert redact(text, value) == text


@pytest.mark.parametrize(
    "value", ["\u043f\u0430\u0440\u043e\u043b\u044c-\u0437\u0438\u043c\u0430-77", "K\u00e4se-42"]
)
def test_a_value_in_another_script_is_masked(value):
    assert redact(f"got {value}.", value) == f"got {MASK}."


def test_real_pytest_output_shows_no_fragment_and_keeps_its_ids(tmp_path):
    (tmp_path / "test_shop.py").write_text(
        "import os, pprint\n"
        "KEY = os.environ['SHOP']\n"
        "def test_token_differs(): assert KEY == KEY[:20] + '!' + KEY[21:]\n"
        "def test_password_in_dict(): assert {'a': KEY * 3} == {'a': [KEY.encode()]}\n"
        "def test_environ(): pprint.pprint(dict(os.environ), width=20); assert 'x' in os.environ\n"
    )
    run = [sys.executable, "-m", "pytest", "-l", "-p", "no:cacheprovider"]
    environment = {"SHOP": TOKEN, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    output = subprocess.run(run, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert TOKEN in output
    shown = redact(output, TOKEN)
    assert not [at for at in range(33) if TOKEN[at : at + 8] in shown]
    assert "FAILED test_shop.py::test_token_differs" in shown
    assert "FAILED test_shop.py::test_password_in_dict" in shown
