"""pip, for requirements files."""

import contextlib
import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import trees
from devtools_mcp.packages.managers import python_builds, python_env, requirements
from devtools_mcp.packages.managers.python_builds import pyproject_of, requires_in
from devtools_mcp.packages.managers.python_names import check_name as check_name
from devtools_mcp.packages.managers.python_names import declared, normal, parse_requirement, same_version
from devtools_mcp.packages.managers.python_settings import logins, pip_registries
from devtools_mcp.packages.managers.requirements import Requirements
from devtools_mcp.packages.model import DECLARED, Package, Prepared, Unsupported, Wish
from devtools_mcp.packages.originals import Originals, in_style_of
from devtools_mcp.packages.plans import Plan, digest_of
from devtools_mcp.packages.registries import Registries, plain_url
from devtools_mcp.packages.stage import Network, Stage, StepFailed
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.storage import private_folder, remove_tree, signature
from devtools_mcp.toolchains.toolchain import Toolchain, table_at

_OPTIONS = ("--disable-pip-version-check", "--no-input", "--no-color")


def command(wish: Wish) -> list[str]:
    if wish.remove:
        return ["pip", "uninstall", *wish.remove]
    return ["pip", "install", *(wish.add or ["-r", "requirements.txt"])]


def user_registries() -> Registries:
    return pip_registries()


def installed(top: Path) -> set[tuple[str, str]]:
    return python_env.versions(top / python_env.environment_name(top))


def held(originals: Originals) -> set[Package]:
    required = Requirements(originals).parse()
    packages = _declared(required)
    for folder in required.folders:
        packages |= declared(requires_in(originals, folder))
    return packages


def prepare(stage: Stage, network: Network) -> Prepared:
    originals, wish = stage.originals, stage.wish
    name = python_env.environment_name(originals.top)
    real, staged = originals.top / name, stage.tree / name
    python, notes = python_env.base_python(originals, real)
    required = _edited(originals, wish)
    pip = _Pip(stage, network, python, required)
    present = python_env.distributions(real)
    wheels = pip.download(
        required, {name: each.version for name, each in present.items() if not each.is_local}
    )

    if not python_env.clone_if_there(real, staged):
        trees.clone(pip.own, staged)
        python_env.relocate(staged, pip.own, real)
        present = python_env.distributions(staged)
    missing = [
        path
        for path, package in wheels.items()
        if package.name not in present or not same_version(present[package.name].version, package.version)
    ]
    if missing:
        pip.unpack(missing, stage.folder / "fresh")
        python_env.take_in(stage.folder / "fresh", staged, real)
    versions = {package.name: package.version for package in wheels.values()}
    for unwanted in map(normal, wish.remove):
        if unwanted in versions:
            notes.append(f"{unwanted} stays installed, as another requirement needs it.")
        else:
            python_env.uninstall(staged, [unwanted])

    _pin_added(required, wish, versions)
    edited = {path: text for path, text in required.texts.items() if text != originals.text(path)}
    files = {path: in_style_of(originals.read(path), text) for path, text in edited.items()}
    packages = set(wheels.values())
    prepared = Prepared(
        files, [name], installed(originals.top), python_env.versions(staged), packages, notes=notes
    )
    prepared.unpacked = {wheels[path].name for path in missing}
    prepared.resolved.append((_declared(required), set(packages)))
    for folder, editable in required.folders.items():
        project = table_at(pyproject_of(originals, folder), "project")
        requires = requires_in(originals, folder)
        tools = python_builds.fetch_tools(stage, prepared, requires, pip.fetch_tools, declared(requires))
        own = normal(project["name"])
        prepared.builds.append({"name": own, "source": folder, "editable": editable, "tools": tools})
        if own not in present:
            prepared.after.add((own, str(project.get("version", ""))))
    return prepared


@contextlib.contextmanager
def finish(stage: Stage, plan: Plan, network_policy: Policy, recorder: Recorder) -> Iterator[list[str]]:
    python, _ = python_env.base_python(stage.originals, stage.tree / plan.environments[0])
    own = _own_environment(stage, python)

    def installer(build_python: str, prefix: Path) -> list[str]:
        [folder] = own.glob(f"{python_env.SITES}/pip")
        options = ["--no-index", "--no-deps", "--no-build-isolation", "--use-pep517", "--no-cache-dir"]
        options += ["--no-warn-script-location", "--ignore-installed", "--prefix", str(prefix)]
        return [build_python, str(folder / "__pip-runner__.py"), "--isolated", "install", *_OPTIONS, *options]

    toolchain = replace(python, read=[*python.read, str(own)])
    with python_builds.built(stage, plan, toolchain, installer, recorder) as notes:
        yield notes


