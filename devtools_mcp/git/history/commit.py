"""One commit's message and diff."""

import textwrap

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import size
from devtools_mcp.git import differences
from devtools_mcp.git.changes import read_page
from devtools_mcp.git.confined import open_history
from devtools_mcp.git.history.log import SHALLOW
from devtools_mcp.git.history.messages import Logged, clean, read_commits, summary
from devtools_mcp.git.history.old_names import OldNames
from devtools_mcp.git.history.request import Request
from devtools_mcp.git.history.results import ROOM, History
from devtools_mcp.git.revisions import find_commit, is_shallow
from devtools_mcp.git.status import Change, Status, change_of
from devtools_mcp.text import plural, shorten

MESSAGE_CHARACTERS = 6000

_LISTED_FILES = 40
_LIST_CHARACTERS = 3000


def show(request: Request) -> History:
    if ".." in request.revision:
        step = "Use the view `log` for a range, or show_changes with `base` for a branch's whole diff."
        raise DevtoolsError("invalid_arguments", "The view `commit` shows one commit.", step)
    checkout = request.checkout
    with open_history(checkout) as git:
        [commit] = read_commits(git, [find_commit(git, request.revision or "HEAD")])
        parents = commit.parents.split()
        start = parents[0] if parents else checkout.empty_tree
        found = differences.between(git, start, commit.id, "--find-renames")
        visible = OldNames(git, request.visibility()).visible(found, commit.id)
        changes = [change_of(each, checkout.prefix) for each in visible]
        if request.asked:
            changes = [each for each in changes if each.is_under([request.asked.path, request.asked.real])]

        heading = "" if request.cursor else _heading(request, commit, changes)
        status = Status(start, changes, end=commit.id)
        page = read_page(git, status, (), request.redactor, request.cursor, ROOM - size(heading))

        notes = []
        if len(visible) < len(found):
            notes.append("Hidden files, and any outside the project, are left out.")
        if len(parents) > 1:
            notes.append("This is a merge. The diff is from its first parent.")
        if not parents and is_shallow(git):
            notes.append(SHALLOW)
    commits = [summary(commit, request.redactor)]
    return History(commits=commits, content=heading + page.diff, next_cursor=page.next_cursor, notes=notes)


def _heading(request: Request, commit: Logged, changes: list[Change]) -> str:
    redactor = request.redactor
    message = clean(commit.message, redactor).strip()
    characters = MESSAGE_CHARACTERS if message.isascii() else MESSAGE_CHARACTERS // 4  # escapes take room
    author = shorten(clean(f"{commit.author} <{commit.email}>", redactor), 200)
    lines = [f"commit {commit.id}", f"Author: {author}", f"Date: {commit.date}", ""]
    lines += [textwrap.indent(shorten(message, characters), "    "), ""]
    where = " under that path" if request.asked else ""
    lines.append(f"{plural(len(changes), 'file')} changed{where}")

    room = _LIST_CHARACTERS
    for number, change in enumerate(changes):
        names = " -> ".join(map(request.view.display_path, change.names))
        room -= size(names)
        if number == _LISTED_FILES or room < 0:
            lines.append(f"and {len(changes) - number:,} more")
            break
        lines.append(f"{change.status} {names}")
    return "\n".join(lines) + "\n\n"
