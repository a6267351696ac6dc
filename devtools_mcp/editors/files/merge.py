"""Adds, updates and removes our entries in one document, and leaves the user's alone."""

import re
from collections.abc import Sequence
from typing import Any

from devtools_mcp.editors import own_toolsets
from devtools_mcp.editors.files.document import ABSENT, CannotEdit, Document, Keys, is_under, listed, lookup
from devtools_mcp.editors.files.entries import Entry, SharedFile
from devtools_mcp.editors.files.install_record import InstallRecord
from devtools_mcp.editors.launch_line import carry_over, is_our_server

_NAMES_US = re.compile(r"(?<![A-Za-z0-9-])devtools(?![A-Za-z0-9])")


def merge(document: Document, wanted: SharedFile, record: InstallRecord) -> None:
    """Add the wanted entries, and remove recorded ones that are no longer wanted. Updates `record`."""
    server = _server_in(document, wanted)
    if server is not ABSENT and not is_our_server(server):
        if wanted.entries:
            raise CannotEdit(f"it has another server named `{wanted.server[-1]}`")
        return
    _narrow_own_toolsets(document, wanted, record)
    entries = _entries_to_write(document, wanted, record)

    setting_keys = {entry.keys for entry in entries if not entry.is_item}
    for entry, replaced in reversed(record.added.copy()):
        if entry not in entries and entry.keys not in setting_keys:
            _take_out(document, entry, replaced, record)
            record.added.remove((entry, replaced))
    if not entries and _server_in(document, wanted) is not ABSENT:
        document.delete(wanted.server)  # with what the user added to it, which is no use alone
        _prune(document, wanted.server[:-1], record)

    for entry in entries:
        is_server = bool(wanted.server) and is_under(entry.keys, wanted.server)
        _put_in(document, entry, record, is_server)

    all_added = all(is_present(document.data, entry) for entry in entries)
    server_left_behind = not entries and _server_in(document, wanted) is not ABSENT
    if not all_added or server_left_behind:
        raise CannotEdit("its layout is one that cannot be edited safely")


def _server_in(document: Document, wanted: SharedFile) -> Any:
    return lookup(document.data, *wanted.server) if wanted.server else ABSENT


def _narrow_own_toolsets(document: Document, wanted: SharedFile, record: InstallRecord) -> None:
    """It is not recorded, since the list is still the user's."""
    if not wanted.toolsets:
        return
    for keys, value in own_toolsets.narrowed(_server_in(document, wanted), wanted.toolsets).items():
        is_our_list = keys != ("args",) and _holds_ours(document.data, (*wanted.server, *keys), record)
        if not is_our_list:
            document.put((*wanted.server, *keys), value)


def _entries_to_write(document: Document, wanted: SharedFile, record: InstallRecord) -> list[Entry]:
    """The wanted entries, without defaults that the user has overridden, and with the user's own flags."""
    old_arguments = listed(_server_in(document, wanted), "args")
    entries = []
    for entry in wanted.entries:
        if _is_overridden(document.data, entry, record):
            continue
        if entry.only_if_there and lookup(document.data, *entry.keys) is ABSENT:
            continue
        if entry.keys == (*wanted.server, "args"):
            entries.append(Entry(entry.keys, carry_over(old_arguments, entry.value)))
        else:
            entries.append(entry)
    return entries


def is_present(data: dict[str, Any], entry: Entry) -> bool:
    if entry.is_item:
        return entry.value in listed(data, *entry.keys)
    return bool(lookup(data, *entry.keys) == entry.value)


def recognise(data: dict[str, Any], possible: Sequence[Entry]) -> list[Entry]:
    """Our entries in a file that has no record: those that name us, and those that follow one of them.

    We add at the end of a list or table, so what the user had stands before the first that names us.
    """
    found: list[Entry] = []
    first: dict[Keys, int] = {}
    for entry in possible:
        if entry in found or not is_present(data, entry):
            continue
        if entry.is_item:
            holder, member = entry.keys, entry.value
        else:
            holder, member = entry.keys[:-1], entry.keys[-1]
        position = list(lookup(data, *holder)).index(member)
        if _names_us(entry):
            first.setdefault(holder, position)
        if _names_us(entry) or position > first.get(holder, position):
            found.append(entry)
    return found


def _is_overridden(data: dict[str, Any], entry: Entry, record: InstallRecord) -> bool:
    is_set = lookup(data, *entry.keys) is not ABSENT
    return entry.is_default and is_set and not _holds_ours(data, entry.keys, record)


def _holds_ours(data: dict[str, Any], keys: Keys, record: InstallRecord) -> bool:
    found = Entry(keys, lookup(data, *keys))
    return any(each == found for each, _ in record.added)


def _names_us(entry: Entry) -> bool:
    return bool(_NAMES_US.search(f"{entry.keys} {entry.value}"))


def _put_in(document: Document, entry: Entry, record: InstallRecord, is_server: bool) -> None:
    if is_present(document.data, entry):
        return
    _check_containers(document, entry, record)
    # An old launch line is ours to replace, and is not kept: it may hold a token.
    replaced = ABSENT if entry.is_item or is_server else lookup(document.data, *entry.keys)
    for earlier, before in record.added.copy():
        if earlier == entry or (not entry.is_item and earlier.keys == entry.keys):
            record.added.remove((earlier, before))
            if replaced == earlier.value:  # our own earlier value: remember the user's from before it
                replaced = before
    if entry.is_item:
        document.append(entry.keys, entry.value)
    else:
        document.put(entry.keys, entry.value)
    record.added.append((entry, replaced))


def _check_containers(document: Document, entry: Entry, record: InstallRecord) -> None:
    """Check the tables above an entry, and an item's list. Record those that the user had left empty."""
    containers = [entry.keys[:depth] for depth in range(len(entry.keys))]
    if entry.is_item:
        containers.append(entry.keys)
    for keys in containers:
        kind, noun = (list, "list") if keys == entry.keys else (dict, "table")
        found = lookup(document.data, *keys)
        if found is not ABSENT and not isinstance(found, kind):
            raise CannotEdit(f"`{'.'.join(keys)}` in it is not a {noun}")
        space = document.blank(keys)
        held_ours = any(is_under(each.keys, keys) for each, _ in record.added)
        if space is not None and not held_ours:
            record.empty.setdefault(keys, space)


def _take_out(document: Document, entry: Entry, replaced: Any, record: InstallRecord) -> None:
    if not is_present(document.data, entry):  # the user has changed it, so it is theirs now
        return
    if entry.is_item:
        document.drop(entry.keys, listed(document.data, *entry.keys).index(entry.value))
    elif replaced is ABSENT:
        document.delete(entry.keys)
    else:
        document.put(entry.keys, replaced)
    _prune(document, entry.keys if entry.is_item else entry.keys[:-1], record)


def _prune(document: Document, keys: Keys, record: InstallRecord) -> None:
    """Remove the tables and lists that were there only to hold our entries."""
    for depth in range(len(keys), -1, -1):
        here = keys[:depth]
        if lookup(document.data, *here) is ABSENT:
            continue
        if document.blank(here) is None:
            return
        if here in record.empty or not here:
            document.set_blank(here, record.empty.get(here, ""))
            return
        document.delete(here)
