"""The one containment check: where a caller's path leads, and whether it may be seen."""

import errno
import os
import re
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from devtools_mcp.errors import DevtoolsError, did_you_mean, nearest
from devtools_mcp.settings.root import other_spelling
from devtools_mcp.workspace import hard_links, hidden, opening
from devtools_mcp.workspace.look_alikes import as_typed, unseen_difference

MAX_PATH = 4096
_NAMES_COMPARED = 5000  # for a suggestion
_RELATIVE = "Give a path relative to the project root, such as `src/app.py`."
_NOT_ON_WINDOWS = re.compile(
    r'.*[<>:"|?*\x00-\x1f].*|.*[. ]'
    r"|(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9\xb9\xb2\xb3]) *(?:\..*)?",
    re.IGNORECASE | re.DOTALL,
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_KINDS = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "link",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}
# An escape from `display_path`, unless it stands for NUL, a dot or a slash.
_ESCAPED_BYTE = re.compile(rb"\\x(?!00|2[ef])([0-9a-f]{2})")


class Place(NamedTuple):
    """An existing file or folder that may be seen."""

    root: str  # absolute, with no link in it
    path: str  # as asked for, normalised; "" is the root
    real: str  # what `path` leads to, relative, with no link in it
    status: os.stat_result

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    @property
    def prefix(self) -> str:
        """What the paths inside this folder start with."""
        return self.path + "/" if self.path else ""


def locate(root: Path, path: str, hide: Sequence[str] = ()) -> str:
    """The normalised relative path of an existing file or folder ("" for the root)."""
    return find(root, path, hide).path


def normalised(root: Path, path: str) -> str:
    """The relative path that `find` would look for. It may be missing or hidden."""
    return _normalise(path, root, os.path.realpath(root))


def open_file(root: Path, path: str, hide: Sequence[str] = ()) -> BinaryIO:
    """Open a regular file for reading. What was opened is what was checked, and it never blocks."""
    return open_place(find(root, path, hide))


def find(
    root: Path, path: str, hide: Sequence[str] = (), roots: Sequence[str] = ("",), *, suggest: bool = True
) -> Place:
    """Raises `invalid_path`, `outside_root`, `hidden`, `not_found` or `unreadable`.

    `roots` are normalised relative paths: only what is in them, or a folder on the way to one, is seen.
    """
    top = os.path.realpath(root)
    asked = _normalise(path, root, top)
    try:
        return _follow(top, asked, hide, roots)
    except OSError as error:
        # Refuse first, so as not to reveal whether something exists outside or under a hidden name.
        _refuse_hidden(asked, asked, False, hide, roots)
        target = _inside(top, os.path.realpath(os.path.join(top, asked)), asked)
        _refuse_hidden(asked, target, False, hide, roots)
        if error.errno not in (errno.ENOENT, errno.ENOTDIR):
            raise unreadable(asked, error) from None
        suggestion = _suggest(top, asked, hide, roots) if suggest else ""
        raise DevtoolsError(
            "not_found",
            f"`{display_path(asked)}` does not exist in the project.{suggestion}",
            "Paths are relative to the project root.",
        ) from None


def open_place(place: Place) -> BinaryIO:
    """Raises `not_a_file` or `unreadable`."""
    if not stat.S_ISREG(place.status.st_mode):  # opening a device can have effects
        raise DevtoolsError(
            "not_a_file",
            f"`{display_path(place.path) or '.'}` is a {kind(place.status.st_mode)}, not a regular file.",
            "List it instead." if place.is_folder else "Only regular files can be read.",
        )
    try:
        descriptor = opening.open_file(place.root, place.real)
    except OSError as error:
        raise unreadable(place.path, error) from None
    if not os.path.samestat(os.fstat(descriptor), place.status):
        os.close(descriptor)
        raise unreadable(place.path, OSError(errno.ESTALE, "it was replaced while being opened"))
    return open(descriptor, "rb", buffering=0)


def in_roots(path: str, is_folder: bool, roots: Sequence[str]) -> bool:
    """Whether a path lies in one of `roots`, or is a folder on the way to one."""
    prefix = _as_prefix(path)
    for root in map(_as_prefix, roots):
        if prefix.startswith(root) or (is_folder and root.startswith(prefix)):
            return True
    return False


def kind(mode: int) -> str:
    return _KINDS.get(stat.S_IFMT(mode), "device")


def display_path(path: str) -> str:
    r"""A path fit to print: control characters and stray bytes become `\xNN`, which `find` reads."""

    def escape(match: re.Match[str]) -> str:
        return "".join(f"\\x{byte:02x}" for byte in _bytes(match[0]))

    return _UNPRINTABLE.sub(escape, path)


def unreadable(path: str, error: OSError) -> DevtoolsError:
    return DevtoolsError(
        "invalid_path" if error.errno in (errno.ELOOP, errno.ENAMETOOLONG) else "unreadable",
        f"`{display_path(path) or '.'}` cannot be opened: {error.strerror}.",
        "Check the path, its links and its permissions.",
        retryable=error.errno == errno.ESTALE,
    )


def windows_fault(path: str) -> str | None:
    """The first name in a relative path that Windows would take as a device, a stream or another name."""
    return next((name for name in path.split("/") if _NOT_ON_WINDOWS.fullmatch(name)), None)