class _Pip:
    """Runs a pip of our own on the stage. The project's would start the code in its environment."""

    def __init__(self, stage: Stage, network: Network, python: Toolchain, required: Requirements) -> None:
        self._stage = stage
        self._network = network
        self._python = python
        self.own = _own_environment(stage, python)
        registries = network.registries
        for url in filter(None, [required.default_index, *required.indexes]):
            registries.require(url, "A requirements file")
            registries.others.append(plain_url(url))
        self._logins = logins(registries)
        stage.job.add_secrets(registries.secrets)
        urls = list(
            dict.fromkeys([plain_url(required.default_index) or registries.default, *registries.others])
        )
        self._sources = [f"--index-url={urls[0]}", *(f"--extra-index-url={url}" for url in urls[1:])]
        self._sources += [f"--trusted-host={urlsplit(url).netloc}" for url in urls if url.startswith("http:")]

    def download(self, required: Requirements, present: dict[str, str]) -> dict[Path, Package]:
        """As pip would in the environment itself, it stays with the installed versions where it can."""
        lines = list(map(str, required.lines))
        limits = list(map(str, required.constraints))
        named = [*required.lines, *required.constraints]
        moving = {
            line.name
            for line in named
            if line.name in present and not line.requirement.specifier.contains(present[line.name], True)
        }
        staying = [f"{name}=={version}" for name, version in present.items() if name not in moving]
        options = ["--pre"] if required.pre else []
        if staying and not any(line.hashes for line in named):
            try:
                return self._wheels(lines, limits + staying, options)
            except StepFailed as failure:
                if failure.code != "install_failed" or self._network.proxy.unreachable:
                    raise
        return self._wheels(lines, limits, options)

    def fetch_tools(self, requires: list[str], prefix: Path) -> set[Package]:
        wheels = self._wheels(requires, [], [])
        self.unpack(list(wheels), prefix)
        return set(wheels.values())

    def unpack(self, wheels: list[Path], prefix: Path) -> None:
        options = ["--no-index", "--no-deps", "--ignore-installed", "--no-warn-script-location"]
        self._run(["install", *options, "--prefix", str(prefix), *map(str, wheels)], "Unpacking")

    def _wheels(self, lines: list[str], limits: list[str], options: list[str]) -> dict[Path, Package]:
        if not lines:
            return {}
        for name, versions in self._network.too_young.items():
            limits = [*limits, name + ",".join(f"!={version}" for version in sorted(versions))]
        folder = private_folder(self._stage.folder / "wheels" / digest_of([lines, limits])[:12])
        (folder / "required.txt").write_text("\n".join(lines), encoding="utf-8")
        (folder / "limits.txt").write_text("\n".join(limits), encoding="utf-8")
        words = [
            "download",
            "--only-binary=:all:",
            "--progress-bar=off",
            "--retries=1",
            *self._sources,
            *options,
        ]
        words += ["-r", str(folder / "required.txt"), "-c", str(folder / "limits.txt"), "--dest", str(folder)]
        try:
            self._run(words, "Resolving and downloading")
        except StepFailed as failure:
            if "No matching distribution" in failure.output:
                by_hand = shlex.join(command(self._stage.wish))
                failure.output += "\nOnly wheels are used. If it comes only as source, a person can run "
                failure.output += f"`{by_hand}` in the project's environment."
            raise
        return {path: _package_of(path) for path in sorted(folder.glob("*.whl"))}

    def _run(self, words: list[str], step: str) -> None:
        argv = [str(self.own / "bin/python"), "-I", "-m", "pip", *_OPTIONS, *words]
        env = {"PIP_CONFIG_FILE": os.devnull, "PIP_CACHE_DIR": str(self._stage.downloads / "pip")}
        command = Command(argv, str(self._stage.tree), env)
        self._stage.online(self._network, self._python, command, self._logins, step)


def _own_environment(stage: Stage, python: Toolchain) -> Path:
    """An empty one with this Python's bundled pip. It is made once, and copied for a new project."""
    key = digest_of([python.program, signature(python.program)])[:12]
    folder = stage.downloads / "pythons" / key
    if not (folder / "made").exists():
        remove_tree(folder)
        policy = replace(stage.without_project(stage.policy), write=[str(private_folder(folder))])
        argv = [python.program, "-I", "-m", "venv", str(folder / ".venv")]
        stage.run(policy, python, Command(argv), "Making an environment")
        (folder / "made").touch()
    return folder / ".venv"


def _package_of(wheel: Path) -> Package:
    name, version, *_ = wheel.name.split("-")
    with wheel.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Package("python", normal(name), version, hashes=(f"sha256:{digest}",))


def _declared(required: Requirements) -> set[Package]:
    """With all else that steers pip's choice."""
    words = [str(line) for line in required.lines]
    words += [f"-c {line}" for line in required.constraints]
    words += [f"-i {plain_url(url)}" for url in (required.default_index, *required.indexes) if url]
    if required.pre:
        words.append("--pre")
    return {Package("python", word, "", DECLARED) for word in words}


def _edited(originals: Originals, wish: Wish) -> Requirements:
    before = Requirements(originals).parse()
    texts = dict(before.texts)
    if wish.add and any(line.hashes for line in before.lines):
        raise Unsupported("These requirements files have hashes, so another tool must compile them.")
    for name in map(normal, wish.remove):
        shorter = {path: requirements.without(text, name) for path, text in texts.items()}
        if shorter == texts:
            message = f"No requirements file names `{name}`."
            raise DevtoolsError("not_found", message, "Correct `remove`.")
        texts = shorter
    for word in wish.add:
        path = _file_for(originals, texts, word, wish.dev)
        texts[path] = requirements.with_line(texts.get(path, ""), word)
    return Requirements(originals, texts).parse()


def _pin_added(required: Requirements, wish: Wish, versions: dict[str, str]) -> None:
    """A bare name gets the version that was chosen, as nothing else would record it."""
    for word in wish.add:
        name = normal(parse_requirement(word).name)
        if re.fullmatch(r"[\w.-]+(?:\[.*\])?", word) and name in versions:
            path = _file_for(required.originals, required.texts, word, wish.dev)
            required.texts[path] = requirements.with_line(required.texts[path], f"{word}=={versions[name]}")


def _file_for(originals: Originals, texts: dict[str, str], word: str, dev: bool) -> str:
    """The file that names the package already, or else the usual one."""
    name = normal(parse_requirement(word).name)
    naming = (path for path, text in texts.items() if requirements.without(text, name) != text)
    return next(naming, requirements.file_to_add_to(originals, dev))
