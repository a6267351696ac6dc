"""A preview and its confirm against the bare command, from a registry on loopback with warm caches."""

import os
import subprocess
import time
from pathlib import Path
from unittest import mock

from benchmarks.harness import Figure, finished, interleaved, server
from devtools_mcp.storage import remove_tree
from tests.packages.machine import own_environment, use
from tests.packages.projects import MANAGERS, NODE, make
from tests.packages.registry import BACKEND, Registry

PACKAGES = 40
FILES_EACH = 50
PAUSE_SECONDS = 0.5  # for the last round's worker to tidy up
BARE = {
    "uv": ["uv sync"],
    "pip": ["python3 -m venv .venv", ".venv/bin/pip install -r requirements.txt"],
    "npm": ["npm install"],
    "pnpm": ["pnpm install"],
}


def run(folder: Path) -> list[Figure]:
    registry = Registry()
    registry.publish_wheel("backend", "1.0.0", files={"backend/__init__.py": BACKEND})
    names = [f"package{number}" for number in range(PACKAGES)]
    for name in names:
        files = {f"{name}/part{number}.py": "value = 1\n" * 200 for number in range(FILES_EACH)}
        registry.publish(name, "1.0.0", files=files)
    home = folder / "home"
    use(home, registry)
    env = own_environment(home) | {"HOME": str(home), "XDG_CONFIG_HOME": str(home / ".config")}
    try:
        with mock.patch.dict(os.environ, env, clear=True):
            return [_fresh_clone(folder / manager, manager, names) for manager in MANAGERS]
    finally:
        registry.close()


def _fresh_clone(root: Path, manager: str, names: list[str]) -> Figure:
    make(root, manager, names)

    def clear() -> None:
        remove_tree(root / ("node_modules" if manager in NODE else ".venv"))
        time.sleep(PAUSE_SECONDS)

    def theirs() -> None:
        for command in BARE[manager]:
            subprocess.run(command.split(), cwd=root, capture_output=True, check=True)

    with server(root) as client:

        def ours() -> None:
            assert finished(client, "install_packages")["packages_count"] >= PACKAGES
            assert finished(client, "install_packages", confirm=True)["applied"]

        seconds, bare = interleaved(ours, theirs, before=clear, rounds=3)
    work = f"Installing {PACKAGES} packages in a fresh clone: {manager}"
    return Figure(work, f"`{BARE[manager][-1]}`", seconds, bare, "s", "1.5x + 1 s", seconds <= 1.5 * bare + 1)