def _as_prefix(path: str) -> str:
    return f"/{path}/" if path else "/"


def _bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")


def _normalise(path: str, root: Path, top: str) -> str:
    """Works on the text alone, so that a drive or a network share is never touched."""
    if len(path) > MAX_PATH:
        raise DevtoolsError("invalid_path", f"The path is longer than {MAX_PATH:,} characters.", _RELATIVE)
    if "\0" in path or re.search("[\ud800-\udc7f\udd00-\udfff]", path):
        raise DevtoolsError(
            "invalid_path", f"`{display_path(path)}` holds a character that no name can.", _RELATIVE
        )
    if sys.platform == "win32":
        if os.path.splitdrive(path)[0] and not os.path.isabs(path):
            raise _outside(path)
    elif "\\" in path:
        path = _without_backslashes(path, top)
    if path.replace("\\", "/").split("/")[0] == "~":
        raise _outside(path)
    full = os.path.normpath(os.path.join(top, path))
    if _relative(top, full) is not None:
        relative = _inside(top, full, path)
    else:  # an absolute path may spell the root by a link to it
        relative = _inside(os.path.abspath(other_spelling(Path(root))), full, path)
    if sys.platform == "win32" and (name := windows_fault(relative)):
        raise DevtoolsError(
            "invalid_path", f"`{display_path(name)}` is not a file name on Windows.", _RELATIVE
        )
    return relative


def _without_backslashes(path: str, top: str) -> str:
    """A backslash is a separator, unless a file exists with it as part of its name or as an escape."""
    unescaped = _ESCAPED_BYTE.sub(lambda match: bytes([int(match[1], 16)]), _bytes(path))
    for spelling in (path, os.fsdecode(unescaped)):
        full = os.path.join(top, spelling)
        if _relative(top, os.path.realpath(full)) is not None and os.path.lexists(full):
            return spelling
    return path.replace("\\", "/")


def _relative(top: str, full: str) -> str | None:
    """`full` from `top`, with forward slashes. None if it lies outside."""
    prefix = top.rstrip(os.sep) + os.sep
    if os.path.normcase((full + os.sep)[: len(prefix)]) != os.path.normcase(prefix):
        return None
    return full[len(prefix) :].replace(os.sep, "/")


def _inside(top: str, full: str, asked: str) -> str:
    relative = _relative(top, full)
    if relative is None:
        raise _outside(asked)
    return relative


def _outside(path: str) -> DevtoolsError:
    return DevtoolsError("outside_root", f"`{display_path(path)}` leads outside the project.", _RELATIVE)


def _follow(top: str, asked: str, hide: Sequence[str], roots: Sequence[str]) -> Place:
    full = os.path.realpath(os.path.join(top, asked), strict=True)
    place = Place(top, asked, _inside(top, full, asked), os.lstat(full))
    for name in {asked, place.real}:
        _refuse_hidden(asked, name, place.is_folder, hide, roots)
    if hard_links.is_hidden(top, place.status, hide):
        raise _hidden(asked, "it is a hard link to a hidden file")
    return place


def _refuse_hidden(asked: str, path: str, is_folder: bool, hide: Sequence[str], roots: Sequence[str]) -> None:
    if why := hidden.reason(path, is_folder, hide):
        raise _hidden(asked, why if path == asked else "it is a link to something hidden")
    if not in_roots(path, is_folder, roots):
        named = ", ".join(f"`{display_path(each)}`" for each in roots[:10]) or "nothing inside the project"
        raise _hidden(asked, f"`[files] roots` narrows the view to {named}")


def _hidden(path: str, why: str) -> DevtoolsError:
    return DevtoolsError(
        "hidden",
        f"`{display_path(path)}` is hidden: {why}.",
        "Go on without it, or ask a person for what you need.",
    )


def _suggest(top: str, asked: str, hide: Sequence[str], roots: Sequence[str]) -> str:
    """Correct the path one name at a time, using only names that may be seen."""
    found = [""]
    for name in asked.split("/"):
        found = _closest(top, found[0], name, hide, roots)
        if not found:
            return ""
    shown = [display_path(path) for path in found]
    closest = nearest(asked, shown, 1) or shown
    question = did_you_mean(asked, shown, 3) or f" Did you mean `{shown[0]}`?"
    return question + unseen_difference(display_path(asked), closest[0])


def _closest(top: str, folder: str, name: str, hide: Sequence[str], roots: Sequence[str]) -> list[str]:
    def visible(path: str) -> bool:
        try:
            _follow(top, path, hide, roots)
        except (OSError, DevtoolsError):
            return False
        return True

    prefix = folder + "/" if folder else ""
    if visible(prefix + name):
        return [prefix + name]
    try:
        place = _follow(top, folder, hide, roots)
        with opening.Folder.open(top, place.real) as opened:
            names = [entry.name for entry in opened.entries()]
    except (OSError, DevtoolsError):
        return []
    if len(names) > _NAMES_COMPARED:
        same_start = [other for other in names if other[:2].lower() == name[:2].lower()]
        names = same_start[:_NAMES_COMPARED]
    alike = [other for other in names if as_typed(other) == as_typed(name)]
    return [prefix + other for other in alike or nearest(name, names, 8) if visible(prefix + other)]
