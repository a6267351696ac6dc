"""The project's Django test runner, reporting as events."""

from __future__ import annotations

import sys
import unittest
from typing import Any

from django.conf import settings
from django.test.runner import DiscoverRunner
from django.test.utils import get_runner

from .. import events
from .unittest_results import Reporting, choose, out

_ProjectRunner: Any = get_runner(settings)
if not issubclass(_ProjectRunner, DiscoverRunner):
    out.emit("missing", message="A TEST_RUNNER that is built on Django's DiscoverRunner is not set")
    sys.exit(events.EXIT_MISSING)


class ReportingRunner(_ProjectRunner):  # type: ignore[misc]
    def build_suite(self, *arguments: Any, **options: Any) -> Any:
        self.parallel = 1  # exceptions lose their frames on the way from another process
        discovered = super().build_suite(*arguments, **options)
        return self.test_suite(choose(discovered))

    def get_resultclass(self) -> type:
        project_class = super().get_resultclass() or unittest.TextTestResult
        return type("Result", (Reporting, project_class), {})
