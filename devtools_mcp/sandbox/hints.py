"""Says when the sandbox itself is the likely cause of a failure, and what would lift it."""

import os
import re
from pathlib import Path

from devtools_mcp.sandbox.base import Sandbox, Writes
from devtools_mcp.sandbox.policy import Limits

_REFUSED = re.compile(
    r"(?i)connection refused|ECONNREFUSED|Connect call failed|all connection attempts failed"
)
_RESET = re.compile(r"(?i)connection reset|ECONNRESET|closed the connection unexpectedly")
_SOCKET_FILE = re.compile(r"\.s\.PGSQL\.\d+|mysqld?\.sock|docker\.sock")
_PORT = re.compile(r"""(?:port[ =]|(?:127\.0\.0\.1|localhost|::1)['"\]]?(?::|, ))(\d{2,5})\b""")
_OFFLINE = re.compile(
    r"(?i)name resolution|Name or service not known|Network is unreachable|nodename nor servname"
    r"|\b(?:EAI_AGAIN|ENETUNREACH|ENOTFOUND)\b|could not (?:resolve|translate) host"
)
_DENIED = re.compile(r"(?i)Permission denied|Operation not permitted|\bEACCES\b|\bEPERM\b")
_DENIED_PATH = re.compile(rf"""(?:{_DENIED.pattern[4:]})[^'"\n]{{0,40}}['"](/[^'"\n]{{1,300}})['"]""", re.I)
_SOCKET_CALL = re.compile(r"(?i)socket|\b(?:bind|listen|connect|dial)\b")
_OVERLAY = re.compile(r"Invalid cross-device link|EXDEV|Value too large for defined data type|EOVERFLOW")
_OUTSIDE_WRITE = re.compile(r"Read-only file system|EROFS")
_MISSING_PATH = re.compile(r"""(?:No such file or directory|ENOENT)[^'"\n]{0,40}['"]([^'"\n]{1,300})['"]""")
_QUOTED_NAME = re.compile(r"""['"]([A-Z][A-Z0-9_]{2,63})['"]|process\.env\.([A-Z][A-Z0-9_]{2,63})""")
_SETTING = re.compile(
    r"(?i)environ|getenv|dotenv|process\.env|ImproperlyConfigured|UndefinedValueError|Field required"
)
_SNAPSHOT = re.compile(r"(?i)snapshot|\.snap$|\.ambr$|golden|cassette|\.approved\.|baseline")
_LIMITS = {
    "memory": re.compile(r"MemoryError|Cannot allocate memory|out of memory"),
    "disk": re.compile(r"No space left on device|File too large|ENOSPC"),
    "processes": re.compile(
        r"can't start new thread|fork: (?:retry: )?Resource temporarily|BlockingIOError: \[Errno 11\]"
    ),
}
_NEEDS_LOOPBACK = {"landlock": "UDP needs", "seatbelt": "tests' own servers need"}


def explain_failure(
    sandbox: Sandbox, writes: Writes, evidence: str, trust_command: str, *, failed: bool
) -> list[str]:
    """Notes for a result. `evidence` is the text of its failures."""
    if sandbox.backend == "off":
        return _limits(sandbox, evidence) + _variables(sandbox, evidence) if failed else []
    needs_grant = (
        [*_network(sandbox, evidence), *_files(sandbox, evidence), *_variables(sandbox, evidence)]
        if failed
        else []
    )
    if snapshots := [path for path in writes.discarded if _SNAPSHOT.search(path)]:
        pattern = f"{os.path.dirname(snapshots[0])}/**".lstrip("/") if "/" in snapshots[0] else snapshots[0]
        needs_grant.append(
            f'The sandbox discarded the writes to {_few(snapshots)}. To keep them: keep = ["{pattern}"].'
        )
    notes = list(needs_grant)
    if needs_grant:
        notes.append(
            f"Such settings go under [grants] in devtools.toml; a person then runs `{trust_command}`."
        )
    if failed:
        notes += _limits(sandbox, evidence)
    if failed and sandbox.scan.hidden and not any("reveal" in note for note in needs_grant):
        notes.append(f"Absent in the sandbox: {_few(sandbox.scan.hidden)}.")
    if writes.discarded and not snapshots:
        notes.append(f"Writes to the project were discarded: {_few(writes.discarded)}.")
    if writes.kept:
        notes.append(f"Written to the project: {_few(writes.kept)}.")
    return notes


def limit_reached(kind: str, limits: Limits) -> str:
    setting = "processes" if kind == "processes" else f"{kind}_mb"
    value = f"{setting} = {getattr(limits, setting)}"
    return f"Stopped at the {kind} limit ({value} under [limits] in the user's config.toml)"


