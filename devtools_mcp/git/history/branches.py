"""The local and remote branches, and how far each is ahead or behind."""

import contextlib
import os
from typing import NamedTuple

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import size
from devtools_mcp.git.branches import Ref, default_branch, read_refs
from devtools_mcp.git.confined import Git, find_head, open_history
from devtools_mcp.git.history.messages import read_commits, subject_of
from devtools_mcp.git.history.request import Request
from devtools_mcp.git.history.results import ROOM, Branch, History
from devtools_mcp.git.refs import HEADS, REMOTES
from devtools_mcp.git.revisions import find_commit, is_shallow
from devtools_mcp.text import shorten

PAGE = 40  # branches


class _Base(NamedTuple):
    name: str
    commit: str


def show(request: Request) -> History:
    head = find_head(request.checkout)
    current = HEADS + head.branch if head.branch else ""
    history = History()
    with open_history(request.checkout) as git:
        refs = read_refs(git)
        upstreams = _upstreams_newest_first(git)
        sought = request.search.lower()
        names = [name for name in upstreams if name in refs and not refs[name].points_to]
        names = [name for name in names if sought in _shown(request, name).lower()]
        names.sort(key=lambda name: (name != current, name.startswith(REMOTES)))
        first = request.position(names)
        page = names[first : first + PAGE]

        asked = _Base(request.revision, find_commit(git, request.revision)) if request.revision else None
        default = _default(refs)
        commits = {each.id: each for each in read_commits(git, [refs[name].commit for name in page])}
        room = ROOM
        for name in page:
            upstream = upstreams[name]
            base = asked or (_Base(upstream, refs[upstream].commit) if upstream in refs else default)
            commit = commits[refs[name].commit]
            branch = Branch(
                name=_shown(request, name),
                remote=name.startswith(REMOTES),
                current=name == current,
                commit=commit.id,
                date=commit.date,
                subject=shorten(subject_of(commit.message, request.redactor), 72),
                compared_with=None,
                ahead=None,
                behind=None,
            )
            if base and base.name != name:
                counts = git.run(
                    ["rev-list", "--count", "--left-right", f"{commit.id}...{base.commit}", "--"]
                )
                branch.ahead, branch.behind = map(int, counts.line.split())
                branch.compared_with = _shown(request, base.name)
            room -= size(branch.model_dump_json()) + size(branch.text())
            if room < 0 and history.branches:
                break
            history.branches.append(branch)
        if is_shallow(git):
            history.notes.append("This is a shallow clone, so the counts may be too low.")

    history.content = "".join(f"{branch.text()}\n" for branch in history.branches) or "No branches found.\n"
    end = first + len(history.branches)
    if end < len(names):
        history.next_cursor = request.cursor_for(end, names)
    if head.branch is None:
        history.notes.append(f"HEAD is detached, at {head.commit[:12]}.")
    elif not head.commit:
        history.notes.append(f"The current branch, `{_shown(request, current)}`, has no commit yet.")
    if any(name.startswith(REMOTES) for name in refs):
        history.notes.append("Remote branches are as last fetched.")
    return history


def _upstreams_newest_first(git: Git) -> dict[str, str]:
    """Each branch's ref -> its upstream's, or ""."""
    words = ["for-each-ref", "--sort=-committerdate", "--format=%(refname) %(upstream)", HEADS, REMOTES]
    lines = os.fsdecode(git.run(words).printed).split("\n")[:-1]
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in lines}


def _default(refs: dict[str, Ref]) -> _Base | None:
    with contextlib.suppress(DevtoolsError):
        _, (name, *_) = default_branch(refs)
        return _Base(name, refs[name].commit)
    return None


def _shown(request: Request, ref: str) -> str:
    short = ref.removeprefix(HEADS) if ref.startswith(HEADS) else ref.removeprefix(REMOTES)
    return shorten(request.view.display_path(short), 300)
