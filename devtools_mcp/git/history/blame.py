"""Who last changed each run of lines in a file."""

import re
from dataclasses import replace

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import size
from devtools_mcp.git.changes import MAX_FILE_BYTES
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.confined import Git, as_lines, find_head, open_files, open_history
from devtools_mcp.git.history import file
from devtools_mcp.git.history.messages import read_commits, summary
from devtools_mcp.git.history.request import Request
from devtools_mcp.git.history.results import ROOM, History
from devtools_mcp.git.revisions import find_commit, is_shallow
from devtools_mcp.git.visibility import AskedPath
from devtools_mcp.storage import read_small
from devtools_mcp.text import shorten
from devtools_mcp.workspace import paths

PAGE = 200  # lines
LINE_CHARACTERS = 300

_RUN = re.compile(rb"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$")  # a commit, the first line, and how many


def show(request: Request) -> History:
    """With no revision it is of the file on disk, so that its line numbers are those of the file tools."""
    assert request.asked
    checkout = request.checkout
    if request.revision or request.asked.missing:
        with open_history(checkout) as git:
            commit = find_commit(git, request.revision or "HEAD")
            _, data = file.read_file(git, request, commit)
            return _page(git, request, [commit], file.lines_of(request, data))

    real = request.asked.real  # a link's lines are those of its target
    request = replace(request, asked=AskedPath(real, real, None))
    with paths.open_place(request.view.find(real)) as opened:
        data = opened.read(MAX_FILE_BYTES + 1)
    file.refuse_if_large(request, len(data))
    head = find_head(checkout)
    with open_files(checkout, head) as git:
        if not (head.commit and git.run(["ls-files", "-z", "--", request.git_path]).printed):
            name = request.view.display_path(real)
            raise DevtoolsError("not_found", f"git does not track `{name}`.", "It has no history here.")
        return _page(git, request, [], file.lines_of(request, data))


def _page(git: Git, request: Request, revision: list[str], lines: list[str]) -> History:
    first = file.first_line(request, revision, lines)
    if not lines:
        return History(notes=["The file is empty."])
    last = min(first + PAGE - 1, len(lines))
    owners = _owners(git, request, revision, first, last)
    ids = list(set(owners.values()) - {git.checkout.null_id})
    commits = {each.id: summary(each, request.redactor) for each in read_commits(git, ids)}

    history = History()
    shown: list[str] = []
    room = ROOM
    for number in range(first, last + 1):
        commit = commits.get(owners.get(number, ""))
        added = [f"  {number}: {shorten(lines[number - 1], LINE_CHARACTERS)}"]
        if number == first or owners.get(number) != owners.get(number - 1):
            added.insert(0, commit.text() if commit else "Not committed yet")
        is_new = commit is not None and commit not in history.commits
        room -= sum(map(size, added))
        if commit and is_new:
            room -= size(commit.model_dump_json())
        if room < 0:
            last = number - 1
            break
        shown += added
        if commit and is_new:
            history.commits.append(commit)
    history.content = "".join(f"{line}\n" for line in shown)
    if last < len(lines):
        history.next_cursor = request.cursor_for(last + 1, revision)
    if is_shallow(git):
        history.notes.append("This is a shallow clone: older lines are put down to its oldest commit.")
    return history


def _owners(git: Git, request: Request, revision: list[str], first: int, last: int) -> dict[int, str]:
    """Line number -> commit."""
    skipped = git.paths.put("skipped-commits", as_lines(_skipped_commits(git.checkout)))
    options = ["--incremental", "--no-textconv", "--no-ignore-revs-file", f"--ignore-revs-file={skipped}"]
    printed = git.run(["blame", *options, f"-L{first},{last}", *revision, "--", request.git_path]).printed
    owners: dict[int, str] = {}
    for commit, start, count in _RUN.findall(printed):
        owners |= dict.fromkeys(range(int(start), int(start) + int(count)), commit.decode())
    return owners


def _skipped_commits(checkout: Checkout) -> list[str]:
    """Those that `blame.ignoreRevsFile` lists, such as a reformatting of the whole project."""
    top = checkout.repository.top
    ids = []
    for name in checkout.config.get_all("blame.ignorerevsfile"):
        path = (top / name).resolve()
        if path.is_relative_to(top):
            text = (read_small(path) or b"").decode(errors="replace")
            ids += re.findall(rf"(?m)^[0-9a-f]{{{len(checkout.null_id)}}}\b", text)
    return ids
