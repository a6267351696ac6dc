"""Says when the sandbox itself is the likely cause of a failure, and what would lift it."""

import enum
import os
import re
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.sandbox import absent_files, missing_programs, outside_links, service_hosts
from devtools_mcp.sandbox.exit_status import StopReason, limit_reached
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.sandbox.process import Process
from devtools_mcp.text import few
from devtools_mcp.toolchains.installs import is_system, real
from devtools_mcp.workspace.hidden import reason as hidden_reason

_REFUSED = re.compile(
    r"(?i)connection refused|ECONNREFUSED|Connect call failed|all connection attempts failed"
)
_RESET = re.compile(r"(?i)connection reset|ECONNRESET|closed the connection unexpectedly")
_SOCKET_FILE = re.compile(r"\.s\.PGSQL\.\d+|mysqld?\.sock|docker\.sock")
_PORT = re.compile(r"""(?:port[ =]|(?:127\.0\.0\.1|localhost|::1)['"\]]?(?::|, ))(\d{2,5})\b""")
_OFFLINE = re.compile(
    r"(?i)name resolution|Name or service not known|Network is unreachable|nodename nor servname"
    r"|\b(?:EAI_AGAIN|ENETUNREACH|ENOTFOUND)\b|could not (?:resolve|translate) host"
    r"|Unknown (?:MySQL )?server host"
)
# Libraries that mock HTTP. With a version after it, the name is only in pytest's list of plugins.
_HTTP_MOCK = re.compile(
    r"mocked but not requested|Not all requests have been executed"
    r"|\b(?:httpx_mock|pytest_httpx|requests_mock|respx|aioresponses|vcr|nock|msw)\b(?!-\d)"
)
_DENIED = re.compile(r"(?i)Permission denied|Operation not permitted|\bEACCES\b|\bEPERM\b")
_DENIED_PATH = re.compile(rf"""(?:{_DENIED.pattern[4:]})[^'"\n]{{0,40}}['"](/[^'"\n]{{1,300}})['"]""", re.I)
_SOCKET_CALL = re.compile(r"(?i)socket|\b(?:bind|listen|connect|dial)\b")
_OVERLAY = re.compile(r"Invalid cross-device link|EXDEV|Value too large for defined data type|EOVERFLOW")
_OUTSIDE_WRITE = re.compile(r"Read-only file system|EROFS")
_APPLES_MKTEMP = re.compile(r"mktemp: mk[sd]temp failed on (?:/private)?/var/folders/")
_MISSING_PATH = re.compile(r"""(?:No such file or directory|ENOENT)[^'"\n]{0,40}['"]([^'"\n]{1,300})['"]""")
# The cap also counts what is only reserved, as by oxlint's allocator and by sanitizers.
_MEMORY_ABORT = re.compile(
    r"Cannot allocate memory|Fatal process out of memory|runtime: out of memory|Insufficient memory"
    r"|memory allocation of \d+ bytes failed|oxc_allocator/src/pool|Sanitizer failed to allocate"
)
_LIMITS = {
    StopReason.MEMORY: re.compile(f"MemoryError|out of memory|{_MEMORY_ABORT.pattern}"),
    StopReason.DISK: re.compile(r"No space left on device|File too large|ENOSPC"),
    StopReason.PROCESSES: re.compile(
        r"can't start new thread|fork: (?:retry: )?Resource temporarily|BlockingIOError: \[Errno 11\]"
    ),
}
_NEEDS_LOOPBACK = {"landlock": "UDP needs", "seatbelt": "tests' own servers need"}
# One program's own folder in the home folder. Those that all programs share are too wide for a grant.
_HOME_PART = re.compile(
    r"(?:\.cache/|\.config/|\.local/\w+/|Library/\w+/)?+(?!\.(?:cache|config|local)$)[^/]+"
)
_SET_BY_US = ("TMPDIR", "PATH", "VIRTUAL_ENV")
_SERVICE_AT = {5432: "postgresql", 3306: "mysql", 6379: "redis"}
_POSTGRESQL_SOCKET = re.compile(r"\.s\.PGSQL\.(\d+)")
_MYSQL_REFUSED = re.compile(r"Can't connect to (?:MySQL )?server on '(?:localhost|127\.0\.0\.1)' ")  # no port
_ALWAYS_THERE = ("/tmp", "/dev", "/proc")


