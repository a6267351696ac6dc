"""pnpm, for a package.json or a workspace of them."""

import contextlib
import hashlib
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.packages import trees
from devtools_mcp.packages.managers import node_project, node_scripts, node_settings
from devtools_mcp.packages.managers.node_project import MODULES
from devtools_mcp.packages.managers.node_project import check_name as check_name
from devtools_mcp.packages.managers.node_project import installed as installed
from devtools_mcp.packages.managers.node_settings import parse_yaml
from devtools_mcp.packages.model import PATCH, Package, Prepared, Unsupported, Wish, outside_source
from devtools_mcp.packages.originals import Originals, inside, invalid_file
from devtools_mcp.packages.plans import Plan
from devtools_mcp.packages.registries import Registries
from devtools_mcp.packages.stage import Network, Stage
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.text import few
from devtools_mcp.toolchains import node_managers
from devtools_mcp.toolchains.toolchain import table_at, text_of

LOCK = "pnpm-lock.yaml"
WORKSPACE = "pnpm-workspace.yaml"
_RECORD = f"{MODULES}/.modules.yaml"
# Beside the layout, these settings steer the resolution. The rest can name programs, folders and hosts.
_RESOLUTION = re.compile(
    r"""packages | catalogs? | overrides | packageExtensions | peerDependencyRules | patchedDependencies
    | allowedDeprecatedVersions | ignoredOptionalDependencies | supportedArchitectures | allowBuilds
    | (?:only|never|ignored)BuiltDependencies | dangerouslyAllowAllBuilds | minimumReleaseAge(?:Exclude)?
    | allowUnusedPatches | trustPolicy(?:Exclude)? | blockExoticSubdeps""",
    re.VERBOSE,
)
_OPTIONS = (
    "--reporter=append-only",
    "--config.ignore-scripts=true",
    "--config.ignore-pnpmfile=true",
    "--config.confirm-modules-purge=false",
    "--config.update-notifier=false",
    "--config.side-effects-cache=false",
    "--config.modules-cache-max-age=0",  # or what is removed would stay in node_modules/.pnpm for a week
    "--config.fetch-retries=2",
    "--config.fetch-retry-mintimeout=200",
    "--config.fetch-retry-maxtimeout=200",
)


def command(wish: Wish) -> list[str]:
    return ["pnpm", *_verb(wish), *wish.add, *wish.remove]


def user_registries() -> Registries:
    return node_settings.user_registries("pnpm")


def held(originals: Originals) -> set[Package]:
    if originals.read(LOCK) is None:
        return set()
    return _locked(originals.text(LOCK)) | set(_patches(originals).values())


def prepare(stage: Stage, network: Network) -> Prepared:
    originals, wish, registries = stage.originals, stage.wish, network.registries
    pnpm = node_project.toolchain_for(stage, "pnpm")
    logins = {"npm_config_userconfig": node_settings.npmrc(originals, registries)}
    _refuse_plugins(originals)
    node_project.check_sources(_locked(originals.text(LOCK)), registries, LOCK)
    folders = node_project.set_stage(stage)
    patches = _patches(originals)
    for path in filter(originals.read, [LOCK, *patches]):
        stage.put(path, originals.text(path))
    if originals.read(WORKSPACE) is not None:
        stage.put(
            WORKSPACE, json.dumps(_harmless(parse_yaml(originals.text(WORKSPACE), WORKSPACE)), default=str)
        )
    store = stage.downloads / "pnpm"
    if users_store := _store_in(stage.tree):
        _set_store(stage.tree, str(store / os.path.basename(users_store)))
    before = node_project.modules_in(stage.tree, folders)

    options = [*_OPTIONS, f"--store-dir={store}", f"--config.cache-dir={store}-metadata"]
    if network.too_young:
        options.append(f"--config.minimum-release-age={int((time.time() - network.cutoff) / 60) + 1}")
    words = [*_verb(wish), *options]
    words.append("--no-frozen-lockfile" if wish.is_sync else "--config.ignore-workspace-root-check=true")
    argv = [pnpm.program, *words, *wish.add, *wish.remove]
    stage.online(
        network, pnpm, Command(argv, str(stage.tree / wish.member)), logins, "Resolving and downloading"
    )
    if not wish.is_sync and len(folders) > 1:
        # That can change what other members resolve to, and relinks only the one that was named.
        argv = [pnpm.program, "install", *options, "--no-frozen-lockfile"]
        stage.online(network, pnpm, Command(argv, str(stage.tree)), logins, "Linking the whole workspace")

    written = stage.first_of(LOCK, f"{MODULES}/.pnpm/lock.yaml")
    packages = _locked(stage.get(written)) if written else set()
    node_project.check_sources(packages, registries, LOCK)
    if ours := _store_in(stage.tree):  # or the person's next `pnpm add` would refuse to work
        _set_store(stage.tree, users_store or str(_usual_store(originals) / os.path.basename(ours)))
    after = node_project.modules_in(stage.tree, folders)
    prepared = Prepared(
        files=node_project.files_of(stage, folders, [LOCK]),
        environments=node_project.environments_of(stage, folders),
        members=node_project.names_of(stage, folders),
        before=installed(originals.top),
        after=node_project.versions(after),
        packages=packages | set(patches.values()),
        unpacked=_real_names(node_project.unpacked(before, after), packages),
        notes=list(pnpm.notes),
    )
    _choose_scripts(stage, prepared, node_scripts.with_scripts(stage, before, after))
    if written:
        prepared.notes += _other_platforms(stage.get(written), prepared.before - prepared.after)
    if (originals.top / ".pnpmfile.cjs").exists():
        prepared.notes.append("The project's .pnpmfile.cjs was not run.")
    return prepared


