"""The project's Django test runner, reporting as events."""

from __future__ import annotations

import sys
import unittest
from typing import Any

from django.conf import settings
from django.test.runner import DiscoverRunner
from django.test.utils import get_runner

from .unittest_results import Reporting, choose, out

_Theirs: Any = get_runner(settings)
if not issubclass(_Theirs, DiscoverRunner):
    out.emit("missing", message="A TEST_RUNNER that is built on Django's DiscoverRunner is not set")
    sys.exit(4)


class Runner(_Theirs):  # type: ignore[misc]
    def build_suite(self, *arguments: Any, **options: Any) -> Any:
        self.parallel = 1  # exceptions lose their frames on the way from another process
        return self.test_suite(choose(super().build_suite(*arguments, **options)))

    def get_resultclass(self) -> type:
        return type("Result", (Reporting, super().get_resultclass() or unittest.TextTestResult), {})
