"""Has a pip of our own resolve, download and unpack on the stage."""

import hashlib
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from devtools_mcp.packages.managers.python_names import normal
from devtools_mcp.packages.managers.python_settings import logins
from devtools_mcp.packages.managers.requirements import Line, Requirements
from devtools_mcp.packages.managers.source_only import Offer, SourceOnly
from devtools_mcp.packages.model import Package, Wish
from devtools_mcp.packages.plans import digest_of
from devtools_mcp.packages.registries import plain_url
from devtools_mcp.packages.stage import Network, Stage, StepFailed
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.storage import private_folder, remove_tree, signature
from devtools_mcp.toolchains.toolchain import Toolchain

OPTIONS = ("--disable-pip-version-check", "--no-input", "--no-color")
# pip names a package with no wheel in one of these ways.
_NOT_FOUND = re.compile(r"(?:No matching distribution found for|depends on|The user requested) (\w[\w.-]*)")
_SEARCHED = re.compile(r"to search for versions of ([\w.-]+):")
_WHEEL = re.compile(r"[\s/]([\w.]+)-(\d[^-\s]*)-[^\s/]+\.whl")


def command(wish: Wish) -> list[str]:
    if wish.remove:
        return ["pip", "uninstall", *wish.remove]
    return ["pip", "install", *(wish.add or ["-r", "requirements.txt"])]


class Pip:
    """Runs a pip of our own on the stage. The project's would start the code in its environment."""

    def __init__(self, stage: Stage, network: Network, python: Toolchain, required: Requirements) -> None:
        self._stage = stage
        self._network = network
        self._python = python
        self.own = own_environment(stage, python)
        registries = network.registries
        for url in filter(None, [required.default_index, *required.indexes]):
            registries.require(url, "A requirements file")
            registries.others.append(plain_url(url))
        self._logins = logins(registries)
        stage.job.add_secrets(registries.secrets)
        urls = list(
            dict.fromkeys([plain_url(required.default_index) or registries.default, *registries.others])
        )
        self._indexes = urls
        self._passed_over: list[str] = []  # those that pip looked for and did without, when it last went back
        self._source_only = SourceOnly(stage, network)
        self._sources = [f"--index-url={urls[0]}", *(f"--extra-index-url={url}" for url in urls[1:])]
        self._sources += [f"--trusted-host={urlsplit(url).netloc}" for url in urls if url.startswith("http:")]

    def download(self, required: Requirements, present: dict[str, str]) -> dict[Path, Package]:
        """A package with no wheel is there as a stand-in, with the hash of its source."""
        while True:
            try:
                wheels = self._resolve(required, present)
            except StepFailed as failure:
                if self._network.proxy.unreachable or not self._offer(_NOT_FOUND.findall(failure.output)):
                    raise
                continue
            if self._offer(self._passed_over):
                continue
            offers = {path: offer for path in wheels if (offer := self.offer_of(path))}
            if not self._source_only.read((wheels[path].name, wheels[path].version) for path in offers):
                break
        for path, offer in offers.items():
            wheels[path] = wheels[path]._replace(hashes=(offer.hash,))
        return wheels

    def offer_of(self, wheel: Path) -> Offer | None:
        return next(
            (each for each in self._source_only.offers.values() if each.wheel.name == wheel.name), None
        )

    def _offer(self, names: list[str]) -> bool:
        is_new = [self._source_only.offer(name, url) for name in map(normal, names) for url in self._indexes]
        return any(is_new)

    def _with_stand_ins(self, line: Line) -> str:
        """A line that allows an archive's hash allows that of its stand-in."""
        offers = [each for each in self._source_only.offers.values() if each.hash in line.hashes]
        return " ".join([str(line), *(f"--hash={_package_of(each.wheel).hashes[0]}" for each in offers)])

    def _resolve(self, required: Requirements, present: dict[str, str]) -> dict[Path, Package]:
        """As pip would in the environment itself, it stays with the installed versions where it can."""
        lines = list(map(self._with_stand_ins, required.lines))
        limits = list(map(str, required.constraints))
        named = [*required.lines, *required.constraints]
        moving = {
            line.name
            for line in named
            if line.name in present and not line.requirement.specifier.contains(present[line.name], True)
        }
        staying = [f"{name}=={version}" for name, version in present.items() if name not in moving]
        options = self._source_only.options()
        if required.pre:
            options.append("--pre")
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
        folder = self._stage.folder / "wheels" / digest_of([lines, limits, options])[:12]
        remove_tree(folder)  # an earlier try may have chosen others
        private_folder(folder)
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
            output = self._run(words, "Resolving and downloading")
        except StepFailed as failure:
            if "No matching distribution" in failure.output:
                by_hand = shlex.join(command(self._stage.wish))
                failure.output += "\nIf the name and version are right, a person can run "
                failure.output += f"`{by_hand}` in the project's environment."
            raise
        wheels = {path: _package_of(path) for path in sorted(folder.glob("*.whl"))}
        tried = set(_WHEEL.findall(output))
        if len(tried) > len({name for name, _ in tried}):
            # It may have gone back to avoid a dependency with no wheel. Only its slow, full log tells.
            self._run([*words, "--log", str(folder / "log")], "Looking for packages with no wheel")
            searched = _SEARCHED.findall((folder / "log").read_text(encoding="utf-8", errors="replace"))
            self._passed_over = sorted(set(map(normal, searched)) - {each.name for each in wheels.values()})
        return wheels

    def _run(self, words: list[str], step: str) -> str:
        argv = [str(self.own / "bin/python"), "-I", "-m", "pip", *OPTIONS, *words]
        env = {"PIP_CONFIG_FILE": os.devnull, "PIP_CACHE_DIR": str(self._stage.downloads / "pip")}
        command = Command(argv, str(self._stage.tree), env)
        return self._stage.online(self._network, self._python, command, self._logins, step)


def own_environment(stage: Stage, python: Toolchain) -> Path:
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
