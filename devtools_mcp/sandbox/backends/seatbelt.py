"""macOS: a copy of the project under a Seatbelt profile. It is not used until it has passed the self-test."""

import os
import sys
import zlib
from pathlib import Path

from devtools_mcp.sandbox import guarantees
from devtools_mcp.sandbox.backends import seatbelt_profile, shared_host
from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.sandbox.network import relay
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.programs import find_program
from devtools_mcp.toolchains import macos

assert sys.platform != "win32"

SANDBOX_EXEC = "/usr/bin/sandbox-exec"


class UntriedSeatbeltSandbox(shared_host.SharedHostSandbox):
    backend = "seatbelt"
    name = "seatbelt (copy)"

    def _set_up(self) -> None:
        policy = self.policy
        self._spawn("host_launcher")
        allowed = self._relocate((*seatbelt_profile.SYSTEM, *macos.developer_tools()))
        ports = list(relay.serve_on_host(self._cleanup, policy.relays))
        profile, parameters = seatbelt_profile.build(allowed, ports, policy.network, policy.loopback)
        definitions = [f"-D{name}={path}" for name, path in parameters.items()]
        self._wrapper = [SANDBOX_EXEC, "-p", profile, *definitions]
        self._ask(self._launcher_plan())
        opens_ports = policy.loopback and not policy.network
        self.lacks = guarantees.lacks(self.backend, ["ports"] if opens_ports else [])

    def adapt_environment(self, env: dict[str, str]) -> dict[str, str]:
        env = super().adapt_environment(env)
        # xcrun, which starts Apple's git and cc, ignores TMPDIR and would keep its cache outside.
        env["xcrun_db"] = os.path.join(self.paths.cache, "xcrun_db")
        # These would load the project's code into sandbox-exec itself, where the system does not drop them.
        return {name: value for name, value in env.items() if not name.startswith("DYLD_")}

    def _argv(self, command: Command) -> list[str]:
        argv = super()._argv(command)
        path = self.view.to_sandbox_paths(command.env["PATH"])
        program = find_program(Command(argv), self.paths.directory(command.directory), path)
        return [*self._wrapper, "--", program, *argv[1:]]


class SeatbeltSandbox(UntriedSeatbeltSandbox):
    def __init__(self, policy: Policy) -> None:
        _require_self_test(Path(policy.cache))
        super().__init__(policy)


def _require_self_test(cache: Path) -> None:
    """Once for each version of the system and of the profile."""
    if not os.path.exists(SANDBOX_EXEC):
        raise Unavailable(f"there is no {SANDBOX_EXEC}")
    profile_source = Path(seatbelt_profile.__file__).read_bytes()
    version = zlib.crc32(os.uname().version.encode() + profile_source)
    passed = cache / f"seatbelt-passed-{version:08x}"
    if passed.exists():
        return
    from devtools_mcp.sandbox.process import Process
    from devtools_mcp.sandbox.selftest import try_out

    findings = try_out(cache, "seatbelt", lambda policy: Process(UntriedSeatbeltSandbox(policy)))
    failed = [finding for finding in findings if not finding.ok]
    if failed:
        raise Unavailable(f'it failed the self-test at "{failed[-1].check}": {failed[-1].detail}')
    passed.touch()
