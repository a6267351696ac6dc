"""The commits of a revision, a range or a path."""

import time

from devtools_mcp.files.view import size
from devtools_mcp.git.confined import Git, find_head, open_history
from devtools_mcp.git.history.messages import read_commits, summary
from devtools_mcp.git.history.request import Request
from devtools_mcp.git.history.results import ROOM, History
from devtools_mcp.git.history.search import Search
from devtools_mcp.git.revisions import find_range, is_shallow

PAGE = 30  # commits
SEARCH_SECONDS = 10
SEARCHED_COMMITS = 50_000  # in one call

SHALLOW = "This is a shallow clone: older commits are missing, and its oldest one seems to add every file."

_SEARCHED_AT_ONCE = 500


def show(request: Request) -> History:
    if request.revision in ("", "HEAD") and not find_head(request.checkout).commit:
        return History(notes=["This branch has no commit yet."])
    with open_history(request.checkout) as git:
        revisions = find_range(git, request.revision or "HEAD")
        first = request.position(revisions)
        follows = _is_file(git, revisions[-1], request.git_path)
        selection = ["--follow", revisions[0]] if follows else [revisions[0]]
        selection += ["--", request.git_path] if request.git_path else ["--"]

        history = History()
        if request.search:
            found, end = _search(git, request, selection, first, history.notes)
        else:
            ids = _ids(git, selection, first, PAGE + 1)
            found = list(enumerate(ids[:PAGE], first))
            end = first + PAGE if len(ids) > PAGE else None
            if not ids and request.asked and request.asked.missing and len(revisions) == 1:
                raise request.asked.missing

        room = ROOM
        for (position, _), commit in zip(found, read_commits(git, [each for _, each in found]), strict=True):
            shown = summary(commit, request.redactor)
            room -= size(shown.model_dump_json())
            if room < 0:
                end = position
                break
            history.commits.append(shown)
        if end is not None:
            history.next_cursor = request.cursor_for(end, revisions)
        elif is_shallow(git):
            history.notes.append(SHALLOW)
    return history


def _is_file(git: Git, commit: str, path: str) -> bool:
    """One that was deleted counts too. Only a file can be followed across renames."""
    if not path:
        return False
    return not git.run(["ls-tree", "-d", "-z", commit, "--", path]).printed


def _ids(git: Git, selection: list[str], first: int, count: int) -> list[str]:
    # Not --skip: with --follow, git would miss a rename among the skipped commits.
    return git.run(["log", "--format=%H", f"--max-count={first + count}", *selection]).line.split()[first:]


def _search(
    git: Git, request: Request, selection: list[str], first: int, notes: list[str]
) -> tuple[list[tuple[int, str]], int | None]:
    """The matches with their positions, and where to go on. Neither depends on what is hidden or masked."""
    deadline = time.monotonic() + SEARCH_SECONDS
    ids = _ids(git, selection, first, SEARCHED_COMMITS + 1)
    search = Search(git, request, _names(git, request, selection))
    found: list[tuple[int, str]] = []
    searched = 0
    while searched < min(len(ids), SEARCHED_COMMITS) and time.monotonic() < deadline:
        part = search.among(ids[searched : searched + _SEARCHED_AT_ONCE])
        for commit, matches in part:
            if matches:
                found.append((first + searched, commit))
            searched += 1
            if len(found) == PAGE:
                return found, first + searched if searched < len(ids) else None
            if time.monotonic() > deadline:
                break
    if searched >= len(ids):
        return found, None
    notes.append(f"Only the newest {first + searched:,} commits have been searched so far.")
    return found, first + searched


def _names(git: Git, request: Request, selection: list[str]) -> list[str]:
    """Every name that the path has had."""
    if "--follow" not in selection:
        return [request.git_path] if request.git_path else []
    names = git.run(["log", "--format=", "--name-only", "-z", *selection]).records
    return sorted({request.git_path, *(name.lstrip("\n") for name in names if name.strip())})
