"""A file as it was in a commit."""

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import size
from devtools_mcp.git.changes import MAX_FILE_BYTES, text_of
from devtools_mcp.git.confined import Git, open_history
from devtools_mcp.git.differences import LINK, Side, blob_sizes, read_blobs
from devtools_mcp.git.history.old_names import OldNames
from devtools_mcp.git.history.request import Request
from devtools_mcp.git.history.results import ROOM, History
from devtools_mcp.git.revisions import find_commit
from devtools_mcp.text import plural, shorten

LINE_CHARACTERS = 1500


def show(request: Request) -> History:
    with open_history(request.checkout) as git:
        commit = find_commit(git, request.revision or "HEAD")
        file, data = read_file(git, request, commit)
    lines = lines_of(request, data)
    first = first_line(request, commit, lines)

    history = History()
    if not lines:
        history.notes.append("The file is empty.")
    if file.mode == LINK:
        history.notes.append("This is a link, and the content is where it leads.")
    room = ROOM
    shown = []
    for number, line in enumerate(lines[first - 1 :], first):
        line = shorten(line, LINE_CHARACTERS)
        room -= size(line)
        if room < 0:
            history.next_cursor = request.cursor_for(number, commit)
            break
        shown.append(line + "\n")
    history.content = "".join(shown)
    if len(shown) < len(lines):
        history.notes.append(f"These are lines {first:,} to {first + len(shown) - 1:,} of {len(lines):,}.")
    return history


def read_file(git: Git, request: Request, commit: str) -> tuple[Side, bytes]:
    """The file at the request's path, if it may be seen."""
    name = _shown_name(request)
    records = git.run(["ls-tree", "-z", commit, "--", request.git_path or "."]).records
    if not records:
        step = "The view `log` with that `path` lists the commits that have it, and `commit` its old name."
        raise DevtoolsError("not_found", f"Commit {commit[:12]} has no `{name}`.", step)
    facts, _, path = records[0].partition("\t")
    mode, kind, blob = facts.split(" ")
    if kind != "blob" or path != request.git_path:
        raise DevtoolsError("not_a_file", f"`{name}` is a folder or a submodule there.", "Name a file.")
    file = Side(path, mode, blob)
    OldNames(git, request.visibility()).refuse_if_hidden(file, commit)
    sizes = blob_sizes(git, [blob])
    if not sizes:
        raise DevtoolsError("git_failed", f"This clone lacks that version of `{name}`.", "Ask a person.")
    refuse_if_large(request, sizes[blob])
    [(_, data)] = read_blobs(git, sizes)
    return file, data


def refuse_if_large(request: Request, size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        message = f"`{_shown_name(request)}` is larger than {MAX_FILE_BYTES >> 20} MB."
        raise DevtoolsError("too_large", message, "A person can look at it in a terminal.")


def lines_of(request: Request, data: bytes) -> list[str]:
    """Redacted as one text, since a page could start in the middle of a key."""
    text = text_of(data)
    if text is None:
        message = f"`{_shown_name(request)}` is a binary file of {len(data):,} bytes."
        raise DevtoolsError("binary_file", message, "Only text can be read.")
    redacted = request.redactor.redact(text.replace("\r\n", "\n"))
    return redacted.removesuffix("\n").split("\n") if redacted else []


def first_line(request: Request, subject: object, lines: list[str]) -> int:
    first = request.position(subject, request.start_line)
    if not 1 <= first <= max(len(lines), 1):
        message = f"The file has only {plural(len(lines), 'line')}."
        raise DevtoolsError("invalid_arguments", message, "Give a smaller `start_line`.")
    return first


def _shown_name(request: Request) -> str:
    return request.view.display_path(request.git_path.removeprefix(request.checkout.prefix)) or "."
