"""npm, for a package.json or a workspace of them."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.packages.managers import node_project, node_scripts, node_settings, npm_hashes
from devtools_mcp.packages.managers.node_project import check_name as check_name
from devtools_mcp.packages.managers.node_project import installed as installed
from devtools_mcp.packages.model import Package, Prepared, Wish
from devtools_mcp.packages.originals import Originals, inside, invalid_file
from devtools_mcp.packages.plans import Plan
from devtools_mcp.packages.registries import Registries
from devtools_mcp.packages.stage import Network, Stage
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.text import few

LOCKS = ["npm-shrinkwrap.json", "package-lock.json"]
_HIDDEN_LOCK = "node_modules/.package-lock.json"  # what is installed, which npm writes even with no lock file
_OPTIONS = (
    "--ignore-scripts",
    "--script-shell=/usr/bin/true",  # npm 10 runs a linked folder's `prepare` in spite of --ignore-scripts
    "--git=false",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--no-progress",
    "--no-color",
    "--fetch-retries=2",
    "--fetch-retry-mintimeout=200",
    "--fetch-retry-maxtimeout=200",
)


def command(wish: Wish) -> list[str]:
    return ["npm", *_verb(wish), *wish.add, *wish.remove]


def user_registries() -> Registries:
    return node_settings.user_registries("npm")


def held(originals: Originals) -> set[Package]:
    return {package for name in LOCKS for package in _locked(originals.text(name), name)}


def prepare(stage: Stage, network: Network) -> Prepared:
    originals, wish, registries = stage.originals, stage.wish, network.registries
    npm = node_project.toolchain_for(stage, "npm")
    logins = {"npm_config_userconfig": node_settings.npmrc(originals, registries)}
    node_project.check_sources(held(originals), registries, "The lock file")
    folders = node_project.set_stage(stage)
    for name in filter(originals.read, LOCKS):
        stage.put(name, originals.text(name))
    before = node_project.modules_in(stage.tree, folders)

    cache = stage.downloads / "npm"
    words = [*_verb(wish), *_OPTIONS, f"--cache={cache}", f"--prefix={stage.tree}"]
    if wish.member and not wish.is_sync:
        words.append(f"--workspace=./{wish.member}")
    if network.too_young:
        words.append(f"--before={datetime.fromtimestamp(network.cutoff, UTC).isoformat(timespec='seconds')}")
    argv = [npm.program, *words, "--", *wish.add, *wish.remove]
    stage.online(network, npm, Command(argv, str(stage.tree)), logins, "Resolving and downloading")

    written = stage.first_of(*LOCKS, _HIDDEN_LOCK)
    lock = stage.get(written) if written else ""
    packages = _locked(lock, written)
    node_project.check_sources(packages, registries, "The lock file")
    after = node_project.modules_in(stage.tree, folders)
    prepared = Prepared(
        files=node_project.files_of(stage, folders, LOCKS),
        environments=node_project.environments_of(stage, folders),
        members=node_project.names_of(stage, folders),
        before=installed(originals.top),
        after=node_project.versions(after),
        packages=packages,
        unpacked=_with_aliases(set(node_project.unpacked(before, after).values()), lock, packages),
        scripts=node_scripts.with_scripts(stage, before, after),
    )
    for old, new in npm_hashes.rehashed(held(originals), packages, cache):
        prepared.resolved.append(({old}, {new}))
    if prepared.scripts and node_scripts.are_off(stage):
        prepared.notes.append(
            f"With ignore-scripts set, none runs for {few(list(prepared.scripts.values()))}."
        )
        prepared.scripts = {}
    return prepared


@contextlib.contextmanager
def finish(stage: Stage, plan: Plan, network_policy: Policy, recorder: Recorder) -> Iterator[list[str]]:
    node_scripts.run_packages_scripts(stage, plan, network_policy)
    notes: list[str] = []
    yield notes
    notes += node_scripts.run_own_scripts(stage, recorder)


def _verb(wish: Wish) -> list[str]:
    if wish.remove:
        return ["uninstall"]
    return ["install", "--save-dev"] if wish.dev and wish.add else ["install"]


def _with_aliases(names: set[str], lock: str, packages: set[Package]) -> set[str]:
    """Adds the real name of what is installed as one of `names`."""
    entries = node_project.json_of(lock, "the lock file").get("packages")
    if entries is None:  # the first format, in which any of them could be meant
        return {package.name for package in packages} if names else set()
    aliased = [entry for folder, entry in entries.items() if folder.rpartition("node_modules/")[2] in names]
    return names | {entry["name"] for entry in aliased if "name" in entry}


def _locked(text: str, path: str) -> set[Package]:
    lock = node_project.json_of(text, path)
    packages = set()
    try:
        for folder, entry in lock.get("packages", {}).items():
            inside("", folder)
            if entry.get("link"):
                inside("", entry.get("resolved", ""))
            elif "node_modules/" in folder:
                name = entry.get("name") or folder.rpartition("node_modules/")[2]
                packages.add(_package_of(name, entry))
        waiting = [] if "packages" in lock else [lock]  # the first format is a tree
        while waiting:
            for name, entry in waiting.pop().get("dependencies", {}).items():
                packages.add(_package_of(name, entry))
                waiting.append(entry)
    except (TypeError, AttributeError) as error:
        raise invalid_file(path, error) from None
    return packages


def _package_of(name: str, entry: dict[str, str]) -> Package:
    version, url, integrity = (str(entry.get(key) or "") for key in ("version", "resolved", "integrity"))
    return node_project.locked_package(str(name), version, url, integrity)
