"""run_check."""

import textwrap
from typing import Annotated

from pydantic import Field

from devtools_mcp.changes.results import WithChanges
from devtools_mcp.commands.declared import declared_command, takes_path
from devtools_mcp.commands.spec import CheckSpec
from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.text import plural
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.repeats import Repeat
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.tool import Arguments, Part
from devtools_mcp.toolkit.waiting import start_job
from devtools_mcp.workspace import paths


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


class CheckRun(WithChanges, RunResult):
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
        lines += [problem.text() for problem in self.problems]
        return "\n".join([*lines, *self.output_lines(), *self.change_lines(), *self.footer_lines()])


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
    command, target = declared_command(call, table, check.argv, check.directory, arguments.path)
    untrusted = project.why_off("grants")
    spec = CheckSpec(
        command=command,
        policy=policy_for(project, project.settings.grants, may_keep=False),
        within="" if takes_path(check.argv) else paths.display_path(target),
        notes=[untrusted] if untrusted else [],
    )
    repeat = Repeat(call, arguments)
    await repeat.admit()
    summary = f"{name} {target}".strip()
    result = await start_job(call, spec, CheckRun, timeout=check.timeout_seconds, summary=summary)
    await repeat.note(result)
    return result