class HintKind(enum.Enum):
    NETWORK = enum.auto()  # a grant of `ports`, `loopback` or `network` would help
    SERVICE = enum.auto()  # a table under [services] would, and that needs no trust
    REVEAL = enum.auto()
    READ = enum.auto()
    ENV = enum.auto()
    FACT = enum.auto()  # no grant would help


@dataclass(frozen=True)
class Hint:
    kind: HintKind
    text: str


def explain_failure(
    process: Process, evidence: str, takes_env: bool = False, of_tests: bool = False
) -> list[Hint]:
    """`evidence` is the text of the command's failures. `takes_env`: the tool has an `env` argument."""
    if process.backend == "off":
        return [*_limits(process, evidence), *_variables(process.paths, evidence, takes_env)]
    policy, scan = process.paths.policy, process.view.scan
    use_env = absent_files.how_to_use_env(policy, scan, evidence) if takes_env else ""
    if of_tests and not absent_files.lacks_variables(policy, evidence):
        use_env = ""  # most tests fail for reasons of their own
    hints = [
        *_programs(process, evidence),
        *_services(process, evidence),
        *_network(process, evidence, takes_env),
        *_secret_files(process, evidence, use_env),
        *(_links(process, evidence) or _outside_paths(process.paths, evidence)),
        *_variables(process.paths, evidence, takes_env),
        *_limits(process, evidence),
    ]
    hidden = absent_files.worth_naming(scan)
    if not any(hint.kind is HintKind.REVEAL for hint in hints):
        absent = f"Absent in the sandbox: {few(hidden)}." if hidden else ""
        if absent or use_env:
            hints.append(Hint(HintKind.FACT, f"{absent} {use_env}".strip()))
    if not any(hint.kind is HintKind.READ for hint in hints):
        hints += _dead_links(process)
    return hints


def memory_abort(output: str) -> str:
    """A program's words on being refused memory, if any. Give it all the output: other steps may go on."""
    found = _MEMORY_ABORT.search(output)
    return found[0] if found else ""


def explain_pass(process: Process) -> list[Hint]:
    """What a terminal would have found and the sandbox did not. Some tests may not have run for it."""
    if process.backend == "off":
        return []
    hints = _dead_links(process)
    if tracked := absent_files.tracked(process.paths.policy.root, process.view.scan):
        text = f"Absent in the sandbox: {few(tracked)}. Any test that is made from such a file did not run."
        hints.insert(0, Hint(HintKind.FACT, text))
    return hints


def as_notes(hints: list[Hint], trust_command: str, where: str = "under [grants]") -> list[str]:
    """A service comes first, then what calls for a grant, then how to give one at `where` in the file."""
    services = [hint.text for hint in hints if hint.kind is HintKind.SERVICE]
    notes = [hint.text for hint in hints if hint.kind not in (HintKind.FACT, HintKind.SERVICE)]
    if notes:
        notes.append(f"A person can put such settings {where} in devtools.toml, and run `{trust_command}`.")
    return services + notes + [hint.text for hint in hints if hint.kind is HintKind.FACT]


def _programs(process: Process, evidence: str) -> list[Hint]:
    missing = missing_programs.find(process.paths.policy, evidence)
    if missing is None:
        return []
    if missing.installed is None:
        text = (
            f"`{missing.name}` was not found in the project's environment, in node_modules/.bin or on PATH "
            "(a version manager's shims do not count). A person can install it."
        )
        return [Hint(HintKind.FACT, text)]
    paths = dict.fromkeys([missing.installed, real(missing.installed)])
    listed = ", ".join(f'"{path}"' for path in paths)
    text = (
        f"`{missing.name}` is installed, but the sandbox shows only programs that the command or its scripts "
        f"name, and no script from outside the project. To show it: read = [{listed}]."
    )
    return [Hint(HintKind.READ, text)]


