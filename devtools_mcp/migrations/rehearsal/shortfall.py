"""Tells a migration that is wrong from one that fails only because the copy is incomplete."""

import re
from dataclasses import dataclass

from devtools_mcp.databases.hiding import Hiding
from devtools_mcp.migrations.rehearsal.copy import NoRehearsal, Omissions

_NO_SUCH_EXTENSION = re.compile(
    r'extension "([^"]+)" is not available|control file "[^"]*?([^"/]+)\.control"'
)
_NO_SUCH_OBJECT = re.compile(
    r"""(?:["']([^"']+)["']|function ([\w.]+)\(.*\)) does(?: not|n't) exist|no such table: (\S+)"""
)


@dataclass(frozen=True)
class Shortfall:
    extensions: frozenset[str]  # a server that has these might do
    reason: NoRehearsal


def find_shortfall(message: str, omissions: Omissions, hiding: Hiding) -> Shortfall | None:
    step = "A person can give the database a `rehearsal_url`, to a scratch server like its own."
    if found := _NO_SUCH_EXTENSION.search(message):
        extension = found[1] or found[2]
        if extension not in omissions.uninstallable_extensions:
            return None
        reason = NoRehearsal(f"The copy's server lacks the extension {extension}.", step)
        return Shortfall(frozenset({extension}), reason)

    found = _NO_SUCH_OBJECT.search(message)
    name = (found[1] or found[2] or found[3]).rpartition(".")[2] if found else ""
    if name.casefold() not in omissions.missing_objects:
        return None
    notes = " ".join(hiding.conceal(note) for note in omissions.notes)
    reason = NoRehearsal(
        f"The database has `{name}`, which could not be made on the copy. {notes}".strip(), step
    )
    return Shortfall(frozenset(omissions.missing_extensions), reason)
