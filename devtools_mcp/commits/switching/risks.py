"""What a person must approve in a switch: the files that a change set may not write freely."""

import os
from typing import NamedTuple

from devtools_mcp.changes.model import Entry, links_in
from devtools_mcp.changes.rules import Rules
from devtools_mcp.changes.scope import Scope
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.visibility import Visibility
from devtools_mcp.workspace.paths import display_path
from devtools_mcp.workspace.scan import Scan


class Risk(NamedTuple):
    entry: Entry
    text: str  # for the person
    is_visible: bool  # the agent may know of this file


def find_risks(checkout: Checkout, scope: Scope, visibility: Visibility, entries: list[Entry]) -> list[Risk]:
    """Paths are from the top of the checkout, which may lie above the project."""
    prefix = checkout.prefix
    in_project = Rules(checkout.root, scope, visibility.scan)
    in_checkout = Rules(checkout.repository.top, Scope(), Scan())
    new_links = links_in(entries)

    def why_protected(path: str) -> str:
        rules = in_checkout
        if path.startswith(prefix):
            rules, path = in_project, path.removeprefix(prefix)
        match = rules.never(path, is_folder=False) or rules.needs_approval(path)
        return match.reason if match else ""

    risks = []
    for entry in entries:
        reason = "" if entry.is_folder else why_protected(entry.path)
        if not reason and entry.path in new_links:
            target = in_checkout.link_target(entry.path, new_links[entry.path], new_links)
            if target is None or why_protected(target):
                reason = "it is a link that leaves the checkout, or leads to a protected file"
        if reason:
            name = os.path.relpath(entry.path, prefix or ".")
            is_visible = entry.path.startswith(prefix) and not visibility.hides(name)
            risks.append(
                Risk(entry, f"It changes `{display_path(name)}` ({entry.kind}): {reason}.", is_visible)
            )
    return risks
