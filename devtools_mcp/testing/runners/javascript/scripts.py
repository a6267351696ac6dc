"""Reads the scripts in package.json, as far as that can be done without running them."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.toolchain import table_at

_RUNNERS = {
    "vitest": re.compile(r"(?:^|/)vitest(?:\.mjs)?$"),
    "jest": re.compile(r"(?:^|/)jest(?:\.js)?$"),
    "node": re.compile(r"^--test$"),
    "mocha": re.compile(r"(?:^|/)(?:_|ts-)?mocha(?:\.js)?$"),
    "playwright": re.compile(r"(?:^|/)playwright test$"),
    "bun": re.compile(r"^bun test$"),
}
_CALL = re.compile(r"\b(?:npm run|npm run-script|pnpm run|pnpm|yarn run|yarn|bun run|node --run) +([\w:-]+)")
_WORD = re.compile(r"""(?:[^\s"']|"[^"]*"|'[^']*')+""")
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_PLACEHOLDER = re.compile(r"\s*(?:echo\b[^&;|]*)?(?:(?:&&|;)?\s*exit \d+)?\s*")  # as `npm init` writes it
_TYPESCRIPT_LOADER = re.compile(
    r"(?<!\S)(--import|--require|-r|--(?:experimental-)?loader)[ =]"
    r"((?:tsx|ts-node|@swc-node/register|esbuild-register)(?:/[\w/-]+)?)(?!\S)"
)
_TYPE_OPTION = re.compile(r"--experimental-(?:strip|transform)-types")
_RUNS_QUOTED_COMMANDS = {"glob", "concurrently", "conc", "cross-env-shell", "sh", "bash"}
_MAX_SCRIPT = 4000
_USUAL_NAMES = ("test", "test:unit")


@dataclass
class Script:
    runner: str = ""
    words: list[str] = field(default_factory=list)


def own_manifest(folder: Path) -> dict[str, Any]:
    if (folder / "package.json").is_symlink():  # it could lead out of the project
        return {}
    return manifest_of(folder)


def has_script(manifest: dict[str, Any], name: str) -> bool:
    text = table_at(manifest, "scripts").get(name)
    return isinstance(text, str) and not _PLACEHOLDER.fullmatch(text[:_MAX_SCRIPT].strip())


def prepares_tests(manifest: dict[str, Any]) -> bool:
    return has_script(manifest, "pretest") or "&&" in str(table_at(manifest, "scripts").get("test"))


def names_a_runner(manifest: dict[str, Any]) -> bool:
    """Whether any script does. If none does, the tests are started by a wrapper that we do not know."""
    return bool(find_runner(manifest, names=list(table_at(manifest, "scripts"))).runner)


def find_runner(manifest: dict[str, Any], runner: str = "", names: Sequence[str] = _USUAL_NAMES) -> Script:
    """The first command that starts a runner (this one, if named) in these scripts or one that they call."""
    for words in commands_of(manifest, names):
        for known, pattern in _RUNNERS.items():
            if runner in ("", known) and any(map(pattern.search, _with_pairs(words))):
                return Script(known, words)
    return Script()


def typescript_options(manifest: dict[str, Any]) -> list[str]:
    """The options with which plain `node --test` loads TypeScript as the test script does."""
    words = find_runner(manifest, "node").words
    options = [word for word in words if _TYPE_OPTION.fullmatch(word)]
    command = " ".join(word.removeprefix("NODE_OPTIONS=") for word in words)
    for option, loader in _TYPESCRIPT_LOADER.findall(command):
        options += [option, loader]
    if not options and any(posixpath.basename(word) == "tsx" for word in words):
        return ["--import", "tsx"]
    return options


def count_runners(manifest: dict[str, Any], name: str) -> int:
    """How many of the commands in a script, and in those that it calls, start one."""
    words = [word for command in commands_of(manifest, [name]) for word in _with_pairs(command)]
    return sum(1 for word in words for pattern in _RUNNERS.values() if pattern.search(word))


def _with_pairs(words: list[str]) -> list[str]:
    """`playwright` and `bun` start a runner only before `test`."""
    return [*words, *(f"{word} test" for word, after in itertools.pairwise(words) if after == "test")]


def commands_of(manifest: dict[str, Any], names: Sequence[str]) -> Iterator[list[str]]:
    """The words of each command in these scripts, and in those that they call."""
    scripts = table_at(manifest, "scripts")
    pending = list(names)
    for name in pending:
        text = str(scripts.get(name, ""))[:_MAX_SCRIPT]
        pending += [each for each in dict.fromkeys(_CALL.findall(text)) if each not in pending]
        for command in re.split(r"&&|\|\|?|;", text):
            words = _words_of(command)
            yield words
            if not _RUNS_QUOTED_COMMANDS.isdisjoint(words):  # as in `glob -c "tsx --test"`
                yield from (_words_of(word) for word in words if " " in word)


def _words_of(command: str) -> list[str]:
    return [_QUOTED.sub(r"\2", word) for word in _WORD.findall(command)]
