"""The result of running project code: shared by tests and checks."""

import textwrap

from pydantic import Field

from devtools_mcp.text import plural
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.tool import Part


class Failure(Part):
    message: str
    file: str | None
    line: int | None
    source: str = ""
    count: int
    tests: list[str]
    # More than 1 if this entry stands for several causes.
    causes: int = Field(default=1, exclude_if=lambda causes: causes == 1)
    # The variables at that line, for one of the tests. Only Python's runners have them.
    locals: dict[str, str] | None = Field(default=None, exclude_if=lambda found: found is None)

    def text(self, number: int) -> str:
        headline, _, rest = self.message.partition("\n")
        if self.count > 1:
            headline += f" ({plural(self.count, 'test')})"
        lines = [f"{number}. {headline}"]
        if self.file:
            place = f"{self.file}:{self.line}" if self.line else self.file
            source = f": {self.source}" if self.source else ""
            lines.append(f"   at {place}{source}")
        if rest:
            lines.append(textwrap.indent(rest, "   "))
        if self.locals:
            lines.append("   with " + "; ".join(f"{name} = {text}" for name, text in self.locals.items()))
        if self.tests:
            lines.append(f"   tests: {', '.join(self.tests)}")
        return "\n".join(lines)


class RunResult(JobResult):
    exit_code: int | None = None
    output: str = ""
    truncated: bool = False
    notes: list[str] = []
    seconds: float = 0
    root: str = ""
    interpreter: str = ""
    sandbox: str = ""

    def failure(self) -> object:
        """Equal for two runs that failed in the same way. None if this one did not fail."""
        return None

    def unfinished_line(self) -> str:
        return self.status_line() if self.status == "working" else f"STOPPED. {self.status_line()}"

    def closing_lines(self) -> list[str]:
        return [*self.output_lines(), *self.footer_lines()]

    def output_lines(self) -> list[str]:
        if not self.output:
            return []
        separator = "\n" if "\n" in self.output else " "
        return [f"Output:{separator}{self.output}"]

    def footer_lines(self) -> list[str]:
        lines = [f"Note: {note}" for note in self.notes]
        if self.truncated:
            lines.append("Some detail was left out; read_job_output has all of it.")
        if self.next:
            lines.append(f"Next: {self.next}")
        facts = {
            "job": self.job_id,
            "exit code": self.exit_code,
            "root": self.root,
            "interpreter": self.interpreter,
            "sandbox": self.sandbox,
        }
        known = [f"{name} {fact}" for name, fact in facts.items() if fact not in (None, "")]
        return [*lines, f"[{'; '.join(known)}]"]
