"""Says which was read, where a SQLite file and its scratch copy may differ."""

from devtools_mcp.services.shared import SharedSet
from devtools_mcp.settings.project import SERVICE_PREFIX
from devtools_mcp.toolkit.call import Call


def which_was_read(call: Call, database: str) -> list[str]:
    """No warning until a program or a server has written to the copy."""
    project = call.project
    asked, _ = project.database(database)
    name = asked.removeprefix(SERVICE_PREFIX)
    path = project.scratch_files.get(name)
    # A service of the same name takes the copy's place as `service:NAME`.
    if not path or name in project.settings.services:
        return []
    if not call.session.memory(SharedSet).has_changed_copy(path):
        return []
    if asked == name:
        return [
            f"This read the real {path}. Programs and servers use a scratch copy, and have written to it: "
            f'read that with database="{SERVICE_PREFIX}{name}".'
        ]
    return [
        f"This read the scratch copy of {path}, which programs or servers have written to. "
        f'Read the real file with database="{name}".'
    ]
