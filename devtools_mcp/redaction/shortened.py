"""What is left of a provider's token where a failed assertion has shortened it."""

from collections.abc import Iterator

from devtools_mcp.redaction.masks import SHAPE, Span
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.shapes import kind_by_prefix
from devtools_mcp.redaction.values import looks_random

# pytest writes `head...tail`, and unittest `head[38 chars]tail`. Each pattern starts with its rarest sign.
_CUT_ENDS = ((".", r"\.\.\.(?<=[\w-]...)(?=[\w-]{6})"), ("]", r"\](?<= chars\])"))
_CUT = r"\.\.\.|\[[0-9]{1,6} chars\]"
_HEAD = rf"""['"]([\w-]{{3,40}})(?:{_CUT})$"""
_REST = rf"""(?:[\w.-]{{1,200}}+|{_CUT}){{1,4}}(?=['"])"""
_DIFF_LINE = r"(?m)^(?:E)? *[-+] ([\w.-]{8,}+)\r?$"
_LOOK_BACK = 60
_DIFF_REACH = 4000  # to the end of the diff that follows
_SHORTEST_PIECE = 4


def find_shortened(text: str) -> Iterator[Span]:
    for sign, pattern in _CUT_ENDS:
        if sign not in text:
            continue
        for cut in compiled(pattern).finditer(text):
            head = compiled(_HEAD).search(text, max(cut.end() - _LOOK_BACK, 0), cut.end())
            kind = kind_by_prefix(head[1]) if head else None
            rest = compiled(_REST).match(text, cut.end()) if kind else None
            if head and rest and looks_random(compiled(_CUT).sub("", head[1] + rest[0])):
                yield from _pieces(text, head.start(1), rest.end(), f"{kind}-part")


def _pieces(text: str, start: int, end: int, kind: str) -> Iterator[Span]:
    head, *others = compiled(_CUT).split(text[start:end])
    is_public_head = kind.startswith("jwt")
    pieces = others if is_public_head else [head, *others]
    for piece in pieces:
        start = text.index(piece, start)
        if len(piece) >= _SHORTEST_PIECE:
            yield Span(start, start + len(piece), SHAPE, kind)
        start += len(piece)

    # Below it, pytest shows the token again, without the start that it shares with the other side.
    for line in compiled(_DIFF_LINE).finditer(text, end, end + _DIFF_REACH):
        if others[-1] and line[1].endswith(others[-1]) and not kind_by_prefix(line[1]):
            yield Span(line.start(1), line.end(1), SHAPE, kind)
