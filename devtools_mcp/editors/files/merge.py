"""Brings our entries in one document to what is wanted, and leaves the user's alone."""

import re
from collections.abc import Sequence
from typing import Any

from devtools_mcp.editors.files.document import ABSENT, CannotEdit, Document, Keys, listed, lookup
from devtools_mcp.editors.files.entries import Entry, SharedFile
from devtools_mcp.editors.files.install_record import InstallRecord
from devtools_mcp.editors.launch_line import carry_over, is_our_server

_NAMES_US = re.compile(r"(?<![A-Za-z0-9-])devtools(?![A-Za-z0-9])")


def merge(document: Document, wanted: SharedFile, receipt: InstallRecord) -> None:
    """Add what is wanted, and take out what the receipt holds and is wanted no more. Updates the receipt."""
    server = lookup(document.data, *wanted.server) if wanted.server else ABSENT
    if server is not ABSENT and not is_our_server(server):
        if wanted.entries:
            raise CannotEdit(f"it has another server named `{wanted.server[-1]}`")
        return
    arguments = (*wanted.server, "args")
    entries = [
        Entry(arguments, carry_over(listed(server, "args"), entry.value))
        if entry.keys == arguments
        else entry
        for entry in wanted.entries
        if not _gives_way(document.data, entry, receipt)
    ]
    settings = {entry.keys for entry in entries if not entry.is_item}
    for entry, replaced in reversed(receipt.added.copy()):
        if entry not in entries and entry.keys not in settings:
            _take_out(document, entry, replaced, receipt)
            receipt.added.remove((entry, replaced))
    if not entries and wanted.server and lookup(document.data, *wanted.server) is not ABSENT:
        document.delete(wanted.server)  # with what the user added to it, which is no use alone
        _prune(document, wanted.server[:-1], receipt)
    for entry in entries:
        _put_in(document, entry, receipt, is_server=bool(wanted.server) and _under(entry.keys, wanted.server))
    if not all(is_present(document.data, entry) for entry in entries) or (
        not entries and server is not ABSENT and lookup(document.data, *wanted.server) is not ABSENT
    ):
        raise CannotEdit("its layout is one that cannot be edited safely")


def is_present(data: dict[str, Any], entry: Entry) -> bool:
    if entry.is_item:
        return entry.value in listed(data, *entry.keys)
    return bool(lookup(data, *entry.keys) == entry.value)


def recognise(data: dict[str, Any], possible: Sequence[Entry]) -> list[Entry]:
    """Ours even without a receipt: the entries that name us, and those after one in its list or table.

    Additions go at the end, so what the user had before stands before the first that names us.
    """
    found: list[Entry] = []
    first: dict[Keys, int] = {}
    for entry in possible:
        if entry in found or not is_present(data, entry):
            continue
        holder, member = (entry.keys, entry.value) if entry.is_item else (entry.keys[:-1], entry.keys[-1])
        position = list(lookup(data, *holder)).index(member)
        if _names_us(entry):
            first.setdefault(holder, position)
        if _names_us(entry) or position > first.get(holder, position):
            found.append(entry)
    return found


def _gives_way(data: dict[str, Any], entry: Entry, receipt: InstallRecord) -> bool:
    found = lookup(data, *entry.keys)
    is_ours = any(each == Entry(entry.keys, found) for each, _ in receipt.added)
    return entry.is_default and found is not ABSENT and not is_ours


def _names_us(entry: Entry) -> bool:
    return bool(_NAMES_US.search(f"{entry.keys} {entry.value}"))


def _under(keys: Keys, table: Keys) -> bool:
    return keys[: len(table)] == table


def _put_in(document: Document, entry: Entry, receipt: InstallRecord, is_server: bool) -> None:
    if is_present(document.data, entry):
        return
    containers = [entry.keys[:depth] for depth in range(len(entry.keys) + entry.is_item)]
    for keys in containers:
        kind, word = (list, "list") if keys == entry.keys else (dict, "table")
        if (found := lookup(document.data, *keys)) is not ABSENT and not isinstance(found, kind):
            raise CannotEdit(f"`{'.'.join(keys)}` in it is not a {word}")
        if (space := document.blank(keys)) is not None and not any(
            _under(each.keys, keys) for each, _ in receipt.added
        ):
            receipt.empty.setdefault(keys, space)
    # An old launch line is ours to replace, and is not kept: it may hold a token.
    replaced = ABSENT if entry.is_item or is_server else lookup(document.data, *entry.keys)
    for earlier, before in receipt.added.copy():
        if earlier == entry or (not entry.is_item and earlier.keys == entry.keys):
            receipt.added.remove((earlier, before))
            replaced = before if replaced == earlier.value else replaced
    (document.append if entry.is_item else document.put)(entry.keys, entry.value)
    receipt.added.append((entry, replaced))


def _take_out(document: Document, entry: Entry, replaced: Any, receipt: InstallRecord) -> None:
    if not is_present(document.data, entry):  # the user has changed it, so it is theirs now
        return
    if entry.is_item:
        document.drop(entry.keys, listed(document.data, *entry.keys).index(entry.value))
    elif replaced is ABSENT:
        document.delete(entry.keys)
    else:
        document.put(entry.keys, replaced)
    _prune(document, entry.keys if entry.is_item else entry.keys[:-1], receipt)


def _prune(document: Document, keys: Keys, receipt: InstallRecord) -> None:
    """Remove the tables and lists that were there only to hold our entries."""
    for depth in range(len(keys), -1, -1):
        here = keys[:depth]
        if lookup(document.data, *here) is ABSENT:
            continue
        if document.blank(here) is None:
            return
        if here in receipt.empty or not here:
            document.set_blank(here, receipt.empty.get(here, ""))
            return
        document.delete(here)
