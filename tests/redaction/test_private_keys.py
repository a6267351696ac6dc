"""Keys as they come out of editors, logs and copying: no piece of one shows."""

import base64
import random
import textwrap

import pytest

from devtools_mcp.redaction import Redactor
from tests.redaction.labelled import PRIVATE, pem

NOISE = "INFO worker started\nINFO connection opened\nWARN retrying the request\nINFO done"


def cut(body, widths):
    pieces = []
    while body:
        width = next(widths)
        pieces.append(body[:width])
        body = body[width:]
    return pieces


def wrapped(width):
    return lambda body, source: "\n".join(textwrap.wrap(body, width))


def ragged(body, source):
    return cut(body, iter(lambda: source.randint(5, 40), None))


def interrupted(width):
    def mangle(body, source):
        lines = textwrap.wrap(body, width)
        return "\n".join([*lines[:4], NOISE, *lines[4:]])

    return mangle


MANGLERS = {
    **{f"{width} wide": wrapped(width) for width in (4, 6, 8, 12, 16, 20, 31)},
    "ragged": lambda body, source: "\n".join(ragged(body, source)),
    "spaces inside": lambda body, source: " ".join(ragged(body, source)),
    "groups of four": lambda body, source: textwrap.fill(" ".join(textwrap.wrap(body, 4)), 40),
    "plus signs lost": lambda body, source: wrapped(64)(body, source).replace("+", " "),
    "wrapped twice": lambda body, source: "\n".join(f"{x[:54]}\n{x[54:]}" for x in textwrap.wrap(body, 64)),
    "blank lines": lambda body, source: "\n\n\n".join(ragged(body, source)),
    "string literals": lambda body, source: "\n".join(f'  "{x}" +' for x in ragged(body, source)),
    "escaped line ends": lambda body, source: "\\n".join(ragged(body, source)),
    "in a log": lambda body, source: "\n".join(f"12:00:01 INFO {x}" for x in ragged(body, source)),
    "shortened": lambda body, source: "\n".join(f"{x[:12]}...{x[-13:]}" for x in textwrap.wrap(body, 64)),
    "interrupted": interrupted(64),
    "short and interrupted": interrupted(16),
}


def key(name, seed):
    source = random.Random(seed)
    body = "MIIE" + base64.b64encode(source.randbytes(400)).decode()
    return body, pem("RSA " + PRIVATE, MANGLERS[name](body, source))


def pieces_shown(body, shown):
    return [body[at : at + 8] for at in range(len(body) - 7) if body[at : at + 8] in shown]


@pytest.mark.parametrize("name", MANGLERS)
def test_no_piece_of_a_mangled_key_shows(name):
    for seed in range(4):
        body, text = key(name, seed)
        text = f"before\n{text}\nafter 1\n"
        shown, stream = Redactor().redact(text), Redactor().stream()
        assert pieces_shown(body, "".join(shown.split())) == []
        assert shown.startswith("before\n-----BEGIN") and shown.endswith("KEY-----\nafter 1\n")
        assert ("WARN retrying the request" in shown) == ("interrupted" in name)
        assert Redactor().redact(shown) == shown
        assert "".join(map(stream.feed, textwrap.wrap(text, 200, **AS_IT_IS))) + stream.close() == shown


AS_IT_IS = {"replace_whitespace": False, "drop_whitespace": False}


@pytest.mark.parametrize("name", ["16 wide", "ragged", "spaces inside", "string literals"])
@pytest.mark.parametrize("marker", ["BEGIN", "END"])
def test_nor_with_one_marker_lost(name, marker):
    body, text = key(name, 1)
    text = "\n".join(line for line in text.split("\n") if f"-{marker}" not in line)
    assert pieces_shown(body, Redactor().redact(text)) == []


def test_code_around_a_marker_stays():
    code = (
        f'HEADER = "-----BEGIN {PRIVATE}-----"\n'
        "def load(data):\n    der = base64.b64decode(stripPemHeaders(data))\n"
        "    return PKCS8EncodedKeySpec(der)\n"
        f'pem = "-----BEGIN {PRIVATE}-----\\n" + privateKeyBase64 + "\\n-----END {PRIVATE}-----"\n'
        f'raw = pkcs8Pem.replace("-----END {PRIVATE}-----", "")\n'
    )
    assert Redactor().redact(code) == code
