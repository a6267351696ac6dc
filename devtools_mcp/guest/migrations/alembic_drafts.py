"""Alembic's autogenerate, with the new file kept out of the project."""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import Any

from .session import MigrationSession


class _Rendered(BaseException):
    """Ends the command before it looks for the file that it meant to write."""


def differences(context: Any) -> list[str]:
    from alembic.autogenerate import compare_metadata

    metadata = context.opts.get("target_metadata")
    if not metadata:
        return []
    found = []
    for entry in compare_metadata(context, metadata):
        changes = entry if isinstance(entry, list) else [entry]  # those of one column come as a list
        found += [_in_words(change) for change in changes]
    return found


def _in_words(change: tuple[Any, ...]) -> str:
    """("add_column", None, "users", Column("age")) becomes `add column users.age`."""
    kind, *parts = change
    names = []
    for part in parts[:3]:  # at most a schema, a table and a column
        name = part if isinstance(part, str) else getattr(part, "name", None)
        if name:
            names.append(name)
    return f"{kind.replace('_', ' ')} {'.'.join(names)}".strip()


def draft(
    session: MigrationSession, config: Any, heads: list[str], message: str, empty: bool
) -> dict[str, Any]:
    from alembic import command, util
    from alembic.script import ScriptDirectory

    drafts = []

    def render(scripts: Any, template: Any, destination: Any, **values: Any) -> None:
        path = os.path.join(tempfile.mkdtemp(), "revision.py")
        util.template_to_file(template, path, "utf-8", **values)
        with open(path, encoding="utf-8") as file:
            drafts.append({"path": session.display_path(str(destination)), "content": file.read()})
        raise _Rendered

    ScriptDirectory._generate_template = render
    ScriptDirectory._ensure_directory = lambda *_: None
    # The first of these commands that renders a file ends them all.
    with contextlib.suppress(_Rendered):
        if len(heads) > 1:
            command.merge(config, heads, message=message)
        if not empty:
            # Without `autogenerate` in cmd_opts, the usual hook in env.py keeps a revision that is empty.
            command.revision(config, message=message, autogenerate=True)
        command.revision(config, message=message)  # also in case a hook dropped it all the same

    if len(heads) > 1:
        note = f"It only merges the heads {', '.join(heads)}. Save it, then draft again."
    elif empty:
        note = "Fill in upgrade() and downgrade()."
    elif "op." not in drafts[0]["content"]:
        note = "The models match the migrations, so this one is empty: fill in upgrade()."
    else:
        note = "Autogenerate takes a rename for a drop and an add, which loses the values."
    return {"drafts": drafts, "notes": [note]}
