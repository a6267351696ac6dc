"""What each backend promises. Results, the table in docs/sandbox.md and the contract suite all read this."""

import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Guarantee(NamedTuple):
    promise: str
    lack: str  # completes "This sandbox lacks: "


GUARANTEES = {
    "reads": Guarantee("The home folder and other outside files cannot be read", "limits on reading files"),
    "secrets": Guarantee("The project's secret and hidden files are absent", "hiding of secret files"),
    "writes": Guarantee(
        "No write to the project or other folders lasts, beyond `keep`", "limits on writing files"
    ),
    "network": Guarantee("No connection leaves this machine", "a closed network"),
    "ports": Guarantee("This machine's servers are out of reach, beyond `ports`", "limits on local ports"),
    "sockets": Guarantee("This machine's unix sockets are out of reach", "limits on unix sockets"),
    "environment": Guarantee("Only allow-listed variables are passed on", "a clean environment"),
    "processes": Guarantee(
        "Other processes cannot be signalled, nor their environment read", "protection of other processes"
    ),
    "cleanup": Guarantee("No process outlives the run", "a sure end to daemons that clear their environment"),
    "caps": Guarantee("Time, memory, processes and output are capped", "caps"),
    "disk": Guarantee("Disk use is capped", "a cap on writes outside its own folders"),
    "privacy": Guarantee(
        "Loopback, shared memory and the process list are its own, and outside paths do not exist",
        "a private loopback, shared memory and process list",
    ),
}

_UNCONFINED = ("reads", "secrets", "writes", "network", "ports", "sockets", "processes", "disk", "privacy")

# The guarantees that each backend does not give.
MISSING: dict[str, tuple[str, ...]] = {
    "namespaces": (),
    "bubblewrap": (),
    "landlock": ("privacy",),
    "seatbelt": ("cleanup", "privacy"),
    "off": _UNCONFINED,
}

# What a backend always lacks is on every result, so a result's text says it briefly.
_BRIEFLY = {
    "landlock": "no private loopback, shm or pids",
    "seatbelt": "daemons may survive; no private loopback, shm or pids",
}

RUN_ON = {
    "namespaces": "Linux x86_64",
    "bubblewrap": "Linux x86_64",
    "landlock": "Linux x86_64",
    "seatbelt": "**untested**",
    "off": "Linux x86_64; **untested** on macOS and Windows",
}


def missing(backend: str, platform: str = sys.platform) -> tuple[str, ...]:
    # Linux has subreapers and Windows has jobs; elsewhere a daemon is known only by its environment.
    if backend == "off" and platform not in ("linux", "win32"):
        return (*MISSING[backend], "cleanup")
    return MISSING[backend]


def lacks(backend: str, also: Sequence[str] = ()) -> list[str]:
    """For a result. `also` names what this machine or this run's grants take away."""
    lacking = {*missing(backend), *also}
    return [guarantee.lack for name, guarantee in GUARANTEES.items() if name in lacking]


def notes(lacking: Iterable[str]) -> list[str]:
    listed = "; ".join(dict.fromkeys(lacking))
    return [f"This sandbox lacks: {listed}."] if listed else []


def standing_notes() -> dict[str, str]:
    """The note that a backend gives on every run, and its brief form."""
    return {notes(lacks(backend))[0]: brief for backend, brief in _BRIEFLY.items()}


def table() -> str:
    """For docs/sandbox.md."""
    header = ["Guarantee", *(f"`{backend}`" for backend in MISSING)]
    rows = [header, ["---"] * len(header)]
    for name, guarantee in GUARANTEES.items():
        rows.append([guarantee.promise, *(_cell(backend, name) for backend in MISSING)])
    rows.append(["The contract suite has run on it", *(RUN_ON[backend] for backend in MISSING)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _cell(backend: str, name: str) -> str:
    if name in MISSING[backend]:
        return "**no**"
    return "not on macOS" if name in missing(backend, "darwin") else "yes"


if __name__ == "__main__":
    print(table(), end="")
