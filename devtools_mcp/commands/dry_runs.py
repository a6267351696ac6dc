"""The record of an action's successful dry run, which allows one apply."""

import os
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.toolkit import pending
from devtools_mcp.workspace import state
from devtools_mcp.workspace.paths import display_path


@dataclass(frozen=True)
class DryRun:
    job_id: str
    definition: str  # a digest of the action as it was trusted
    fingerprint: str  # of the project before the run
    started_ns: int
    output: str  # redacted and cut, for the person who approves

    @property
    def expires(self) -> float:
        return self.started_ns / 1e9 + pending.LIFETIME_SECONDS


class DryRunRequired(DevtoolsError):
    def __init__(self, why: str) -> None:
        super().__init__(
            "dry_run_required", f"Nothing was applied: {why}.", "Call run_action without `confirm` first."
        )


class DryRuns:
    def __init__(self, project_state: Path, action: str) -> None:
        self._store = pending.PendingStore(project_state / "actions", DryRun, "dry run", DryRunRequired)
        self._key = os.fsencode(action).hex()  # names may differ only in case

    def save(self, dry_run: DryRun) -> None:
        self._store.save(self._key, dry_run)

    def discard(self) -> None:
        self._store.discard(self._key)

    def valid(self, root: Path, hide: list[str], definition: str) -> DryRun:
        """The last dry run, if it still speaks for this action on this project."""
        dry_run = self._store.load(self._key)
        if dry_run.definition != definition:
            raise DryRunRequired(
                "the action's settings changed after its dry run, or that had another `path`"
            )
        if dry_run.fingerprint != state.fingerprint(root, hide):
            edited = state.edited_since(root, hide, dry_run.started_ns)
            what = f"`{display_path(edited)}`" if edited else "the project"
            raise DryRunRequired(f"{what} changed after the dry run")
        return dry_run

    def use_up(self, job_id: str) -> None:
        dry_run = self._store.load(self._key)
        if dry_run.job_id != job_id:
            raise DryRunRequired("another dry run has replaced the one that was confirmed")
        self._store.use_up(self._key, dry_run)
