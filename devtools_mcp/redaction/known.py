"""Finds the values that a Redactor was given: whole, encoded, or in fragments."""

from collections.abc import Iterable, Iterator

from devtools_mcp.redaction.catalogue import Catalogue
from devtools_mcp.redaction.encodings import encoded_forms, escaped_forms
from devtools_mcp.redaction.fragments import FRAGMENT, Form
from devtools_mcp.redaction.masks import KNOWN, LONGEST_KIND, OPENING, Span, find_masks
from devtools_mcp.redaction.patterns import LONGEST, compiled
from devtools_mcp.redaction.values import is_ordinary, is_placeholder, looks_random

_MOST_FORMS = 5000  # about 500 values; later ones get no base64 and hex forms, which bounds memory
_WHOLE = LONGEST  # as the least that must match: all of it
_SHORTEST_READABLE_LINE = 12


class KnownValues:
    def __init__(self, secrets: Iterable[tuple[str, str]]) -> None:
        self.ordinary: set[str] = set()  # masked only where the context says that they are credentials
        self._forms: dict[str, Form] = {}
        for name, value in secrets:
            self._add(name, value.strip())

        searchable = []
        self._others = []  # the few that the catalogue cannot hold are looked for one by one
        for form in self._forms.values():
            if len(form.text) >= FRAGMENT and form.text.isascii():
                searchable.append(form)
            else:
                self._others.append(form)
        self._catalogue = Catalogue(sorted(searchable, key=lambda form: len(form.text)))

    def find(self, text: str, data: bytes) -> list[Span]:
        """`data` is `to_ascii(text)`."""
        spans = self._catalogue.find(data)
        for form in self._others:
            at = text.find(form.text)
            while at >= 0:
                spans.append(Span(at, at + len(form.text), KNOWN, form.kind))
                at = text.find(form.text, at + 1)
        if spans and OPENING in text:
            return _outside_masks(spans, text)
        return spans

    def _add(self, name: str, value: str) -> None:
        if not value or OPENING in value:
            return
        is_random = looks_random(value) and "xxxxxx" not in value.lower()
        if not is_random and _is_stand_in(value):
            return
        if not is_random and is_ordinary(value):
            self.ordinary.add(value)
            return
        kind = _kind(name, value)
        # A key in base64 has a shape of its own, and its lines would fill the catalogue.
        with_encoded = name != "private-key" and len(self._forms) < _MOST_FORMS
        for text, shortest in _spellings(value, is_random, with_encoded):
            if text not in self._forms:
                self._forms[text] = Form(text, kind, min(shortest, len(text)))


def _is_stand_in(value: str) -> bool:
    """`changeme`, `your-key-here`: copied from an example file, where it must stay readable."""
    if value.lower() == "password":
        return True
    return is_placeholder(value) and not any(map(str.isdigit, value))


def _kind(name: str, value: str) -> str:
    """What the mask says: the name, unless that would give a secret away."""
    kind = compiled(r"[^A-Za-z0-9_.-]+").sub("_", name).strip("_")[:LONGEST_KIND]
    if not kind or value in name or looks_random(kind, shortest=20):
        return "secret"
    return kind


def _spellings(value: str, is_random: bool, with_encoded: bool) -> Iterator[tuple[str, int]]:
    """Each single-line spelling of a value, and how much of it gives the value away.

    A fragment counts only for a random value. One of a readable value is likely to be innocent text.
    """
    lines = [line.strip() for line in value.splitlines()]
    if len(lines) > 1:
        for line in lines:
            if looks_random(line, shortest=FRAGMENT):
                yield line, FRAGMENT
            elif len(line) >= _SHORTEST_READABLE_LINE and not line.startswith("-----"):
                yield line, _WHOLE

    fragments_count = is_random and len(lines) == 1
    for form in escaped_forms(value):
        if len(form.splitlines()) == 1:
            yield form, FRAGMENT if fragments_count else _WHOLE
    if with_encoded and len(value) <= LONGEST:
        for form, fragment in encoded_forms(value):
            if len(form) >= FRAGMENT:
                yield form, fragment if fragments_count else _WHOLE


def _outside_masks(spans: list[Span], text: str) -> list[Span]:
    """Without the spans that lie in an earlier mask. A secret merely dressed as a mask is still masked."""
    in_mask: set[int] = set()
    for found in find_masks(text):
        kind = found[0].removeprefix(OPENING).removesuffix("]")
        if not looks_random(kind, shortest=FRAGMENT):
            in_mask.update(range(found.start(), found.end()))
    return [span for span in spans if span.start not in in_mask or span.end - 1 not in in_mask]
