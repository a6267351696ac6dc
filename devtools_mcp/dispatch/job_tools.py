"""get_job, read_job_output and cancel_job."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, Field

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.jobs import images, output
from devtools_mcp.jobs.spec import Status
from devtools_mcp.jobs.store import JobStore, Record, damaged
from devtools_mcp.text import shorten
from devtools_mcp.toolkit import repeats
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.tool import PAGE_LIMIT, AnyTool, Arguments, Part, Result, Tool
from devtools_mcp.toolkit.waiting import result_of, wait_for

LISTED_JOBS = 20
CANCEL_SECONDS = 10
_MAX_NAMES_COMPARED = 500
_SCREENSHOTS = 3
_ROOM_FOR_OTHER_FIELDS = 1000  # characters
TOOLSETS = ("tests", "commands", "migrations", "programs", "packages", "servers", "commits")


class GetJob(Arguments):
    job_id: str = ""
    wait_seconds: Annotated[float, Field(ge=0)] = 45


class JobLine(Part):
    job_id: str
    tool: str
    summary: str
    status: str
    passed: bool | None
    created: str


class Jobs(Result):
    """Given a job's id, get_job answers with the result of the tool that started it."""

    model_config = ConfigDict(extra="allow")
    jobs: list[JobLine] = []

    def text(self) -> str:
        verdicts = {True: ", passed", False: ", not passed", None: ""}
        lines = [
            f"{job.job_id}  {job.created}  {job.tool} {job.summary}: {job.status}{verdicts[job.passed]}"
            for job in self.jobs
        ]
        return "\n".join(lines) or "This project has no jobs."


async def get_job(call: Call, arguments: GetJob) -> Result:
    if not arguments.job_id:
        recent = JobStore(call.project.state).recent(LISTED_JOBS)
        return Jobs(jobs=[_line(record) for record in recent])
    seconds = min(arguments.wait_seconds, call.seconds_left)
    record = await wait_for(call, arguments.job_id, seconds)
    result = result_of(record, _result_type(record))
    await repeats.note_later(call, result)
    return result


def _line(record: Record) -> JobLine:
    passed = record.result.get("passed") if record.status == "completed" else None
    return JobLine(
        job_id=record.id,
        tool=record.tool,
        summary=shorten(record.summary, 120),
        status=record.status,
        passed=passed if isinstance(passed, bool) else None,
        created=datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds"),
    )


def _result_type(record: Record) -> type[JobResult]:
    from devtools_mcp.dispatch.catalog import TOOLS  # not at the top: the catalog imports this module

    tool = TOOLS.get(record.tool)
    if tool is None or not issubclass(tool.result, JobResult):
        raise damaged(record.id, KeyError(record.tool))
    return tool.result


class ReadJobOutput(Arguments):
    job_id: str
    test: Annotated[str, Field(max_length=8192)] = ""
    search: Annotated[str, Field(max_length=1000)] = ""
    start_line: Annotated[int, Field(ge=1)] = 1


class JobOutput(Result):
    status: Status
    content: str
    next_line: int | None
    incomplete: bool = False  # the disk did not take all of it
    screenshots: list[str] = Field(default=[], exclude_if=lambda files: not files)  # where they are stored

    def image_files(self) -> list[str]:
        return self.screenshots

    @classmethod
    def of(cls, record: Record, content: str, next_line: int | None) -> Self:
        fields = {"status": record.status, "incomplete": record.output_lost}
        return cls.model_validate({**fields, "content": content, "next_line": next_line})

    def text(self) -> str:
        notes = [f"[Screenshot, not redacted: {file}]" for file in self.screenshots]
        if self.status == "working":
            notes.append("[The job is still working.]")
        if self.incomplete:
            notes.append("[Some output is missing: the disk was full or read-only.]")
        if self.next_line:
            notes.append(f"[More: pass start_line={self.next_line}]")
        return "\n".join([self.content or "Nothing found.", *notes])


