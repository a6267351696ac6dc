"""Long data within a text, which would fill a page and tell nothing: a notebook's plots, and `data:` URLs."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

SHORTEST = 1000  # characters; shorter data is shown

_DATA_URL = re.compile(
    rf"data:(?P<type>[\w.+-]{{1,40}}/[\w.+-]{{1,80}})(?:;[\w.=-]{{1,40}}){{0,3}};base64,"
    rf"(?P<data>[A-Za-z0-9+/=]{{{SHORTEST},}}+)"
)
# An output or attachment, by its media type. Those that are meant to be read as text stay.
_OUTPUT = re.compile(r'"(?P<type>(?:image|audio|video|application)/[\w.+-]{1,80}|text/html)": ?(?=["\[{])')


class Embedded(NamedTuple):
    type: str
    opening: int  # where the words that introduce it start
    start: int
    end: int
    quote: str  # goes around the note that takes its place, so that JSON stays JSON


def find_embedded(text: str, *, is_notebook: bool, goes_on: bool) -> list[Embedded]:
    """In order. If the file `goes_on` past the text, the last one may too."""
    found = list(_outputs(text, goes_on)) if is_notebook else []
    gaps = zip([0, *(each.end for each in found)], [*(each.start for each in found), len(text)], strict=True)
    for start, end in list(gaps):
        for url in _DATA_URL.finditer(text, start, end):
            found.append(Embedded(url["type"], url.start(), url.start("data"), url.end("data"), ""))
    return sorted(found, key=lambda each: each.start)


def _outputs(text: str, goes_on: bool) -> Iterator[Embedded]:
    decoder = json.JSONDecoder(strict=False)
    end = 0
    while output := _OUTPUT.search(text, end):
        try:
            _, end = decoder.raw_decode(text, output.end())
        except (ValueError, RecursionError):
            if not goes_on:  # the notebook is damaged, so the rest is shown as it is
                return
            end = len(text)
        if end - output.end() >= SHORTEST:
            yield Embedded(output["type"], output.start(), output.end(), end, '"')