def _services(process: Process, evidence: str) -> list[Hint]:
    policy = process.paths.policy
    if policy.network:
        return []
    named = _POSTGRESQL_SOCKET.findall(evidence)
    if _REFUSED.search(evidence):
        named += _PORT.findall(evidence)
    if _MYSQL_REFUSED.search(evidence):
        named.append("3306")
    reached = {*policy.service_ports, *(relay.port for relay in policy.relays)}
    hints = []
    for port, kind in _SERVICE_AT.items():
        if port not in reached and str(port) in named:
            name, keys = ("redis", "") if kind == "redis" else ("db", ", and its user, password and database")
            text = (
                f"Tests, programs and servers can have a throwaway server at port {port}, with no trust: "
                f'a person can add [services.{name}] to devtools.toml, with kind = "{kind}"{keys}.'
            )
            hints.append(Hint(HintKind.SERVICE, text))
    return hints


def _network(process: Process, evidence: str, takes_env: bool) -> list[Hint]:
    policy = process.paths.policy
    if policy.network:
        return []
    texts = []
    granted = {relay.port for relay in policy.relays}
    if _SOCKET_FILE.search(evidence):
        texts.append(
            "The sandbox has none of this machine's unix sockets. Use 127.0.0.1, with ports = [PORT]."
        )
    elif _REFUSED.search(evidence):
        named = [int(port) for port in dict.fromkeys(_PORT.findall(evidence)) if int(port) < 65536]
        wanted = [str(port) for port in named if port not in {*granted, *policy.service_ports}]
        if wanted or not named:
            texts.append(
                "A connection was refused: the sandbox cannot reach this machine's servers "
                f"without ports = [{', '.join(wanted[:3]) or 'PORT'}]."
            )
    elif granted and _RESET.search(evidence):
        texts.append(
            "A connection was reset, as happens when nothing listens on a granted port outside the sandbox."
        )
    if process.backend in _NEEDS_LOOPBACK and not policy.loopback and _denied_socket(evidence):
        who = _NEEDS_LOOPBACK[process.backend]
        texts.append(f"This sandbox shares the machine's loopback, so {who} loopback = true.")
    return [*(Hint(HintKind.NETWORK, text) for text in texts), *_offline(process, evidence, takes_env)]


def _offline(process: Process, evidence: str, takes_env: bool) -> list[Hint]:
    if not _OFFLINE.search(evidence):
        return []
    advice = service_hosts.advice(process.paths.policy, evidence, takes_env)
    service = [Hint(HintKind.SERVICE, advice)] if advice else []
    if service and service_hosts.names_one(evidence):
        return service
    if _HTTP_MOCK.search(evidence):  # a grant would send the call to the real service
        text = (
            "A call seems to have got past its mock, and failed as the sandbox has no network. "
            "Check that the mock covers its address and the HTTP library that makes it."
        )
        return [Hint(HintKind.FACT, text)]
    text = "The sandbox has no network. Mock the call. Only if it must reach the real host: network = true."
    return [*service, Hint(HintKind.NETWORK, text)]


def _denied_socket(evidence: str) -> bool:
    without_paths = _DENIED_PATH.sub("", evidence)
    return bool(_DENIED.search(without_paths) and _SOCKET_CALL.search(evidence))


def _secret_files(process: Process, evidence: str, use_env: str) -> list[Hint]:
    path = absent_files.needed(process.paths.policy, process.view.scan, evidence)
    if path is None:
        return []
    grant = f'reveal = ["{path}"]'
    if use_env and absent_files.is_env_file(path):
        return [
            Hint(HintKind.REVEAL, f"Absent in the sandbox: {path}. {use_env} For the file itself: {grant}.")
        ]
    return [Hint(HintKind.REVEAL, f"The sandbox hides {path}. If the code needs it: {grant}.")]


def _links(process: Process, evidence: str) -> list[Hint]:
    policy, scan = process.paths.policy, process.view.scan
    complaints = _complaints(evidence)
    if not complaints:
        return []
    links = outside_links.in_project(policy, scan) | outside_links.among_packages(policy, scan)
    for link, target in links.items():
        name = os.path.basename(link).removesuffix(".py")
        if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", complaints):
            text = (
                f'{link} is a link out of the project. The sandbox shows its target with read = ["{target}"].'
            )
            return [Hint(HintKind.READ, text)]
    return []


