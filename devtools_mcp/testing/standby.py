"""A sandboxed interpreter that has imported pytest, and no project code, before the run is asked for.

It serves one run. Here we check that it was made for the same policy and interpreter; the guest
checks that nothing it imported has changed (guest/python/warm.py). Any doubt means a cold start.
"""

import contextlib
import importlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.redaction import Redactor
from devtools_mcp.sandbox import absent_files
from devtools_mcp.sandbox import process as sandboxed
from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.process import Process, Request
from devtools_mcp.services import for_tests
from devtools_mcp.storage import signature
from devtools_mcp.testing.runners import pytest
from devtools_mcp.testing.runners.registry import runner_named
from devtools_mcp.testing.runners.runner import Selection, Suite
from devtools_mcp.testing.spec import RunTestsSpec, TestStandbySpec
from devtools_mcp.testing.suites import find_suites
from devtools_mcp.toolchains.toolchain import Toolchain
from devtools_mcp.workspace.scan import scan

_READY_SECONDS = 10
_MARKER = "standby"  # a file in the cache folder: if it is gone or new, `clean` has removed the sandbox
_waiting: list[tuple[Process, object]] = []  # at most one, with what it was made for


@contextlib.contextmanager
def ready(spec: TestStandbySpec) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        # The run itself will report whatever goes wrong here.
        with contextlib.suppress(DevtoolsError, Unavailable, OSError):
            _prestart(stack, replace(spec, policy=for_tests.prepare(stack, spec.policy, spec.services)))
        with contextlib.suppress(DevtoolsError, OSError):
            _warm_up(spec)
        yield


def resume(policy: Policy, suite: Suite, toolchain: Toolchain, selection: Selection) -> Process | None:
    """The waiting interpreter, now running these tests. None if there is none that fits."""
    if not _waiting or suite.runner != "pytest":
        return None
    process, made_for = _waiting.pop()
    fits = made_for == _identity(policy, suite, toolchain)
    if fits and _gets_ready_silently(process):
        with contextlib.suppress(Unavailable):
            pytest.put_request(process.paths, suite, selection)
            process.resume()
            return process
    process.close()
    return None


def _gets_ready_silently(process: Process) -> bool:
    """The project must not change places under its imports, so we wait for them.

    If it prints anything, something may have failed for want of the project, such as a .pth file.
    """
    deadline = time.monotonic() + _READY_SECONDS
    while process.paths.get("warm") is None:
        if process.read(0.002) or not process.is_running or time.monotonic() > deadline:
            return False
    return process.is_running and not process.read(0)


def _prestart(stack: contextlib.ExitStack, spec: TestStandbySpec) -> None:
    """For the suite that ran last, or else the first that can have a standby."""
    root = Path(spec.policy.root)
    suites = [suite for suite in find_suites(root, spec.settings) if suite.runner == "pytest"]
    if not suites:
        return
    by_name = {suite.name: suite for suite in suites}
    suite = by_name.get(spec.suite, suites[0])
    python = pytest.toolchain(root, suite)
    request = Request(spec.policy, lambda paths: pytest.standby_command(paths, suite, python), python)
    if process := sandboxed.prestart(request, [suite.directory, *python.sources]):
        stack.enter_context(process)
        with contextlib.suppress(FileExistsError):
            Path(spec.policy.cache, _MARKER).touch(exist_ok=False)
        _waiting.append((process, _identity(spec.policy, suite, python)))


def _warm_up(spec: TestStandbySpec) -> None:
    """Import and compile what a run needs. This also helps the runners that have no standby."""
    job_module = RunTestsSpec.work.partition(":")[0]
    importlib.import_module(job_module)
    sandboxed.import_backends()
    Redactor([]).redact("1 passed, 1 failed: KeyError: token")  # its patterns are compiled when first needed
    root = Path(spec.policy.root)
    found = scan(str(root), spec.policy.hide, spec.policy.reveal)
    absent_files.tracked(str(root), found)  # may load a parser
    by_runner = {suite.runner: suite for suite in find_suites(root, spec.settings, spec.policy.hide)}
    for suite in by_runner.values():
        runner_named(suite.runner).toolchain(root, suite)


def _identity(policy: Policy, suite: Suite, toolchain: Toolchain) -> object:
    """What a standby was made for. Inodes count, as a mount keeps showing a folder that was replaced."""
    mounted = (policy.root, policy.cache, *policy.read, *toolchain.read)
    inodes = [os.stat(path).st_ino for path in mounted if os.path.exists(path)]
    has_cache = os.path.isdir(os.path.join(policy.cache, "shared"))
    return policy, suite, toolchain, inodes, has_cache, signature(Path(policy.cache, _MARKER))
