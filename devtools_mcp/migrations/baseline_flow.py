"""Asks about a baseline and records it. Only the CLI offers one, since nothing checks what it records."""

from collections.abc import Callable

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.baseline import candidates, record, require_plain
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.listing import read_status
from devtools_mcp.migrations.target import open_target
from devtools_mcp.toolkit.call import Call, Question


async def baseline(call: Call, database: str, name: str, agrees: Callable[[str], bool]) -> list[str]:
    call.session.refuse_if_read_only("A baseline writes: leave --read-only out.")
    target = open_target(call.project, database)
    target.require_writer()
    listing = read_status(target, require_plain(detect(target)))
    names = candidates(listing, name)
    if not names:
        return []
    heading = f"To be recorded as applied to `{target.name}` ({target.display}), without being run:"
    message = call.redactor.redact("\n  ".join([heading, *names]))
    if target.settings.approval == "always":
        agreed = await call.ask(Question("baseline", message, target.name)) == "accept"
    else:
        agreed = agrees(message)
    if not agreed:
        raise DevtoolsError("not_approved", "Nothing was recorded.", "Run it again in a terminal to approve.")
    record(target, listing, names)
    return names
