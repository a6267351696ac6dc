"""Writes devtools.toml, and trusts what the person accepted while it was written."""

import hashlib
from typing import Any

from devtools_mcp.cli.init.needs import Need
from devtools_mcp.cli.init.propose import Proposal
from devtools_mcp.cli.init.survey import Survey
from devtools_mcp.editors.files import install_record
from devtools_mcp.editors.files.document import CannotEdit, Document
from devtools_mcp.editors.files.plan import Change, Plan
from devtools_mcp.editors.files.toml_text import TomlText
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.settings.schema import Settings
from devtools_mcp.settings.trust import entries_of, load_trusted, save_trusted

_HEAD = """\
# Settings for devtools-mcp. Commit this file; every key is optional.
# [grants], [actions] and [databases] widen what the agent can reach, so each stays
# off until a person has reviewed it with the `trust` command.

# Uncomment what you need:
# [tests]
# timeout_seconds = 300
# [files]
# hide = ["customers/**"]    # out of every tool's sight
# [grants]
# ports = [5432]             # ports on this machine that tests may reach
# reveal = [".env.test"]     # secret files that tests may read
"""


def want_settings(
    plan: Plan, written: Settings, found: Survey, sqlite: dict[str, Any] | None, accepted: list[Need]
) -> Settings:
    """Plan the file and return its settings. One that exists gets only what was accepted."""
    if not accepted and (plan.root / SETTINGS_FILE).exists():
        return written
    change = plan.open(SETTINGS_FILE)
    is_new = change.saved.text is None
    head = _HEAD.partition("# [grants]\n")[0] if any(need.entry == "grants" for need in accepted) else _HEAD
    head += _commented_out(found.uninstalled)
    document = TomlText(head if change.saved.text is None else change.saved.text)
    if _settings(document) != written:  # what an agent slipped in meanwhile would be trusted with the rest
        raise CannotEdit("it has changed since it was read")
    if is_new:
        _add_checks(document, found.checks)
        _add(document, "databases.dev", sqlite or {})
    else:
        change.ours = []
    for need in accepted:
        _add(document, need.entry, need.table)
    change.text = document.text
    earlier = (install_record.load(change.path) or install_record.InstallRecord()).facts
    if is_new or earlier.get("digest") == _digest(change.saved.text):
        names = {*([] if is_new else earlier.get("trusted", [])), *(need.entry for need in accepted)}
        change.record.facts = {"digest": _digest(change.text), "trusted": sorted(names)}
    settings = _settings(document)
    plan.add(change)
    return settings


def trust_accepted(plan: Plan, settings: Settings, accepted: list[Need]) -> list[str]:
    """From the settings as they were shown, whatever has happened to the file since."""
    if not accepted or SETTINGS_FILE in plan.left_alone:
        return []
    entries = entries_of(settings)
    names = list(dict.fromkeys(need.entry for need in accepted))
    save_trusted(plan.root, load_trusted(plan.root) | {name: entries[name] for name in names})
    return names


def remove_settings(plan: Plan) -> list[str]:
    """Plan to delete a devtools.toml that is as init wrote it. Returns the entries that init trusted."""
    try:
        change: Change = plan.open(SETTINGS_FILE)
        facts = (install_record.load(change.path) or install_record.InstallRecord()).facts
        if change.text is not None and facts.get("digest") == _digest(change.text):
            change.text = None
            plan.add(change)
            return list(facts.get("trusted", []))
        if change.text is not None:
            plan.notes.append(f"{SETTINGS_FILE} stays: it is not as an init on this machine wrote it.")
    except CannotEdit as why:
        plan.left_alone[SETTINGS_FILE] = str(why)
    return []


def _settings(document: Document) -> Settings:
    try:
        return Settings.model_validate(document.data)
    except ValueError:
        raise CannotEdit("it would not hold valid settings") from None


def _add_checks(document: Document, checks: dict[str, Proposal]) -> None:
    for name, check in checks.items():
        _add(document, f"checks.{name}", {key: value for key, value in check._asdict().items() if value})


def _commented_out(checks: dict[str, Proposal]) -> str:
    _add_checks(document := TomlText(""), checks)
    lines = "".join(f"# {line}\n" for line in document.text.splitlines() if line)
    return lines and f"\n# Uncomment each of these once its program is installed:\n{lines}"


def _add(document: Document, entry: str, table: dict[str, Any]) -> None:
    for key, value in table.items():
        keys = (*entry.split("."), key)
        if entry == "grants":
            document.append(keys, *value)
        else:
            document.put(keys, value)


def _digest(text: str | None) -> str:
    return hashlib.sha256((text or "").replace("\r\n", "\n").encode("utf-8", "replace")).hexdigest()
