"""A sandboxed interpreter that has imported pytest, and no project code, before the run is asked for.

It serves one run. Here we check that it was made for the same policy and interpreter; the guest
checks that nothing it imported has changed (guest/python/warm.py). Any doubt means a cold start.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.backends.registry import open_sandbox
from devtools_mcp.sandbox.base import Sandbox, Unavailable
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.testing.runners import pytest
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.testing.suites import find_suites
from devtools_mcp.toolchains.toolchain import Toolchain

_held: list[tuple[Sandbox, object]] = []


@contextlib.contextmanager
def ready(spec: dict[str, Any]) -> Iterator[None]:
    """Hold a sandbox for the suite that `spec` names, or the first that can have one."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(DevtoolsError, Unavailable, OSError):  # the run itself will report it
            policy = Policy.from_json(spec["policy"])
            suites = [
                suite for suite in find_suites(Path(policy.root), spec["tests"]) if suite.runner == "pytest"
            ]
            for suite in sorted(suites, key=lambda suite: suite.name != spec["suite"])[:1]:
                toolchain = pytest.toolchain(Path(policy.root), suite)
                sandbox = stack.enter_context(
                    open_sandbox(with_toolchain(policy, toolchain, pytest.cached(suite)))
                )
                if sandbox.can_prestart:
                    pytest.prestart(sandbox, suite, toolchain)
                    _held.append((sandbox, _identity(sandbox.policy, suite, toolchain)))
                else:  # this backend has no standby; a worker that has started still saves some time
                    sandbox.close()
        yield


def take(policy: Policy, suite: Suite, toolchain: Toolchain) -> Sandbox | None:
    if not _held or suite.runner != "pytest":
        return None
    sandbox, identity = _held.pop()
    # Anything it printed may be about the project's absence, such as a .pth file that failed.
    if identity == _identity(policy, suite, toolchain) and sandbox.poll() is None and not sandbox.read(0):
        return sandbox
    sandbox.close()
    return None


def with_toolchain(policy: Policy, toolchain: Toolchain, cached: list[str]) -> Policy:
    return replace(policy, read=[*policy.read, *toolchain.read], cached=cached)


def _identity(policy: Policy, suite: Suite, toolchain: Toolchain) -> object:
    """A mount stays on the folder that it was made from, even after that is replaced."""
    folders = [
        os.stat(path).st_ino for path in (policy.root, policy.cache, *policy.read) if os.path.exists(path)
    ]
    return policy, suite, toolchain, folders, os.path.isdir(os.path.join(policy.cache, "shared"))
