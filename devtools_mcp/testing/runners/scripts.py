"""Reads how package.json starts a test runner. The script itself is never run: it may watch or install."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Any

from devtools_mcp.toolchains.toolchain import table_at

_RUNNERS = {
    "vitest": re.compile(r"(?:^|/)vitest(?:\.mjs)?$"),
    "jest": re.compile(r"(?:^|/)jest(?:\.js)?$"),
    "node": re.compile(r"^--test$"),
}
_CALL = re.compile(r"\b(?:npm run|npm run-script|pnpm run|pnpm|yarn run|yarn|node --run) +([\w:-]+)")
_WORD = re.compile(r"""(?:[^\s"']|"[^"]*"|'[^']*')+""")
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_MAX_SCRIPT = 4000


@dataclass
class Script:
    runner: str = ""
    env: dict[str, str] = field(default_factory=dict)
    words: list[str] = field(default_factory=list)  # without the variables before them

    def options(self, valued: Container[str], plain: str = "") -> list[str]:
        """Those of its options that take a value and are in `valued`, or take none and match `plain`."""
        found, words = [], iter(self.words)
        for word in words:
            name, equals, _ = word.partition("=")
            if name in valued:
                found += [word] if equals else [word, next(words, "")]
            elif plain and re.fullmatch(plain, word):
                found.append(word)
        return found


def test_script(manifest: dict[str, Any], runner: str = "") -> Script:
    """The first command that starts a runner (this one, if named) in `test` or a script that it calls."""
    for words in _commands(manifest):
        for known, pattern in _RUNNERS.items():
            if runner in ("", known) and any(map(pattern.search, words)):
                return _script(known, words)
    return Script()


def script_with(manifest: dict[str, Any], program: str) -> Script | None:
    """The same for a runner that is not built in."""
    for words in _commands(manifest):
        if program in words:
            return _script(program, words)
    return None


def _commands(manifest: dict[str, Any]) -> Iterator[list[str]]:
    scripts = table_at(manifest, "scripts")
    pending = ["test", "test:unit"]
    for name in pending:
        text = str(scripts.get(name, ""))[:_MAX_SCRIPT]
        pending += [each for each in dict.fromkeys(_CALL.findall(text)) if each not in pending]
        for command in re.split(r"&&|\|\|?|;", text):
            yield [_QUOTED.sub(r"\2", word) for word in _WORD.findall(command)]


def _script(runner: str, words: list[str]) -> Script:
    script = Script(runner)
    for at, word in enumerate(words):
        if assignment := re.fullmatch(r"([A-Za-z_]\w*)=([^\0]*)", word):
            value = re.sub(r"\$\{?\w+\}?", "", assignment[2]).strip()
            if value:
                script.env[assignment[1]] = value
        elif word != "cross-env":
            script.words = [each for each in words[at:] if "\0" not in each]
            break
    return script
