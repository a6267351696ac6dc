"""What a sandboxed command may use, and what it is asked to run."""

import os
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Limits:
    memory_mb: int = 8192
    processes: int = 2048
    disk_mb: int = 4096
    output_mb: int = 2048


@dataclass(frozen=True)
class Relay:
    """A loopback port inside the sandbox that leads to one address outside."""

    port: int
    host: str = "localhost"  # or the absolute path of a unix socket
    host_port: int = 0  # 0: the same as `port`


@dataclass(frozen=True)
class Policy:
    root: str  # seen as a throwaway view: writes are discarded
    cache: str  # a private folder that outlives the run; only sandboxed code uses its content
    backend: str = "auto"
    view: str = "auto"  # "copy" avoids the limits of an overlay
    hide: list[str] = field(default_factory=list)  # patterns that are absent, beside secret files
    reveal: list[str] = field(default_factory=list)  # patterns of secret files that stay
    keep: list[str] = field(default_factory=list)  # patterns whose writes are copied back
    delete: bool = False  # whether `keep` also deletes
    read: list[str] = field(default_factory=list)  # outside paths, read-only, already vetted
    home_links: dict[str, str] = field(default_factory=dict)  # a path in the home folder -> one in `read`
    git_branch: str = ""  # the user's init.defaultBranch
    write: list[str] = field(default_factory=list)  # outside folders, really written: ours, never a grant's
    cached: list[str] = field(default_factory=list)  # project folders, such as `target`, kept in `cache`
    cached_slot: int = 0  # which copy of those: commands that run at the same time never share one
    links: dict[str, str] = field(default_factory=dict)  # a project file -> its scratch copy, in `write`
    relays: list[Relay] = field(default_factory=list)
    service_ports: list[int] = field(default_factory=list)  # which no grant opens, so none is advised
    network: bool = False
    loopback: bool = False  # only matters where the backend has no private loopback
    prestarted: bool = False  # the command starts before the project is shown, as a standby does
    never_root: bool = False  # for programs that refuse to run as root, such as database servers
    renames_folders: bool = False  # an overlay needs help for that, which slows every rename down
    env: dict[str, str] = field(default_factory=dict)  # the allow-listed and granted variables
    limits: Limits = field(default_factory=Limits)
    usual_cache: str = ""  # set by `with_own_cache`

    def with_own_cache(self, name: str) -> "Policy":
        """For commands whose builds no other may use. Kept copies stay shared, as no write lasts there."""
        return replace(self, cache=os.path.join(self.cache, name), usual_cache=self.cache)

    def with_relays(self, relays: list[Relay]) -> "Policy":
        """These take the place of any others on the same ports."""
        by_port = {relay.port: relay for relay in (*self.relays, *relays)}
        return replace(self, relays=list(by_port.values()))


@dataclass(frozen=True)
class Command:
    argv: list[str]  # never run through a shell
    directory: str = ""  # relative to the root
    env: dict[str, str] = field(default_factory=dict)  # what it needs: no setting overrules these
    path: list[str] = field(default_factory=list)  # folders to put first on PATH
    defaults: dict[str, str] = field(default_factory=dict)  # variables that the settings may overrule
    input: bytes = b""
