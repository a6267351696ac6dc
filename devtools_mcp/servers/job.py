"""The work of start_server, inside its worker."""

import contextlib
import threading
import time
from typing import Any

from devtools_mcp.commands.execute import ends_of
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs import faults, link
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.spec import set_status
from devtools_mcp.sandbox import guarantees
from devtools_mcp.servers import causes
from devtools_mcp.servers.answering import answer
from devtools_mcp.servers.gateway import Gateway
from devtools_mcp.servers.server import Server
from devtools_mcp.servers.spec import Answer, HttpRequest, ServerFields, ServerSpec, Surroundings
from devtools_mcp.text import shorten

_TICK_SECONDS = 0.05
_PORT_CHECK_SECONDS = 1  # once it listens
_LAST_ANSWERS_SECONDS = 3
_OUTPUT_CHARACTERS = 3000


def serve(job: RunningJob, spec: ServerSpec) -> ServerFields:
    job.output.rolls = True
    with contextlib.ExitStack() as stack:
        server = Server(job, spec)
        stack.callback(server.close)
        gateway = Gateway(stack, spec.surroundings.policy, server.connect_fresh)
        questions = _Questions(job, spec, server)
        watch = _Watch(job, spec, server, gateway)
        while True:
            with server.lock:
                ending = watch.ending(questions.session_ended)
                if ending:
                    server.launch.stop()
                    fields = watch.last_fields(ending)
                    server.close()
                    break
                watch.report()
            time.sleep(_TICK_SECONDS)
    questions.finish()
    return fields


class _Questions:
    """Takes what the MCP server sends: requests, and news of the surroundings."""

    def __init__(self, job: RunningJob, spec: ServerSpec, server: Server) -> None:
        self.session_ended = False
        self._job = job
        self._spec = spec
        self._server = server
        self._threads: list[threading.Thread] = []
        threading.Thread(target=self._listen, daemon=True).start()

    def finish(self) -> None:
        """The request that made the server crash still gets its log."""
        for thread in self._threads:
            thread.join(_LAST_ANSWERS_SECONDS)

    def _listen(self) -> None:
        while (message := link.receive()) is not None:
            if isinstance(message, Surroundings):
                self._server.surroundings = message
                continue
            thread = threading.Thread(target=self._answer, args=message, daemon=True)
            thread.start()
            self._threads = [each for each in (*self._threads, thread) if each.is_alive()]
        self.session_ended = True

    def _answer(self, number: int, request: HttpRequest) -> None:
        job = self._job
        try:
            found = answer(job, self._spec, self._server, request, number + 1)
        except DevtoolsError as error:
            found = _refusal(error)
        except Exception as error:
            found = _refusal(faults.explain(error, job.root, job.state, job.id))
            link.send({"number": number, "answer": found})
            raise
        link.send({"number": number, "answer": found})


def _refusal(error: DevtoolsError) -> Answer:
    return {
        "error": {
            "code": error.code,
            "message": error.message,
            "next": error.next,
            "retryable": error.retryable,
        }
    }


class _Watch:
    """Keeps the job's record true, and says when the job is over."""

    def __init__(self, job: RunningJob, spec: ServerSpec, server: Server, gateway: Gateway) -> None:
        self._job = job
        self._spec = spec
        self._server = server
        self._gateway = gateway
        self._published: list[int] = []
        self._reported: Any = None
        self._next_port_check = 0.0

    def ending(self, session_ended: bool) -> ServerFields | None:
        server, spec = self._server, self._spec
        launch = server.launch
        now = time.monotonic()
        if self._job.stop_reason():
            return {"status": "cancelled"}
        if session_ended:
            return {"status": "cancelled", "next": "It ended with the MCP server or command that started it."}
        if server.ports and now - server.last_used > spec.idle_seconds:
            step = f"It was stopped after {spec.idle_seconds / 60:g} minutes without a request."
            return {"status": "completed", "next": step}
        if not server.ports and now - launch.started > spec.start_seconds:
            wanted = f"port {spec.port}" if spec.port else "any TCP port"
            step = f"It did not listen on {wanted} within {spec.start_seconds:g} s, and was stopped."
            return {"status": "failed", "code": "timeout", "retryable": False, "next": step}
        if launch.process.is_running:
            return None
        # An edit can break it or make it exit. Then the next request tries again.
        if server.ports and (not launch.ports or launch.why_stale(server.surroundings)):
            return None
        return self._exit()

    def report(self) -> None:
        server = self._server
        launch = server.launch
        if not launch.ports or time.monotonic() > self._next_port_check:
            server.look_for_ports()
            self._next_port_check = time.monotonic() + _PORT_CHECK_SECONDS
        if server.ports != self._published:
            self._published = server.ports
            server.last_used = time.monotonic()
            link.send({"state": {"relays": self._gateway.publish(server.ports)}})

        is_up = bool(launch.ports) and launch.process.is_running
        is_down = not launch.process.is_running or launch.is_stalled()
        state = (is_up, is_down, launch.ports, launch.is_quiet())
        if (state, self._job.output.count) == self._reported:
            return
        message = "Listening" if is_up else "Not listening yet"
        is_news = self._reported is None or state != self._reported[0]

        def result() -> ServerFields:
            self._reported = (state, self._job.output.count)
            return self._running_fields(is_up, is_down)

        # A first launch that has ended is about to end the job.
        settled = is_up or (is_down and bool(server.ports or launch.process.is_running))
        self._job.progress(message, result=result, now=is_news, settled=settled)

    def last_fields(self, ending: ServerFields) -> ServerFields:
        return {**self._fields(failed=ending["status"] == "failed"), **ending}

    def _exit(self) -> ServerFields:
        launch = self._server.launch
        status = launch.process.status
        assert status
        when = "" if launch.ports else " before it listened"
        fields: ServerFields = {"exit_code": status.exit_code}
        fields["next"] = f"The server {causes.how_it_ended(launch)}{when}."
        if status.exit_code == 0 and not launch.ports:
            fields["next"] += " It must stay in the foreground. For a program that ends, use run_program."
        ended_well = status.exit_code == 0 and launch.ports
        set_status(fields, status.problem or (None if ended_well else "server_exited"))
        return fields

    def _running_fields(self, is_up: bool, is_down: bool) -> ServerFields:
        fields = self._fields(failed=is_down)
        if is_up:
            fields["ports"] = self._server.launch.ports
            fields["url"] = self._gateway.url
            fields["next"] = "Call it with send_request. Edits are picked up. cancel_job stops it."
        elif is_down:
            fields["next"] = "Fix the cause: send_request then restarts it. cancel_job stops it."
            if self._server.launch.process.is_running:
                fields["next"] += " If it is only slow, get_job shows when it listens."
        return fields

    def _fields(self, failed: bool) -> ServerFields:
        job, launch = self._job, self._server.launch
        log = launch.log()
        notes = causes.notes_on(launch, self._spec, log) if failed or launch.is_quiet() else []
        notes += self._spec.notes
        notes += guarantees.notes(launch.process.lacks)
        output = ends_of(log, _OUTPUT_CHARACTERS)
        return {
            "output": output,
            "truncated": output != log.strip(),
            "problems": launch.problems(log) if failed else [],
            "notes": [shorten(job.clean(note), 400) for note in notes[:6]],
            "seconds": round(job.elapsed, 2),
            "root": str(job.root),
            "interpreter": shorten(launch.program, 300),
            "sandbox": launch.process.sandbox_name,
        }
