"""What session.py and session.cjs in guest/ say. Project code shares their process, so all is checked."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Name = Annotated[str, Field(max_length=1000)]


class _Message(BaseModel):
    model_config = ConfigDict(defer_build=True)  # a preview of SQL files imports this too


class Node(_Message):
    """One migration in the project's graph."""

    name: Name
    path: str
    title: str = ""
    parents: list[Name] = []  # what must run before it
    replaces: list[Name] = []  # by a squash
    is_head: bool = False
    no_way_down: Name = ""  # why it cannot be undone, as in "it has no down()"


class Draft(_Message):
    path: Name
    content: str


class Event(_Message):
    """A request is met with any number of the others, and then one `answer`, `refusal` or `error`."""

    event: Literal[
        "answer", "refusal", "error", "connected", "check", "starting", "loose", "statement", "finished"
    ]
    waits: bool = False  # the guest goes on only when told to

    files: dict[str, str] = {}  # answer: the digest of each project file that was loaded so far
    nodes: list[Node] = []  # to `graph`, parents first
    texts: dict[str, str] = {}  # to `offline`
    changes: list[str] = []  # to `changes`
    drafts: list[Draft] = []  # to `draft`
    notes: list[str] = []

    code: Name = ""  # refusal
    message: str = ""  # refusal, error
    next: str = ""
    kind: Name = ""  # error: the exception's class
    by_database: bool = False
    after_skipping: bool = False  # the app failed to load once its own migrating was left out
    state: Name = ""  # the engine's code for it
    file: Name = ""
    detail: str = ""

    number: int = 0  # connected: the session's id on the server
    name: Name = ""  # starting
    settled: bool = False
    sql: str = ""  # check, statement, and an error of the database's
    line: int = 0
    # finished: the statements that ran more than once. The answer to `run`: see `ProjectRun.bookkeeping`.
    counts: dict[str, int] = {}
