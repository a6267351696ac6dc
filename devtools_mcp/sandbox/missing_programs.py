"""Which program a command could not start, by the words of shells, make, Node.js and Python."""

import re
from pathlib import Path
from typing import NamedTuple

from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.toolchains import installs

_NAME = r"(?:/[^\s:]{1,200}/)?([\w][\w.+-]{0,40})"
_SHELL = r"\b(?:(?:ba|da|z)?sh|g?make(?:\[\d+\])?|line \d+|\d+): "
_NOT_FOUND = re.compile(
    rf"{_SHELL}{_NAME}: (?:[Cc]ommand )?not found|command not found: {_NAME}|\bspawn(?:Sync)? {_NAME} ENOENT"
    rf"|\b(?:g?make(?:\[\d+\])?|env): ['\u2018]?{_NAME}['\u2019]?: No such file or directory"
    r"(?!.*\n.*No rule to make)"  # of a missing Makefile
    rf"|Failed to spawn: `{_NAME}`"
)
# These are said of plain files too, so they count only for the name of an installed program.
_MAYBE = re.compile(
    rf"{_SHELL}{_NAME}: Permission denied|\bspawn(?:Sync)? {_NAME} EACCES"
    rf"|\[Errno (?:2|13)\] [\w ]+: '([\w-]{{1,40}})'"
)


class Missing(NamedTuple):
    name: str
    installed: Path | None  # where the person has it


def find(policy: Policy, evidence: str) -> Missing | None:
    not_found = _names(_NOT_FOUND, evidence)
    for name in [*not_found, *_names(_MAYBE, evidence)]:
        program = next(installs.installed_programs(name), None)
        if program is None and name in not_found:
            return Missing(name, None)
        if program and not _is_shown(policy, program):
            return Missing(name, program)
    return None


def _names(pattern: re.Pattern[str], evidence: str) -> list[str]:
    return ["".join(groups) for groups in pattern.findall(evidence)[:5]]


def _is_shown(policy: Policy, program: Path) -> bool:
    shown = (policy.root, *policy.read)
    return installs.is_system(program) or any(program.is_relative_to(path) for path in shown)
