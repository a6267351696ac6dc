"""From the settings as written to the settings in force."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.schema import Database, Files, Grants, Programs, Reference, Settings
from devtools_mcp.settings.trust import Entries, entries_of

STAGING_READER = "STAGING_READONLY_DSN"
STAGING_MIGRATOR = "STAGING_MIGRATOR_DSN"


def in_force(root: Path, written: Settings, trusted: Entries) -> tuple[Settings, dict[str, str]]:
    """Drop untrusted entries and add trusted restrictions. Also says why each dropped entry is off."""
    off = {}
    for name, entry in entries_of(written).items():
        if name != "files" and trusted.get(name) != entry:  # [files] only narrows, so it needs no trust
            off[name] = "changed since it was trusted" if name in trusted else "not trusted yet"
    databases = {}
    for name, database in written.databases.items():
        if f"databases.{name}" not in off:
            databases[name] = database
        elif _needs_no_trust(root, database):
            del off[f"databases.{name}"]
            databases[name] = _restricted(root, name, database, trusted)
    if staging := _staging_from_environment(written):
        databases["staging"] = _restricted(root, "staging", staging, trusted)
    update = {
        "grants": Grants() if "grants" in off else written.grants,
        "programs": _programs(written.programs, is_off="programs" in off),
        "packages": None if "packages" in off else written.packages,
        "files": _narrowest(written.files, trusted.get("files", {})),
        "actions": {name: action for name, action in written.actions.items() if f"actions.{name}" not in off},
        "databases": databases,
    }
    return written.model_copy(update=update), off


def sqlite_file(root: Path, url: object) -> Path | None:
    """The real path of the file that a literal SQLite URL names."""
    if not isinstance(url, str):
        return None
    if url.lower().startswith("jdbc:sqlite:"):  # what follows is a path as it stands, or a file: URL
        path = url[len("jdbc:sqlite:") :]
        url = path if path.startswith("file:") else f"file:{quote(path, safe='/:?')}"
    scheme, _, rest = url.partition(":")
    scheme = scheme.lower()
    if scheme.partition("+")[0] not in ("sqlite", "sqlite3", "file"):
        return None
    path = unquote(rest.partition("?")[0])
    # sqlite:///a.db is relative, while file:///a.db is absolute.
    is_relative_form = path.startswith("///") and scheme != "file"
    path = path.removeprefix("///" if is_relative_form else "//")
    if "\0" in path:
        return None
    return Path(os.path.realpath(root / path))


def _programs(written: Programs, is_off: bool) -> Programs:
    return written.model_copy(update={"grants": Grants()}) if is_off else written


def _needs_no_trust(root: Path, database: Database) -> bool:
    """A SQLite file inside the project gives the agent nothing that it could not reach already."""
    file = sqlite_file(root, database.url)
    return (
        file is not None
        and file.is_relative_to(root)
        and database.approval != "never"
        and database.migrator_url in (None, database.url)
        and database.rehearsal_url is None
    )


def _staging_from_environment(written: Settings) -> Database | None:
    reader = Reference(env=STAGING_READER)
    taken = "staging" in written.databases or any(each.url == reader for each in written.databases.values())
    if taken or not variable(STAGING_READER):
        return None
    migrator = Reference(env=STAGING_MIGRATOR) if variable(STAGING_MIGRATOR) else None
    return Database(url=reader, migrator_url=migrator)


def _restricted(root: Path, name: str, database: Database, trusted: Entries) -> Database:
    """Add the restrictions that were trusted for this database, under this name or another."""
    url = database.model_dump(exclude_defaults=True)["url"]
    file = sqlite_file(root, url)
    hide, approval = list(database.hide), database.approval
    for entry_name, entry in trusted.items():
        same_file = file is not None and file == sqlite_file(root, entry.get("url"))
        if entry_name == f"databases.{name}" or entry.get("url") == url or same_file:
            hide += entry.get("hide", [])
            if entry.get("approval") == "always":
                approval = "always"
    return database.model_copy(update={"hide": list(dict.fromkeys(hide)), "approval": approval})


def _narrowest(written: Files, trusted: dict[str, Any]) -> Files:
    # Trusted patterns go last, where a `!pattern` that the agent added cannot undo them.
    kept = trusted.get("hide", [])
    hide = [pattern for pattern in written.hide if pattern not in kept] + kept
    roots = trusted.get("roots", [])
    if roots and written.roots:
        shared = [_inner(new, old) for new in written.roots for old in roots]
        if any(shared):
            roots = list(dict.fromkeys(filter(None, shared)))
    return written.model_copy(update={"hide": hide, "roots": roots or written.roots})


def _inner(one: str, other: str) -> str | None:
    """The folder that lies within the other, if either does. Both are read as the file tools read them."""
    one, other = (os.path.normpath(path.replace("\\", "/")) for path in (one, other))
    if Path(one).is_relative_to(other):
        return one
    return other if Path(other).is_relative_to(one) else None
