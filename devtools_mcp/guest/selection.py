"""Decides which tests a request names."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable

_MASK = re.compile(r"\[REDACTED[^\]]*\]")
# A request may name a test by the part of its id before one of these. xdist puts `@` before a group.
_SEPARATOR = re.compile(r"::|\[|/|@")
_MAX_COMPARED = 20_000
_MAX_CLOSE_NAMES = 6  # a test can be close under two names
_MAX_SUGGESTIONS = 3


class Wanted:
    """Test ids, classes, files or folders, and a part of a name. With neither, every test is wanted."""

    def __init__(self, ids: list[str], name: str) -> None:
        self._ids = set(ids)
        self._name = name.casefold()
        # An id that was shown with a secret masked stands for whatever the mask hid.
        self._masked_ids = [_MASK.split(test) for test in ids if _MASK.search(test)]

    def __contains__(self, test: str) -> bool:
        return self._has_id(test) and self._name in _without_folders(test).casefold()

    def close_to(self, tests: Iterable[str]) -> list[str]:
        """For a request that matched nothing: the tests that it may have meant."""
        sought = _last_name(self._name or min(self._ids, default=""))
        by_name: dict[str, str] = {}
        for test in tests:
            name = _last_name(test)
            without_parameters = test.partition("[")[0]
            by_name.setdefault(name, without_parameters)
            by_name.setdefault(re.sub("^test_?", "", name), without_parameters)
        names = list(by_name)[:_MAX_COMPARED]
        close = difflib.get_close_matches(sought, names, n=_MAX_CLOSE_NAMES, cutoff=0.5)
        if not close:
            close = names[:_MAX_CLOSE_NAMES]
        suggestions = dict.fromkeys(by_name[name] for name in close)
        return list(suggestions)[:_MAX_SUGGESTIONS]

    def _has_id(self, test: str) -> bool:
        if not self._ids or test in self._ids:
            return True
        parameters_start = test.find("[", test.find("::"))
        for separator in _SEPARATOR.finditer(test):
            in_parameters = 0 <= parameters_start < separator.start()
            if in_parameters and separator[0] != "@":  # there, `::` and `/` are only text
                continue
            if test[: separator.start()] in self._ids:
                return True
        return any(_fits_masked_id(test, parts) for parts in self._masked_ids)


def _fits_masked_id(test: str, parts: list[str]) -> bool:
    """`parts` are the pieces of an id between its masks."""
    if not test.startswith(parts[0]) or not test.endswith(parts[-1]):
        return False
    return all(part in test for part in parts)


def _without_folders(test: str) -> str:
    path, separator, rest = test.partition("::")
    return path.rpartition("/")[2] + separator + rest


def _last_name(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2].casefold()
