"""One start of a server's program, on the project as it was then."""

import contextlib
import re
import threading
import time
from dataclasses import replace

from devtools_mcp.commands import grouping
from devtools_mcp.commands.execute import request_for
from devtools_mcp.commands.places import Places
from devtools_mcp.commands.problems import Problem, lines_of, read_problems
from devtools_mcp.commands.spec import ProblemFields
from devtools_mcp.commands.tracebacks import read_tracebacks
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.caches import bytecode
from devtools_mcp.servers.bundler_errors import read_bundler_errors
from devtools_mcp.servers.snapshot import Snapshot
from devtools_mcp.servers.spec import MAX_PORTS, ServerSpec, Surroundings

REOPEN_SECONDS = 5  # Vite listens once to see whether its port is free, and then again
_UNNAMED_PORT_SECONDS = 0.5  # a debugger's or a bundler's port may open before the app's
_STALLED_SECONDS = 3
_QUIET_SECONDS = 6  # longer, as words are weaker evidence than an error at a line of the project's
_LAST_LINES = 20
_FAILURE = re.compile(
    r"(?i:\b(?:error|invalid|fatal|failed|crashed|missing|required)\b)|\w(?:Error|Exception):"
)
_PROBLEMS_CHARACTERS = 1500
_DEFAULTS = {"PYTHONUNBUFFERED": "1", "BROWSER": "none"}


class Launch:
    def __init__(
        self, job: RunningJob, spec: ServerSpec, surroundings: Surroundings, former_ports: list[int]
    ) -> None:
        """`former_ports` are those of the launch before, the main one first."""
        self.surroundings = surroundings
        self.ports: list[int] = []  # the main one first; empty unless it listens
        self.started = time.monotonic()
        self.last_output = self.started
        self.log_start = job.output.count
        self._job = job
        self._spec = spec
        self._former_ports = former_ports
        self._first_port_seen: float | None = None
        self._last_listened = self.started
        self._writing = threading.Lock()

        policy = surroundings.policy
        for job_id, relays in surroundings.servers.items():
            if job_id != job.id:
                policy = policy.with_relays([each for each in relays if each.port not in former_ports])
        command = replace(spec.command, env=_DEFAULTS | spec.command.env)
        request = request_for(job.root, command, policy)
        assert request.toolchain
        self.program = request.toolchain.description
        with contextlib.ExitStack() as stack:
            self._snapshot = Snapshot(request.policy)
            stack.callback(self._snapshot.close)
            self.process = stack.enter_context(sandboxed.start(request))
            job.learn_secrets(self.process)
            self.process.watch(self._take)
            self._cleanup = stack.pop_all()

    def why_stale(self, now: Surroundings) -> str:
        """Empty if it is not."""
        if path := self._snapshot.changed():
            return f"`{path}` changed"
        if now.policy != self.surroundings.policy:
            return "its settings or services changed"
        if new := now.servers.keys() - {self._job.id, *self.surroundings.servers}:
            return f"it could not yet reach the server of job {min(new)}"
        return ""

    def look_for_ports(self) -> None:
        listening = self.process.ports()
        if listening:
            self._last_listened = time.monotonic()
        elif time.monotonic() - self._last_listened > REOPEN_SECONDS:
            self.ports = []  # a reloader outlives the app that crashed in it
        main = self.ports[0] if self.ports else self._main_port(listening)
        if main:
            others = [port for port in listening if port != main]
            self.ports = [main, *others][:MAX_PORTS]

    def is_stalled(self) -> bool:
        """A reloader outlives the app that failed in it, and then waits for an edit."""
        if self.ports or time.monotonic() - self.last_output <= _STALLED_SECONDS:
            return False
        log = self.log()
        return bool(self.problems(log)) or (self.is_quiet() and _ends_in_failure(log))

    def is_quiet(self) -> bool:
        """Whether it neither listens nor has printed anything for a while."""
        return not self.ports and time.monotonic() - self.last_output > _QUIET_SECONDS

    def log(self, since: int | None = None) -> str:
        """What it printed from that count of characters on, as far as that is still at hand."""
        output = self._job.output
        with self._writing:
            length = output.count - (self.log_start if since is None else since)
            return output.recent[-length:] if length else ""

    def problems(self, log: str) -> list[ProblemFields]:
        command, paths = self._spec.command, self.process.paths
        places = Places(self._job.root, paths.root, command.directory, command.argv[:50], paths.policy.hide)
        lines = lines_of(log)
        found: list[Problem] = read_bundler_errors(lines, places.resolve)
        found = found or read_tracebacks(lines, places.resolve)
        found = found or [each for each in read_problems(lines, places.resolve) if _is_error(each)]
        return grouping.fit(found, _PROBLEMS_CHARACTERS)[0]

    def stop(self) -> None:
        """End every process, and store the last of the output."""
        self.process.stop()
        with self._writing:
            self._job.output.flush()

    def close(self) -> None:
        self.stop()
        self._cleanup.close()
        bytecode.drop_stale(self.process.paths, everything=True)  # it may be of files that only the view had

    def _take(self, chunk: bytes) -> None:
        with self._writing:
            self._job.output.write(chunk)
        self.last_output = time.monotonic()

    def _main_port(self, listening: list[int]) -> int:
        """0 while there is none yet."""
        if self._spec.port:
            return self._spec.port if self._spec.port in listening else 0
        if not listening:
            return 0
        if self._former_ports and self._former_ports[0] in listening:
            return self._former_ports[0]
        command = self._spec.command
        given = " ".join([*command.argv, command.env.get("PORT", "")])
        in_addresses = re.findall(r"https?://\S{1,100}?:(\d+)|(?i:port\W{1,3})(\d+)", self.log())
        named = [*re.findall(r"\d+", given), *map("".join, in_addresses)]
        by_name = {str(port): port for port in listening}
        for name in named:
            if name in by_name and "--inspect" not in given:
                return by_name[name]
        self._first_port_seen = self._first_port_seen or time.monotonic()
        return listening[0] if time.monotonic() - self._first_port_seen > _UNNAMED_PORT_SECONDS else 0


def _ends_in_failure(log: str) -> bool:
    lines = lines_of(log.strip())[-_LAST_LINES:]
    return any(_FAILURE.search(line) and "warn" not in line.lower() for line in lines)


def _is_error(problem: Problem) -> bool:
    """Of the lines that name a place, those of Python's warnings are not."""
    return problem.is_error and "Warning: " not in problem.message
