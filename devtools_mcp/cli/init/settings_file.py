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
# [grants], [packages], [actions] and [databases] widen what the agent can reach, so
# each stays off until a person has reviewed it with the `trust` command.
# A SQLite file inside the project needs no review.

# Uncomment what you need:
# [tests]
# timeout_seconds = 300
# [files]
# hide = ["customers/**"]    # out of every tool's sight
"""
_VARIABLES_EXAMPLE = """\
# [{table}.env]
# LOG_LEVEL = "debug"        # plain variables for {users}
"""
_GRANTS_EXAMPLE = """\
# [grants]
# ports = [5432]             # ports on this machine that tests, checks and git hooks may reach
# reveal = [".env.test"]     # secret files that tests, programs and other project code may read
"""


def want_settings(
    plan: Plan, written: Settings, found: Survey, sqlite: dict[str, Any] | None, accepted: list[Need]
) -> Settings:
    """Plan the file and return its settings. One that exists gets only what was accepted."""
    if not accepted and (plan.root / SETTINGS_FILE).exists():
        return written
    change = plan.open(SETTINGS_FILE)
    old_text = change.saved.text
    is_new = old_text is None
    document = TomlText(_comments(found, accepted) if old_text is None else old_text)
    if _settings(document) != written:  # what an agent slipped in meanwhile would be trusted with the rest
        raise CannotEdit("it has changed since it was read")
    if is_new:
        _add_checks(document, found.checks)
        _add(document, "databases.dev", sqlite or {})
        for name, service in found.services.items():
            if not service.obstacle:
                _add(document, f"services.{name}", service.table)
        _add(document, "tests.env", found.variables.tests)
        _add(document, "programs.env", found.variables.programs)
    else:
        change.ours = []  # so that a diff shows none of the values that were there
    for need in accepted:
        _add(document, need.entry, need.table)
    change.text = document.text

    # While only init has written the file, record that, so that --remove may delete it.
    earlier = _recorded_facts(change)
    if is_new or earlier.get("digest") == _digest(old_text):
        trusted = {need.entry for need in accepted}
        if not is_new:
            trusted.update(earlier.get("trusted", []))
        change.record.facts = {"digest": _digest(change.text), "trusted": sorted(trusted)}
    settings = _settings(document)
    plan.add(change)
    return settings


def trust_accepted(plan: Plan, settings: Settings, accepted: list[Need]) -> list[str]:
    """From the settings as they were shown, whatever has happened to the file since."""
    if not accepted or SETTINGS_FILE in plan.left_alone:
        return []
    entries = entries_of(settings)
    names = list(dict.fromkeys(need.entry for need in accepted))
    newly_trusted = {name: entries[name] for name in names}
    save_trusted(plan.root, load_trusted(plan.root) | newly_trusted)
    return names


def remove_settings(plan: Plan) -> list[str]:
    """Plan to delete a devtools.toml that is as init wrote it. Returns the entries that init trusted."""
    try:
        change = plan.open(SETTINGS_FILE)
        facts = _recorded_facts(change)
        if change.text is not None and facts.get("digest") == _digest(change.text):
            change.text = None
            plan.add(change)
            return list(facts.get("trusted", []))
        if change.text is not None:
            plan.notes.append(f"{SETTINGS_FILE} stays: it is not as an init on this machine wrote it.")
    except CannotEdit as why:
        plan.left_alone[SETTINGS_FILE] = str(why)
    return []


def _recorded_facts(change: Change) -> dict[str, Any]:
    record = install_record.load(change.path)
    return record.facts if record else {}


def _settings(document: Document) -> Settings:
    try:
        return Settings.model_validate(document.data)
    except ValueError:
        raise CannotEdit("it would not hold valid settings") from None


def _add_checks(document: Document, checks: dict[str, Proposal]) -> None:
    for name, check in checks.items():
        table = {key: value for key, value in check._asdict().items() if value}
        _add(document, f"checks.{name}", table)


def _comments(found: Survey, accepted: list[Need]) -> str:
    """The comments that a new file starts with."""
    text = _HEAD
    if not found.variables.tests:
        text += _VARIABLES_EXAMPLE.format(table="tests", users="tests and checks")
    if not found.variables.programs:
        text += _VARIABLES_EXAMPLE.format(table="programs", users="programs and servers")
    if not any(need.entry == "grants" for need in accepted):  # uncommenting a second [grants] would break it
        text += _GRANTS_EXAMPLE
    if found.uninstalled:
        checks = TomlText("")
        _add_checks(checks, found.uninstalled)
        text += "\n# Uncomment each of these once its program is installed:\n"
        text += "".join(f"# {line}\n" for line in checks.text.splitlines() if line)
    return text


def _add(document: Document, entry: str, table: dict[str, Any]) -> None:
    for key, value in table.items():
        keys = (*entry.split("."), key)
        if entry == "grants" and isinstance(value, list):  # it may have members already
            document.append(keys, *value)
        else:
            document.put(keys, value)


def _digest(text: str | None) -> str:
    normalized = (text or "").replace("\r\n", "\n")  # git may change the line ends
    return hashlib.sha256(normalized.encode("utf-8", "replace")).hexdigest()
