"""What show_history answers."""

from pydantic import Field

from devtools_mcp.toolkit.tool import PAGE_LIMIT, Part, Result

ROOM = PAGE_LIMIT - 2000  # for a page's commits, branches and content, as JSON


class Commit(Part):
    id: str
    author: str
    date: str
    subject: str
    refs: str = Field(default="", exclude_if=lambda refs: not refs)  # the branches and tags that are at it

    def text(self) -> str:
        line = f"{self.id[:12]} {self.date[:10]} {self.author}: {self.subject}"
        return f"{line} ({self.refs})" if self.refs else line


class Branch(Part):
    name: str
    remote: bool
    current: bool
    commit: str
    date: str
    subject: str
    compared_with: str | None  # its upstream, or else the default branch
    ahead: int | None
    behind: int | None

    def text(self) -> str:
        line = (
            f"{'*' if self.current else ' '} {self.name} {self.commit[:12]} {self.date[:10]} {self.subject}"
        )
        if self.compared_with is None:
            return line
        return f"{line} [{self.ahead} ahead of {self.compared_with}, {self.behind} behind]"


class History(Result):
    commits: list[Commit] = []
    branches: list[Branch] = []
    content: str = ""  # for every view but the log, the whole answer as text
    next_cursor: str | None = None
    notes: list[str] = []

    def text(self) -> str:
        if self.content:
            lines = [self.content.removesuffix("\n")]
        else:
            lines = [commit.text() for commit in self.commits]
        lines += [f"Note: {note}" for note in self.notes]
        if self.next_cursor:
            lines.append(f'[More: pass cursor="{self.next_cursor}"]')
        return "\n".join(lines) or "No commits found."
