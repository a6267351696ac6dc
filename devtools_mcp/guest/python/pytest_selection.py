"""Picks the tests that the request names, and keeps a part of the suite from being judged as the whole."""

from __future__ import annotations

import os
from typing import Any

import pytest

from .. import events
from ..selection import Wanted
from .pytest_failures import Wrapper
from .pytest_ids import id_of

_FILTERS = ("-m", "-k", "--deselect")

_request = events.request()


class Selector:
    def __init__(self, config: Any, out: events.Events) -> None:
        self._config = config
        self._out = out

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        if _request["ids"] or _request["name"]:
            self._deselect_others(items)
        named = list(items)
        yield
        has_own_filter = _request["has_expression"] or any(
            word.startswith(_FILTERS) for word in _request["args"]
        )
        if _request["ids"] and not has_own_filter and len(items) < len(named):
            items += self._named_but_deselected(named, items)

    def pytest_sessionstart(self) -> None:
        """pytest-cov would fail any part of the suite for what the rest covers."""
        options = getattr(self._config.pluginmanager.getplugin("_cov"), "options", None)
        is_asked_for = any(word.startswith("--cov-fail-under") for word in _request["args"])
        if options and options.cov_fail_under and _request["partial"] and not is_asked_for:
            options.cov_fail_under = 0
            self._out.emit("note", text="The coverage threshold is checked only when the whole suite runs.")

    def _deselect_others(self, items: list[Any]) -> None:
        ids = [*_request["ids"], *self._further_paths()] if _request["ids"] else []
        wanted = Wanted(ids, _request["name"])
        selected = []
        deselected = []
        for item in items:
            if self._id(item) in wanted:
                selected.append(item)
            else:
                deselected.append(item)
        if not selected:
            self._out.emit("near", ids=wanted.close_to(map(self._id, items)))
        self._config.hook.pytest_deselected(items=deselected)
        items[:] = selected

    def _further_paths(self) -> list[str]:
        """Those among `args` that could have been an option's value. pytest knows that they are not."""
        ids = []
        for word in set(self._config.args).intersection(_request["args"]):
            path, separator, rest = word.partition("::")
            ids.append(os.path.relpath(path, _request["root"]).replace(os.sep, "/") + separator + rest)
        return ids

    def _named_but_deselected(self, named: list[Any], left: list[Any]) -> list[Any]:
        """The tests of each id of which the project's settings, such as `-m "not slow"`, have left none."""
        covered = {name for item in left for name in self._names_of(item)}
        lost = {test for test in _request["ids"] if "::" in test and test not in covered}
        return [item for item in named if not lost.isdisjoint(self._names_of(item))]

    def _names_of(self, item: Any) -> list[str]:
        """Its id, that without its parameters, and those of its classes."""
        test = self._id(item)
        path, _, rest = test.partition("::")
        names = rest.partition("[")[0].split("::")
        return [test, *("::".join([path, *names[:count]]) for count in range(1, len(names) + 1))]

    def _id(self, item: Any) -> str:
        return id_of(self._config, item.nodeid)
