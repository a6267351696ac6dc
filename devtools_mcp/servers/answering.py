"""Answers one send_request, inside the server's worker."""

import codecs
import re
import time

from devtools_mcp.commands.execute import ends_of
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.servers import causes
from devtools_mcp.servers.exchange import Response, exchange
from devtools_mcp.servers.launch import Launch
from devtools_mcp.servers.server import Server
from devtools_mcp.servers.spec import (
    BODY_CHARACTERS,
    LOG_CHARACTERS,
    REQUEST_SECONDS,
    Answer,
    HttpRequest,
    ServerSpec,
)

# Servers log a request after they have answered it, and an exception later still.
_QUIET_SECONDS = 0.01
_QUIET_AFTER_FAILURE_SECONDS = 0.1
_LOG_SECONDS = 0.1
_LOG_AFTER_FAILURE_SECONDS = 2
_SHARE_FOR_RESTART = 0.8  # of the call's time


def answer(job: RunningJob, spec: ServerSpec, server: Server, request: HttpRequest, number: int) -> Answer:
    """Raises DevtoolsError if the request was not sent."""
    asked = time.monotonic()
    launch = server.fresh(asked + request.seconds * _SHARE_FOR_RESTART)
    port = request.port or server.ports[0]
    log_start = job.output.count
    try:
        connection = server.connect(launch, port)
    except OSError as error:
        message = f"The request was not sent: the server took no connection ({error.strerror or error})."
        step = f"Its ports are {server.ports}. read_job_output has its log."
        if port == server.ports[0]:
            message += f"\n{launch.log()[-LOG_CHARACTERS:].strip()}"
            step = "It has stopped listening. Fix the cause, then send the request again."
        raise DevtoolsError("server_unreachable", message, step, retryable=True) from None
    sent = time.monotonic()
    with connection:
        response = exchange(connection, request, port, min(sent + REQUEST_SECONDS, asked + request.seconds))
    seconds = time.monotonic() - sent

    failed = response.status_code is None or response.status_code >= 500
    _wait_for_the_log(launch, log_start, failed)
    log = launch.log(log_start)
    notes = causes.notes_on(launch, spec, log) if failed and log else []
    if launch is not server.launch:
        notes.insert(0, "The server was restarted during this request, after an edit.")
    elif ending := causes.how_it_ended(launch):
        notes.insert(0, f"The server {ending}.")
    elif failed and not log:
        notes.append("The server logged nothing meanwhile. Its settings may send errors elsewhere.")
    was_guessed = not (request.port or spec.port)
    if was_guessed and launch.ports[1:] and (failed or response.status_code == 404):
        others = ", ".join(map(str, launch.ports[1:]))
        notes.append(f"This went to port {port}. The server also listens on {others}, which `port` reaches.")

    body = _text_of(response)
    stored_as = f"response {number}" if len(body) > BODY_CHARACTERS else ""
    if stored_as:
        job.output.detail(stored_as, body)
    return {
        "port": port,
        "status_code": response.status_code,
        "headers": response.headers,
        "body": body,
        "body_bytes": len(response.body),
        "unfinished": response.unfinished,
        "stored_as": stored_as,
        "log": ends_of(log, LOG_CHARACTERS),
        "problems": launch.problems(log),
        "restarted": server.take_restart_reason(),
        "notes": notes,
        "seconds": round(seconds, 3),
    }


def _wait_for_the_log(launch: Launch, log_start: int, failed: bool) -> None:
    answered = time.monotonic()
    quiet = _QUIET_AFTER_FAILURE_SECONDS if failed else _QUIET_SECONDS
    deadline = answered + (_LOG_AFTER_FAILURE_SECONDS if failed else _LOG_SECONDS)
    while time.monotonic() < deadline and launch.process.is_running:
        time.sleep(quiet / 2)
        is_quiet = time.monotonic() - max(launch.last_output, answered) >= quiet
        if is_quiet and (not failed or launch.problems(launch.log(log_start))):
            return


def _text_of(response: Response) -> str:
    """Empty for what is no text."""
    declared = re.search(r"charset=\"?([\w-]+)", response.header("content-type"), re.IGNORECASE)
    encoding = declared[1] if declared else "utf-8"
    if response.body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    try:
        text = response.body.decode(encoding, "replace")
    except (LookupError, ValueError):
        text = response.body.decode("utf-8", "replace")
    return "" if "\0" in text else text.removeprefix("\ufeff")
