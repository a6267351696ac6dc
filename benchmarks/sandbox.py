"""A cold sandbox on an empty command, against Anthropic's sandbox runtime (`srt`). Linux only.

srt needs Node, bubblewrap, socat and ripgrep.
"""

import functools
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import DOWNLOADS, Figure, interleaved
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.process import open_process

SRT_VERSION = "0.0.78"
BACKENDS = ("namespaces", "bubblewrap", "landlock")


def run(folder: Path) -> list[Figure]:
    if sys.platform != "linux":
        return []
    root, settings = folder / "project", folder / "srt.json"
    root.mkdir()
    rules = {
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
    }
    settings.write_text(json.dumps(rules))
    argv = [_srt(), "--settings", settings, "/bin/true"]

    def sandboxed(backend: str) -> None:
        with open_process(Policy(str(root), str(folder / "cache"), backend)) as process:
            process.start(Command(["/bin/true"]))
            assert process.wait(print).exit_code == 0
            assert not list(process.view.changes())

    theirs, *ours = interleaved(
        lambda: subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, check=True),
        *(functools.partial(sandboxed, backend) for backend in BACKENDS),
    )
    return [
        Figure.ratio(
            f"An empty command in a cold sandbox: {backend}", f"srt {SRT_VERSION}", seconds, theirs, 0.25
        )
        for backend, seconds in zip(BACKENDS, ours, strict=True)
    ]


def _srt() -> Path:
    prefix = DOWNLOADS / f"srt-{SRT_VERSION}"
    if not (program := prefix / "node_modules" / ".bin" / "srt").exists():
        quiet = ["--silent", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
        package = f"@anthropic-ai/sandbox-runtime@{SRT_VERSION}"
        subprocess.run(["npm", "install", "--prefix", prefix, *quiet, package], check=True)
    return program