def _dead_links(process: Process) -> list[Hint]:
    links = outside_links.in_project(process.paths.policy, process.view.scan)
    if not links:
        return []
    text = (
        f"Links out of the project lead nowhere in the sandbox, unless `read` grants it: {few(list(links))}."
    )
    return [Hint(HintKind.FACT, text)]


def _complaints(evidence: str) -> str:
    """The lines which say that something is not there."""
    lines = [line[:1000] for line in evidence.split("\n")]
    is_about_access = re.compile(f"{absent_files.MISSING.pattern}|No module named|Permission denied|EACCES")
    return "\n".join(line for line in lines if is_about_access.search(line))


def _outside_paths(paths: SandboxPaths, evidence: str) -> list[Hint]:
    """Judged by the path alone: the caller must not learn whether it exists outside."""
    if in_home := _missing_in_home(paths, evidence):
        return [in_home]
    ours = (paths.root, paths.policy.root, paths.temp, paths.home, paths.cache)
    for path in _denied_paths(paths, evidence) + _MISSING_PATH.findall(evidence)[:20]:
        full = Path(paths.directory(path))
        shown = (*ours, *paths.policy.read, *_ALWAYS_THERE)
        if not is_system(full) and not any(full.is_relative_to(folder) for folder in shown):
            text = f"{path} lies outside the project, which the sandbox shows only with read = [FOLDER]."
            return [Hint(HintKind.READ, text)]
    return []


def _missing_in_home(paths: SandboxPaths, evidence: str) -> Hint | None:
    as_at_home = _complaints(evidence).replace(os.path.join(paths.cache, "xdg"), f"{paths.home}/.cache")
    found = re.search(rf"{re.escape(paths.home)}/([\w.@+/-]{{1,300}})", as_at_home)
    if not found:
        return None
    path = found[1].rstrip("./")
    if any(f"{path}/".startswith(f"{granted}/") for granted in paths.policy.home_links):
        return None
    text = f"The sandbox has a home folder of its own, without ~/{path}."
    folder = _HOME_PART.match(path)
    if not folder or hidden_reason(path, False):  # never advise a grant of keys
        return Hint(HintKind.FACT, text)
    return Hint(HintKind.READ, f'{text} If the real one has it: read = ["~/{folder[0]}"].')


def _denied_paths(paths: SandboxPaths, evidence: str) -> list[str]:
    """A sandbox with no mounts of its own denies what the others show as absent or read-only."""
    return _DENIED_PATH.findall(evidence)[:20] if paths.is_relocated else []


def _variables(paths: SandboxPaths, evidence: str, takes_env: bool) -> list[Hint]:
    for name in absent_files.missing_variables(paths.policy, evidence):
        if name in os.environ and name not in _SET_BY_US:
            step = f"Pass {name} in `env`. For the user's own value" if takes_env else f"For {name}"
            text = f'The sandbox passes on few environment variables. {step}: env = ["{name}"].'
            return [Hint(HintKind.ENV, text)]
    return []


def _limits(process: Process, evidence: str) -> list[Hint]:
    view = process.view
    texts = [
        f"Possibly: {limit_reached(reason, view.policy.limits).lower()}."
        for reason, sign in _LIMITS.items()
        if sign.search(evidence)
    ]
    if _OVERLAY.search(evidence) and view.is_throwaway and not view.is_copy:
        texts.append('The overlay view may be the cause. A person can set view = "copy" under [tests].')
    if _OUTSIDE_WRITE.search(evidence) and view.is_throwaway:
        texts.append(
            "In the sandbox only the project, the home folder and the temporary folders can be written."
        )
    if _APPLES_MKTEMP.search(evidence):
        texts.append('On macOS, mktemp ignores $TMPDIR unless it is told: use mktemp "$TMPDIR/tmp.XXXXXX".')
    if process.paths.is_relocated and "TS5083: Cannot read file" in evidence:
        texts.append(
            "ts-node may have followed a link in node_modules to the real project, which this sandbox does "
            'not show. Name its config: TS_NODE_PROJECT = "tsconfig.json" in `env`.'
        )
    if _denied_paths(process.paths, evidence):
        texts.append(
            "This sandbox runs in a copy of the project at another path. Only that copy (not its installed "
            "packages or git's objects), $HOME and $TMPDIR can be written: not /tmp by name."
        )
    return [Hint(HintKind.FACT, text) for text in texts]
