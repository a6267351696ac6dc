"""Lets uv and pip resolve with packages that have no wheel and are not locked, while building nothing.

Each version is offered as an empty wheel that needs nothing. The archive of a version that gets chosen is
then read, its wheel gets those needs, and the manager resolves again.
"""

import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from devtools_mcp.packages.managers import source_needs, uv_sources
from devtools_mcp.packages.managers.source_needs import Needs
from devtools_mcp.packages.releases import File
from devtools_mcp.packages.stage import Network, Stage
from devtools_mcp.storage import private_folder

Key = tuple[str, str]  # a name and a version

_TAG = "py30-none-any"  # fits every Python 3, and pip ranks it below any real wheel


@dataclass
class Offer:
    index: str
    file: File
    wheel: Path
    archive: Path | None = None  # once it is read
    build_requires: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    is_guess: bool = False

    @property
    def hash(self) -> str:
        return min(self.file.hashes)


class SourceOnly:
    def __init__(self, stage: Stage, network: Network) -> None:
        self.offers: dict[Key, Offer] = {}
        self.folder = stage.folder / "source-only"
        self._stage = stage
        self._network = network

    def options(self) -> list[str]:
        return [f"--find-links={self.folder}"] if self.offers else []

    def has(self, name: str) -> bool:
        return any(name == offered for offered, _ in self.offers)

    def offer(self, name: str, index: str, leave_out: Callable[[str], bool] = lambda _: False) -> bool:
        """Offers the versions that this index has as source. Says whether any is new."""
        count = len(self.offers)
        files = self._network.releases.files_of(name, index)
        for file in sorted(files, key=lambda file: file.name):  # .tar.gz before .zip
            is_young = file.version in self._network.too_young.get(name, ())
            if not file.is_source or not file.hashes or file.is_yanked or is_young:
                continue
            try:
                version = str(Version(file.version))
            except InvalidVersion:
                continue
            if (name, version) not in self.offers and not leave_out(file.version):
                wheel = private_folder(self.folder) / f"{name.replace('-', '_')}-{version}-{_TAG}.whl"
                self.offers[name, version] = Offer(index, file, wheel)
                self._write_wheel((name, version), Needs([], []))
        return len(self.offers) > count

    def read(self, chosen: Iterable[Key]) -> bool:
        """Gives these their real needs. Says whether the manager must resolve again."""
        has_changed = False
        for key in chosen:
            offer = self.offers[key]
            if offer.archive:
                continue
            listed = {"url": offer.file.url, "hash": offer.hash}
            offer.archive, offer.build_requires = uv_sources.download(
                self._stage, self._network, key[0], listed
            )
            needs = source_needs.read(self._stage, key[0], offer.archive)
            offer.requirements = needs.requirements
            offer.is_guess = needs.is_guess
            if needs.requirements or needs.extras:
                self._write_wheel(key, needs)
                has_changed = True
        return has_changed

    def _write_wheel(self, key: Key, needs: Needs) -> None:
        offer = self.offers[key]
        lines = ["Metadata-Version: 2.1", f"Name: {key[0]}", f"Version: {key[1]}"]
        if pythons := _specifiers(offer.file.requires_python):
            lines.append(f"Requires-Python: {pythons}")
        lines += [f"Provides-Extra: {extra}" for extra in needs.extras]
        lines += [f"Requires-Dist: {each}" for each in needs.requirements]
        info = offer.wheel.name.replace(f"-{_TAG}.whl", ".dist-info")
        with zipfile.ZipFile(offer.wheel, "w") as wheel:
            wheel.writestr(f"{info}/METADATA", "\n".join(lines) + "\n")
            wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nTag: {_TAG}\n")


def _specifiers(text: str) -> str:
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        return ""  # the managers pass over it too
