"""Which test lies in which file of a Go module. `go test` names only the package."""

import os
import posixpath
import re
from collections.abc import Iterator

from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.testing.runners.places import source_of
from devtools_mcp.workspace.skip_lists import is_skipped_by_go
from devtools_mcp.workspace.walk import walk_shallow

_TEST = re.compile(r"(?m)^func ((?:Test|Example|Fuzz)(?![a-z])\w*) ?\((?!\w+ \*testing\.M\))")
_MAX_PACKAGES = 5000


class Module:
    def __init__(self, sandbox: SandboxPaths, directory: str) -> None:
        self.directory = directory
        self._sandbox = sandbox
        self._tests: dict[str, dict[str, str]] = {}
        self._top, self._path = _find_module(sandbox, directory)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(os.path.join(self._sandbox.policy.root, path))

    def folder_of(self, package: str) -> str:
        below = package.removeprefix(self._path).strip("/") if self._path else ""
        folder = posixpath.join(self._top, below).rstrip("/")
        return folder if ".." not in folder.split("/") and self.is_folder(folder) else self.directory

    def tests_in(self, folder: str) -> dict[str, str]:
        """Each top-level test of a package, with its file."""
        if folder not in self._tests:
            names = sorted(os.listdir(os.path.join(self._sandbox.policy.root, folder)))
            files = [posixpath.join(folder, name) for name in names if name.endswith("_test.go")]
            self._tests[folder] = {}
            for file in files:
                for name in _TEST.findall(source_of(self._sandbox, file)):
                    self._tests[folder][name] = file
        return self._tests[folder]

    def id_of(self, folder: str, name: str) -> str:
        tests = self.tests_in(folder)
        any_file = next(iter(tests.values()), folder or "go.mod")
        file = tests.get(name.partition("/")[0], any_file)
        return f"{file}::{name}"

    def names_for(self, test: str) -> list[str]:
        """The tests that an id, a file or a folder stands for. Any other file stands for its package."""
        path, _, name = test.partition("::")
        if name:
            return [name]
        if self.is_folder(path):
            return [name for folder in self.folders_under(path) for name in self.tests_in(folder)]
        tests = self.tests_in(posixpath.dirname(path))
        return [name for name, file in tests.items() if file == path or not path.endswith("_test.go")]

    def folders_under(self, top: str) -> Iterator[str]:
        root = self._sandbox.policy.root
        for listing in walk_shallow(root, is_skipped_by_go, start=top.strip("/"), max_folders=_MAX_PACKAGES):
            yield listing.path


def _find_module(sandbox: SandboxPaths, folder: str) -> tuple[str, str]:
    """The folder of go.mod and the module's import path. A declared suite may start below it."""
    while True:
        manifest = source_of(sandbox, posixpath.join(folder, "go.mod"))
        if found := re.search(r'(?m)^\s*module\s+"?([^\s"]+)', manifest):
            return folder, found[1]
        if not folder:
            return "", ""
        folder = posixpath.dirname(folder)
