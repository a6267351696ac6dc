"""Tells where a resolver took an older wheel, and the bare manager would build a newer release."""

import contextlib
from collections.abc import Iterable, Iterator
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging import tags
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import InvalidVersion, Version

from devtools_mcp.packages import detect
from devtools_mcp.packages.managers import python_env
from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.packages.model import Package
from devtools_mcp.packages.releases import File
from devtools_mcp.packages.stage import Network
from devtools_mcp.storage import read_small
from devtools_mcp.text import few


class NewerSource:
    def __init__(self, network: Network, python: tuple[int, ...], environment: Path) -> None:
        """`environment` is the staged one, whose packages may limit each other's versions."""
        self._network = network
        self._python = python[:2]
        self._environment = environment
        self._tags = {*tags.cpython_tags(self._python), *tags.compatible_tags(self._python)}

    def notes(self, resolved: Iterable[Package], required: Iterable[str], manager: str = "") -> list[str]:
        """On what no lock file fixed. A person must run `manager`, where `add` could not build it."""
        required = list(required)
        unpinned = _unpinned(resolved, self._limits(required))
        self._network.releases.look_up(unpinned)
        # Few get past this, so the environment is seldom read.
        behind = [each for each in unpinned if any(map(self._lacks_wheel, self._newer(each).values()))]
        if not behind:
            return []
        limits = self._limits([*required, *self._installed_needs()])
        labels, pins = [], []
        for package in sorted(behind):
            newer = self._newer(package)
            newest = max(limits.get(package.name, SpecifierSet()).filter(newer), default=None)
            if newest and self._lacks_wheel(newer[newest]):
                labels.append(f"{package.label} (not {newest})")
                pins.append(f"{package.name}=={newest}")
        if not pins:
            return []
        step = f'Use add=["{pins[0]}"] to build it.'
        if manager:
            command = " ".join(detect.command_of(manager, add=[pins[0]], remove=[]))
            step = f"A person can run `{command}`."
        return [f"An older wheel was preferred to a newer release that needs a build: {few(labels)}. {step}"]

    def _newer(self, package: Package) -> dict[Version, list[File]]:
        """The final releases that this Python and the age limit allow."""
        newer: dict[Version, list[File]] = {}
        for file in self._network.releases.files_of(package.name, package.source):
            try:
                version = Version(file.version)
            except InvalidVersion:
                continue
            is_young = (file.published or 0) > self._network.cutoff
            if version <= Version(package.version) or version.is_prerelease or file.is_yanked or is_young:
                continue
            if python_env.allows(file.requires_python, self._python):
                newer.setdefault(version, []).append(file)
        return newer

    def _lacks_wheel(self, files: list[File]) -> bool:
        has_source = any(file.is_source for file in files)
        return has_source and not any(map(self._is_fitting_wheel, files))

    def _is_fitting_wheel(self, file: File) -> bool:
        try:
            return not self._tags.isdisjoint(parse_wheel_filename(file.name)[3])
        except ValueError:
            return False

    def _installed_needs(self) -> Iterator[str]:
        for each in python_env.distributions(self._environment).values():
            metadata = BytesHeaderParser().parsebytes(read_small(each.info / "METADATA") or b"")
            yield from map(str, metadata.get_all("Requires-Dist", []))

    def _limits(self, requirements: list[str]) -> dict[str, SpecifierSet]:
        python = ".".join(map(str, self._python))
        machine = {"python_version": python, "python_full_version": f"{python}.0", "extra": ""}
        limits: dict[str, SpecifierSet] = {}
        for text in requirements:
            with contextlib.suppress(ValueError):  # an old package's needs may not parse
                requirement = Requirement(text)
                if requirement.marker is None or requirement.marker.evaluate(machine):
                    name = normal(requirement.name)
                    limits[name] = limits.get(name, SpecifierSet()) & requirement.specifier
        return limits


def _unpinned(resolved: Iterable[Package], limits: dict[str, SpecifierSet]) -> list[Package]:
    """Of a name that is locked in several versions, only the highest."""
    highest: dict[str, Package] = {}
    for package in resolved:
        if any(each.operator == "==" and "*" not in each.version for each in limits.get(package.name, ())):
            continue
        with contextlib.suppress(InvalidVersion):  # an old pip allows these
            if Version(package.version) >= Version(highest.get(package.name, package).version):
                highest[package.name] = package
    return list(highest.values())
