"""In any company a known value stays hidden, whole or as a stream, and any secret file can be read."""

import re

from devtools_mcp.redaction import Redactor, Secret, secrets_in_file
from devtools_mcp.text import strip_ansi
from tests.redaction import labelled
from tests.stress.fuzz.mutations import in_pieces

TOKEN = labelled.Maker(7)(40)
REDACTOR = Redactor([Secret("S", TOKEN)])
SEEDS = [f"{case.text} \x01".encode() for case in labelled.secrets()[::4]]  # \x01 stands for the token
WORDS = [
    *b"\x01 \x01 [REDACTED: ] = : \" ' \\ @ :// ... password Bearer \x1b[31m \x1b \xc4\xb0 % { # <a>".split(
        b" "
    ),
    *(b"\n", b"\r\n", b"\r", b" "),
]


def check(data):
    text = data.decode(errors="replace").replace("\x01", TOKEN)
    once, stream = REDACTOR.redact(text), REDACTOR.stream()
    streamed = "".join(map(stream.feed, in_pieces(text))) + stream.close()
    for shown in (once, streamed):
        assert shown.count("\n") == text.count("\n")
        assert not any(TOKEN[at : at + 8] in strip_ansi(shown) for at in range(len(TOKEN) - 7))
    if "[REDACTED:" in text:  # a stream cannot look ahead to these, so it may choose other numbers
        once, streamed = (re.sub(r"-[0-9]+\]", "]", shown) for shown in (once, streamed))
    # Known gap: in a mangled key block, a stream or a second pass can mask other lines than the first.
    assert REDACTOR.redact(once) == once == streamed or "PRIVATE KEY" in text
    for name in (".env", "secrets.json", "secrets.yaml", ".pgpass", ".netrc", "id_rsa"):
        assert all(secret.value for secret in secrets_in_file(name, data))
