"""The record of an action's successful dry run, which allows one apply."""

import os
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.storage import locked, private_folder, read_json, write_json
from devtools_mcp.workspace import state
from devtools_mcp.workspace.paths import display_path

VERSION = 1
LIFETIME_SECONDS = 3600


@dataclass(frozen=True)
class DryRun:
    job_id: str
    definition: str  # a digest of the action as it was trusted
    fingerprint: str  # of the project before the run
    started_ns: int
    output: str  # redacted and cut, for the person who approves


class Stale(DevtoolsError):
    def __init__(self, why: str) -> None:
        super().__init__(
            "dry_run_required", f"Nothing was applied: {why}.", "Call run_action without `confirm` first."
        )


class DryRuns:
    """Kept on disk, so that a person's terminal can apply what the agent's server has tried."""

    def __init__(self, project_state: Path, action: str) -> None:
        self._folder = private_folder(project_state / "actions")
        self._path = self._folder / f"{os.fsencode(action).hex()}.json"  # names may differ only in case

    def save(self, dry_run: DryRun) -> None:
        with locked(self._folder / "lock"):
            write_json(self._path, {"version": VERSION, **asdict(dry_run)})

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def valid(self, root: Path, hide: list[str], definition: str) -> DryRun:
        """Raises Stale unless the last dry run still speaks for this action on this project."""
        dry_run = self._load()
        if dry_run.definition != definition:
            raise Stale("the action's settings changed after its dry run")
        if dry_run.fingerprint != state.fingerprint(root, hide):
            edited = state.edited_since(root, hide, dry_run.started_ns)
            raise Stale(
                f"{f'`{display_path(edited)}`' if edited else 'the project'} changed after the dry run"
            )
        return dry_run

    def use_up(self, job_id: str) -> None:
        """Of any number of callers, one succeeds."""
        with locked(self._folder / "lock"):
            if self._load().job_id != job_id:
                raise Stale("another dry run has replaced the one that was confirmed")
            self.discard()

    def _load(self) -> DryRun:
        try:
            stored = read_json(self._path)
            if stored is None:
                raise Stale("this action has no successful dry run that is still unused")
            if stored.pop("version") != VERSION:
                raise Stale("another version of devtools-mcp made the dry run")
            dry_run = DryRun(**stored)
            if not 0 <= time.time() - dry_run.started_ns / 1e9 < LIFETIME_SECONDS:
                raise Stale("the dry run is more than an hour old")
        except (OSError, ValueError, KeyError, TypeError):
            raise Stale("the record of the dry run is damaged") from None
        return dry_run
