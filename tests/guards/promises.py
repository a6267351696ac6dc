"""The promises in SECURITY.md, each with its test and the edits that take its guard out."""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from tests.support import CHECKOUT

REMOVALS = tomllib.loads(Path(__file__).with_name("removals.toml").read_text("utf-8"))


class Promise(NamedTuple):
    text: str
    file: str  # the test's
    name: str  # the test's, with its case if only one is meant

    @property
    def test(self):
        return f"{self.file}::{self.name}"

    def unguarded(self, checkout):
        """Path -> source, for each file that holds the guard."""
        sources = {}
        for file, guard, replacement in REMOVALS[self.name]:
            path = checkout / "devtools_mcp" / file
            source = sources.get(path) or path.read_text("utf-8")
            if (count := source.count(guard)) != 1:
                raise LookupError(f"{file} holds {guard!r} {count} times: update tests/guards/removals.toml")
            sources[path] = source.replace(guard, replacement)
            if path.suffix == ".py":
                compile(sources[path], path, "exec")
        return sources


def promises():
    rows = re.findall(r"(?m)^\| (.+) \| `(\S+)::(\S+)` \|$", (CHECKOUT / "SECURITY.md").read_text("utf-8"))
    return [Promise(text, f"tests/{file}", name) for text, file, name in rows]