def _network(sandbox: Sandbox, evidence: str) -> list[str]:
    if sandbox.policy.network:
        return []
    notes = []
    granted = {relay.port for relay in sandbox.policy.relays}
    ports = [int(port) for port in dict.fromkeys(_PORT.findall(evidence)) if int(port) < 65536]
    if _SOCKET_FILE.search(evidence):
        notes.append(
            "The sandbox has none of this machine's unix sockets. Use 127.0.0.1, with ports = [PORT]."
        )
    elif _REFUSED.search(evidence):
        wanted = ", ".join(str(port) for port in ports[:3] if port not in granted) or "PORT"
        notes.append(
            "A connection was refused: "
            f"the sandbox cannot reach this machine's servers without ports = [{wanted}]."
        )
    elif granted and _RESET.search(evidence):
        notes.append(
            "A connection was reset, as happens when nothing listens on a granted port outside the sandbox."
        )
    if sandbox.backend in _NEEDS_LOOPBACK and not sandbox.policy.loopback and _denied_socket(evidence):
        notes.append(
            f"This sandbox shares the machine's loopback, "
            f"so {_NEEDS_LOOPBACK[sandbox.backend]} loopback = true."
        )
    if _OFFLINE.search(evidence):
        notes.append("The sandbox has no network. Mock the call, or allow it with network = true.")
    return notes


def _denied_socket(evidence: str) -> bool:
    return bool(_DENIED.search(_DENIED_PATH.sub("", evidence)) and _SOCKET_CALL.search(evidence))


def _files(sandbox: Sandbox, evidence: str) -> list[str]:
    notes = []
    secret = [path for path in sandbox.scan.hidden if path in sandbox.scan.secret_files]
    named = [
        path for path in secret if re.search(rf"(?<![\w.]){re.escape(os.path.basename(path))}\b", evidence)
    ]
    if likely := named or (
        [path for path in secret if "env" in os.path.basename(path)] if _SETTING.search(evidence) else []
    ):
        notes.append(f'The sandbox hides {_few(likely)}. If the code needs it: reveal = ["{likely[0]}"].')
    for path in _denied_paths(sandbox, evidence) + _MISSING_PATH.findall(evidence)[:20]:
        # Told from the path alone: whether it exists out there is not the caller's to learn.
        full = Path(os.path.normpath(os.path.join(sandbox.root, path)))
        if not any(
            full.is_relative_to(seen)
            for seen in (
                sandbox.root,
                sandbox.policy.root,
                sandbox.temp,
                "/tmp",
                "/usr",
                "/etc",
                "/dev",
                "/proc",
            )
        ):
            notes.append(
                f"{path} lies outside the project, which the sandbox shows only with read = [FOLDER]."
            )
            break
    return notes


def _denied_paths(sandbox: Sandbox, evidence: str) -> list[str]:
    """Where a sandbox has no mounts of its own, what would be absent or read-only is denied."""
    return _DENIED_PATH.findall(evidence)[:20] if sandbox.root != sandbox.policy.root else []


def _variables(sandbox: Sandbox, evidence: str) -> list[str]:
    quoted = dict.fromkeys(one or other for one, other in _QUOTED_NAME.findall(evidence))
    withheld = [
        name for name in quoted if name in os.environ and name not in (*sandbox.policy.env, "HOME", "PWD")
    ]
    if not withheld or not _SETTING.search(evidence):
        return []
    return [f'The sandbox passes on few environment variables. For {withheld[0]}: env = ["{withheld[0]}"].']


def _limits(sandbox: Sandbox, evidence: str) -> list[str]:
    notes = [
        f"Possibly: {limit_reached(kind, sandbox.policy.limits).lower()}."
        for kind, sign in _LIMITS.items()
        if sign.search(evidence)
    ]
    if _OVERLAY.search(evidence) and "overlay" in sandbox.name:
        notes.append('The overlay view may be the cause. Try view = "copy" under [tests] in devtools.toml.')
    if _OUTSIDE_WRITE.search(evidence) and sandbox.backend != "off":
        notes.append(
            "In the sandbox only the project, the home folder and the temporary folders can be written."
        )
    if _denied_paths(sandbox, evidence):
        notes.append(
            "This sandbox runs in a copy of the project at another path. Only that copy (not its installed "
            "packages or git's objects), $HOME and $TMPDIR can be written: not /tmp by name."
        )
    return notes


def _few(paths: list[str]) -> str:
    return ", ".join(path[:120] for path in paths[:3]) + (
        f" and {len(paths) - 3:,} more" if len(paths) > 3 else ""
    )
