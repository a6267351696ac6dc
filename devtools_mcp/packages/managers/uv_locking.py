"""Has uv lock with no build, where some packages have no wheel."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

import tomlkit

from devtools_mcp.packages.managers import python_env
from devtools_mcp.packages.managers.python_builds import pyproject_of
from devtools_mcp.packages.managers.python_names import normal, same_version
from devtools_mcp.packages.managers.source_only import Key, Offer, SourceOnly
from devtools_mcp.packages.managers.uv_files import LOCK, requirements_of
from devtools_mcp.packages.managers.uv_stand_ins import WHEELS, StandIns
from devtools_mcp.packages.model import Prepared, Unsupported
from devtools_mcp.packages.releases import File
from devtools_mcp.packages.stage import Network, Stage, StepFailed
from devtools_mcp.text import few, parse_toml
from devtools_mcp.toolchains.toolchain import table_at

NEEDS_A_BUILD = re.compile(r"Wheels are required for `([\w.-]+)`")
# Only this log tells that uv went back to an old version, to avoid a dependency with no wheel.
LOGGING = {"RUST_LOG": "uv_resolver::resolver=debug"}
_SEARCHED = re.compile(r"Searching for a compatible version of (\w[\w.-]*)")
_HEADING = "[[package]]\n"
_REFERENCE = re.compile(
    r'name = "([^"]+)"(?:\n|, )version = "([^"]+)"(?:\n|, )source = \{ registry = ("[^"\n]*/source-only") \}'
)


class Locking:
    def __init__(self, stage: Stage, network: Network, files: dict[str, str], old_text: str) -> None:
        """`files` are put on the stage before each try."""
        self._used: dict[Key, Offer] = {}  # in the last lock
        self._stage = stage
        self._network = network
        self._files = files
        self._locked = StandIns(old_text, stage.folder)
        self._sources = SourceOnly(stage, network)
        self._pyproject = pyproject_of(stage.originals, "")

    def lock(self, run: Callable[[list[str]], str]) -> str:
        """The lock file's text. `run` starts uv with more options and `LOGGING`."""
        stage = self._stage
        options = self._locked.offer()
        while True:
            (stage.tree / LOCK).unlink(missing_ok=True)  # or uv would prefer the last try's versions
            for path, text in self._files.items():
                stage.put(path, text)
            try:
                output = run([*options, *self._sources.options()])
            except StepFailed as failure:
                self._offer_for(failure)
                continue
            if doubtful := self._locked.withdraw_doubtful(stage.get(LOCK), output):
                self._offer_all(set(doubtful))
                continue
            locked = re.findall(r'(?m)^name = "(.*)"', stage.get(LOCK))
            if self._offer_all(set(_SEARCHED.findall(output)).difference(locked)):
                continue
            chosen = {(name, version) for name, version, _ in _REFERENCE.findall(stage.get(LOCK))}
            if not self._sources.read(sorted(chosen)):
                break
        self._used = {key: self._sources.offers[key] for key in chosen}
        text = self._locked.take_out(self._with_archives(stage.get(LOCK)))
        stage.put(LOCK, text)
        return text

    def report(self, prepared: Prepared) -> None:
        """On the needs that no build of this install will check. A guess never goes into a lock file."""
        built = prepared.after - prepared.before
        unchecked = {key: offer for key, offer in self._used.items() if key not in built}
        if guessed := [name for (name, _), offer in sorted(unchecked.items()) if offer.is_guess]:
            reason = f"Only a build would tell the needs of {few(guessed)}, which this install does not build"
            if LOCK in self._files:
                raise Unsupported(f"{reason}.")
            del prepared.files[LOCK]
            prepared.notes.append(f"{reason}, so no {LOCK} is written. A person can run `uv lock`.")
        elif unchecked:
            names = few(sorted({name for name, _ in unchecked}))
            prepared.notes.append(f"Locked with the needs that the source archive states, unbuilt: {names}.")

    def requirements(self) -> list[str]:
        """Of the manifests as uv left them, and of the source archives that it chose."""
        manifests = [parse_toml(self._stage.get(path)) for path in self._files if path != LOCK]
        own = [text for manifest in manifests for text in requirements_of(manifest)]
        return own + [text for offer in self._used.values() for text in offer.requirements]

    def _offer_for(self, failure: StepFailed) -> None:
        """Raises if there is nothing more to offer."""
        names = {normal(name) for name in NEEDS_A_BUILD.findall(" ".join(failure.output.split()))}
        if self._offer_all(names):
            return
        for name in sorted(names):
            if self.has_date_limit(name):
                raise Unsupported(f"{name} has no wheel, and `exclude-newer` cannot apply to its source.")
            if not self._sources.has(name) and not self._network.too_young:
                raise Unsupported(f"{name} has no wheel that fits, and no source archive that can be used.")
        raise failure

    def _offer_all(self, names: set[str]) -> bool:
        is_new = [self._offer(name) for name in sorted(names)]
        return any(is_new)

    def has_date_limit(self, name: str) -> bool:
        """uv would not apply it to a stand-in."""
        settings = table_at(self._pyproject, "tool", "uv")
        return "exclude-newer" in settings or name in table_at(settings, "exclude-newer-package")

    def _offer(self, name: str) -> bool:
        if self.has_date_limit(name):
            return False
        # As uv does, only the first index that knows the name.
        for index in self._indexes():
            if files := self._network.releases.files_of(name, index):
                break
        else:
            return False
        with_wheel = {file.version for file in files if self._is_usable_wheel(file)}
        taken = with_wheel | self._locked.versions_of(name)
        return self._sources.offer(name, index, lambda one: any(same_version(one, other) for other in taken))

    def _indexes(self) -> list[str]:
        """In uv's order. The project's own were checked when its manifest was copied."""
        registries = self._network.registries
        own = table_at(self._pyproject, "tool", "uv").get("index", [])
        first = [each["url"] for each in own if not each.get("default") and not each.get("explicit")]
        defaults = [each["url"] for each in own if each.get("default")]
        return [*first, *registries.others, defaults[0] if defaults else registries.default]

    def _is_usable_wheel(self, file: File) -> bool:
        """On any machine, with a Python that the project allows."""
        if not file.name.endswith(".whl") or file.is_yanked:
            return False
        if minor := re.search(r"-[cp]p3(\d+)-(?!abi3)[^-]+-[^-]+$", file.name):
            required = str(table_at(self._pyproject, "project").get("requires-python", ""))
            return python_env.allows(required, (3, int(minor[1])))
        return bool(re.search(r"[-.](?:py|cp)3[^-]*-[^-]+-[^-]+$", file.name))

    def _with_archives(self, text: str) -> str:
        blocks = [self._with_sdist(block) for block in text.split(_HEADING)]
        return _REFERENCE.sub(self._with_index, _HEADING.join(blocks))

    def _with_sdist(self, block: str) -> str:
        found = _REFERENCE.match(block)
        if not found:
            return block
        line = _sdist_line(self._used[found[1], found[2]])
        return WHEELS.sub(lambda _: line, re.sub(r"(?m)^sdist = .*\n", "", block))

    def _with_index(self, found: re.Match[str]) -> str:
        return found[0].replace(found[3], _quoted(self._used[found[1], found[2]].index))


def _sdist_line(offer: Offer) -> str:
    """As uv writes it."""
    file = offer.file
    fields = [f"url = {_quoted(file.url)}", f"hash = {_quoted(offer.hash)}"]
    if file.size is not None:
        fields.append(f"size = {file.size}")
    if file.published:
        moment = datetime.fromtimestamp(file.published, UTC).replace(tzinfo=None)
        stamp = moment.isoformat(timespec="milliseconds").rstrip("0").rstrip(".")
        fields.append(f'upload-time = "{stamp}Z"')
    return f"sdist = {{ {', '.join(fields)} }}\n"


def _quoted(text: str) -> str:
    return tomlkit.string(text).as_string()
