"""Walks the project to find what sandboxed code must not see."""

import functools
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from devtools_mcp.storage import read_small
from devtools_mcp.workspace.git_index import tracked_among
from devtools_mcp.workspace.hidden import (
    SECRET_FOLDERS,
    fold,
    is_example,
    is_hidden_file,
    is_secret_file,
    matcher,
)
from devtools_mcp.workspace.listings import Inodes, Listing, join, read_listing
from devtools_mcp.workspace.skip_lists import CACHES, ENVIRONMENT_LIBRARIES, INSTALLED
from devtools_mcp.workspace.walk import is_environment, walk_project, walk_tree

_CERTIFICATES = ("ssl/cacert.pem", "ssl/cert.pem")  # conda's public ones
_TEST_FOLDERS = frozenset({"test", "tests", "testing", "spec", "__tests__"})
_FIXTURE_FOLDERS = frozenset({"fixtures", "__fixtures__", "testdata", "test_data", "test-data"})
_URL_CREDENTIALS = rb"(?i)((?:https?|ftps?|socks\w{0,2})://)[^/\s\"]*@"
_CREDENTIAL_SETTING = (  # it may share a line with its section, and continue after a backslash
    rb"(?im)(?:^|(?<=\]))[ \t]*(?:extraheader|helper|(?=[\w-]{0,99}(?:pass|token|secret))[\w-]+)"
    rb"[ \t]*=(?:\\\r?\n|.)*"
)

_Matcher = Callable[[str], bool]


@dataclass
class Scan:
    """Every path is relative to the root."""

    hidden: list[str] = field(default_factory=list)  # files and folders to leave out
    secret_files: list[str] = field(default_factory=list)  # hidden or not: their values are masked
    installed: list[str] = field(default_factory=list)  # .git, environments, node_modules: never copied
    links: list[str] = field(default_factory=list)
    listings: dict[str, Listing] = field(default_factory=dict)  # of each folder entered, parents first
    hide: tuple[str, ...] = ()  # the patterns by which the listings' suspects were chosen
    started_ns: int = field(default_factory=time.time_ns)

    @functools.cached_property
    def inodes(self) -> Mapping[str, int]:
        """With `started_ns`, these tell whether a file is still the one that a command saw."""
        return Inodes(self.listings)

    def hidden_in(self, folder: str) -> list[str]:
        """The hidden paths inside `folder`, relative to it."""
        return [path[len(folder) + 1 :] for path in self.hidden if path.startswith(folder + "/")]


def scan(
    root: str, hide: Sequence[str] = (), reveal: Sequence[str] = (), earlier: Scan | None = None
) -> Scan:
    """An `earlier` scan makes this one quicker, and never changes what it finds."""
    found = Scan(hide=tuple(hide))
    hides, reveals = matcher(hide), matcher(reveal, grants=True)
    known = earlier.listings if earlier and earlier.hide == found.hide else {}
    walk = _Walk(root, found, known, hides, reveals)
    walk.search("", in_environment=False)
    # Environments are searched too, because the agent can make any folder look like one.
    for environment in walk.environments:
        walk.search(environment, in_environment=True)
    if walk.among_tests:
        fixtures = _fixtures(root, walk.among_tests)
        found.hidden += [path for path in walk.among_tests if path not in fixtures]
    found.hidden += _other_names(root, found)
    if hide:
        found.hidden = list(dict.fromkeys(found.hidden + _hidden_among_installed(root, found, hide)))
    return found


