"""Tokens that their provider marks with a prefix, wherever they stand."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from devtools_mcp.redaction.masks import SHAPE, Span
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.values import is_sequence, looks_random

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_HEX = "[0-9a-f]"

# Kind, prefixes, and what follows the prefix. Every token holds 20 letters, digits, `_` or `-` in a row.
# Bound every repeat in a pattern: the text is untrusted.
_SHAPES = (
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{30,255}"),
    ("github-token", "github_pat_", r"\w{40,255}"),
    (
        "gitlab-token",
        "glpat- glrt- gldt- glptt- glcbt- glft- gloas- glsoat- glagent-",
        r"[\w.-]{19,300}[\w-]",
    ),
    ("aws-key-id", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    ("google-key", "AIza", _URLSAFE + "{35}(?![A-Za-z0-9+/])"),
    ("google-secret", "GOCSPX-", _URLSAFE + "{24,64}"),
    ("google-token", "ya29.", r"[\w.-]{30,2048}[\w-]"),
    ("slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-", "[0-9][A-Za-z0-9-]{16,255}"),
    ("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_", _ALNUM + "{16,255}"),
    ("webhook-secret", "whsec_", "[A-Za-z0-9+/]{24,128}={0,2}"),
    ("anthropic-key", "sk-ant-", _URLSAFE + "{24,255}"),
    ("openai-key", "sk-proj- sk-svcacct- sk-admin-", _URLSAFE + "{24,255}"),
    (
        "api-key",
        "sk- sk-or-v1- sk_ xai- pplx- nvapi- tvly- pcsk_ lsv2_pt_ lsv2_sk_",
        _ALNUM + r"{20}[\w-]{0,235}",
    ),
    ("huggingface-token", "hf_", _ALNUM + "{30,64}"),
    ("groq-key", "gsk_", _ALNUM + "{40,64}"),
    ("replicate-token", "r8_", _ALNUM + "{32,48}"),
    ("npm-token", "npm_", _ALNUM + "{36,64}"),
    ("pypi-token", "pypi-AgE", _URLSAFE + "{50,1024}"),
    ("rubygems-key", "rubygems_", _HEX + "{48}"),
    ("docker-token", "dckr_pat_ dckr_oat_", _URLSAFE + "{24,64}"),
    ("sendgrid-key", "SG.", rf"{_URLSAFE}{{20,24}}\.{_URLSAFE}{{39,50}}"),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", "[0-9a-fA-F]{32}"),
    ("square-token", "sq0atp- sq0csp-", _URLSAFE + "{22,64}"),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", _HEX + "{64}"),
    ("vault-token", "hvs. hvb. hvr.", _URLSAFE + "{24,1024}"),
    ("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", rf"(?:[a-z_-]{{2,35}}\.)?{_ALNUM}{{40,44}}"),
    ("linear-key", "lin_api_ lin_oauth_", _ALNUM + "{40,64}"),
    ("notion-token", "ntn_ secret_", _ALNUM + "{43,50}"),
    ("databricks-token", "dapi", _HEX + "{32}(?:-[0-9])?"),
    ("grafana-token", "glsa_ glc_", r"[\w+/]{32,400}={0,2}"),
    ("postman-key", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34}}"),
    ("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    ("supabase-token", "sbp_ sb_secret_", _URLSAFE + "{30,64}"),
    ("atlassian-token", "ATATT3 ATCTT3", r"[\w=-]{60,400}"),
    ("sentry-token", "sntrys_ sntryu_", r"[\w+/=]{40,400}"),
    ("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", _URLSAFE + "{32,64}"),
    ("newrelic-key", "NRAK-", "[A-Z0-9]{27}"),
    ("pulumi-token", "pul-", _HEX + "{40}"),
    ("netlify-token", "nfp_", _ALNUM + "{36,40}"),
    ("fly-token", "fo1_ fm2_", r"[\w+/=-]{40,2048}"),
    ("tailscale-key", "tskey-", _URLSAFE + "{24,128}"),
    ("figma-token", "figd_", _URLSAFE + "{36,64}"),
    ("mailgun-key", "key-", _HEX + "{32}(?![A-Za-z0-9.])"),
    ("brevo-key", "xkeysib- xsmtpsib-", rf"{_HEX}{{64}}-{_ALNUM}{{16}}"),
    ("1password-token", "ops_eyJ", r"[\w+/=-]{100,2048}"),
    ("jwt", "eyJ", rf"{_URLSAFE}{{8,1024}}+(?:\.{_URLSAFE}{{0,6000}}+\.{_URLSAFE}{{16,1024}}+){{1,2}}"),
    (
        "private-key",
        "LS0tLS1CRUdJTi",
        "[A-Za-z0-9+/]{0,16}?(?:BQUklWQVRF|UFJJVkFURS|FBSSVZBVE)[A-Za-z0-9+/=]{40,8000}",
    ),
)
# Tokens that are known by their middle or their end: kind, a fast pattern for a part, and the whole pattern.
_UNPREFIXED = (
    ("mailchimp-key", "-us", rf"(?<![\w-]){_HEX}{{32}}-us[0-9]{{1,2}}(?![\w-])"),
    ("telegram-token", "AA(?<=:AA)", rf"(?<![0-9])[0-9]{{8,10}}:AA{_URLSAFE}{{32,34}}(?![\w-])"),
    ("azure-secret", "Q~", r"(?<![\w~.-])[\w~.]{3}[0-9]Q~[\w~.-]{31,34}(?![\w~.-])"),
    ("terraform-token", "v(?<=atlasv)1", rf"{_ALNUM}{{14}}\.atlasv1\.{_URLSAFE}{{60,80}}"),
)
# A token starts a word, or follows an escape such as `\n` or `%3D`.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-Fa-f]))"
# To rule a text out quickly, each character that a token can hold becomes `a`, and a run of them is sought.
_TOKEN_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-~"
_TOKEN_BYTES_TO_A = bytes.maketrans(_TOKEN_BYTES, b"a" * len(_TOKEN_BYTES))
_SHORTEST_RUN = b"a" * 20
_NEVER_RULED_OUT = 4096  # a text this long nearly always has one
_LONGEST_HEAD = 14
# How far an unprefixed token reaches from that part.
_BEFORE_PART = 32
_AFTER_PART = 96
_JUDGED_LENGTH = 100
_BASE64_LOOK_BACK = 24


class _Shape(NamedTuple):
    prefix: str
    kind: str
    rest: str  # the pattern for what follows the prefix


class _PrefixTable(NamedTuple):
    """A prefix's head runs to its first separator: `sk_` for `sk_test_`, whose own end is far too common."""

    shapes: dict[str, list[_Shape]]  # by head, the longest prefix first
    any_head: str
    anchors: list[str]  # fast patterns that end wherever a head may end


