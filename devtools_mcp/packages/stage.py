"""A folder of ours in which an install is put together, and the sandboxes that work in it."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.packages.originals import Originals
from devtools_mcp.packages.registries import Registries
from devtools_mcp.packages.spec import InstallSpec
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.exit_status import StopReason, limit_reached
from devtools_mcp.sandbox.policy import Command, Policy, Relay
from devtools_mcp.storage import private_folder, remove_tree, try_lock
from devtools_mcp.text import decode_plain, shorten, strip_ansi
from devtools_mcp.toolchains.toolchain import Toolchain

if TYPE_CHECKING:
    from devtools_mcp.packages.proxy import Proxy
    from devtools_mcp.packages.releases import Releases

_KEPT_OUTPUT_BYTES = 4 << 20
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")


class StepFailed(Exception):
    """A command ended badly or was stopped. The project is as it was."""

    def __init__(self, code: str, message: str, output: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.output = output


@dataclass(frozen=True)
class Network:
    """What only a preview has."""

    registries: Registries
    proxy: "Proxy"
    releases: "Releases"
    cutoff: float  # what was published later is too young
    too_young: dict[str, set[str]] = field(default_factory=dict)  # name -> the versions to avoid


class Stage:
    def __init__(self, job: RunningJob, spec: InstallSpec, name: str) -> None:
        self.job = job
        self.wish = spec.wish
        self.policy = spec.policy
        self.originals = Originals(job.root, spec.wish.top, spec.policy.hide)
        self.home = Path(os.path.realpath(private_folder(spec.folder)))
        # Downloads and stages share a mount, so that a manager can link one to the other.
        self.work = private_folder(self.home / "work")
        self.downloads = private_folder(self.work / "downloads")
        self.folder = self.work / "stages" / name
        # npm names a package with no name after its folder.
        self.tree = self.folder / "tree" / (self.originals.top.name or "project")
        self.files = self.folder / "files"  # the new manifests, where no script is let in
        self.sandbox_name = ""
        self.lacks: list[str] = []

    def clear(self) -> None:
        remove_tree(self.folder)
        private_folder(self.tree)

    def put(self, path: str, text: str) -> None:
        private_folder((self.tree / path).parent)
        (self.tree / path).write_bytes(text.encode())

    def get(self, path: str) -> str:
        return decode_plain((self.tree / path).read_bytes())

    def first_of(self, *paths: str) -> str:
        """The first that is a file on the stage; empty if none is."""
        return next((path for path in paths if (self.tree / path).is_file()), "")

    def online(
        self, network: Network, toolchain: Toolchain, command: Command, logins: dict[str, str], step: str
    ) -> str:
        """For the package manager alone. `logins` maps a variable to the text of the file that it names."""
        proxy, certificates = network.proxy, network.registries.certificates
        env = dict.fromkeys(_PROXY_VARIABLES, proxy.url)
        if certificates:
            env |= dict.fromkeys(_CERTIFICATE_VARIABLES, certificates)
        policy = replace(
            self.without_project(self.policy),
            read=[certificates] if certificates else [],
            write=[str(self.work)],
            relays=[Relay(proxy.port, "127.0.0.1")],
        )
        command = replace(command, env=env | command.env, path=[self._no_git()])
        return self.run(policy, toolchain, command, step, logins)

    def with_project(self) -> Policy:
        """For the project's own builds and scripts, which get a view of it."""
        return replace(self.policy, cache=str(self.folder / "cache"), renames_folders=True)

    def without_project(self, policy: Policy) -> Policy:
        """The command's directory must then be an absolute path."""
        empty = private_folder(self.home / "empty")
        return replace(policy, root=str(empty), cache=str(self.folder / "cache"), hide=[], view="auto")

    def run(
        self,
        policy: Policy,
        toolchain: Toolchain,
        command: Command,
        step: str,
        logins: dict[str, str] | None = None,
    ) -> str:
        """Its output, not yet redacted. Raises StepFailed."""
        with self.running(policy, toolchain, step) as process:
            files = {name: process.paths.put(name, text.encode()) for name, text in (logins or {}).items()}
            return self.follow(process, toolchain, replace(command, env=command.env | files), step)

    def running(self, policy: Policy, toolchain: Toolchain, step: str) -> sandboxed.Process:
        self.job.progress(step, now=True)
        self.job.output.write(f"==== {step} ====\n".encode())
        process = sandboxed.open_process(replace(policy, read=[*policy.read, *toolchain.read]))
        self.sandbox_name, self.lacks = process.sandbox_name, process.lacks
        return process

    def follow(self, process: sandboxed.Process, toolchain: Toolchain, command: Command, step: str) -> str:
        output = bytearray()

        def keep(chunk: bytes) -> None:
            output.extend(chunk)
            del output[:-_KEPT_OUTPUT_BYTES]

        self.check_stop(step)
        process.start(command, toolchain)
        status = self.job.watch(process, keep)
        text = strip_ansi(decode_plain(bytes(output)))
        if status.stopped and status.stopped.is_limit:
            raise StepFailed(status.stopped, limit_reached(status.stopped, self.policy.limits) + ".")
        if status.stopped:
            raise self._stopped(status.stopped, step)
        if status.exit_code:
            raise StepFailed("install_failed", f"This step failed: {shorten(step, 200)}.", text)
        return text

    def check_stop(self, step: str) -> None:
        if reason := self.job.stop_reason():
            raise self._stopped(reason, step)

    def _stopped(self, reason: StopReason, step: str) -> StepFailed:
        message = f"It was stopped at this step: {shorten(step, 200)}."
        if reason is StopReason.TIMEOUT:
            message += " A person can raise `timeout_seconds` under [packages]."
        return StepFailed(reason, message)

    def _no_git(self) -> str:
        """A folder for the start of PATH. A git dependency would run its scripts, whatever the flags say."""
        folder = private_folder(self.work / "no-git")
        with contextlib.suppress(FileExistsError):
            (folder / "git").symlink_to(shutil.which("false", path=os.defpath) or "/bin/false")
        return str(folder)


@contextlib.contextmanager
def working_alone(folder: Path) -> Iterator[None]:
    descriptor = try_lock(private_folder(folder) / "lock")
    if descriptor is None:
        message = "Another install is at work in this project."
        raise DevtoolsError("busy", message, "Wait for it with get_job, then try again.", retryable=True)
    try:
        yield
    finally:
        os.close(descriptor)
