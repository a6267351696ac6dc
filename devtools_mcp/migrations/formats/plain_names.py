"""Which of a folder's plain SQL files undo another, as far as their names tell."""

import re
from dataclasses import dataclass

_BACK = {"down", "rollback", "undo", "revert", "reverse", "downgrade", "backward", "backwards"}
_FORWARD = {"up", "do", "upgrade", "forward", "forwards", "apply", "deploy", "migrate"}
_VERSION = re.compile(r"[0-9]+(?:[._-][0-9]+(?![^._-]))*")


def version_of(name: str) -> list[int]:
    """`9_a` comes before `10_a`, and `2024-01-05_a` before `2024-02-01_a`."""
    version = _VERSION.match(name)
    return [int(part) for part in re.findall("[0-9]+", version[0])] if version else []


@dataclass(frozen=True)
class _Name:
    stem: str
    version: tuple[int, ...]
    words: tuple[str, ...]

    @classmethod
    def of(cls, stem: str) -> "_Name":
        rest = _VERSION.sub("", stem, count=1)
        rest = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", rest).lower().replace("roll_back", "rollback")
        return cls(stem, tuple(version_of(stem)), tuple(re.findall(r"[^\W_]+", rest)))

    def without(self, directions: set[str]) -> set[tuple[str, ...]]:
        """Its words without a first or last one that gives a direction."""
        forms = set()
        if self.words and self.words[0] in directions:
            forms.add(self.words[1:])
        if self.words and self.words[-1] in directions:
            forms.add(self.words[:-1])
        return forms

    def undoes(self, other: "_Name") -> bool:
        subjects = self.without(_BACK)
        if other.without(_BACK) and len(other.words) >= len(self.words):
            return False
        return () in subjects or bool(subjects & {other.words, *other.without(_FORWARD)})


@dataclass(frozen=True)
class Directions:
    rollbacks: set[str]  # only an undo runs these
    unclear: set[str]  # named like a rollback, beside another file of its number with an unrelated name
    lookalikes: set[str]  # named like a rollback, but with a number of its own, so it runs

    def undoes(self, rollback: str, migration: str) -> bool:
        back, forward = _Name.of(rollback), _Name.of(migration)
        return rollback in self.rollbacks and back.version == forward.version and back.undoes(forward)


def directions_of(stems: list[str]) -> Directions:
    by_version: dict[tuple[int, ...], list[_Name]] = {}
    for name in map(_Name.of, stems):
        by_version.setdefault(name.version, []).append(name)
    found = Directions(set(), set(), set())
    for names in by_version.values():
        for name in names:
            if not name.without(_BACK):
                continue
            others = [other for other in names if other is not name]
            is_marked = name.stem.lower().rpartition(".")[2] in _BACK  # as in `001_a.down.sql`
            if is_marked or any(name.undoes(other) for other in others):
                found.rollbacks.add(name.stem)
            elif all(other.undoes(name) for other in others):
                found.lookalikes.add(name.stem)
            else:
                found.unclear.add(name.stem)
    return found
