"""The values of a Kubernetes Secret, whatever their keys are called."""

from collections.abc import Iterable, Iterator

from devtools_mcp.redaction.masks import CONTEXT, Span
from devtools_mcp.redaction.mentions import Mention
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.values import is_generated, is_made_up

_KIND = "kind: "
_REACH = 16_000  # on either side of the line `kind: Secret`
_LINE = r"(?m)^(?P<indent> *)(?P<text>\S.*)"
_ENTRY = r"""[\w.-]+: +["']?([^\s"']+)["']?\s*$"""
_BASE64_WITH_PADDING = r"(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)"


def find_in_manifests(text: str, mentions: list[Mention]) -> Iterator[Span]:
    kinds = [each for each in mentions if each.name == "Secret" and text.endswith(_KIND, 0, each.start)]
    for index, kind in enumerate(kinds):
        earliest = max(kinds[index - 1].end if index else 0, kind.start - _REACH)
        latest = min(kinds[index + 1].start if index + 1 < len(kinds) else len(text), kind.end + _REACH)
        indent = kind.start - len(_KIND) - (text.rfind("\n", earliest, kind.start) + 1)
        for start, end in _entries(text, earliest, latest, indent, kind.start):
            value = text[start:end]
            if compiled(_BASE64_WITH_PADDING).fullmatch(value) or is_generated(value) or is_made_up(value):
                yield Span(start, end, CONTEXT, "secret", heading=kind.start)


def _entries(text: str, start: int, end: int, indent: int, kind_at: int) -> Iterable[tuple[int, int]]:
    """Where the values are, in the document that holds `kind_at`. Its own keys have this indent."""
    values: list[tuple[int, int]] = []
    is_data = False
    for line in compiled(_LINE).finditer(text, start, end):
        depth = len(line["indent"])
        if line["text"].startswith("#"):
            continue
        if depth < indent or line["text"].startswith("---"):
            if line.start() > kind_at:
                break
            values, is_data = [], False
        elif depth == indent:
            # After `kind` too, because a stream keeps that line and not the `data:` below it.
            is_data = line["text"].startswith(("data:", "stringData:", _KIND))
        elif is_data and (entry := compiled(_ENTRY).match(text, line.start("text"), line.end())):
            values.append(entry.span(1))
    return values