@contextlib.contextmanager
def finish(stage: Stage, plan: Plan, network_policy: Policy, recorder: Recorder) -> Iterator[list[str]]:
    node_scripts.run_packages_scripts(stage, plan, network_policy)
    # Its shims and records name the folder in which it ran.
    patterns = [".bin/*", ".pnpm/node_modules/.bin/*", ".pnpm/*/node_modules/.bin/*", ".*.json", ".*.yaml"]
    patterns += [f".pnpm/*/node_modules/{name}/node_modules/.bin/*" for name in ("*", "@*/*")]
    for modules in plan.environments:
        files = [path for pattern in patterns for path in (stage.tree / modules).glob(pattern)]
        trees.replace_text(files, str(stage.tree), str(stage.originals.top))
    notes: list[str] = []
    yield notes
    notes += node_scripts.run_own_scripts(stage, recorder)


def _verb(wish: Wish) -> list[str]:
    if wish.add:
        return ["add", "--save-dev"] if wish.dev else ["add"]
    return ["remove" if wish.remove else "install"]


def _real_names(unpacked: dict[str, str], packages: set[Package]) -> set[str]:
    """In the hoisted layout a folder may bear an alias, so any of `packages` could be meant."""
    if all(folder.startswith(f"{MODULES}/.pnpm/") for folder in unpacked):
        return set(unpacked.values())
    return {package.name for package in packages}


def _settings(originals: Originals) -> dict[str, Any]:
    of_workspace = parse_yaml(originals.text(WORKSPACE), WORKSPACE)
    return table_at(node_project.manifest_in(originals, ""), "pnpm") | of_workspace


def _harmless(settings: dict[str, Any]) -> dict[str, Any]:
    def is_kept(key: str) -> bool:
        dashed = re.sub(r"[A-Z]", lambda letter: "-" + letter[0].lower(), key)
        return bool(_RESOLUTION.fullmatch(key)) or node_settings.is_layout(dashed)

    return {key: value for key, value in settings.items() if is_kept(str(key))}


def _refuse_plugins(originals: Originals) -> None:
    """Without them, pnpm would write another lock file than the person's."""
    if re.search(r"(?m)^pnpmfileChecksum:", originals.text(LOCK)):
        raise Unsupported(f"{LOCK} was made with the hooks of .pnpmfile.cjs, which is code and is never run.")
    of_manifest = table_at(node_project.manifest_in(originals, ""), "pnpm")
    if _settings(originals).get("configDependencies") or of_manifest.get("configDependencies"):
        raise Unsupported("This project has `configDependencies`, which pnpm would run as plugins.")


def _patches(originals: Originals) -> dict[str, Package]:
    """A patch puts the project's code into a package, so it must be accepted like one."""
    patches = {}
    of_manifest = table_at(node_project.manifest_in(originals, ""), "pnpm", "patchedDependencies")
    for name, file in (*of_manifest.items(), *table_at(_settings(originals), "patchedDependencies").items()):
        path = inside("", str(file))
        if not path.endswith((".patch", ".diff")):  # under another name, pnpm could take it for settings
            raise Unsupported(f"The patch `{path[:200]}` does not end in .patch or .diff.")
        digest = hashlib.sha256(originals.read(path) or b"").hexdigest()
        patches[path] = Package("node", f"{path} (a patch for {name})", "", PATCH, (digest,))
    return patches