class _Walk:
    """Fills a scan, folder by folder."""

    def __init__(
        self, root: str, found: Scan, known: dict[str, Listing], hides: _Matcher, reveals: _Matcher
    ) -> None:
        self.environments: list[str] = []
        self.among_tests: list[str] = []  # secret files that may be fixtures
        self._root = root
        self._found = found
        self._known = known
        self._hides = hides
        self._reveals = reveals
        self._opened: tuple[str, ...] = ()  # secret folders with something revealed: all in them is secret

    def search(self, start: str, in_environment: bool) -> None:
        pending = [start]
        while pending:
            folder = pending.pop()
            listing = self._list(folder)
            if folder and not in_environment and self._is_environment(folder, listing):
                self._found.installed.append(folder)
                self.environments.append(folder)
                continue
            self._found.listings[folder] = listing
            self._judge_files(folder, listing, in_environment)
            for name in listing.folders:
                path = join(folder, name)
                if self._is_hidden_folder(path, name):
                    continue
                if in_environment:
                    if not ENVIRONMENT_LIBRARIES.fullmatch(name):
                        pending.append(path)
                elif name in INSTALLED:
                    self._found.installed.append(path)
                elif name not in CACHES:
                    pending.append(path)

    def _list(self, folder: str) -> Listing:
        def is_suspect(name: str) -> bool:
            return is_hidden_file(name) or self._hides(join(folder, name))

        path = f"{self._root}/{folder or '.'}"
        by_name = is_suspect if self._found.hide else is_hidden_file
        return read_listing(path, self._known.get(folder), self._found.started_ns, by_name)

    def _is_environment(self, folder: str, listing: Listing) -> bool:
        has_library = any(name in ("lib", "Lib") for name in (*listing.folders, *listing.links))
        return has_library and is_environment(os.path.join(self._root, folder), listing.names)

    def _judge_files(self, folder: str, listing: Listing, in_environment: bool) -> None:
        self._found.links += [join(folder, name) for name in listing.links]
        all_are_secret = f"{folder}/".startswith(self._opened)
        names = [*listing.files, *listing.links, *listing.specials] if all_are_secret else listing.suspects
        for name in names:
            path = join(folder, name)
            if in_environment and path.endswith(_CERTIFICATES):
                continue
            if self._hides(path):
                self._found.hidden.append(path)
            elif fold(name) in SECRET_FOLDERS and name in listing.links:
                self._hide_secret_folder(path, [])
            elif all_are_secret or is_secret_file(name):
                self._judge_secret_file(path)

    def _judge_secret_file(self, path: str) -> None:
        if os.path.isdir(os.path.join(self._root, path)):  # a link to a folder
            return
        self._found.secret_files.append(path)
        if self._reveals(path):
            return
        if _is_among_tests(path):
            self.among_tests.append(path)
        else:
            self._found.hidden.append(path)

    def _is_hidden_folder(self, path: str, name: str) -> bool:
        """Also notes it in the scan."""
        if self._hides(path + "/"):
            self._found.hidden.append(path)
            return True
        if fold(name) in SECRET_FOLDERS:
            return self._hide_secret_folder(path, _files_in(self._root, path))
        # The project's own config is shown without its credentials. That of a nested clone is left out.
        is_nested_clone = name == ".git" and path != ".git"
        if is_nested_clone and _holds_credentials(os.path.join(self._root, path, "config")):
            self._found.hidden.append(f"{path}/config")
        return False

    def _hide_secret_folder(self, path: str, files: list[str]) -> bool:
        """False if something in it is revealed: then its files are judged one by one."""
        if self._reveals(path + "/") or any(map(self._reveals, files)):
            self._opened += (path + "/",)
            return False
        self._found.secret_files += files
        self._found.hidden.append(path)
        return True


def without_credentials(git_config: bytes) -> bytes:
    without_logins = re.sub(_URL_CREDENTIALS, rb"\1", git_config)
    return re.sub(_CREDENTIAL_SETTING, b"", without_logins)


def _holds_credentials(git_config: str) -> bool:
    data = read_small(git_config) or b""
    return without_credentials(data) != data


def _files_in(root: str, folder: str) -> list[str]:
    below = walk_project(os.path.join(root, folder))
    return [f"{folder}/{path}" for path, _, is_folder in below if not is_folder]


def _is_among_tests(path: str) -> bool:
    folders = fold(path).split("/")[:-1]
    return any(name in _TEST_FOLDERS or name in _FIXTURE_FOLDERS for name in folders)


def _fixtures(root: str, paths: list[str]) -> set[str]:
    """Suites keep a .env or a key among their data. If git tracks it, tests could read it there anyway."""
    tracked = tracked_among(root, paths)
    if tracked is not None:
        return tracked
    return {path for path in paths if not _is_settings_of_tests(path)}


def _is_settings_of_tests(path: str) -> bool:
    """Such as `tests/.env`, which may hold real credentials."""
    *_, folder, name = fold(path).split("/")
    return folder in _TEST_FOLDERS and "env" in name


def _other_names(root: str, found: Scan) -> list[str]:
    """What a hidden link points to, and the hard links of a hidden file."""
    names: list[str] = []
    inodes = set()
    for path in found.hidden:
        full = os.path.join(root, path)
        if not os.path.isfile(full):
            continue
        real = os.path.realpath(full)
        if real != full and real.startswith(root + os.sep):
            target = real[len(root) + 1 :].replace(os.sep, "/")
            if not is_example(os.path.basename(real)) and target not in found.hidden:
                names.append(target)
        else:
            status = os.stat(full)
            if status.st_nlink > 1:
                inodes.add(status.st_ino)
    if inodes:
        known = {*found.hidden, *names}
        for folder, listing in found.listings.items():
            same = [join(folder, name) for name, inode in listing.inodes().items() if inode in inodes]
            names += [path for path in same if path not in known]
    return names


def _hidden_among_installed(root: str, found: Scan, hide: Sequence[str]) -> list[str]:
    """What `[files] hide` names in installed folders. Only one that a pattern starts with is searched."""
    hides = matcher(hide)
    patterns = [fold(pattern).removeprefix("./").lstrip("/") for pattern in hide]
    hidden: list[str] = []
    for top in found.installed:
        first_folder = fold(top).partition("/")[0] + "/"
        if not any(pattern.startswith(first_folder) for pattern in patterns):
            continue
        for path, _, is_folder in walk_tree(root, lambda path, _: not hides(path + "/"), start=top):
            # A pattern for folders also names a link to one.
            as_folder = hides(path + "/") and (is_folder or os.path.isdir(os.path.join(root, path)))
            if as_folder or (not is_folder and hides(path)):
                hidden.append(path)
    return hidden
