"""The packages that need no approval, kept beside the trust record and out of the agent's reach."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.model import Package
from devtools_mcp.settings.trust import trust_path
from devtools_mcp.storage import check_version, locked, private_folder, read_json, write_json

VERSION = 1


def key_of(package: Package) -> str:
    """The source and the hashes go in as a digest: one package can have a hundred wheels."""
    rest = json.dumps([package.source, sorted(package.hashes)]).encode()
    return f"{package.ecosystem} {package.label} {hashlib.sha256(rest).hexdigest()[:32]}"


def accepted_path(root: Path) -> Path:
    return trust_path(root).with_suffix(".packages.json")


def load_accepted(root: Path) -> set[str]:
    path = accepted_path(root)
    try:
        record = read_json(path)
        if record is None:
            return set()
        check_version(record["version"], VERSION, f"The list of accepted packages {path}")
        return set(record["packages"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DevtoolsError(
            "invalid_trust_record",
            f"The list of accepted packages {path} cannot be read: {error}.",
            "A person can delete that file. Every package then needs approval once.",
        ) from None


def accept(root: Path, keys: Iterable[str]) -> None:
    path = accepted_path(root)
    with locked(private_folder(path.parent) / "packages.lock"):
        write_json(path, {"version": VERSION, "packages": sorted(load_accepted(root).union(keys))})
