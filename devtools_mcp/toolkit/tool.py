"""What every tool is made of."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.call import Call

RUN_LIMIT = 8_000  # characters in the answer about a run, as text and as JSON
PAGE_LIMIT = 24_000  # in a page of a file, rows or a plan


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Part(BaseModel):
    """A nested piece of a result."""

    model_config = ConfigDict(defer_build=True)


class Result(Part):
    masked: bool = False  # set by the dispatcher when the result holds a mask

    def text(self) -> str:
        """The whole result for a host that shows only text. It is built from redacted fields."""
        raise NotImplementedError

    def image_files(self) -> list[str]:
        """Our own stored files, which go to the host as images beside the text."""
        return []


A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Result)


@dataclass(frozen=True, kw_only=True)
class Tool(Generic[A, R]):
    name: str
    title: str
    description: str
    toolsets: tuple[str, ...]  # offered when any of these is on
    arguments: type[A]
    result: type[R]
    run: Callable[[Call, A], Awaitable[R]]
    read_only: bool = True
    # Under --read-only, a tool that is not read-only runs only the calls for which this is true.
    changes_nothing: Callable[[A], bool] = lambda arguments: False
    read_only_advice: Callable[[Project, A], str] = lambda project, arguments: "Ask a person to do it."
    writes: Callable[[Project], bool] = lambda project: False  # grants can make a read-only tool write
    destructive: bool = False
    idempotent: bool = True
    open_world: Callable[[Project], bool] = lambda project: False
    applies: Callable[[Project], bool] = lambda project: True
    why_off: Callable[[Project], str] = lambda project: ""  # where it does not apply, for the refusal
    choices: Callable[[Project], dict[str, list[str]]] = lambda project: {}  # argument -> values to list
    audited: tuple[str, ...] = ()  # the arguments that the audit log may hold
    limit: int = PAGE_LIMIT
    calls_per_minute: int = 6000


AnyTool = Tool[Any, Any]
