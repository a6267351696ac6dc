"""Says why a server does not listen, or has ended."""

import re

from devtools_mcp.commands import waiting_signs
from devtools_mcp.commands.execute import ends_of
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox import hints
from devtools_mcp.sandbox.exit_status import limit_reached, signal_name
from devtools_mcp.servers.launch import Launch
from devtools_mcp.servers.spec import ServerSpec

_PORT_TAKEN = re.compile(r"(?i)EADDRINUSE|already in use")
_LOG_CHARACTERS = 2000
_EVIDENCE_CHARACTERS = 8000


def how_it_ended(launch: Launch) -> str:
    """Completes "The server ...". Empty while it runs."""
    status = launch.process.status
    if status is None:
        return ""
    if status.stopped and status.stopped.is_limit:
        limit = limit_reached(status.stopped, launch.process.paths.policy.limits)
        return f"was {limit[0].lower()}{limit[1:]}"
    if status.exit_code is None:
        return "was stopped"
    if status.exit_code < 0:
        return f"was ended by {signal_name(status.exit_code)}"
    return f"exited with code {status.exit_code}"


def notes_on(launch: Launch, spec: ServerSpec, log: str) -> list[str]:
    """What the sandbox may have to do with a failure."""
    evidence = log[-_EVIDENCE_CHARACTERS:]
    notes = []
    if _PORT_TAKEN.search(evidence):
        notes.append(_port_taken(launch))
    if waiting_signs.after_exit(evidence):
        notes.append("It seems to want a terminal, and there is none. Pass its option for not asking.")
    found = hints.explain_failure(launch.process, evidence, takes_env=True)
    return notes + hints.as_notes(found, spec.command.trust_command, where="in `grants` under [programs]")


def did_not_start(launch: Launch, spec: ServerSpec, restarted: str) -> DevtoolsError:
    log = launch.log()
    ending = how_it_ended(launch) or "failed, and does not listen"
    lines = [f"The request was not sent. {_opening(restarted)} {ending}."]
    lines += [f"{each['file']}:{each['line']}: {each['message']}" for each in launch.problems(log)]
    lines.append(ends_of(log, _LOG_CHARACTERS))
    steps = ["Fix that, then send the request again.", *notes_on(launch, spec, log)]
    return DevtoolsError("server_failed", "\n".join(lines), " ".join(steps))


def still_starting(restarted: str) -> DevtoolsError:
    message = f"The request was not sent. {_opening(restarted)} does not listen yet."
    step = "Send it again. read_job_output has the server's log."
    return DevtoolsError("server_starting", message, step, retryable=True)


def ended(job_id: str) -> DevtoolsError:
    step = f'get_job(job_id="{job_id}") says why. Start it again with start_server.'
    return DevtoolsError("no_server", "The server has ended.", step)


def _opening(restarted: str) -> str:
    return f"The server was restarted, as {restarted}, and" if restarted else "The server"


def _port_taken(launch: Launch) -> str:
    taken = sorted(relay.port for relay in launch.process.paths.policy.relays)
    sentences = ["Give it another port."]
    if taken:
        sentences.append(f"These belong to other servers, services or grants: {', '.join(map(str, taken))}.")
    if launch.process.paths.is_relocated or launch.process.paths.policy.network:
        sentences.append("This sandbox shares the machine's ports, so another program may hold it.")
    return " ".join(sentences)
