"""Judges what a preview would install: which packages are new, how old they are, and what is risky."""

import re
import time
from dataclasses import dataclass

from devtools_mcp.packages.accepted import key_of
from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.packages.model import PATCH, Package, Prepared, Wish
from devtools_mcp.packages.spec import PackageFields
from devtools_mcp.packages.stage import Network
from devtools_mcp.text import few, plural

DAY_SECONDS = 24 * 3600
_NAMES_SHOWN = 8


@dataclass
class Review:
    risky: set[Package]
    implied: set[Package]  # new, but what accepted requirements resolve to
    published: dict[Package, float | None]  # of both
    too_young: set[Package]


def review(prepared: Prepared, accepted: set[str], held_before: set[Package], network: Network) -> Review:
    new = {package for package in prepared.packages if key_of(package) not in accepted}
    from_registries = {package for package in new if package.source != PATCH}
    network.releases.look_up(from_registries)
    published = {package: network.releases.published(package) for package in from_registries}

    # What was there and is left alone, such as a person's own install, is neither asked about nor accepted.
    # The agent can make a package look installed, so that alone is not enough.
    for package in from_registries:
        was_there = package in held_before or (package.name, package.version) in prepared.before
        if was_there and package.name not in prepared.unpacked:
            new.remove(package)

    implied: set[Package] = set()
    for requirements, packages in prepared.resolved:
        if all(key_of(each) in accepted or each in implied for each in requirements):
            implied |= packages & new
    published = {package: moment for package, moment in published.items() if package in new}
    too_young = {package for package, moment in published.items() if moment and moment > network.cutoff}
    return Review(new - implied, implied, published, too_young)


def risks_of(found: Review, prepared: Prepared) -> list[str]:
    labels = sorted({package.label for package in found.risky})
    if not labels:
        return []
    risks = [f"{plural(len(labels), 'package')} that nobody has accepted: {few(labels, _NAMES_SHOWN)}."]
    from_source = {build["name"] for build in prepared.builds}
    runs_code = {each.label for each in found.risky if each.name in from_source}
    runs_code |= set(prepared.scripts.values()).intersection(labels)
    if runs_code:
        risks.append(f"Of those, with install scripts: {few(sorted(runs_code), _NAMES_SHOWN)}.")
    return risks


def undated(found: Review) -> list[str]:
    labels = sorted({package.label for package, moment in found.published.items() if moment is None})
    return [f"The registry gives no date, so the age is unchecked, for {few(labels)}."] if labels else []


def only_declared(wish: Wish, prepared: Prepared) -> list[str]:
    """Notes on what is added, yet has no row among the changes."""
    changing = {normal(name) for name, _ in prepared.after - prepared.before}
    staying = {normal(name) for name, _ in prepared.after} - changing
    names = [found[0] for word in wish.add if (found := re.match(r"@?[\w./~-]+", word))]
    members = [name for name in names if name in prepared.members and normal(name) not in changing]
    present = [name for name in names if normal(name) in staying and name not in members]
    notes = []
    if members:
        notes.append(f"Part of this workspace, so linked and not downloaded: {few(members)}.")
    if present:
        notes.append(f"Installed already, so added as a dependency with no download: {few(present)}.")
    return notes


def rows_of(found: Review, prepared: Prepared) -> list[PackageFields]:
    """One for each change to the environment or new package. Those that a person must know of come first."""
    moments = {(each.name, each.version): moment for each, moment in found.published.items()}
    risky = {(each.name, each.version) for each in found.risky}
    from_source = {build["name"] for build in prepared.builds}
    gone = sorted(prepared.before - prepared.after)
    rows = []
    for name, version in sorted((prepared.after - prepared.before) | risky):
        row = _row(name, version)
        if moment := moments.get((name, version)):
            row["age_days"] = int((time.time() - moment) // DAY_SECONDS)
        row["has_scripts"] = f"{name} {version}" in prepared.scripts.values() or name in from_source
        if (name, version) not in prepared.after:
            row["change"] = "locked"
        elif old := next((each for each in gone if each[0] == name), None):
            gone.remove(old)
            row["change"], row["old_version"] = "changed", old[1]
        rows.append(row)
    for name, version in gone:
        rows.append(_row(name, version))
        rows[-1]["change"] = "removed"

    def rank(row: PackageFields) -> tuple[bool, ...]:
        is_accepted = (row["name"], row["version"]) not in risky
        return is_accepted, row["change"] == "locked", not row["has_scripts"], row["change"] == "added"

    return sorted(rows, key=rank)


def _row(name: str, version: str) -> PackageFields:
    return {
        "name": name,
        "version": version,
        "change": "added",
        "old_version": "",
        "age_days": None,
        "has_scripts": False,
    }
