"""Reads commits' authors and messages, and makes them fit to show."""

from typing import NamedTuple

from devtools_mcp.git.confined import Git, as_lines
from devtools_mcp.git.history.results import Commit
from devtools_mcp.redaction import Redactor
from devtools_mcp.text import shorten, strip_ansi

_FORMAT = "%x00".join(["%H", "%P", "%aN", "%aE", "%aI", "%D", "%B"])


class Logged(NamedTuple):
    """As git has it, not yet redacted."""

    id: str
    parents: str
    author: str
    email: str
    date: str
    refs: str
    message: str


def read_commits(git: Git, ids: list[str]) -> list[Logged]:
    if not ids:
        return []
    options = ["--no-walk=unsorted", "--stdin", "--encoding=UTF-8", "--decorate=short", "--no-color", "-z"]
    printed = git.run(["log", *options, f"--format={_FORMAT}"], input=as_lines(ids)).printed
    fields = printed.decode(errors="replace").split("\0")[:-1]
    size = len(Logged._fields)
    return [Logged(*fields[start : start + size]) for start in range(0, len(fields), size)]


def clean(text: str, redactor: Redactor) -> str:
    return redactor.redact(strip_ansi(text))


def subject_of(message: str, redactor: Redactor) -> str:
    """The first paragraph on one line, as git gives it. The whole message is redacted before it is cut."""
    paragraph = clean(message, redactor).strip().partition("\n\n")[0]
    return shorten(paragraph.replace("\n", " "), 200)


def summary(commit: Logged, redactor: Redactor) -> Commit:
    return Commit(
        id=commit.id,
        author=shorten(clean(commit.author, redactor), 80),
        date=commit.date,
        subject=subject_of(commit.message, redactor),
        refs=shorten(clean(commit.refs, redactor), 200),
    )
