"""Different secrets get different masks, and no mask says anything about its secret."""

import re

from devtools_mcp.redaction import Numbering, Redactor, Secret, holds_mask, numbering
from tests.redaction.labelled import Maker

make = Maker(21)
FIRST, SECOND, THIRD = make.jwt(), make.jwt(), make.jwt()


def test_the_first_value_keeps_the_plain_mask_and_a_repeat_keeps_its_own():
    shown = Redactor().redact(f"- {FIRST}\n+ {SECOND}\n  {FIRST} {THIRD} {SECOND}")
    assert shown == (
        "- [REDACTED:jwt]\n+ [REDACTED:jwt-2]\n  [REDACTED:jwt] [REDACTED:jwt-3] [REDACTED:jwt-2]"
    )


def test_a_mask_depends_on_the_order_alone():
    redactor = Redactor()
    assert redactor.redact(f"{FIRST} {SECOND}") == redactor.redact(f"{THIRD} {FIRST}")
    assert redactor.redact(SECOND) == "[REDACTED:jwt]"


def test_a_known_value_and_a_near_copy_differ():
    value = make(40)
    shown = Redactor([Secret("S", value)]).redact(f"{value} != {value[:-1]}")
    assert shown == "[REDACTED:S] != [REDACTED:S-2]"


def test_fields_and_the_pieces_of_a_stream_share_their_numbers():
    assert Redactor().redact_data({"want": FIRST, "got": [SECOND, FIRST]}) == {
        "want": "[REDACTED:jwt]",
        "got": ["[REDACTED:jwt-2]", "[REDACTED:jwt]"],
    }
    stream = Redactor().stream()
    shown = "".join(stream.feed(f"{value}\n") for value in (FIRST, SECOND, FIRST)) + stream.close()
    assert shown.split() == ["[REDACTED:jwt]", "[REDACTED:jwt-2]", "[REDACTED:jwt]"]


def test_a_second_pass_does_not_reuse_the_masks_of_the_first():
    from_worker = Redactor().redact(f"{FIRST} {SECOND}")
    assert Redactor().redact_data([THIRD, from_worker]) == ["[REDACTED:jwt-3]", from_worker]
    assert Redactor().redact(f"{THIRD} {from_worker}") == f"[REDACTED:jwt-3] {from_worker}"


def test_a_caller_learns_what_each_mask_stands_for():
    masks = Numbering()
    redactor = Redactor().with_numbering(masks)
    assert [redactor.redact(f"got {value}") for value in (FIRST, SECOND)] == [
        "got [REDACTED:jwt]",
        "got [REDACTED:jwt-2]",
    ]
    assert masks.masked == {"[REDACTED:jwt]": FIRST, "[REDACTED:jwt-2]": SECOND}


def test_a_name_that_looks_numbered_or_is_long_still_gets_a_mask_of_its_own():
    names = ["S", "S", "S-2", "LONG_" * 20, "LONG_" * 20]
    secrets = [Secret(name, make(30)) for name in names]
    masks = Redactor(secrets).redact(" ".join(secret.value for secret in secrets)).split()
    assert len(set(masks)) == 5 and all(map(holds_mask, masks))


def test_past_the_limit_values_still_differ(monkeypatch):
    monkeypatch.setattr(numbering, "MOST_REMEMBERED", 1)
    masks = Numbering()
    shown = Redactor().with_numbering(masks).redact(f"{FIRST} {SECOND} {THIRD}")
    assert len(set(re.findall(r"\S+", shown))) == 3 and len(masks.masked) == 1


def test_a_token_that_an_assertion_has_shortened_does_not_show():
    github = "gh" + "p_" + make(36)
    shown = Redactor().redact(
        f"assert '{FIRST[:12]}...{FIRST[-13:]}' == '{github[:12]}...{github[-13:]}'\n"
        f"  Skipping 43 identical leading characters in diff, use -v to show\n  + {FIRST[43:]}\n"
        f"AssertionError: '{SECOND[:4]}[90 chars]{SECOND[-41:]}' != 'eyJhbGciOi...' or 'key-value...storage'"
    )
    assert shown == (
        f"assert '{FIRST[:12]}...[REDACTED:jwt-part]'"
        " == '[REDACTED:github-token-part]...[REDACTED:github-token-part-2]'\n"
        "  Skipping 43 identical leading characters in diff, use -v to show\n  + [REDACTED:jwt-part-2]\n"
        "AssertionError: 'eyJh[90 chars][REDACTED:jwt-part-3]' != 'eyJhbGciOi...' or 'key-value...storage'"
    )
