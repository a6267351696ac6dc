"""run_check."""

import os
import textwrap
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from devtools_mcp.commands.spec import CheckSpec, DeclaredCommand
from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.settings.project import Project
from devtools_mcp.text import plural
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.repeats import Repeat
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.tool import Arguments, Part
from devtools_mcp.toolkit.waiting import start_job
from devtools_mcp.workspace import paths

PLACEHOLDER = "{path}"


class RunCheck(Arguments):
    name: Annotated[str, Field(max_length=200)]
    path: Annotated[str, Field(max_length=8192)] = ""


class Problem(Part):
    file: str
    line: int | None
    message: str
    count: int = 1  # places with this message
    also: list[str] = []  # some of the others, as file:line

    def text(self) -> str:
        headline, _, rest = self.message.partition("\n")
        place = f"{self.file}:{self.line}" if self.line else self.file
        lines = [f"{place}: {headline}"]
        if rest:
            lines.append(textwrap.indent(rest, "   "))
        if self.also:
            more = self.count - 1 - len(self.also)
            lines.append(f"   also at {', '.join(self.also)}" + (f" and {more:,} more" if more else ""))
        return "\n".join(lines)


class CheckRun(RunResult):
    name: str = ""
    passed: bool = False
    problems: list[Problem] = []
    total: int = 0
    rules: dict[str, int] = {}  # the commonest, when not every problem is shown

    def failure(self) -> object:
        return None if self.passed else [self.exit_code, self.total, self.problems]

    def text(self) -> str:
        if self.status == "completed":
            found = f", {plural(self.total, 'problem')}" if self.total else ""
            lines = [f"{'PASSED' if self.passed else 'FAILED'}: {self.name}{found} in {self.seconds:g} s"]
        else:
            lines = [self.unfinished_line()]
        if self.rules:
            lines.append("By rule: " + ", ".join(f"{rule} ({count:,})" for rule, count in self.rules.items()))
        return "\n".join([*lines, *(problem.text() for problem in self.problems), *self.closing_lines()])


async def run_check(call: Call, arguments: RunCheck) -> CheckRun:
    project, name = call.project, arguments.name
    checks = project.settings.checks
    if name not in checks:
        raise DevtoolsError(
            "not_found",
            f"There is no [checks.{name[:80]}].{did_you_mean(name, checks)}",
            f"Use one of: {', '.join(checks)}.",
        )
    check, table = checks[name], f"checks.{name}"
    command = declared_command(project, table, check.argv, check.directory)
    if PLACEHOLDER in check.argv[0]:
        raise _invalid(table, f"{PLACEHOLDER} cannot name the program")
    target = paths.find(project.root, arguments.path, project.settings.files.hide).real
    argument = _as_argument(project, target, command.directory) if arguments.path else "."
    takes_path = any(PLACEHOLDER in word for word in check.argv)
    untrusted = project.why_off("grants")
    spec = CheckSpec(
        command=replace(command, argv=[word.replace(PLACEHOLDER, argument) for word in check.argv]),
        policy=policy_for(project, project.settings.grants, may_keep=False),
        within="" if takes_path else paths.display_path(target),
        notes=[untrusted] if untrusted else [],
    )
    repeat = Repeat(call, arguments)
    await repeat.admit()
    summary = f"{name} {target}".strip()
    result = await start_job(call, spec, CheckRun, timeout=check.timeout_seconds, summary=summary)
    await repeat.note(result)
    return result


def declared_command(project: Project, table: str, argv: list[str], directory: str) -> DeclaredCommand:
    if not argv[0].strip():
        raise _invalid(table, "the program's name is empty")
    if len(argv) == 1 and " " in argv[0] and not os.path.lexists(project.root / directory / argv[0][:255]):
        raise _invalid(table, 'no shell splits the command, so write one word an item: ["ruff", "check"]')
    try:
        folder = paths.find(project.root, directory, project.settings.files.hide)
    except DevtoolsError as error:
        raise _invalid(table, f"`directory` is of no use. {error.message.rstrip('.')}") from None
    if not folder.is_folder:
        raise _invalid(table, "`directory` is not a folder")
    return DeclaredCommand(
        table, argv, folder.real, project.settings.tests.python, project.command_line("trust")
    )


def _as_argument(project: Project, target: str, directory: str) -> str:
    """It starts with a dot, so no program takes it for an option, an @file or a package's name."""
    relative = os.path.relpath(project.root / target, project.root / directory).replace(os.sep, "/")
    return relative if relative.partition("/")[0] in (".", "..") else f"./{relative}"


def _invalid(table: str, why: str) -> DevtoolsError:
    return DevtoolsError("invalid_settings", f"[{table}]: {why}.", "Correct it in devtools.toml.")
