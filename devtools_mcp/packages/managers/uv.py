"""uv, for a pyproject.toml or a workspace of them."""

import contextlib
import os
import posixpath
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import tomlkit

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.managers import (
    python_builds,
    python_env,
    uv_declared,
    uv_files,
    uv_records,
    uv_sources,
)
from devtools_mcp.packages.managers.newer_source import NewerSource
from devtools_mcp.packages.managers.python_builds import pyproject_of, requires_in
from devtools_mcp.packages.managers.python_names import check_name as check_name
from devtools_mcp.packages.managers.python_names import declared, normal, same_version
from devtools_mcp.packages.managers.python_settings import logins, uv_registries
from devtools_mcp.packages.managers.uv_files import LOCK, Lock
from devtools_mcp.packages.managers.uv_locking import LOGGING, NEEDS_A_BUILD, Locking
from devtools_mcp.packages.model import Package, Prepared, Unsupported, Wish
from devtools_mcp.packages.originals import Originals, in_style_of
from devtools_mcp.packages.plans import Plan
from devtools_mcp.packages.registries import PYPI, Registries
from devtools_mcp.packages.stage import Network, Stage, StepFailed
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.storage import private_folder
from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.toolchain import Toolchain, table_at

ENVIRONMENT = ".venv"
_WOULD_INSTALL = re.compile(r"(?m)^ \+ ([\w.-]+)(?:==(\S+))?")
_HAS_NO_WHEEL = re.compile(r"`([\w.-]+)==\S+ @ registry\+\S+` can't be installed because it is marked as")


def command(wish: Wish) -> list[str]:
    if wish.is_sync:
        return ["uv", "sync", *_groups(wish)]
    return ["uv", "add" if wish.add else "remove", *(["--dev"] if wish.dev else []), *wish.add, *wish.remove]


def user_registries() -> Registries:
    return uv_registries()


def installed(top: Path) -> set[tuple[str, str]]:
    return python_env.versions(top / ENVIRONMENT)


def held(originals: Originals) -> set[Package]:
    locked = uv_files.parse_lock(originals.text(LOCK)).packages.values()
    return {*locked, *uv_declared.held(originals)}


def prepare(stage: Stage, network: Network) -> Prepared:
    originals = stage.originals
    required = table_at(pyproject_of(originals, ""), "project").get("requires-python", "")
    python, notes = python_env.base_python(originals, originals.top / ENVIRONMENT, str(required))
    uv = Uv(stage, network, python)
    old_lock = uv_files.parse_lock(originals.text(LOCK))
    uv_files.check_lock(old_lock, network.registries)
    files, lock, unlocked, locking = _resolve(uv)
    prepared = Prepared(files, [ENVIRONMENT], installed(originals.top), set(), set(), notes=notes)
    prepared.packages.update(lock.packages.values())
    for key, new in lock.packages.items():
        old = old_lock.packages.get(key)
        # When uv locks again, it drops the wheels that no platform of the project can use.
        if old and old.source == new.source and set(new.hashes) < set(old.hashes):
            prepared.resolved.append(({old}, {new}))
    if unlocked:
        prepared.resolved.append((uv_declared.requirements(originals), unlocked))
    if (originals.top / "uv.toml").exists():
        notes.append("The project's uv.toml was not used.")
    _download(uv, prepared, old_lock, lock)
    locking.report(prepared)
    resolved = [package for key, package in lock.packages.items() if key not in old_lock.packages]
    newer = NewerSource(network, python.version, stage.tree / ENVIRONMENT)
    manager = "uv" if any(locking.has_date_limit(each.name) for each in resolved) else ""
    notes += newer.notes(resolved, locking.requirements(), manager)
    return prepared


@contextlib.contextmanager
def finish(stage: Stage, plan: Plan, network_policy: Policy, recorder: Recorder) -> Iterator[list[str]]:
    top = stage.originals.top
    python, _ = python_env.base_python(stage.originals, stage.tree / ENVIRONMENT)
    uv = _find_uv(stage.job.root)

    def installer(build_python: str, prefix: Path) -> list[str]:
        options = [
            "--offline",
            "--no-config",
            "--no-cache",
            "--no-deps",
            "--no-build-isolation",
            "--no-sources",
        ]
        return [uv.program, "pip", "install", *options, "--python", build_python, "--prefix", str(prefix)]

    with python_builds.built(stage, plan, installs.joined(python, uv), installer, recorder) as notes:
        staged = python_env.distributions(stage.tree / ENVIRONMENT)
        builds = [build for build in plan.builds if build["name"] in staged]
        for build in builds:
            if os.path.isabs(build["source"]):
                uv_records.note_registry(staged[build["name"]].info)
        yield notes
    now = python_env.distributions(top / ENVIRONMENT)
    for build in builds:
        if not os.path.isabs(build["source"]):
            uv_records.note_project_times(now[build["name"]].info, top / build["source"])


