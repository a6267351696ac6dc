"""Finds how a project itself calls its linters: in its scripts, tox, Makefile, hooks and CI."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.toolchain import table_at, text_of

# In the order of trust: what people run by hand comes before what only CI runs.
_FILES = (
    *("tox.ini", "Makefile", "justfile", "Justfile", "pyproject.toml", "noxfile.py"),
    *("scripts/check*", "scripts/lint*", ".pre-commit-config.yaml"),
    *(".github/workflows/*.y*ml", ".gitlab-ci.yml", "ci/*.sh"),
)
_MAX_FILES = 60
_MAX_LINE = 1000
# What stands before a command on its line: a key of YAML, TOML or tox, or a Makefile's signs.
_LEAD = re.compile(r"\s*(?:- +)?(?:(?:run|entry|script):|[\w.-]+ *=(?= )|[\w,!-]+:(?= ))?\s*[@-]?")
_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv|hatch) run(?: --(?:group|extra|with) \S+| --\S+)* |uvx |npx |pnpm exec "
    r"|(?:\S*python[\d.]*|\$[({]PYTHON[)}]) -m ?|\S*/bin/|\$[({](?:PREFIX|BIN|RUN)[)}]/? ?)*"
)
_VARIABLE = re.compile(r"""(?m)^(?:export +)?(\w+) *[:?]?= *["']?([^\n"'#]*)""")
_HOOK = re.compile(r"(?ms)^\s*- *id: *([\w-]+)\s*$(.*?)(?=^\s*- *(?:id|repo):|\Z)")
# Such a command changes files, never ends, or never fails, and so is no check.
_NO_CHECK = re.compile(r"--(?:fix|write|apply|unsafe|watch|exit-zero|version|install-types|init)\b.*|-w")


def own_commands(folder: Path) -> list[list[str]]:
    """Each command that could be a check, as its words, starting with the program's name."""
    scripts = table_at(manifest_of(folder), "scripts")
    texts = [str(scripts[name]) for name in sorted(scripts, key=_checks_first)]
    files = [file for pattern in _FILES for file in sorted(folder.glob(pattern))]
    texts += [text_of(file) for file in files[:_MAX_FILES] if file.resolve().is_relative_to(folder.resolve())]
    commands = [words for text in texts for words in _commands_in(text)]
    commands += _hooks(text_of(folder / ".pre-commit-config.yaml"))
    return [words for words in commands if not any(map(_NO_CHECK.fullmatch, words))]


def _checks_first(name: str) -> tuple[bool, int]:
    return not re.search(r"lint|type|check", name), len(name)


def _commands_in(text: str) -> Iterator[list[str]]:
    variables = dict(_VARIABLE.findall(text))
    for line in text.replace("\\\n", " ").split("\n"):
        line = line[:_MAX_LINE]
        if call := re.search(r"session\.run\((.*)\)", line):  # in a noxfile
            line = shlex.join(re.findall(r"""["']([^"']*)["']""", call[1]))
        else:
            line = _LEAD.sub("", line, count=1).strip().removesuffix(",")
            line = re.sub(r"""^(["'])(.*)\1$""", r"\2", line)
        for command in re.split(r"&&|;", line):
            if words := _words_of(command.strip(), variables):
                yield words


def _words_of(command: str, variables: dict[str, str]) -> list[str]:
    """Empty if only a shell could tell what it means."""
    command = _LAUNCHER.sub("", command, count=1)
    command = re.sub(r"\{posargs:?([^}]*)\}", r"\1", command)
    command = re.sub(r"\{tox(?:inidir|_root)\}/?", "./", command)
    command = re.sub(r"\$[({]?(\w+)[)}]?", lambda used: variables.get(used[1], used[0]), command)
    if re.search(r"[$`|<>=]\s|[$`|<>]|\{\w+[:}]", command):
        return []
    try:
        return shlex.split(command, comments=True)
    except ValueError:
        return []


def _hooks(config: str) -> list[list[str]]:
    """pre-commit's own hooks, where they name options or folders."""
    commands = []
    for name, body in _HOOK.findall(config):
        listed = re.search(r"args: *\[(.*?)\]", body, re.DOTALL)
        arguments = re.findall(r"""[^\s,"']+""", listed[1]) if listed else []
        folders = re.search(r"""(?m)^\s*files: *["']?\^?\(?([\w/|-]+)\)?/?(?:\.\*\S*?)?["']?$""", body)
        arguments += folders[1].split("|") if folders else []
        if arguments and "entry:" not in body:
            commands.append([name, *arguments])
    return commands
