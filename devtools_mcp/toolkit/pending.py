"""What a preview showed, kept so that only that can be applied: once, and within the hour."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.storage import check_version, locked, private_folder, read_json, write_json
from devtools_mcp.toolkit.json_types import fits

VERSION = 1
LIFETIME_SECONDS = 3600
_SWEEP_SECONDS = 24 * 3600  # until then, an expired record is told from one that never was


class Pending(Protocol):
    """A dataclass of JSON values."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def expires(self) -> float: ...


P = TypeVar("P", bound=Pending)


class PendingStore(Generic[P]):
    """Kept on disk, so that a person's terminal can apply what the agent's server has previewed."""

    def __init__(self, folder: Path, kind: type[P], noun: str, stale: Callable[[str], DevtoolsError]) -> None:
        """`stale` makes the error for a record that cannot be used, given the reason."""
        self._folder = folder
        self._kind = kind
        self._noun = noun
        self._stale = stale

    def save(self, key: str, record: P) -> None:
        with locked(private_folder(self._folder) / "lock"):
            self._sweep()
            write_json(self._path(key), {"version": VERSION, **asdict(record)})

    def load(self, key: str) -> P:
        try:
            record = self._read(key)
            seconds_left = record.expires - time.time() if record else 0
        except DevtoolsError:
            raise self._stale(f"another version of devtools-mcp made the {self._noun}") from None
        except (OSError, ValueError, KeyError, TypeError):
            raise self._stale(f"the {self._noun} is damaged") from None
        if record is None:
            raise self._stale(f"there is no such {self._noun}, or it was used already")
        if not 0 < seconds_left <= LIFETIME_SECONDS:
            raise self._stale(f"the {self._noun} has expired, as it is more than an hour old")
        return record

    def use_up(self, key: str, record: P) -> None:
        """Of any number of callers, one succeeds."""
        with locked(private_folder(self._folder) / "lock"):
            if self.load(key) != record:
                raise self._stale(f"another {self._noun} has replaced the one that was confirmed")
            self.discard(key)

    def discard(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def _read(self, key: str) -> P | None:
        stored = read_json(self._path(key))
        if stored is None:
            return None
        check_version(stored.pop("version"), VERSION, self._noun)
        if not fits(stored, self._kind):  # a `risks` of null, say, would need no approval
            raise ValueError("a field has the wrong type")
        return self._kind(**stored)

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"

    def _sweep(self) -> None:
        for path in self._folder.glob("*.json"):
            with contextlib.suppress(OSError):
                if path.stat().st_mtime < time.time() - _SWEEP_SECONDS:
                    path.unlink()


def needs_approval(setting: str, risks: list[str]) -> bool:
    """`setting` is an `approval` of devtools.toml."""
    return setting == "always" or (setting == "risky" and bool(risks))
