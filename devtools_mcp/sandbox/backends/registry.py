"""The backends, strongest first, and the choice between them."""

import importlib
import sys

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.sandbox.base import Sandbox, Unavailable
from devtools_mcp.sandbox.policy import Policy

# name -> platform -> class. Each is imported only when it is tried; `off` only when it is named.
BACKENDS = {
    "namespaces": {"linux": "namespaces:NamespacesSandbox"},
    "bubblewrap": {"linux": "bubblewrap:BubblewrapSandbox"},
    "landlock": {"linux": "landlock:LandlockSandbox"},
    "seatbelt": {"darwin": "seatbelt:SeatbeltSandbox"},
    "off": {
        "linux": "unconfined:UnconfinedSandbox",
        "darwin": "unconfined:UnconfinedSandbox",
        "win32": "windows:WindowsSandbox",
    },
}


def open_sandbox(policy: Policy) -> Sandbox:
    """A sandbox from the first backend that can set one up. Setting it up is the probe."""
    reasons = []
    for name in _candidates(policy.backend):
        try:
            return _backend_class(name)(policy)
        except Unavailable as reason:
            reasons.append(f"{name}: {reason}")
    raise _no_sandbox(policy.backend, reasons)


def import_likely() -> None:
    if sys.platform == "linux":
        for name in ("namespaces", "landlock"):
            _backend_class(name)


def _backend_class(name: str) -> type[Sandbox]:
    module_name, _, class_name = BACKENDS[name][sys.platform].partition(":")
    module = importlib.import_module(f"devtools_mcp.sandbox.backends.{module_name}")
    backend: type[Sandbox] = getattr(module, class_name)
    return backend


def _no_sandbox(choice: str, reasons: list[str]) -> DevtoolsError:
    from devtools_mcp.sandbox.advice import advice

    if reasons:
        why = "; ".join(reasons)
    elif choice == "auto":
        why = "there is none for this system"
    else:
        why = f"{choice} is not for this system"
    steps = [advice()]
    if choice != "auto":
        steps.append(f"Only `{choice}` was tried, as DEVTOOLS_SANDBOX or the user's config.toml asks.")
    elif sys.platform != "win32":
        steps.append("To run project code unconfined, a person can set DEVTOOLS_SANDBOX=off for the server.")
    return DevtoolsError(
        "no_sandbox",
        f"Project code is not run without a sandbox, and none works here ({why}).",
        " ".join(filter(None, steps)),
    )


def _candidates(choice: str) -> list[str]:
    if choice != "auto" and choice not in BACKENDS:
        raise DevtoolsError(
            "invalid_settings",
            f"There is no sandbox called `{choice[:40]}`.{did_you_mean(choice, BACKENDS)}",
            f"Set DEVTOOLS_SANDBOX, or `sandbox` in your config.toml, to: auto, {', '.join(BACKENDS)}.",
        )
    names = [name for name in BACKENDS if name != "off"] if choice == "auto" else [choice]
    return [name for name in names if sys.platform in BACKENDS[name]]
