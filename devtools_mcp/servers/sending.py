"""send_request."""

from typing import Annotated, cast

import anyio
from pydantic import Field

from devtools_mcp.commands.checks import Problem
from devtools_mcp.commands.programs import Word
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.pool import Worker
from devtools_mcp.redaction import Redactor
from devtools_mcp.servers.outgoing import Outgoing
from devtools_mcp.servers.session import KnownServers, share_surroundings
from devtools_mcp.servers.spec import BODY_CHARACTERS, Answer, HttpRequest
from devtools_mcp.servers.starting import Port
from devtools_mcp.services.shared import take_news
from devtools_mcp.text import few, replace_controls, shorten, strip_ansi
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.running_servers import RunningServers
from devtools_mcp.toolkit.tool import Arguments, Result

MAX_HEADERS = 40  # that are shown
_HEADER_CHARACTERS = 500
_BODY_BESIDE_PROBLEM = 1000  # characters: an error page then says little more
_LOOK_AHEAD = 16_000  # characters past the cut that are redacted too, so that the cut splits no secret
_LONGEST_SECONDS = 120
_SPARE_SECONDS = 3  # of the call's time, for the log
_LATE_SECONDS = 30


class SendRequest(Arguments):
    path: Annotated[str, Field(max_length=16_000)]
    method: Annotated[str, Field(max_length=100)] = "GET"
    headers: Annotated[dict[str, Word], Field(max_length=100)] = {}
    body: Annotated[str, Field(max_length=2_000_000)] = ""
    job_id: Annotated[str, Field(max_length=100)] = ""
    port: Port = 0


class HttpResult(Result):
    status_code: int | None = None  # None if no response came
    headers: dict[str, str] = {}
    body: str = ""
    log: str = ""
    problems: list[Problem] = []
    complete: bool = True  # whether the response was read to its end
    truncated: bool = False  # whether less is shown than was read
    restarted: bool = False
    notes: list[str] = []
    job_id: str = ""
    port: int = 0
    seconds: float = 0

    def text(self) -> str:
        status = f"HTTP {self.status_code}" if self.status_code else "NO RESPONSE"
        lines = [f"{status} in {self.seconds:g} s", *(problem.text() for problem in self.problems)]
        lines += [f"Note: {note}" for note in self.notes]
        lines += [f"{name}: {value}" for name, value in self.headers.items()]
        if self.body:
            lines += ["", self.body]
        if self.log:
            lines += ["", "The server logged:", self.log]
        return "\n".join([*lines, f"[job {self.job_id}; port {self.port}]"])


async def send_request(call: Call, arguments: SendRequest) -> HttpResult:
    job_id, worker = _choose(call, arguments.job_id, arguments.port)
    server = call.session.memory(KnownServers)[job_id]
    outgoing = Outgoing(
        server, call.redactor, arguments.method, arguments.path, arguments.headers, arguments.body
    )
    _, about_services = await share_surroundings(call)
    seconds = max(min(call.seconds_left, _LONGEST_SECONDS) - _SPARE_SECONDS, 1)
    request = HttpRequest(
        outgoing.method, outgoing.target, outgoing.headers, outgoing.body, arguments.port, seconds
    )
    answer = await _ask(job_id, worker, request)
    for name, value in answer["headers"]:
        if name == "set-cookie":
            server.cookies.take(value, outgoing.target)

    server.masks.reserve(answer["log"])  # the log's masks are the worker's, and stand for nothing here
    result = _result_of(answer, call.redactor.with_numbering(server.masks), job_id)
    result.notes += [*take_news(call), *about_services]
    if outgoing.unfilled:
        masks = few(list(dict.fromkeys(outgoing.unfilled)))
        result.notes.append(f"{masks} went as plain text: only a token that this server gave is filled in.")
    return result


