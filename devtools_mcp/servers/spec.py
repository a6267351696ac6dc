"""The job behind start_server, what it is asked while it runs, and the fields that it returns."""

from dataclasses import dataclass
from typing import TypedDict

from devtools_mcp.commands.spec import Invocation, ProblemFields
from devtools_mcp.jobs.spec import JobSpec, RunFields
from devtools_mcp.sandbox.policy import Policy, Relay

MAX_SERVERS = 4
MAX_PORTS = 8  # of one server
IDLE_SECONDS = 30 * 60
REQUEST_SECONDS = 30
EVENT_STREAM_SECONDS = 3  # such a response never ends
BODY_BYTES = 100_000  # that are read
BODY_CHARACTERS = 8_000  # that are shown
LOG_CHARACTERS = 4_000


@dataclass(frozen=True)
class Surroundings:
    """What a server's sandbox is made from. A running one is told anew before each request."""

    policy: Policy
    servers: dict[str, list[Relay]]  # by job id


@dataclass(frozen=True)
class ServerSpec(JobSpec):
    work = "devtools_mcp.servers.job:serve"
    takes_slot = False
    has_deadline = False
    stays_attached = True

    command: Invocation
    surroundings: Surroundings
    port: int  # the one to wait for; 0 means any
    start_seconds: float
    idle_seconds: float
    notes: list[str]


@dataclass(frozen=True)
class HttpRequest:
    method: str
    target: str
    headers: list[tuple[str, str]]
    body: bytes
    port: int  # 0: the server's main one
    seconds: float  # for all of it, a restart too


class ServerFields(RunFields, total=False):
    ports: list[int]
    url: str
    problems: list[ProblemFields]


class ErrorFields(TypedDict):
    code: str
    message: str
    next: str
    retryable: bool


class Answer(TypedDict, total=False):
    """To an HttpRequest. Its headers and body are not redacted yet."""

    error: ErrorFields  # nothing was sent
    port: int
    status_code: int | None
    headers: list[tuple[str, str]]
    body: str
    body_bytes: int
    unfinished: str  # why the response is not whole
    stored_as: str  # the `test` under which read_job_output has a long body
    log: str
    problems: list[ProblemFields]
    restarted: str  # why
    notes: list[str]
    seconds: float