@cache
def _prefix_table() -> _PrefixTable:
    every = [_Shape(prefix, kind, rest) for kind, prefixes, rest in _SHAPES for prefix in prefixes.split()]
    shapes: dict[str, list[_Shape]] = {}
    for shape in sorted(every, key=lambda each: -len(each.prefix)):
        head = compiled(r"(?<=[_.-])").split(shape.prefix)[0]
        shapes.setdefault(head, []).append(shape)
    choice = "|".join(re.escape(head) for head in shapes)
    return _PrefixTable(shapes, f"{_START}(?:{choice})$", _anchors(list(shapes)))


def _anchors(heads: list[str]) -> list[str]:
    """One pattern for all heads would be tried at every letter of the text.

    So they are grouped by one fixed character, which the regex engine finds at memory speed:
    the separator that they end in, or else a rare letter.
    """
    by_separator: dict[str, set[str]] = {}
    by_letter: dict[str, set[str]] = {}
    for head in heads:
        if head[-1] in "_-.":
            by_separator.setdefault(head[-1], set()).add(head[-3:-1])
        else:
            at = _rare_letter_index(head)
            rest_of_head = f"{head[at + 1 :]}(?<={head})"
            by_letter.setdefault(head[at], set()).add(rest_of_head)

    anchors = [_separator_anchor(separator, pairs) for separator, pairs in by_separator.items()]
    for letter, rests in by_letter.items():
        anchors.append(f"{letter}(?:{'|'.join(sorted(rests))})")
    return anchors