def _choose(call: Call, job_id: str, port: int) -> tuple[str, Worker]:
    running = call.session.memory(RunningServers)
    alive = running.alive()
    ports = {each: [relay.port for relay in relays] for each, relays in running.relays().items()}
    fitting = [each for each in alive if job_id in ("", each)]
    if port and not job_id:
        fitting = [each for each in fitting if port in ports.get(each, [])]
    if len(fitting) == 1:
        return fitting[0], alive[fitting[0]]

    listed = "; ".join(f"job {each} on {ports.get(each, 'no port yet')}" for each in alive)
    if fitting:
        raise DevtoolsError("server_required", f"Several servers run: {listed}.", "Pass `job_id` or `port`.")
    if alive:
        message = "No running server has that `job_id` or `port`, and a request can go nowhere else."
        raise DevtoolsError("no_server", message, f"These run: {listed}.")
    step = "Start one with start_server."
    if running.workers:
        step += f' get_job(job_id="{list(running.workers)[-1]}") says why the last one ended.'
    raise DevtoolsError("no_server", "No server is running, and a request can go nowhere else.", step)


async def _ask(job_id: str, worker: Worker, request: HttpRequest) -> Answer:
    answer = None
    with anyio.move_on_after(request.seconds + _LATE_SECONDS):
        answer = cast(Answer | None, await worker.ask(request))
    if answer is None:
        message = "The server's job ended or hung, so whether it got the request is not known."
        raise DevtoolsError("no_server", message, f'get_job(job_id="{job_id}") says more.')
    if "error" in answer:
        raise DevtoolsError(**answer["error"])
    return answer


def _result_of(answer: Answer, redactor: Redactor, job_id: str) -> HttpResult:
    failed = bool(answer["problems"]) and (answer["status_code"] or 500) >= 500
    limit = _BODY_BESIDE_PROBLEM if failed else BODY_CHARACTERS
    body = _redacted_start(answer["body"], limit, redactor)
    is_cut = len(body) > limit or len(answer["body"]) > limit + _LOOK_AHEAD

    notes = []
    if answer["restarted"]:
        notes.append(
            f"The server was restarted first, as {answer['restarted']}. "
            "What it had in memory or wrote to files is gone."
        )
    notes += filter(None, [answer["unfinished"]])
    if answer["body_bytes"] and not answer["body"]:
        notes.append(f"The body is not text: {answer['body_bytes']:,} bytes.")
    if is_cut:
        stored = answer["stored_as"]
        way = f' read_job_output(job_id="{job_id}", test="{stored}") has more.' if stored else ""
        notes.append(f"Only the first {limit:,} characters of the body are shown.{way}")
    headers = _redacted_headers(answer["headers"], redactor)
    if len(headers) > MAX_HEADERS:
        notes.append(f"Only {MAX_HEADERS} of its {len(headers)} headers are shown.")
    return HttpResult(
        status_code=answer["status_code"],
        headers=dict(list(headers.items())[:MAX_HEADERS]),
        body=body[:limit],
        log=answer["log"],
        problems=[Problem(**problem) for problem in answer["problems"]],
        complete=not answer["unfinished"],
        truncated=is_cut,
        restarted=bool(answer["restarted"]),
        notes=[shorten(note, 600) for note in (*notes, *answer["notes"][:5])],
        job_id=job_id,
        port=answer["port"],
        seconds=answer["seconds"],
    )


def _redacted_start(body: str, limit: int, redactor: Redactor) -> str:
    redacted = redactor.redact(strip_ansi(body[: limit + _LOOK_AHEAD]))
    if len(body) <= limit + _LOOK_AHEAD:
        return redacted
    # Masks can be shorter than their secrets, which would bring the unsafe end into view.
    return redacted[: max(len(redacted) - _LOOK_AHEAD // 2, 0)]


def _redacted_headers(headers: list[tuple[str, str]], redactor: Redactor) -> dict[str, str]:
    """Each is redacted as a whole line, since its name tells whether its value is a secret."""
    shown: dict[str, str] = {}
    for name, value in headers:
        line = redactor.redact(replace_controls(f"{name}: {value}"))
        name, _, value = line.partition(": ")
        name, value = shorten(name, 100), shorten(value, _HEADER_CHARACTERS)
        shown[name] = f"{shown[name]}\n{value}" if name in shown else value
    return shown