def _locked(text: str) -> set[Package]:
    lock = parse_yaml(text, LOCK)
    packages = set()
    try:
        for folder, importer in table_at(lock, "importers").items():
            for section in importer.values() if importer else []:
                for entry in section.values() if isinstance(section, dict) else []:
                    if isinstance(entry, dict) and str(entry.get("version")).startswith("link:"):
                        inside(inside("", folder), entry["version"].removeprefix("link:"))
        for key, entry in table_at(lock, "packages").items():
            found = re.fullmatch(r"/?(@?[^@]+)@([^(]+).*", key)
            resolution = entry["resolution"]
            if (
                not found
                or not set(resolution) <= {"integrity", "tarball"}
                or {"name", "version"} & set(entry)
            ):
                raise outside_source(key)
            url, integrity = resolution.get("tarball", ""), resolution.get("integrity", "")
            packages.add(node_project.locked_package(found[1], found[2], str(url), str(integrity)))
    except (TypeError, AttributeError, KeyError) as error:
        raise invalid_file(LOCK, error) from None
    return packages


def _other_platforms(lock: str, removed: set[tuple[str, str]]) -> list[str]:
    """pnpm installs both the glibc and the musl build of a package, until its lock file tells them apart."""
    if not removed:
        return []
    entries = table_at(parse_yaml(lock, LOCK), "packages")
    names = {name for name, version in removed if "libc" in table_at(entries, f"{name}@{version}")}
    if not names:
        return []
    return [
        f"Still in {LOCK}, but no longer installed here: {few(sorted(names))}. "
        "pnpm installs such a build only for the C library (musl or glibc) that the lock file gives it."
    ]


def _choose_scripts(stage: Stage, prepared: Prepared, scripts: dict[str, str]) -> None:
    """Those that pnpm itself would run: since version 10, only what the project lists."""
    settings = _settings(stage.originals)
    listed = [name for name, is_allowed in table_at(settings, "allowBuilds").items() if is_allowed is True]
    listed += settings.get("onlyBuiltDependencies") or []
    is_old = re.search(r"packageManager\W+pnpm@\d\.", text_of(stage.tree / _RECORD))
    runs_all = settings.get("dangerouslyAllowAllBuilds") or "neverBuiltDependencies" in settings
    runs_all = runs_all or (is_old and "onlyBuiltDependencies" not in settings)
    skipped = []
    for folder, label in scripts.items():
        name = label.partition(" ")[0]
        is_listed = name in listed or label.replace(" ", "@") in listed
        is_allowed = is_listed or (runs_all and name not in (settings.get("neverBuiltDependencies") or []))
        if is_allowed and not node_scripts.are_off(stage):
            prepared.scripts[folder] = label
        else:
            skipped.append(label)
    if skipped:
        key = "onlyBuiltDependencies" if "onlyBuiltDependencies" in settings else "allowBuilds"
        prepared.notes.append(
            f"Install scripts that are NOT run, as pnpm's settings do not allow them: {few(skipped, 8)}. "
            f"See `{key}`."
        )


def _store_in(top: Path) -> str:
    """The store that node_modules says it was linked from."""
    return str(parse_yaml(text_of(top / _RECORD), _RECORD).get("storeDir", ""))


def _set_store(top: Path, new: str) -> None:
    """It is JSON in later versions of pnpm, and JSON is YAML too."""
    record = parse_yaml(text_of(top / _RECORD), _RECORD)
    trees.rewrite(top / _RECORD, json.dumps(record | {"storeDir": new}, indent=2, default=str).encode())


def _usual_store(originals: Originals) -> Path:
    """Where the person's pnpm keeps its store: in its home, or else at the top of the project's disk."""
    if named := node_settings.user_settings("pnpm").get("store-dir"):
        return originals.top / os.path.expanduser(named)
    home = node_managers.pnpm_home()
    disk = originals.top.stat().st_dev
    if next(folder for folder in (home, *home.parents) if folder.exists()).stat().st_dev == disk:
        return home / "store"
    above = [folder for folder in originals.top.parents if folder.stat().st_dev == disk]
    writable = [folder for folder in above if os.access(folder, os.W_OK)]
    return (writable[-1] if writable else originals.top) / ".pnpm-store"
