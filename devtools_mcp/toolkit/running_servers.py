"""The servers that start_server has running, as the other tools need to know them."""

from devtools_mcp.jobs.pool import Worker
from devtools_mcp.sandbox.policy import Policy, Relay
from devtools_mcp.toolkit.call import Session


class RunningServers:
    def __init__(self) -> None:
        self.workers: dict[str, Worker] = {}  # by job id, oldest first; ended ones too

    def alive(self) -> dict[str, Worker]:
        return {job_id: worker for job_id, worker in self.workers.items() if not worker.ended.is_set()}

    def relays(self) -> dict[str, list[Relay]]:
        """For each that has listened: its ports, and the way to them."""
        found = {}
        for job_id, worker in self.alive().items():
            if ways := worker.state.get("relays"):
                found[job_id] = [Relay(port, host) for port, host in ways]
        return found


def with_servers(policy: Policy, session: Session) -> Policy:
    """A policy under which each running server is at its own port."""
    for relays in session.memory(RunningServers).relays().values():
        policy = policy.with_relays(relays)
    return policy
