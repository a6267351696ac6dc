"""Says in plain words what an entry of devtools.toml would allow."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

from devtools_mcp.settings.effective import sqlite_file
from devtools_mcp.settings.schema import Packages

_APPROVAL = {
    "always": "a person approves every apply",
    "risky": "the agent applies by itself; a person approves only what is risky",
    "never": "the agent applies by itself, WITHOUT anyone's approval, even when data is lost",
}
_APPROVAL_FOR_A_FILE = {
    "always": "a person approves every apply",
    "risky": "a person approves only what is risky",
    "never": "an apply goes ahead WITHOUT anyone's approval, even when data is lost",
}
_DATABASE_USES = {
    "url": "the agent may read the schema and rows of",
    "migrator_url": "migrations may write to",
    "rehearsal_url": "rehearsals may create and drop copies on",
}
_WHO_GETS = {
    ("read", "env", "reveal"): "tests, checks, git hooks, migrations, programs and servers",
    ("keep", "delete"): "tests",
    ("ports", "network", "loopback"): "tests, checks and git hooks",
}
# These keys get a sentence. Any other is shown as it is, so that nothing is trusted unseen.
_EXPLAINED_KEYS = {"argv", "apply_argv", "grants", "hide", "approval", *_DATABASE_USES}


def describe(name: str, entry: dict[str, Any], root: Path) -> list[str]:
    """One line for each thing that `entry`, from settings.trust.entries_of, allows or restricts."""
    table = name.partition(".")[0]
    if table == "grants":
        return _shared_grants(entry, root)
    if table == "programs":
        return _grants(entry, root, "any programs and servers that the agent runs")
    if table == "packages":
        return _packages(entry)
    if table == "files":
        return _files(entry)
    lines = _action(entry, root) if table == "actions" else _database(entry)
    for key, value in entry.items():
        if key not in _EXPLAINED_KEYS:
            lines.append(f"{key} = {_quoted(value)}")
    lines.append(
        _APPROVAL[entry.get("approval", "risky")] if table == "actions" else _who_migrates(entry, root)
    )
    return lines


def _who_migrates(entry: dict[str, Any], root: Path) -> str:
    """A SQLite file needs no write credential, and a variable or a secret may turn out to name one."""
    approval = entry.get("approval", "risky")
    if "migrator_url" in entry or sqlite_file(root, entry.get("url")):
        return _APPROVAL[approval]
    cannot = "the agent cannot apply migrations, as there is no migrator_url"
    if isinstance(entry.get("url"), str):
        return cannot
    return f"{cannot}; only a SQLite file needs none, and there {_APPROVAL_FOR_A_FILE[approval]}"


def _packages(entry: dict[str, Any]) -> list[str]:
    approval = {
        "always": "a person approves every install",
        "risky": "what the lock files and requirements hold now is accepted; a person approves anything else",
        "never": "the agent installs ANY package of those registries, WITHOUT anyone's approval",
    }
    days = entry.get("min_age_days", Packages().min_age_days)
    lines = ["the agent may install packages from the registries of your own package-manager settings"]
    lines += [f"packages may also come from {_quoted(url)}" for url in entry.get("registries", [])]
    lines.append(approval[entry.get("approval", "risky")])
    lines.append(f"a new version must be {days} days old" if days else "a new version may be of ANY age")
    if "timeout_seconds" in entry:
        lines.append(f"timeout_seconds = {entry['timeout_seconds']}")
    return lines


def _files(entry: dict[str, Any]) -> list[str]:
    lines = []
    for pattern in entry.get("hide", []):
        lines.append(f"{_quoted(pattern)} stays hidden from every tool and from tests")
    for folder in entry.get("roots", []):
        lines.append(f"the file tools see {_quoted(folder)}, and only such folders")
    return lines


def _shared_grants(grants: dict[str, Any], root: Path) -> list[str]:
    """Each key of [grants] names all that get it."""
    lines = []
    for keys, who in _WHO_GETS.items():
        lines += _grants({key: grants[key] for key in keys if key in grants}, root, who)
    return lines


def _grants(grants: dict[str, Any], root: Path, who: str) -> list[str]:
    lines = []
    for port in grants.get("ports", []):
        lines.append(f"{who} may connect to port {port} on this machine")
    for path in grants.get("read", []):
        real = os.path.realpath(os.path.normpath(root / os.path.expanduser(path)))
        lines.append(f"{who} may read everything in {_quoted(real)}")
    for pattern in grants.get("keep", []):
        lines.append(_keep(pattern, who, grants.get("delete", False)))
    for name in grants.get("env", []):
        lines.append(f"{who} get the value of {name}, from the keyring or the environment")
    for pattern in grants.get("reveal", []):
        lines.append(f"{who} may read the secret file {_quoted(pattern)}")
    if grants.get("network"):
        lines.append(f"{who} may use the WHOLE NETWORK, and so can send anything that they can read")
    if grants.get("loopback"):
        lines.append(f"{who} may reach EVERY local port on macOS, and send UDP ANYWHERE under Landlock")
    return lines


def _keep(pattern: str, who: str, may_delete: bool) -> str:
    from devtools_mcp.changes.keep import why_never_kept

    if reason := why_never_kept(pattern):
        return f"REFUSED, and nothing will be written there: keep = {_quoted(pattern)} ({reason})"
    return f"{who} may write {'and DELETE ' if may_delete else ''}{_quoted(pattern)} in the project, for good"


def _action(entry: dict[str, Any], root: Path) -> list[str]:
    return [
        f"the dry run is: {_one_line(shlex.join(entry['argv']))}",
        f"the apply is: {_one_line(shlex.join(entry['apply_argv']))}",
        "the agent can edit the project code that these run",
        *_grants(entry.get("grants", {}), root, "its applies"),
    ]


def _database(entry: dict[str, Any]) -> list[str]:
    lines = []
    for key, use in _DATABASE_USES.items():
        if key in entry:
            lines.append(f"{use} {_source(entry[key])}")
    for name in entry.get("hide", []):
        lines.append(f"{_quoted(name)} stays hidden from queries and rehearsals")
    return lines


def _source(source: str | dict[str, str]) -> str:
    if isinstance(source, str):
        return _quoted(source)
    if "env" in source:
        return f"the database in the variable {_quoted(source['env'])}"
    return f"the database in the secret {_quoted(source.get('secret', ''))}"


def _quoted(value: object) -> str:
    """The agent may have written the value. Once escaped, it can neither fake a line nor hide one."""
    return json.dumps(value)


def _one_line(text: str) -> str:
    return text if text.isascii() and text.isprintable() else json.dumps(text)
