"""Walks the project to find what sandboxed code must not see."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from devtools_mcp.storage import read_small
from devtools_mcp.workspace.git_index import tracked_among
from devtools_mcp.workspace.hidden import SECRET_FOLDERS, fold, is_example, is_secret_file, matcher
from devtools_mcp.workspace.skip_lists import ENVIRONMENT_LIBRARIES, INSTALLED
from devtools_mcp.workspace.walk import DirEntry, Visit, walk_project, walk_tree

_CERTIFICATES = ("ssl/cacert.pem", "ssl/cert.pem")  # conda's public ones
_TEST_FOLDERS = frozenset({"test", "tests", "testing", "spec", "__tests__"})
_FIXTURE_FOLDERS = frozenset({"fixtures", "__fixtures__", "testdata", "test_data", "test-data"})
_URL_CREDENTIALS = rb"(?i)((?:https?|ftps?|socks\w{0,2})://)[^/\s\"]*@"
_CREDENTIAL_SETTING = (  # it may share a line with its section, and continue after a backslash
    rb"(?im)(?:^|(?<=\]))[ \t]*(?:extraheader|helper|(?=[\w-]{0,99}(?:pass|token|secret))[\w-]+)"
    rb"[ \t]*=(?:\\\r?\n|.)*"
)


@dataclass
class Scan:
    """Every path is relative to the root."""

    hidden: list[str] = field(default_factory=list)  # files and folders to leave out
    secret_files: list[str] = field(default_factory=list)  # hidden or not: their values are masked
    installed: list[str] = field(default_factory=list)  # .git, environments, node_modules: never copied
    links: list[str] = field(default_factory=list)
    # These two tell whether a file is still the one that a command saw.
    inodes: dict[str, int] = field(default_factory=dict)
    started_ns: int = field(default_factory=time.time_ns)

    def hidden_in(self, folder: str) -> list[str]:
        """The hidden paths inside `folder`, relative to it."""
        return [path[len(folder) + 1 :] for path in self.hidden if path.startswith(folder + "/")]


def scan(root: str, hide: Sequence[str] = (), reveal: Sequence[str] = ()) -> Scan:
    found = Scan()
    hides, reveals = matcher(hide), matcher(reveal)
    opened: tuple[str, ...] = ()  # secret folders with something revealed: every file in them is secret
    among_tests = []  # secret files that may be fixtures
    for path, entry, is_folder in _candidates(root, found):
        found.inodes[path] = entry.inode()
        if entry.is_symlink():
            found.links.append(path)
        if hide and hides(path + "/" if is_folder else path):
            found.hidden.append(path)
        elif is_folder and entry.name == ".git":
            # The project's own config is shown without its credentials. That of a nested clone is left out.
            if path != ".git" and _holds_credentials(os.path.join(entry.path, "config")):
                found.hidden.append(f"{path}/config")
        elif is_folder or (entry.is_symlink() and fold(entry.name) in SECRET_FOLDERS):
            if fold(entry.name) not in SECRET_FOLDERS:
                continue
            files = _files_in(root, path) if is_folder else []
            if reveals(path + "/") or any(map(reveals, files)):
                opened += (path + "/",)
            else:
                found.secret_files += files
                found.hidden.append(path)
        elif (is_secret_file(entry.name) or path.startswith(opened)) and not os.path.isdir(entry.path):
            found.secret_files.append(path)
            if reveals(path):
                continue
            if _is_among_tests(path):
                among_tests.append(path)
            else:
                found.hidden.append(path)
    if among_tests:
        fixtures = _fixtures(root, among_tests)
        found.hidden += [path for path in among_tests if path not in fixtures]
    found.hidden += _other_names(root, found)
    if hide:
        found.hidden = list(dict.fromkeys(found.hidden + _hidden_among_installed(root, found, hide)))
    return found


def without_credentials(git_config: bytes) -> bytes:
    without_logins = re.sub(_URL_CREDENTIALS, rb"\1", git_config)
    return re.sub(_CREDENTIAL_SETTING, b"", without_logins)


def _holds_credentials(git_config: str) -> bool:
    data = read_small(git_config) or b""
    return without_credentials(data) != data


def _candidates(root: str, found: Scan) -> Iterator[Visit]:
    """The project's files, then each environment without its libraries.

    Environments are searched too, because the agent can make any folder look like one.
    """
    yield from walk_project(root, found.installed, skip=found.hidden)

    def enter(path: str, entry: DirEntry) -> bool:
        just_hidden = found.hidden[-1:] == [path]
        return not just_hidden and not ENVIRONMENT_LIBRARIES.fullmatch(entry.name)

    environments = [path for path in found.installed if os.path.basename(path) not in INSTALLED]
    for environment in environments:
        for path, entry, is_folder in walk_tree(root, enter, start=environment):
            if not path.endswith(_CERTIFICATES):
                yield path, entry, is_folder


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
        for path, entry, _ in walk_project(root):
            if entry.inode() in inodes and path not in known:
                names.append(path)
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