def _rare_letter_index(prefix: str) -> int:
    for index, letter in enumerate(prefix):
        if letter in "AJp":
            return index
    return 0


def _separator_anchor(separator: str, pairs: set[str]) -> str:
    """`pairs` are the two characters that come before it in a head. The cheapest checks stand first."""
    firsts = "".join(pair[0] for pair in pairs)
    seconds = "".join(pair[1] for pair in pairs)
    may_follow_pair = f"(?<=[{firsts}][{seconds}].)"
    follows_pair = f"(?<=(?:{'|'.join(pairs)}).)"
    body_follows = r"(?=[a-z_.-]{0,40}+[A-Z0-9])(?=[\w.+/-]{16})"  # long, and not a snake_case name
    return re.escape(separator) + may_follow_pair + body_follows + follows_pair


def find_shapes(data: bytes) -> Iterator[Span]:
    """`data` is the text in ASCII, one byte a character."""
    if len(data) < _NEVER_RULED_OUT and _SHORTEST_RUN not in data.translate(_TOKEN_BYTES_TO_A):
        return
    text = data.decode()
    yield from _prefixed_tokens(text)
    yield from _unprefixed_tokens(text)


def kind_by_prefix(text: str) -> str | None:
    """The kind of token that starts as the text does."""
    for kind, prefixes, _ in _SHAPES:
        if text.startswith(tuple(prefixes.split())):
            return kind
    return None


def _prefixed_tokens(text: str) -> Iterator[Span]:
    table = _prefix_table()
    for anchor in table.anchors:
        masked_to = 0
        for found in compiled(anchor).finditer(text):
            if found.start() < masked_to:
                continue
            span = _token_at(text, found.end(), table)
            if span:
                masked_to = span.end
                yield span


def _unprefixed_tokens(text: str) -> Iterator[Span]:
    for kind, part, pattern in _UNPREFIXED:
        if part[0] not in text:  # one character is faster to look for than a pattern
            continue
        for found in compiled(part).finditer(text):
            at = found.start()
            token = compiled(pattern).search(text, max(at - _BEFORE_PART, 0), at + _AFTER_PART)
            if token and token.start() < at < token.end() and _is_real(token[0], kind):
                yield Span(token.start(), token.end(), SHAPE, kind)


def _token_at(text: str, head_end: int, table: _PrefixTable) -> Span | None:
    """The token whose prefix has a head that ends there, if there is one."""
    head = compiled(table.any_head).search(text, max(head_end - _LONGEST_HEAD, 0), head_end)
    if head is None or _is_inside_base64(text, head):
        return None
    for prefix, kind, rest in table.shapes[head[0]]:
        if text.startswith(prefix, head.start()):
            body = compiled(rest).match(text, head.start() + len(prefix))
            if body and _is_real(body[0], kind):
                return Span(head.start(), body.end(), SHAPE, kind)
    return None


def _is_real(body: str, kind: str) -> bool:
    """Documentation writes `xxxx`, `0000` or `EXAMPLE` after a prefix."""
    head = body[:_JUDGED_LENGTH]
    if "xxxxxx" in head.lower() or "EXAMPLE" in head or is_sequence(head):
        return False
    return kind in ("aws-key-id", "jwt", "private-key") or head.isalnum() or looks_random(head)


def _is_inside_base64(text: str, prefix: re.Match[str]) -> bool:
    """In a large blob, four letters such as AKIA turn up by chance after a `+`."""
    start = prefix.start()
    if not prefix[0].isalnum() or start < _BASE64_LOOK_BACK or text[start - 1] != "+":
        return False
    before = text[start - _BASE64_LOOK_BACK : start]
    return compiled("[A-Za-z0-9+/]+").fullmatch(before) is not None