async def read_job_output(call: Call, arguments: ReadJobOutput) -> JobOutput:
    store = JobStore(call.project.state)
    record = store.load(arguments.job_id)
    folder = store.folder / record.id

    def read() -> tuple[str, int | None]:
        lines = _lines_of_test(folder, arguments.test) if arguments.test else output.all_lines(folder)
        return _page(call, lines, arguments)

    content, next_line = await call.in_thread(read)
    result = JobOutput.of(record, content, next_line)
    if arguments.start_line == 1 and not arguments.search:
        result.screenshots = _screenshots(folder, arguments.test)
    return result


def _screenshots(folder: Path, test: str) -> list[str]:
    """Those of one test: that with this id, or else the first whose id holds it."""
    stored = images.stored(folder)
    names = [name for name, _ in stored if test in name]
    is_exact = any(name == test for name, _ in output.details(folder)) if names else True
    wanted = test if is_exact else names[0]
    return [str(file) for name, file in stored if name == wanted][:_SCREENSHOTS]


def _lines_of_test(folder: Path, test: str) -> Iterable[str]:
    """Of the test with that id, or else of every test whose id holds it."""
    names = dict.fromkeys(name for name, _ in output.details(folder))
    wanted = {test} if test in names else {name for name in names if test in name}
    if not wanted:
        suggestion = did_you_mean(test, list(names)[:_MAX_NAMES_COMPARED])
        raise DevtoolsError(
            "not_found",
            f"This job kept no output for `{shorten(test, 200)}`.{suggestion}",
            "Output is kept for failed tests, and for passing ones in a small run. "
            "Leave `test` out for all of it.",
        )
    for name, text in output.details(folder):
        if name in wanted:
            yield from output.detail_lines(name, text)


def _page(call: Call, lines: Iterable[str], arguments: ReadJobOutput) -> tuple[str, int | None]:
    """The page's text, and the number of the line at which the next page starts."""
    page: list[str] = []
    chars_left = PAGE_LIMIT - _ROOM_FOR_OTHER_FIELDS
    sought = arguments.search.casefold()
    for number, line in enumerate(lines, 1):
        if number < arguments.start_line or sought not in line.casefold():
            continue
        line = call.redactor.redact(line)  # a value may have become secret since it was stored
        if sought not in line.casefold():  # the match was inside a secret
            continue
        if sought:
            line = f"{number}: {line}"
        chars_left -= len(json.dumps(line, ensure_ascii=False))
        if chars_left < 0:
            return "\n".join(page), number
        page.append(line)
    return "\n".join(page), None


class CancelJob(Arguments):
    job_id: str


class Cancelled(Result):
    job_id: str
    status: Status
    next: str

    def text(self) -> str:
        return f"Job {self.job_id}: {self.status}. {self.next}"


async def cancel_job(call: Call, arguments: CancelJob) -> Cancelled:
    store = JobStore(call.project.state)
    if store.load(arguments.job_id).status == "working":
        store.cancel(arguments.job_id)
    record = await wait_for(call, arguments.job_id, CANCEL_SECONDS, to_its_end=True)
    steps = {
        "working": "It is still stopping: get_job waits for it.",
        "cancelled": "get_job shows how far it got.",
    }
    step = steps.get(record.status, "It had already ended: get_job has its result.")
    return Cancelled.model_validate({"job_id": record.id, "status": record.status, "next": step})


TOOLS: list[AnyTool] = [
    Tool(
        name="get_job",
        title="Get a job",
        description="Wait for a job that answered `working` and get its result. "
        "Without an id, list recent jobs.",
        toolsets=TOOLSETS,
        arguments=GetJob,
        result=Jobs,
        run=get_job,
        audited=("job_id",),
    ),
    Tool(
        name="read_job_output",
        title="Read a job's output",
        description="Page through a job's full output: every cause, tracebacks, diffs and prints. "
        "`test` picks one test id; `search` keeps lines that hold that text.",
        toolsets=TOOLSETS,
        arguments=ReadJobOutput,
        result=JobOutput,
        run=read_job_output,
        audited=("job_id", "test"),
    ),
    Tool(
        name="cancel_job",
        title="Cancel a job",
        description="End a working job and all its processes.",
        toolsets=TOOLSETS,
        arguments=CancelJob,
        result=Cancelled,
        run=cancel_job,
        read_only=False,
        changes_nothing=lambda arguments: True,
        audited=("job_id",),
    ),
]
