"""Installs from another manager's lock file, which it never writes."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import detect
from devtools_mcp.packages.managers import python_builds, python_env, python_names, uv, uv_sources
from devtools_mcp.packages.managers.locked import edits, fetching
from devtools_mcp.packages.managers.locked.model import MALFORMED, Format, Pin, Project
from devtools_mcp.packages.managers.locked.selection import Selection, select
from devtools_mcp.packages.managers.newer_source import NewerSource
from devtools_mcp.packages.managers.python_builds import pyproject_of, requires_in
from devtools_mcp.packages.managers.python_names import declared, normal, parse_requirement, same_version
from devtools_mcp.packages.managers.uv import ENVIRONMENT, Uv
from devtools_mcp.packages.model import DECLARED, Package, Prepared, Unsupported, Wish, outside_source
from devtools_mcp.packages.originals import Originals, in_style_of, inside, invalid_file
from devtools_mcp.packages.registries import PYPI, plain_url
from devtools_mcp.packages.stage import Network, Stage, StepFailed
from devtools_mcp.text import few, parse_toml
from devtools_mcp.toolchains.toolchain import Toolchain, table_at

# These mean "the usual index", for which the user's settings may name a mirror.
_PYPI = (PYPI, "https://pypi.python.org/simple", "https://pypi.org")
_RELOCK = {"poetry": "poetry lock", "pdm": "pdm lock --update-reuse", "pipenv": "pipenv lock"}


class LockReader:
    check_name = staticmethod(python_names.check_name)
    user_registries = staticmethod(uv.user_registries)
    installed = staticmethod(uv.installed)
    finish = staticmethod(uv.finish)

    def __init__(self, files: Format) -> None:
        self._files = files

    def command(self, wish: Wish) -> list[str]:
        return detect.command_of(self._files.NAME, wish.add, wish.remove, wish.dev)

    def held(self, originals: Originals) -> set[Package]:
        files = self._files
        found = detect.managers_at(originals.root, detect.relative(originals.top, originals.root))
        if not any(each.manager == files.NAME and each.top == originals.top for each in found):
            return set()
        project = _read(files, originals, originals.text(files.MANIFEST))
        packages = {pin.package for pin in project.pins if pin.folder is None and not pin.is_outside}
        if not originals.text(files.LOCK):
            packages |= _declared(project)
        for folder in ["", *(pin.folder for pin in project.pins if pin.folder)]:
            with contextlib.suppress(DevtoolsError):  # the lock file's packages are accepted all the same
                packages |= declared(requires_in(originals, inside("", folder)))
        return packages

    def prepare(self, stage: Stage, network: Network) -> Prepared:
        return _Install(self._files, stage, network).prepare()


class _Install:
    def __init__(self, files: Format, stage: Stage, network: Network) -> None:
        self.files, self.stage, self.wish = files, stage, stage.wish
        self.originals = stage.originals
        self.old_text = self.originals.text(files.MANIFEST)
        self.old = _read(files, self.originals, self.old_text)
        self.has_lock = bool(self.originals.text(files.LOCK))
        self.added = [parse_requirement(word) for word in self.wish.add]
        self.present = python_env.distributions(self.originals.top / ENVIRONMENT)
        self.prepared = Prepared({}, [ENVIRONMENT], uv.installed(self.originals.top), set(), set())
        for url in _indexes(self.old):
            network.registries.require(url, files.MANIFEST)
            if url not in (network.registries.default, *network.registries.others):
                network.registries.others.append(url)
        self.uv = Uv(stage, network, self._python())
        self.machine = fetching.machine_of(stage, self.uv.python)

    def prepare(self) -> Prepared:
        prepared, files = self.prepared, self.files
        project = _read(files, self.originals, self._edited(self.added))
        found = self._select(project)
        pins = self._resolved(project, found) if self.added else self._pins(project, found)
        before = pins if self.wish.is_sync else self._pins_before()
        if not self.has_lock:
            prepared.resolved.append((_declared(self.old), {pin.package for pin in before.values()}))

        from_registries = [pin for pin in pins.values() if pin.folder is None]
        missing = [pin for pin in from_registries if not self._is_installed(pin)]
        unbuilt = fetching.unpack(self.uv, missing)
        staged = self.stage.tree / ENVIRONMENT
        python_env.uninstall(staged, {*before, *map(normal, self.wish.remove)} - pins.keys())
        prepared.after = python_env.versions(staged)
        prepared.packages |= {pin.package for pin in from_registries}
        prepared.unpacked |= {pin.name for pin in missing}
        for pin in unbuilt:
            self._build_source(pin)
        for pin in pins.values():
            if pin.folder is not None:
                self._build_folder(pin.name, inside("", pin.folder), pin.editable)
        self._build_project(project)
        resolved = [pin.package for pin in missing if pin not in project.pins]
        newer = NewerSource(self.uv.network, self.uv.python.version, staged)
        prepared.notes += newer.notes(resolved, map(str, found.roots), files.NAME)

        text = self._edited([self._with_floor(each, pins) for each in self.added])
        prepared.files[files.MANIFEST] = self.originals.read(files.MANIFEST) or b""
        if text != self.old_text:
            prepared.files[files.MANIFEST] = in_style_of(self.originals.read(files.MANIFEST), text)
        prepared.notes[:0] = self._notes(project, found, pins, text != self.old_text)
        return prepared

    def _python(self) -> Toolchain:
        real = self.originals.top / ENVIRONMENT
        try:
            python, notes = python_env.base_python(self.originals, real, self.old.python)
        except Unsupported:
            if self.files.NAME != "pipenv":  # a Pipfile names its author's Python, not a range
                raise
            python, _ = python_env.base_python(self.originals, real)
            notes = [f"The Pipfile's Python ({self.old.python}) is not installed: {python.program} is used."]
        self.prepared.notes += notes
        return python

    def _edited(self, added: list[Requirement]) -> str:
        if self.wish.remove:
            return edits.without(self.files, self.old, self.old_text, self.wish.remove)
        if added:
            return edits.with_added(self.files, self.old, self.old_text, added, self.wish.dev)
        return self.old_text

    def _with_floor(self, requirement: Requirement, pins: dict[str, Pin]) -> Requirement:
        """A new bare name gets the version that was chosen, as no lock file records it."""
        name = normal(requirement.name)
        known = {normal(each.name) for section in self.old.sections for each in section.requirements}
        if requirement.specifier or name in known or name not in pins:
            return requirement
        floored = Requirement(str(requirement))
        floored.specifier &= f">={pins[name].version.partition('+')[0]}"
        return floored

    def _select(self, project: Project) -> Selection:
        """Groups and extras that are installed stay so, as they cannot be named here."""
        also = {*self.present, *(normal(each.name) for each in self.added)} - {project.name}
        with _reading(self.files.LOCK):
            found = select(project, self.machine, self.wish.dev and self.wish.is_sync, also)
        for pin in found.pins.values():
            if pin.is_outside:
                raise outside_source(pin.name)
        return found

    def _pins(self, project: Project, found: Selection) -> dict[str, Pin]:
        if found.unlocked or found.too_new or project.is_stale:
            return self._resolved(project, found)
        return found.pins

    def _resolved(self, project: Project, found: Selection) -> dict[str, Pin]:
        removed = set(map(normal, self.wish.remove))
        present = {name: each.version for name, each in self.present.items() if not each.is_local}
        pins, has_stand_ins = fetching.resolve(self.uv, found, self.machine, present)
        if has_stand_ins and project.groups is not None:  # any of the others may be what those need
            return {name: pin for name, pin in found.pins.items() if name not in removed} | pins
        return pins

    def _pins_before(self) -> dict[str, Pin]:
        """Empty if the old manifest cannot be installed: the change may be what mends it."""
        try:
            return self._pins(self.old, self._select(self.old))
        except Unsupported:
            return {}
        except StepFailed as failure:
            if failure.code != "install_failed":
                raise
            return {}

    def _is_installed(self, pin: Pin) -> bool:
        there = self.present.get(pin.name)
        return there is not None and not there.is_local and same_version(there.version, pin.version)

    def _build_source(self, pin: Pin) -> None:
        network = self.uv.network
        archive = network.releases.source_archive(pin.package)
        if pin.hashes and not archive:
            message = (
                f"No file of {pin.package.label} for this machine has a hash that {self.files.LOCK} gives."
            )
            raise DevtoolsError("lock_mismatch", message, "The lock file may have been edited: restore it.")
        path, requires = uv_sources.download(self.stage, network, pin.name, archive)
        self._plan_build(pin.name, str(path), False, requires, {pin.package})
        others = {each for each in self.prepared.after if each[0] != pin.name}
        self.prepared.after = others | {(pin.name, pin.version)}

    def _build_folder(self, name: str, folder: str, editable: bool) -> None:
        requires = requires_in(self.originals, folder)
        self._plan_build(name, folder, editable, requires, declared(requires))
        if name not in self.present:
            pyproject = pyproject_of(self.originals, folder)
            about = table_at(pyproject, "tool", "poetry") | table_at(pyproject, "project")
            self.prepared.after.add((name, str(about.get("version", ""))))

    def _build_project(self, project: Project) -> None:
        if not (project.is_package and project.name):
            return
        pyproject = pyproject_of(self.originals, "")
        if "build-system" not in pyproject:
            self.prepared.notes.append("The project itself is not installed, as it has no [build-system].")
        elif _poetry_finds_no_code(pyproject, self.originals.top, project.name):
            self.prepared.notes.append(f"The project itself is not installed: no package is {project.name}.")
        else:
            self._build_folder(project.name, "", True)

    def _plan_build(
        self, name: str, source: str, editable: bool, requires: list[str], chosen_by: set[Package]
    ) -> None:
        tools = python_builds.fetch_tools(self.stage, self.prepared, requires, self.uv.fetch_tools, chosen_by)
        self.prepared.builds.append({"name": name, "source": source, "editable": editable, "tools": tools})

    def _notes(self, project: Project, found: Selection, pins: dict[str, Pin], is_edited: bool) -> list[str]:
        files = self.files
        relock = f"A person can run `{_RELOCK[files.NAME]}`"
        notes = []
        if not self.has_lock:
            notes.append(f"There is no {files.LOCK}, and none is written. {relock} to make one.")
        elif is_edited or found.unlocked or project.is_stale:
            lacking = f" for {few(sorted(found.unlocked))}" if found.unlocked else ""
            notes.append(
                f"{files.LOCK} is left OUT OF DATE{lacking}: only {files.NAME} can write it. Tests and "
                f"programs work without that. {relock} to update it."
            )
        if replaced := found.too_new & pins.keys():
            notes.append(f"Locked for a later Python, so not at the locked version: {few(sorted(replaced))}.")
        staying = [name for name in map(normal, self.wish.remove) if name in pins]
        if staying:
            notes.append(f"Still installed, as another package needs it: {few(staying)}.")
        if gaps := found.gaps - pins.keys() - self.present.keys():
            notes.append(f"Needed by a package, but not in {files.LOCK} or installed: {few(sorted(gaps))}.")
        others = [
            each for section in project.sections if not section.is_default for each in section.requirements
        ]
        left_out = {normal(each.name) for each in others if not each.marker} - pins.keys() - {project.name}
        if left_out and self.wish.is_sync and not self.wish.dev:
            notes.append(f"dev=true also installs the other groups and extras: {few(sorted(left_out))}.")
        return notes


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (*MALFORMED, RecursionError) as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise invalid_file(path, why) from None


def _read(files: Format, originals: Originals, manifest: str) -> Project:
    lock = originals.text(files.LOCK)
    with _reading(files.LOCK):
        pins = files.pins_in(lock)
    with _reading(files.MANIFEST):
        return files.read(parse_toml(manifest), lock, pins)


def _indexes(project: Project) -> list[str]:
    urls = [plain_url(str(url)) for url in project.indexes]
    return [url for url in urls if url not in _PYPI]


def _declared(project: Project) -> set[Package]:
    """All that steers the choice of versions when there is no lock file."""
    words = [str(each) for section in project.sections for each in section.requirements]
    words += [f"-i {url}" for url in _indexes(project)]
    return {Package("python", word, "", DECLARED) for word in words}


def _poetry_finds_no_code(pyproject: dict[str, object], top: Path, name: str) -> bool:
    """Many applications are so, and are installed with `--no-root`."""
    is_poetry = str(table_at(pyproject, "build-system").get("build-backend")).startswith("poetry")
    if not is_poetry or "packages" in table_at(pyproject, "tool", "poetry"):
        return False
    module = name.replace("-", "_")
    places = [top / folder / file for folder in ("", "src") for file in (module, f"{module}.py")]
    return not any(place.exists() for place in places)