class Uv:
    """Runs uv on the stage, with the network."""

    def __init__(self, stage: Stage, network: Network, python: Toolchain) -> None:
        self.stage = stage
        self.network = network
        self.python = python
        self.fresh = stage.folder / "fresh" / ENVIRONMENT  # gets only what the old environment lacks
        self._toolchain = installs.joined(_find_uv(stage.job.root), python)
        registries = network.registries
        self._logins = logins(registries)
        stage.job.add_secrets(registries.secrets)
        indexes: list[dict[str, object]] = [{"url": url} for url in registries.others]
        if registries.default != PYPI:
            indexes.append({"url": registries.default, "default": True})
        # In a file, since `uv add` would write an index from a variable into the manifest.
        config = private_folder(stage.folder / "config" / "uv")
        (config / "uv.toml").write_text(tomlkit.dumps({"index": indexes}), encoding="utf-8")
        self._env = {
            "XDG_CONFIG_HOME": str(config.parent),
            "UV_CACHE_DIR": str(stage.downloads / "uv"),
            "UV_PROJECT_ENVIRONMENT": str(self.fresh),
            "UV_PYTHON": python.program,
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_HTTP_RETRIES": "1",
            "UV_NO_PROGRESS": "1",
            "NO_COLOR": "1",
        }

    def run(self, words: list[str], step: str, env: dict[str, str] | None = None) -> str:
        argv = [self._toolchain.program, *words]
        folder = str(self.stage.tree / self.stage.wish.member)
        command = Command(argv, folder, self._env | (env or {}))
        return self.stage.online(self.network, self._toolchain, command, self._logins, step)

    def resolve(self, words: list[str], names: list[str], step: str = "Resolving") -> str:
        try:
            return self.run([*words, "--no-build", *self.age_limits(), "--", *names], step)
        except StepFailed as failure:
            found = NEEDS_A_BUILD.search(" ".join(failure.output.split()))
            if not found or self.network.too_young:
                raise
            raise Unsupported(
                f"{found[1]} has no wheel in a version that fits, and only building it would tell its needs."
            ) from None

    def age_limits(self) -> list[str]:
        if not self.network.too_young:
            return []
        cutoff = datetime.fromtimestamp(self.network.cutoff, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return [f"--exclude-newer-package={name}={cutoff}" for name in self.network.too_young]

    def fetch_tools(self, requires: list[str], prefix: Path) -> set[Package]:
        words = ["pip", "install", "--no-sources", "--prefix", str(prefix)]
        self.resolve(words, requires, "Downloading what builds need")
        return {Package("python", name, version) for name, version in python_env.versions(prefix)}


def _groups(wish: Wish) -> list[str]:
    """`dev` alone asks for all of them."""
    return ["--all-packages", "--all-groups", "--all-extras"] if wish.dev and wish.is_sync else []


def _find_uv(root: Path) -> Toolchain:
    for program in installs.installed_programs("uv"):
        if not installs.is_in_project(program, root) and installs.is_native(installs.real(program)):
            target = installs.real(program)
            return Toolchain(
                str(target), "uv", installs.existing([target, *installs.runtime_folders(target)])
            )
    raise DevtoolsError(
        "program_missing", "uv was not found outside the project.", "A person can install it."
    )


def _resolve(uv: Uv) -> tuple[dict[str, bytes], Lock, set[Package], Locking]:
    """The new files and the new lock. With no old lock, also what the old requirements resolve to."""
    stage, registries = uv.stage, uv.network.registries
    originals, wish = stage.originals, stage.wish
    copies = {}
    unversioned = []
    for folder, is_member in uv_files.projects_of(originals).items():
        path = posixpath.join(folder, "pyproject.toml")
        copies[path] = uv_files.harmless_copy(originals, folder, is_member, registries)
        project = table_at(pyproject_of(originals, folder), "project")
        if "name" in project and "version" not in project:
            unversioned.append(normal(str(project["name"])))
    old_text = originals.text(LOCK).replace("\r\n", "\n")
    old_lock = {LOCK: uv_files.with_versions(old_text, unversioned)} if old_text else {}
    locking = Locking(stage, uv.network, copies | old_lock, old_text)
    unlocked = _without_additions(uv, locking) if wish.add and not old_text else set()

    verb = ["lock"] if wish.is_sync else ["add" if wish.add else "remove", "--no-sync"]
    if wish.dev and not wish.is_sync:
        verb.append("--dev")
    words = ["--no-build", *uv.age_limits(), "--", *wish.add, *wish.remove]
    text = locking.lock(lambda options: uv.run([*verb, *options, *words], "Resolving", LOGGING))

    text = uv_files.without_our_traces(text, unversioned, list(uv.network.too_young))
    lock = uv_files.parse_lock(text)
    uv_files.check_lock(lock, registries)
    files = {LOCK: in_style_of(originals.read(LOCK), text)}
    for path, copy in copies.items():
        if stage.get(path) != copy:
            edited = uv_files.with_edits(originals.text(path), copy, stage.get(path))
            files[path] = in_style_of(originals.read(path), edited)
    if not wish.add and not old_text:
        unlocked = set(lock.packages.values())
    return files, lock, unlocked, locking


def _without_additions(uv: Uv, locking: Locking) -> set[Package]:
    words = ["lock", "--no-build", *uv.age_limits()]
    try:
        text = locking.lock(lambda options: uv.run([*words, *options], "Resolving what was there", LOGGING))
    except Unsupported:
        return set()
    except StepFailed as failure:
        if failure.code != "install_failed":
            raise
        return set()  # the addition may be what mends it
    return set(uv_files.parse_lock(text).packages.values())


def _download(uv: Uv, prepared: Prepared, old_lock: Lock, lock: Lock) -> None:
    stage, wish = uv.stage, uv.stage.wish
    real, staged = stage.originals.top / ENVIRONMENT, stage.tree / ENVIRONMENT
    sync = ["sync", "--frozen", "--no-build", *_groups(wish)]
    listing = uv.run([*(word for word in sync if word != "--no-build"), "--dry-run"], "Listing the packages")
    wanted = {normal(name): version for name, version in _WOULD_INSTALL.findall(listing)}
    present = python_env.distributions(real)
    missing = {
        name
        for name, version in wanted.items()
        if name not in lock.local
        and (
            name not in present or present[name].is_local or not same_version(present[name].version, version)
        )
    }

    prepared.unpacked |= missing

    had_one = python_env.clone_if_there(real, staged)
    from_source = []
    if missing or not had_one:
        from_source = _sync(uv, sync, skipped=(wanted.keys() | lock.local.keys()) - missing)
    if not had_one:
        os.rename(uv.fresh, staged)
        python_env.relocate(staged, uv.fresh, real)
    elif missing:
        _keep_only_packages(uv.fresh)
        python_env.take_in(uv.fresh, staged, real)

    # Unlike `uv sync`, this keeps the groups and extras that are installed, as they cannot be named here.
    locked = {name for name, _ in lock.packages} | lock.local.keys()
    was_locked = {name for name, _ in old_lock.packages} | old_lock.local.keys()
    python_env.uninstall(staged, (present.keys() if wish.is_sync else was_locked) - locked)
    behind = [
        name
        for name, each in present.items()
        if name in locked - wanted.keys() - lock.local.keys() and (name, each.version) not in lock.packages
    ]
    if behind:
        prepared.notes.append(
            f"Not at its locked version, until a call with only dev=true: {', '.join(behind)}."
        )

    prepared.after = python_env.versions(staged)
    _plan_builds(uv, prepared, lock, wanted, from_source)


def _plan_builds(
    uv: Uv, prepared: Prepared, lock: Lock, wanted: dict[str, str], from_source: list[str]
) -> None:
    stage = uv.stage
    settings = uv_declared.settings(stage.originals)
    present = {name for name, _ in prepared.before}
    for name in from_source:
        key = (name, wanted[name])
        archive, requires = uv_sources.download(stage, uv.network, name, lock.archives[key])
        chosen_by = {lock.packages[key], *settings}  # the archive's hash covers its requirements
        tools = python_builds.fetch_tools(stage, prepared, requires, uv.fetch_tools, chosen_by)
        prepared.builds.append({"name": name, "source": str(archive), "editable": False, "tools": tools})
        prepared.after = {each for each in prepared.after if each[0] != name} | {(name, wanted[name])}
    for name in sorted(wanted.keys() & lock.local.keys()):
        folder, editable = lock.local[name]
        pyproject = pyproject_of(stage.originals, folder)
        requires = requires_in(stage.originals, folder)
        chosen_by = declared(requires) | settings
        tools = python_builds.fetch_tools(stage, prepared, requires, uv.fetch_tools, chosen_by)
        prepared.builds.append({"name": name, "source": folder, "editable": editable, "tools": tools})
        if name not in present:
            prepared.after.add((name, str(table_at(pyproject, "project").get("version", ""))))


def _sync(uv: Uv, words: list[str], skipped: set[str]) -> list[str]:
    """Installs wheels into the fresh environment. Returns the packages that have none."""
    from_source: list[str] = []
    while True:
        without = [f"--no-install-package={name}" for name in sorted([*skipped, *from_source])]
        try:
            uv.run([*words, *without], "Downloading")
        except StepFailed as failure:
            found = _HAS_NO_WHEEL.search(" ".join(failure.output.split()))
            if not found or normal(found[1]) in from_source:
                raise
            if python_env.distributions(uv.fresh):  # its Python would now run their .pth files
                raise Unsupported(f"{found[1]} has no wheel for this machine.") from None
            from_source.append(normal(found[1]))
        else:
            return from_source


def _keep_only_packages(environment: Path) -> None:
    """Deletes what makes it an environment, so that the old one keeps its own."""
    for pattern in ("pyvenv.cfg", "bin/activate", "bin/activate[._]*", "bin/deactivate.bat"):
        for path in environment.glob(pattern):
            path.unlink()
