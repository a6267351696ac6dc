"""The result of running project code: shared by tests and checks."""

import textwrap
from typing import Any

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer
from pydantic.json_schema import SkipJsonSchema

from devtools_mcp.sandbox.guarantees import standing_notes
from devtools_mcp.text import plural
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.tool import Part

_AGES = {False: "[new] ", True: "[already failing] ", None: "[unknown if new] "}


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
    # Only after a comparison with a revision. None if it cannot be told.
    already_failing: bool | None = None

    @property
    def was_compared(self) -> bool:
        return "already_failing" in self.model_fields_set

    @model_serializer(mode="wrap")
    def _serialize(self, as_usual: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields: dict[str, Any] = as_usual(self)
        if not self.was_compared:
            del fields["already_failing"]
        return fields

    def text(self, number: int) -> str:
        headline, _, rest = self.message.partition("\n")
        if self.count > 1:
            headline += f" ({plural(self.count, 'test')})"
        age = _AGES[self.already_failing] if self.was_compared else ""
        lines = [f"{number}. {age}{headline}"]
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
    # One that install_packages could install. It only steers a note, so callers do not see it.
    lacks_package: SkipJsonSchema[bool] = Field(default=False, exclude=True)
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
        standing = standing_notes()
        lines = [f"Note: {note}" for note in self.notes if note not in standing]
        limits = [standing[note] for note in self.notes if note in standing]
        if self.truncated:
            lines.append("Some detail was left out; read_job_output has all of it.")
        if self.next:
            lines.append(f"Next: {self.next}")
        facts = {
            "job": self.job_id,
            "exit code": self.exit_code,
            "root": self.root,
            "interpreter": self.interpreter,
            "sandbox": ", ".join([self.sandbox, *limits]),
        }
        known = [f"{name} {fact}" for name, fact in facts.items() if fact not in (None, "")]
        return [*lines, f"[{'; '.join(known)}]"]
