"""Alembic's autogenerate, with the new file kept out of the project."""

from __future__ import annotations

import os
import tempfile
from typing import Any

from .session import Session


class _Rendered(BaseException):
    """Ends the command before it looks for the file that it meant to write."""


def differences(context: Any) -> list[str]:
    from alembic.autogenerate import compare_metadata

    if not (metadata := context.opts.get("target_metadata")):
        return []
    found = []
    for entry in compare_metadata(context, metadata):
        for kind, *parts in entry if isinstance(entry, list) else [entry]:
            names = (part if isinstance(part, str) else getattr(part, "name", None) for part in parts[:3])
            found.append(f"{kind.replace('_', ' ')} {'.'.join(filter(None, names))}".strip())
    return found


def draft(session: Session, config: Any, heads: list[str], message: str) -> dict[str, Any]:
    from alembic import command, util
    from alembic.script import ScriptDirectory

    drafts, notes = [], []

    def render(scripts: Any, template: Any, destination: Any, **values: Any) -> None:
        path = os.path.join(tempfile.mkdtemp(), "revision.py")
        util.template_to_file(template, path, "utf-8", **values)
        with open(path, encoding="utf-8") as file:
            drafts.append({"path": session.shown(str(destination)), "content": file.read()})
        raise _Rendered

    ScriptDirectory._generate_template = render
    ScriptDirectory._ensure_directory = lambda *_: None
    try:
        if len(heads) > 1:
            notes.append(f"It only merges the heads {', '.join(heads)}. Save it, then draft again.")
            command.merge(config, heads, message=message)
        # Without `autogenerate` in cmd_opts, the usual hook in env.py keeps a revision that is empty.
        command.revision(config, message=message, autogenerate=True)
        command.revision(config, message=message)
    except _Rendered:
        pass
    if not notes and "op." not in drafts[0]["content"]:
        notes.append("The models match the migrations, so this one is empty: fill in upgrade().")
    elif not notes:
        notes.append("Autogenerate takes a rename for a drop and an add, which loses the values.")
    return {"drafts": drafts, "notes": notes}
