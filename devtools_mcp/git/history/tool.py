"""The arguments of show_history, and the choice of a view."""

from typing import Annotated, Literal

from pydantic import Field

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.history.results import History
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.tool import Arguments

# An argument that a view would ignore is refused, or its answer would look narrowed when it is not.
_TAKES = {
    "log": ("path", "search"),
    "commit": ("path",),
    "blame": ("path", "start_line"),
    "file": ("path", "start_line"),
    "branches": ("search",),
}


class ShowHistory(Arguments):
    view: Literal["log", "commit", "blame", "file", "branches"] = "log"
    revision: Annotated[str, Field(max_length=500)] = ""
    path: Annotated[str, Field(max_length=8192)] = ""
    search: Annotated[str, Field(max_length=1000)] = ""
    start_line: Annotated[int, Field(ge=1)] = 1
    cursor: Annotated[str, Field(max_length=100)] = ""


async def show_history(call: Call, arguments: ShowHistory) -> History:
    _check(arguments)
    return await call.in_thread(_show_history, call, arguments)


def _check(arguments: ShowHistory) -> None:
    view = arguments.view
    for name in ("path", "search", "start_line"):
        is_given = getattr(arguments, name) != ShowHistory.model_fields[name].default
        if is_given and name not in _TAKES[view]:
            views = " or ".join(f"`{other}`" for other, names in _TAKES.items() if name in names)
            message = f"The view `{view}` takes no `{name}`."
            raise DevtoolsError("invalid_arguments", message, f"Leave it out, or use the view {views}.")
    if view in ("blame", "file") and not arguments.path:
        raise DevtoolsError("invalid_arguments", f"The view `{view}` needs a file.", "Name it in `path`.")
    if "\0" in arguments.search:
        raise DevtoolsError("invalid_arguments", "`search` holds a NUL character.", "Search for text.")


def _show_history(call: Call, arguments: ShowHistory) -> History:
    from devtools_mcp.files.view import View
    from devtools_mcp.git.checkout import checkout_of
    from devtools_mcp.git.history import blame, branches, commit, file, log
    from devtools_mcp.git.history.request import Request
    from devtools_mcp.git.visibility import find_path

    settings = call.project.settings.files
    view = View(call.project.root, call.redactor, settings.hide, settings.roots)
    request = Request(
        checkout=checkout_of(call.project),
        view=view,
        revision=arguments.revision.strip(),
        asked=find_path(view, arguments.path) if arguments.path else None,
        search=arguments.search,
        start_line=arguments.start_line,
        cursor=arguments.cursor,
    )
    views = {"log": log.show, "commit": commit.show, "blame": blame.show, "file": file.show}
    show = views.get(arguments.view, branches.show)
    return show(request)
