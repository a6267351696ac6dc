"""Puts the options and paths with which a project calls a linter into the check that we propose."""

import glob
import os
import re
from pathlib import Path

_FORMAT_CHECK = frozenset({"--check", "-c", "--list-different"})
_TAKES_A_VALUE = re.compile(
    r"-[pmfj]|--(?:package|module|project|ext|format|output-format|pretty|select|ignore|exclude|disable|enable"
    r"|max-[\w-]+|extend-\w+|line-length|\w+-version|\w+-error-code|cache-\w+|follow-imports|platform)"
)


def own_arguments(folder: Path, commands: list[list[str]], called: tuple[str, ...]) -> list[str] | None:
    """Those of the first command that starts with these words. None if no command does."""
    calls = [words[len(called) :] for words in commands if tuple(words[: len(called)]) == called]
    if called[0] in ("tsc", "vue-tsc"):
        calls = [words for words in calls if "--noEmit" in words]  # the others are builds
    if called[0] in ("black", "prettier") or called[-1] == "format":
        calls = [words for words in calls if not _FORMAT_CHECK.isdisjoint(words)]
    # A list of dependencies has lines that look like a bare call, so one with arguments goes first.
    for words in sorted(calls, key=lambda words: not words):
        if all(_exists(folder, path) for path in _paths_in(words)):
            return words
    return None


def _paths_in(arguments: list[str]) -> list[str]:
    """The words that are neither options nor, as far as can be told, their values."""
    before = ["", *arguments]
    return [
        word
        for word, previous in zip(arguments, before, strict=False)
        if not word.startswith("-") and not _TAKES_A_VALUE.fullmatch(previous)
    ]


def _exists(folder: Path, path: str) -> bool:
    first_part = re.split(r"[*?{\[]", path)[0]
    return os.path.lexists(folder / (path if first_part == path else first_part.rpartition("/")[0]))


def with_own_arguments(folder: Path, argv: list[str], arguments: list[str], takes_path: bool) -> list[str]:
    """Ours decide the form of the output, and the project's what is checked."""
    ours = {word.partition("=")[0] for word in argv if word.startswith("-")}
    if "--check" in ours:
        ours |= {*_FORMAT_CHECK, "--diff"}
    own: list[str] = []
    for word, previous in zip(arguments, ["", *arguments], strict=False):
        is_value_of_ours = previous in ours and _TAKES_A_VALUE.fullmatch(previous)
        if word.partition("=")[0] not in ours and not is_value_of_ours:
            own.append(word)
    names_its_files = any(word in ("-p", "--package", "-m", "--module") for word in own)
    paths = _paths_in(own)
    if takes_path and paths in ([], ["."], ["./"]) and not names_its_files:
        return [*argv, *(word for word in own if word not in paths), "{path}"]
    if argv[0] in ("eslint", "prettier"):  # these expand patterns themselves
        return [*argv, *own]
    return [*argv, *(name for word in own for name in (_expanded(folder, word) if word in paths else [word]))]


def _expanded(folder: Path, word: str) -> list[str]:
    return sorted(glob.glob(word, root_dir=folder))[:50] or [word]
