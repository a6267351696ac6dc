"""What a source archive says that it needs. It is read as data, and compared with what its build says."""

import hashlib
import re
from collections.abc import Iterator
from email.parser import HeaderParser
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from devtools_mcp.packages.managers import uv_sources
from devtools_mcp.packages.managers.python_names import normal, parse_requirement
from devtools_mcp.packages.model import Unsupported
from devtools_mcp.packages.stage import Stage, StepFailed
from devtools_mcp.storage import private_folder, read_small
from devtools_mcp.text import decode_plain, few

_FILES = re.compile(r"PKG-INFO|(?:[^/]+/)?[^/]+\.egg-info/(?:PKG-INFO|requires\.txt)")
_EXTRA = re.compile(r'extra == "([^"]*)"')
_OLD_FORMATS = ("1.0", "1.1", "1.2", "2.0", "2.1")  # these may leave the needs out


class Needs(NamedTuple):
    requirements: list[str]
    extras: list[str]
    is_guess: bool = False  # the archive says nothing


def read(stage: Stage, name: str, archive: Path) -> Needs:
    """Also notes them beside the archive, for `check`."""
    if built := read_small(_built_before(stage, archive)):
        needs = _of_metadata(decode_plain(built))
    else:
        needs = _of_archive(name, archive)
    requirements = _plain(name, needs.requirements)
    _expected(archive).write_text("\n".join(requirements), encoding="utf-8")
    extras = [normal(extra) for extra in needs.extras if re.fullmatch(r"[\w.-]+", extra)]
    return Needs(requirements, extras, needs.is_guess)


def check(stage: Stage, name: str, archive: Path, info: Path) -> None:
    """Fails unless the build in `info` has the needs that the preview resolved with."""
    if not _expected(archive).exists():
        return  # a lock file gave them
    metadata = read_small(info / "METADATA")
    if not metadata:
        raise StepFailed("install_failed", f"The build of {name} has no metadata that can be read.")
    _built_before(stage, archive).write_bytes(metadata)
    built = set(_plain(name, _of_metadata(decode_plain(metadata)).requirements))
    expected = set(_expected(archive).read_text(encoding="utf-8").splitlines())
    if built == expected:
        return
    if more := sorted(built - expected):
        difference = f"needs {few(more)}, which its source archive did not say"
    else:
        difference = f"does not need {few(sorted(expected - built))}, as its source archive said"
    advice = "Call install_packages again without `confirm`: the new preview uses what the build said."
    raise StepFailed("install_failed", f"Once built, {name} {difference}. {advice}")


def _expected(archive: Path) -> Path:
    return archive.with_name(f"{archive.name}.needs")


def _built_before(stage: Stage, archive: Path) -> Path:
    return private_folder(stage.home / "metadata") / hashlib.sha256(archive.read_bytes()).hexdigest()


def _of_metadata(text: str) -> Needs:
    headers = HeaderParser().parsestr(text)
    return Needs(headers.get_all("Requires-Dist", []), headers.get_all("Provides-Extra", []))


def _of_archive(name: str, archive: Path) -> Needs:
    files = uv_sources.texts_in(name, archive.read_bytes(), _FILES)
    metadata = files.pop("PKG-INFO", "")
    needs = _of_metadata(metadata)
    if needs.requirements:
        return needs
    for path in sorted(files, key=len):
        folder = path.split("/")[-2]
        if normal(folder.removesuffix(".egg-info")) == name:
            # setuptools writes no such file for a package that needs nothing.
            text = files.get(f"{path.rpartition('/')[0]}/requires.txt", "")
            return Needs(list(_of_requires_txt(text)), re.findall(r"(?m)^\[([^:\]]+)", text))
    headers = HeaderParser().parsestr(metadata)
    is_old = headers.get("Metadata-Version", "1.0") in _OLD_FORMATS
    is_dynamic = "requires-dist" in map(str.lower, headers.get_all("Dynamic", []))
    return needs._replace(is_guess=is_old or is_dynamic)


def _of_requires_txt(text: str) -> Iterator[str]:
    """Its sections are headed `[extra]`, `[:marker]` or `[extra:marker]`."""
    marker = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            if extra:
                marker = f'({marker}) and extra == "{extra}"' if marker else f'extra == "{extra}"'
        elif line and not line.startswith("#"):
            yield f"{line} ; {marker}" if marker else line


def _plain(name: str, requirements: list[str]) -> list[str]:
    """In one spelling, so that they can be compared."""
    plain = set()
    for text in requirements:
        try:
            requirement = Requirement(" ".join(text.split()))
        except InvalidRequirement:
            raise Unsupported(f"{name} has no wheel, and its need `{text[:200]}` cannot be read.") from None
        parse_requirement(str(requirement))  # refuses a URL
        requirement.name = normal(requirement.name)
        requirement.extras = set(map(normal, requirement.extras))
        plain.add(_EXTRA.sub(lambda found: f'extra == "{normal(found[1])}"', str(requirement)))
    return sorted(plain)
