"""Which of a lock file's packages this machine gets. It reads the files alone."""

from collections.abc import Collection
from dataclasses import dataclass, field

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.version import Version

from devtools_mcp.packages.managers.locked.model import Pin, Project
from devtools_mcp.packages.managers.locked.standard import EXTRAS
from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.packages.model import outside_source

Machine = dict[str, str]  # the markers' variables, where they differ from this process's


@dataclass
class Selection:
    roots: list[Requirement]  # what the manifest asks for
    pins: dict[str, Pin] = field(default_factory=dict)
    known: dict[str, Pin] = field(default_factory=dict)  # of every group
    unlocked: set[str] = field(default_factory=set)  # the roots that the lock file does not satisfy
    too_new: set[str] = field(default_factory=set)  # locked only for a later Python
    gaps: set[str] = field(default_factory=set)  # what locked packages need, and the lock file lacks


def applies(marker: Marker | None, machine: Machine, extra: str = "") -> bool:
    return marker is None or marker.evaluate(machine | {"extra": extra})


def select(project: Project, machine: Machine, everything: bool, also: Collection[str]) -> Selection:
    """`also` names the packages to take from groups and extras that are not installed by default."""
    found = Selection(_roots(project, machine, everything, also))
    candidates: dict[str, list[Pin]] = {}
    for pin in sorted(project.pins, key=lambda pin: Version(pin.version), reverse=True):
        if applies(pin.marker, machine):
            candidates.setdefault(pin.name, []).append(pin)
    for root in found.roots:
        name = normal(root.name)
        if not any(_fits(pin, root) for pin in project.pins if pin.name == name):
            if root.url:
                raise outside_source(f"{name} @ {root.url}")
            found.unlocked.add(name)
    if project.groups is None:
        _follow_needs(found, candidates, machine)
    else:
        for group, pins in sorted(project.groups.items(), key=lambda each: each[0] == "default"):
            wanted = [pin for pin in pins if everything or group == "default" or pin.name in also]
            _take_listed(found, wanted, machine)  # the default group comes last, and so wins
    usable = [pins[0] for pins in candidates.values() if pins[0].folder is None and not pins[0].is_outside]
    found.known = {pin.name: pin for pin in usable} | found.pins
    return found


def _roots(project: Project, machine: Machine, everything: bool, also: Collection[str]) -> list[Requirement]:
    extras = {each.group: each.requirements for each in project.sections if each.keys[:2] == EXTRAS}
    waiting = [
        requirement
        for section in project.sections
        for requirement in section.requirements
        if everything or section.is_default or normal(requirement.name) in also
    ]
    roots = []
    for requirement in waiting:  # it grows by the project's own extras
        if not applies(requirement.marker, machine):
            continue
        if normal(requirement.name) != project.name:
            roots.append(requirement)
            continue
        for extra in requirement.extras:
            waiting += extras.pop(normal(extra), [])
    return roots


def _fits(pin: Pin, requirement: Requirement) -> bool:
    if requirement.url:
        return pin.is_outside or pin.folder is not None
    return requirement.specifier.contains(pin.version, prereleases=True)


def _take_listed(found: Selection, pins: list[Pin], machine: Machine) -> None:
    """Pipenv locks for its author's Python, and turns a version's oldest Python into a marker."""
    later = machine | {"python_version": "3.99", "python_full_version": "3.99.0"}
    for pin in pins:
        if applies(pin.marker, machine):
            found.pins[pin.name] = pin
        elif applies(pin.marker, later):
            found.too_new.add(pin.name)


def _follow_needs(found: Selection, candidates: dict[str, list[Pin]], machine: Machine) -> None:
    waiting = list(found.roots)
    asked: dict[str, list[Requirement]] = {}
    followed = set()
    for requirement in waiting:  # it grows by what each one needs
        name = normal(requirement.name)
        if name not in candidates:
            (found.unlocked if requirement in found.roots else found.gaps).add(name)
            continue
        asked.setdefault(name, []).append(requirement)
        # An override can lock a version that does not fit.
        pin = max(candidates[name], key=lambda each: sum(_fits(each, need) for need in asked[name]))
        if found.pins.setdefault(name, pin) is not pin:
            found.pins[name] = pin
            waiting += asked[name][:-1]
            asked[name], candidates[name] = [], [pin]
        for extra in ["", *map(normal, requirement.extras)]:
            if extra and extra not in pin.extras and requirement in found.roots:
                found.unlocked.add(name)
            if (name, pin.version, extra) not in followed:
                followed.add((name, pin.version, extra))
                needs = pin.extras.get(extra, []) if extra else pin.needs
                waiting += [need for need in needs if applies(need.marker, machine, extra)]
