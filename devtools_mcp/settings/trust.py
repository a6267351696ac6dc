"""What a person has trusted, kept in their own folder, out of the agent's reach."""

import contextlib
import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.folders import config_folder, project_key
from devtools_mcp.settings.repository import main_checkout
from devtools_mcp.storage import check_version, private_folder, read_json, write_json

if TYPE_CHECKING:  # an install's worker comes here, and does without pydantic
    from devtools_mcp.settings.schema import Settings

TRUST_VERSION = 1

# A password is shown to the person as a digest. Each pattern stops where the password must end,
# so that no host or option can be hidden inside that digest.
_PASSWORDS = (
    re.compile(r"^(\w[\w+]*://[^:/?#@]*:)([^/?#]*)(?=@)"),
    re.compile(  # Go's MySQL form, which has no scheme
        r"(?i)^(?![\w+:]+://|\s*\w+\s*=|sqlite|file:|jdbc:)([^:]*:)(.*)"
        r"(?=@(?-i:(?:tcp[46]?|unix)(?:\([^)]*\))?)?/[^/?]*(?:\?.*)?$)"
    ),
    re.compile(r"(?i)(password=|pwd=)([^&; ]*)"),
)

# "grants", "programs" (its grants), "packages", "files", "actions.NAME" or "databases.NAME",
# each with the keys that were set.
Entries = dict[str, dict[str, Any]]


def entries_of(settings: "Settings") -> Entries:
    tables = {
        "grants": settings.grants,
        "programs": settings.programs.grants,
        "files": settings.files,
        **{f"actions.{name}": action for name, action in settings.actions.items()},
        **{f"databases.{name}": database for name, database in settings.databases.items()},
    }
    # Defaults are left out, so that records stay valid when a later release adds a key.
    dumped = {name: table.model_dump(exclude_defaults=True) for name, table in tables.items()}
    if settings.packages:  # even an empty table switches installs on
        dumped["packages"] = {"enabled": True, **settings.packages.model_dump(exclude_defaults=True)}
    return {name: _without_credentials(entry) for name, entry in dumped.items() if entry}


def trust_path(root: Path) -> Path:
    return _record_path(main_checkout(root))


def load_trusted(root: Path) -> Entries:
    path = trust_path(root)
    entries = _read(path)
    own_path = _record_path(root)
    if path != own_path:
        # A worktree keeps a copy of the restrictions, so that deleting its `.git` pointer lifts none.
        restrictions = _restrictions(entries)
        with contextlib.suppress(DevtoolsError):
            if restrictions != _read(own_path):
                _write(own_path, root, restrictions)
    return entries


def save_trusted(root: Path, entries: Entries) -> None:
    _write(trust_path(root), main_checkout(root), entries)


def _without_credentials(entry: dict[str, Any]) -> dict[str, Any]:
    """A password written into a URL is recorded as a digest."""

    def digest(match: re.Match[str]) -> str:
        return f"{match[1]}<{hashlib.sha256(match[2].encode()).hexdigest()[:16]}>"

    url_keys = [key for key, value in entry.items() if key.endswith("url") and isinstance(value, str)]
    for key in url_keys:
        for pattern in _PASSWORDS:
            entry[key] = pattern.sub(digest, entry[key])
    return entry


def _restrictions(entries: Entries) -> Entries:
    """Only the entries that narrow the agent's reach."""
    kept = {}
    for name, entry in entries.items():
        if name == "files":
            kept[name] = entry
        elif name.startswith("databases."):
            # With this extra key it equals no written entry, so it never counts as trust.
            kept[name] = {**entry, "restriction_only": True}
    return kept


def _record_path(checkout: Path) -> Path:
    return config_folder() / "trust" / f"{project_key(checkout)}.json"


def _read(path: Path) -> Entries:
    try:
        record = read_json(path)
        if record is None:
            return {}
        check_version(record["version"], TRUST_VERSION, f"The trust record {path}")
        return {str(name): dict(entry) for name, entry in record["entries"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        # Going on without it would lift the restrictions that it holds.
        raise DevtoolsError(
            "invalid_trust_record",
            f"The trust record {path} cannot be read: {error}.",
            "A person can delete that file and trust the project again.",
        ) from None


def _write(path: Path, checkout: Path, entries: Entries) -> None:
    private_folder(path.parent)
    write_json(path, {"version": TRUST_VERSION, "root": str(checkout), "entries": entries})
