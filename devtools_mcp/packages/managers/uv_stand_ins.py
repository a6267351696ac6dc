"""Lets uv resolve around locked packages that have no wheel.

Under --no-build uv passes over such a version, even a locked one. So it is offered an empty wheel that has
the dependencies which the lock file records. The lock file then gets the real source back.
"""

import re
import zipfile
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename

from devtools_mcp.packages.managers import python_env
from devtools_mcp.packages.managers.python_names import normal, parse_requirement
from devtools_mcp.packages.managers.uv_files import LOCK
from devtools_mcp.packages.model import Unsupported
from devtools_mcp.packages.originals import invalid_file
from devtools_mcp.storage import private_folder
from devtools_mcp.text import parse_toml

Entry = dict[str, Any]  # a [[package]] of the lock file

_HEADING = "[[package]]\n"
_STAND_IN = re.compile(r'\{ registry = "[^"\n]*/stand-ins" \}')
WHEELS = re.compile(r"(?ms)^wheels = \[\n.*?^\]\n")
_SDIST = re.compile(r"(?m)^sdist = .*\n")
_REFERENCE = re.compile(
    rf'name = "([^"]+)"(?:\n|, )version = "([^"]+)"(?:\n|, )source = ({_STAND_IN.pattern})'
)
_NO_SUCH_EXTRA = re.compile(r"`([\w.-]+)==\S+` does not have an extra named")


class StandIns:
    def __init__(self, old_text: str, parent: Path) -> None:
        self._old_text = old_text
        self._old = parse_toml(old_text)
        self._folder = parent / "stand-ins"
        self._entries = {
            (entry["name"], entry["version"]): entry
            for entry in self._old.get("package", [])
            if "registry" in entry["source"] and "sdist" in entry and not entry.get("wheels")
        }

    def offer(self) -> list[str]:
        """Writes the wheels, and returns the options that show them to uv."""
        if not self._entries:
            return []
        try:
            for entry in self._entries.values():
                _write_wheel(private_folder(self._folder), entry)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise invalid_file(LOCK, error) from None
        return [f"--find-links={self._folder}"]

    def versions_of(self, name: str) -> set[str]:
        return {version for locked, version in self._entries if locked == name}

    def withdraw_doubtful(self, text: str, output: str) -> list[str]:
        """Withdraws those of which the old lock file says too little for this new one, and names them.

        `output` is what uv printed.
        """
        used = sorted({(name, version) for name, version, _ in _REFERENCE.findall(text)})
        new = parse_toml(text) if used else {}
        doubtful = [key for key in used if self._is_doubtful(self._entries[key], new, output)]
        for key in doubtful:
            (self._folder / f"{_stem(self._entries.pop(key))}-py3-none-any.whl").unlink()
        return [name for name, _ in doubtful]

    def take_out(self, text: str) -> str:
        """The lock file that uv wrote, with the real sources."""
        blocks = [self._with_sdist(block) for block in text.split(_HEADING)]
        return _REFERENCE.sub(self._with_source, _HEADING.join(blocks))

    def _is_doubtful(self, entry: Entry, new: dict[str, Any], output: str) -> bool:
        """The lock file has no version ranges, and only the extras and Pythons that were in use."""
        lacks_extra = entry["name"] in _NO_SUCH_EXTRA.findall(" ".join(output.split()))
        names = [dependency["name"] for dependency, _ in _dependencies(entry)]
        has_moved = any(_versions(new, name) - _versions(self._old, name) for name in names)
        return lacks_extra or has_moved or not _pythons(new) <= _pythons(self._old)

    def _with_sdist(self, block: str) -> str:
        found = _REFERENCE.match(block)
        if not found:
            return block
        start = f'{_HEADING}name = "{found[1]}"\nversion = "{found[2]}"\n'
        old_block = self._old_text.partition(start)[2].partition(_HEADING)[0]
        sdist = _SDIST.search(old_block)
        if not sdist:
            raise Unsupported(f"{found[1]} has no wheel, and its entry in {LOCK} is not as uv writes it.")
        return WHEELS.sub(lambda _: sdist[0], _SDIST.sub("", block))

    def _with_source(self, found: re.Match[str]) -> str:
        registry = self._entries[found[1], found[2]]["source"]["registry"]
        return found[0].replace(found[3], f'{{ registry = "{registry}" }}')


def _stem(entry: Entry) -> str:
    return f"{normal(entry['name']).replace('-', '_')}-{entry['version']}"


def _write_wheel(folder: Path, entry: Entry) -> None:
    stem = _stem(entry)
    filename = f"{stem}-py3-none-any.whl"
    parse_wheel_filename(filename)  # the agent can edit the lock file, and this is to be a path
    lines = ["Metadata-Version: 2.1", f"Name: {entry['name']}", f"Version: {entry['version']}"]
    lines += [f"Provides-Extra: {extra}" for extra in entry.get("optional-dependencies", {})]
    lines += [f"Requires-Dist: {_requirement(each, extra)}" for each, extra in _dependencies(entry)]
    if not all(line.isprintable() for line in lines):
        raise ValueError(f"the entry of {stem} has a line break in a value")
    with zipfile.ZipFile(folder / filename, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines) + "\n")


def _dependencies(entry: Entry) -> list[tuple[Entry, str]]:
    """Each with the extra that asks for it, if one does."""
    by_extra = {"": entry.get("dependencies", []), **entry.get("optional-dependencies", {})}
    return [(each, extra) for extra, listed in by_extra.items() for each in listed]


def _requirement(dependency: Entry, of_extra: str) -> str:
    text = f"{dependency['name']}[{','.join(dependency.get('extra', []))}]"
    markers = [f"({dependency['marker']})"] if "marker" in dependency else []
    if of_extra:
        markers.append(f"extra == '{of_extra}'")
    if markers:
        text += f"; {' and '.join(markers)}"
    return str(parse_requirement(text))


def _versions(lock: dict[str, Any], name: str) -> set[str]:
    from_registries = [entry for entry in lock["package"] if "registry" in entry["source"]]
    return {entry["version"] for entry in from_registries if entry["name"] == name}


def _pythons(lock: dict[str, Any]) -> set[int]:
    required = str(lock.get("requires-python", ""))
    return {minor for minor in range(30) if python_env.allows(required, (3, minor))}
