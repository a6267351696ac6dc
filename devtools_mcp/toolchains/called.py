"""Which programs a command may call, by the words in its arguments, its Makefile and its scripts."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from devtools_mcp.toolchains.installs import real
from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.toolchain import table_at, text_of, upward

_MOST_FILES = 30
_MOST_PATHS = 200  # of one text
_MOST_CHARACTERS = 100_000  # of one text
# Not a part of a path or an option, but a default as in ${UV:-uv}.
_WORD = re.compile(r"(?:(?<![\w./$-])|(?<=:-)|(?<=[\t@]-))[a-z][\w-]{1,40}(?:\.\d+)?(?![\w./=:-])")
_PATH = re.compile(r"[\w./-]{2,200}")
_COMMENT = re.compile(r"(?m)^[ \t]*#(?!!).*")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".mk", ".just")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_PACKAGE_RUNNERS = ("node", "npm", "pnpm", "yarn", "bun")
# A task runner, and the files in which it finds its commands.
_TASK_FILES = {
    "make": _MAKEFILES,
    "gmake": _MAKEFILES,
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    **dict.fromkeys(_PACKAGE_RUNNERS, ("package.json",)),
}
_TASK_FILE_NAMES = {name for names in _TASK_FILES.values() for name in names}


def called_by(root: Path, directory: str, argv: Sequence[str]) -> set[str]:
    """Every word that could be a program's name. Most are not."""
    start = root / directory
    words: set[str] = set()
    seen: set[Path] = set()
    texts = [(start, " ".join(argv))]
    while texts:
        folder, whole = texts.pop(0)
        text = _COMMENT.sub("", whole[:_MOST_CHARACTERS])
        own_words = set(_WORD.findall(text))
        words |= own_words
        for file in _files_named(root, [start, folder], text, own_words):
            if file not in seen and len(seen) < _MOST_FILES and (commands := _commands_in(root, file)):
                seen.add(file)
                texts.append((file.parent, commands))
    return words


def _files_named(root: Path, starts: list[Path], text: str, words: set[str]) -> Iterator[Path]:
    """The files that a text names, and those of the task runners that it names."""
    starts = list(dict.fromkeys(starts))
    task_files = [name for runner, names in _TASK_FILES.items() if runner in words for name in names]
    if "$(MAKE)" in text:
        task_files += _MAKEFILES
    folders = [folder for start in starts for folder in upward(start, root)]
    for name in list(dict.fromkeys(_PATH.findall(text)))[:_MOST_PATHS]:
        for start in starts:
            # What follows a variable, as in "$(dirname "$0")/lint.sh", starts with a slash.
            path = Path(name) if name.startswith(str(root)) else start / name.lstrip("/")
            if os.path.isfile(path):
                yield path
            elif task_files and os.path.isdir(path):  # as in `make -C docs`
                folders.append(path)
    for folder in folders:
        yield from (folder / name for name in task_files if os.path.isfile(folder / name))


def _commands_in(root: Path, file: Path) -> str:
    """Empty unless it is one of the project's scripts."""
    if not real(file).is_relative_to(real(root)):
        return ""
    if file.name == "package.json":
        return "\n".join(map(str, table_at(manifest_of(file.parent), "scripts").values()))
    if file.name in _TASK_FILE_NAMES or file.suffix in _SCRIPT_SUFFIXES:
        return text_of(file)
    if file.suffix and not os.access(file, os.X_OK):
        return ""
    text = text_of(file)
    return text if text.startswith("#!") else ""
