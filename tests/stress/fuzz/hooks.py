"""Whatever hooks and their managers' settings hold, they get git, and are not shown the home folder."""

import dataclasses
import functools
import tempfile
from pathlib import Path

from devtools_mcp.commits.hooks import pre_commit
from devtools_mcp.commits.hooks.finding import Hooks
from devtools_mcp.commits.hooks.programs import toolchain_for
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.config import read_config
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.settings.repository import find_repository
from tests.stress.fuzz.projects import as_files, project_of
from tests.support import git, require

QUICK_INPUTS = 30
SEEDS = [
    as_files(files)
    for files in (
        {"pre-commit": "#!/bin/sh\n# why\nINSTALL_PYTHON='/nowhere/bin/python3'\nexec pre-commit run\n"},
        {".pre-commit-config.yaml": 'repos:\n- repo: "https://a.example/b"\n- {repo: local, entry: ruff}\n'},
        {"lefthook.yml": "pre-commit:\n  commands:\n    a: {run: npx eslint}\n"},
        {".lintstagedrc": {"*.js": ["prettier --write"]}},
    )
]
WORDS = [*b"/ .. ~ # ' \" \0 \xff \xff\xfe \r".split(b" "), b"\n", b"\nINSTALL_PYTHON=/", b"a" * 300]


@functools.cache
def empty_repository():
    folder = tempfile.TemporaryDirectory()
    git(root := Path(folder.name), "init")
    repository, program = find_repository(root), Path(require("git"))
    config = read_config(repository, program)
    return folder, Checkout(root, root / "state", repository, program, config, Policy(folder.name, ""))


def check(data):
    _, checkout = empty_repository()
    with project_of(data, SEEDS) as root:
        hooks = Hooks(root, sources=sorted(root.iterdir()))
        toolchain = toolchain_for(dataclasses.replace(checkout, root=root), hooks, "")
        pre_commit.find_installed(root)
    assert Path(toolchain.program).stem == "git"
    assert not any(Path.home().is_relative_to(shown) for shown in toolchain.read)
