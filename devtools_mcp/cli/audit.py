"""devtools-mcp audit"""

from argparse import ArgumentParser, Namespace
from collections import deque
from typing import Any

from devtools_mcp.cli.output import add_json_option, say, say_json, say_table

_DETAILS = ("status", "passed", "applied", "deleted")
_TIME_LENGTH = len("2000-01-01T00:00:00")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-n", "--last", type=int, default=50, metavar="N", help="how many calls (50; 0 for all)"
    )
    parser.add_argument("--tool", default="", help="only calls of this tool")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.dispatch.audit import AuditLog
    from devtools_mcp.settings.project import project_state
    from devtools_mcp.settings.root import find_root

    log = AuditLog(project_state(find_root(options.root)))
    latest: deque[dict[str, Any]] = deque(maxlen=options.last if options.last > 0 else None)
    for entry in log.entries():
        if not options.tool or entry.get("tool") == options.tool:
            latest.append(entry)
    entries = list(latest)
    if options.json:
        say_json({"path": str(log.path), "entries": entries})
    elif entries:
        say_table(("time (UTC)", "client", "tool", "arguments", "outcome", "ms"), map(_row, entries))
    else:
        say(f"No calls in {log.path}.")
    return 0


def _row(entry: dict[str, Any]) -> list[object]:
    arguments = " ".join(f"{name}={value}" for name, value in entry.get("arguments", {}).items())
    outcome = str(entry.get("outcome"))
    for key in _DETAILS:
        if key in entry:
            outcome += f" {key}={entry[key]}"
    time = str(entry.get("time"))[:_TIME_LENGTH].replace("T", " ")
    return [time, entry.get("client"), entry.get("tool"), arguments, outcome, entry.get("duration_ms")]
