"""Moves a finished stage into the project. Until an environment is exchanged, the old one is untouched."""

import contextlib
import hashlib
import os
import posixpath
import sys
from pathlib import Path

from devtools_mcp.changes.model import Entry, Version
from devtools_mcp.changes.project_files import ProjectFiles
from devtools_mcp.changes.store import ChangeStore
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import trees
from devtools_mcp.packages.model import Unsupported
from devtools_mcp.packages.originals import Originals
from devtools_mcp.packages.plans import Plan, digest_of, preview_required
from devtools_mcp.packages.stage import Stage
from devtools_mcp.storage import read_json, remove_tree


def state_of(originals: Originals, installed: set[tuple[str, str]]) -> str:
    """A digest of all that a preview went by."""
    files = {path: data and hashlib.sha256(data).hexdigest() for path, data in originals.seen.items()}
    return digest_of([sorted(files.items()), sorted(installed)])


def check_unchanged(stage: Stage, plan: Plan, installed: set[tuple[str, str]]) -> None:
    record = read_json(stage.folder / "read.json")
    if record is None:
        raise preview_required("what the preview downloaded has been removed")
    now = Originals(stage.job.root, stage.wish.top, stage.policy.hide)
    for path in record["paths"]:
        now.read(path)
    if state_of(now, installed) != plan.state:
        raise preview_required("a manifest, the lock file or the environment has changed since the preview")


def check_place(environment: Path) -> None:
    is_link = os.path.realpath(environment) != str(environment)
    if is_link or os.path.isfile(environment) or os.path.ismount(environment):
        raise Unsupported(f"{environment} is a link, a file or a mount point, so it cannot be replaced.")


def commit(stage: Stage, plan: Plan) -> None:
    """All or nothing, unless it is killed. That can leave the new environment beside the old manifests."""
    if sys.platform == "win32":
        raise NotImplementedError  # it has no view, so the tool is not offered
    from devtools_mcp.changes import transaction

    job = stage.job
    store = ChangeStore(job.state)
    pack = f"sets/{job.id}-manifests.pack"
    try:
        with contextlib.ExitStack() as tidying:
            pairs = [_bring_near(stage, path, tidying) for path in plan.environments]
            tidying.callback((store.folder / pack).unlink, missing_ok=True)
            with transaction.writing_alone(job.root, store) as files, contextlib.ExitStack() as undo:
                entries = _entries(stage, plan, files, store, pack)
                for near, place in pairs:
                    trees.exchange(near, place)
                    undo.callback(trees.exchange, near, place)
                if entries:
                    transaction.write(job.id, entries, files, store, "atomic")
                undo.pop_all()
    except OSError as error:
        raise DevtoolsError(
            "write_failed",
            f"The install could not be moved into the project ({error.strerror}), so that is as it was.",
            "Free some disk space or fix the permissions, then preview it again.",
        ) from None


def _bring_near(stage: Stage, path: str, tidying: contextlib.ExitStack) -> tuple[Path, Path]:
    staged, place = stage.tree / path, stage.originals.top / path
    check_place(staged)  # a script could have put a link there
    check_place(place)
    staged.mkdir(parents=True, exist_ok=True)
    tidying.callback(_take_away, place.parent / trees.ARRIVING, staged)
    return trees.bring_near(staged, place), place


def _take_away(old: Path, to: Path) -> None:
    """A rename is quick, and the stage is deleted once the result has been sent."""
    try:
        os.rename(old, to)
    except OSError:
        remove_tree(old)


def _entries(stage: Stage, plan: Plan, files: ProjectFiles, store: ChangeStore, pack: str) -> list[Entry]:
    entries = []
    with store.new_pack(pack) as packed:
        for name in plan.files:
            path = posixpath.join(stage.wish.top, name)
            data = (stage.files / name).read_bytes()
            before = files.version(path)
            after = Version(
                "file", before.mode if before else 0o644, len(data), hashlib.sha256(data).hexdigest()
            )
            entries.append(Entry(path, before, after, pack, packed.tell()))
            packed.write(data)
    return entries
