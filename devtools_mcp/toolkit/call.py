"""What a tool is given while it runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import anyio

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.pool import Workers
from devtools_mcp.redaction import Redactor
from devtools_mcp.settings.project import Project
from devtools_mcp.text import strip_ansi

T = TypeVar("T")

# "unavailable": this caller has no way to ask a person. "timeout": nobody answered.
Answer = Literal["accept", "decline", "cancel", "timeout", "unavailable"]


@dataclass(frozen=True)
class Question:
    """Asks a person to approve one thing by typing `word`, so that an automatic yes does not count."""

    subject: str  # what the approval is bound to, such as a plan's id
    message: str
    word: str


class AskedInstead(BaseException):
    """Ends a call early, as the client gets a question in place of a result. No tool may catch it."""


class Caller:
    """The far end of a call. The server and the CLI each override what they can do."""

    name = "unknown"
    traceparent: str | None = None
    wait_seconds: float | None = None  # how long to wait for a job; None means the usual limit

    async def progress(self, done: float, total: float | None, message: str) -> None:
        """Tell whoever waits how far the work is."""

    async def ask(self, question: Question, timeout: float) -> Answer:
        """May end the call, which the client then repeats with the answer: change nothing before asking."""
        return "unavailable"


@dataclass
class Session:
    """What lasts from one call to the next in a server or a command."""

    workers: Workers
    read_only: bool = False
    offered: Callable[[Project], list[str]] = lambda project: []  # the names of the tools
    threads: anyio.CapacityLimiter = field(default_factory=lambda: anyio.CapacityLimiter(16))
    _memory: dict[type, Any] = field(default_factory=dict)

    def memory(self, kind: type[T]) -> T:
        """This session's one instance of a class in which a tool remembers things."""
        if kind not in self._memory:
            self._memory[kind] = kind()
        found: T = self._memory[kind]
        return found

    def refuse_if_read_only(self, advice: str) -> None:
        if self.read_only:
            raise DevtoolsError(
                "read_only", "This server was started read-only, so it changes nothing.", advice
            )


@dataclass(frozen=True)
class Call:
    tool: str
    project: Project
    redactor: Redactor
    caller: Caller
    session: Session
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        """How much longer this call may keep its caller waiting."""
        allowed = self.caller.wait_seconds
        if allowed is None:
            allowed = self.project.user.limits.wait_seconds
        elapsed = time.monotonic() - self.started
        return max(allowed - elapsed, 0)

    def offered(self) -> list[str]:
        """The names of the offered tools, so that a result never points to another."""
        return self.session.offered(self.project)

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run blocking work off the event loop. It must end by itself, as a thread cannot be cancelled."""
        return await anyio.to_thread.run_sync(
            work, *arguments, abandon_on_cancel=True, limiter=self.session.threads
        )

    async def ask(self, question: Question) -> Answer:
        message = self.redactor.redact(question.message)
        asked = Question(question.subject, strip_ansi(message), question.word)
        return await self.caller.ask(asked, self.project.user.limits.wait_seconds)
