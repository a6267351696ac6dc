"""Code that looks for a service under a host name of its compose file, which the sandbox cannot resolve."""

import re

from devtools_mcp.sandbox.policy import Policy

# As Node.js, libpq, psycopg, MySQL's clients, redis-py and Go name it.
_HOST = re.compile(
    r"(?:getaddrinfo E[A-Z_]+|translate host name|resolve host:?|server host|server on|connecting to"
    r"""|tcp: lookup) \\?["']?(\w[\w.-]*)"""
)


def names_one(evidence: str) -> bool:
    """Whether a host that failed has no domain, as is usual in a compose file."""
    return any("." not in host.rstrip(".") for host in _HOST.findall(evidence))


def advice(policy: Policy, evidence: str, takes_env: bool) -> str:
    """Empty if the command had no service, or only hosts with a domain failed."""
    addresses = [f"127.0.0.1:{relay.port}" for relay in policy.relays if relay.port in policy.service_ports]
    if not addresses or (_HOST.search(evidence) and not names_one(evidence)):
        return ""
    step = "give it this host and that table's login in `env`"
    if not takes_env:
        step = f"a person can {step} under [tests] in devtools.toml"
    return (
        "The sandbox resolves no host names, such as a compose file's. What [services] declares is at "
        f"{', '.join(addresses)}. If the code wants that, {step}."
    )
