"""The settings that git itself would use in a checkout: the system's, the user's and the repository's."""

import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import refs
from devtools_mcp.settings import git_settings
from devtools_mcp.settings.environment import switched_on, variable
from devtools_mcp.settings.repository import Repository
from devtools_mcp.storage import read_small
from devtools_mcp.workspace.globs import Rules

MAX_BYTES = 4 << 20  # of one file

_FALSE = ("", "0", "false", "no", "off")

Conditions = dict[str, Callable[[str], bool]]


@dataclass
class Layer:
    """Keys are spelled as `git config --list` does: in lower case, but for a subsection."""

    values: dict[str, list[str]] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)  # that were read, with those that they include
    unreadable: list[Path] = field(default_factory=list)

    def get(self, key: str, default: str = "") -> str:
        return self.values[key][-1] if key in self.values else default


@dataclass(frozen=True)
class GitConfig:
    own: Layer  # the system's and the user's
    local: Layer  # the repository's, which the agent can edit

    def get(self, key: str, default: str = "") -> str:
        return self.local.get(key, self.own.get(key, default))

    def get_all(self, key: str) -> list[str]:
        return [*self.own.values.get(key, []), *self.local.values.get(key, [])]

    def is_on(self, key: str, default: bool = False) -> bool:
        return is_true(self.get(key, str(default)))

    def has(self, key: str) -> bool:
        return key in self.own.values or key in self.local.values

    def subsections(self, section: str) -> list[str]:
        """Such as the names of the remotes, for "remote"."""
        names = []
        for key in (*self.own.values, *self.local.values):
            first, _, rest = key.partition(".")
            if first == section and "." in rest:
                names.append(rest.rpartition(".")[0])
        return list(dict.fromkeys(names))

    def refuse_if_unreadable(self) -> None:
        """Before a write: a setting that was missed could ask for a hook, a filter or a signature."""
        if paths := self.own.unreadable + self.local.unreadable:
            raise DevtoolsError(
                "git_failed",
                f"Nothing was changed: git's config {paths[0]}, or a file that it includes, cannot be read.",
                "A person can look for the fault with `git config --list`.",
            )


def is_true(value: str) -> bool:
    return value.lower() not in _FALSE


def read_config(repository: Repository, program: Path) -> GitConfig:
    """`program` is git: the system's settings lie beside it."""
    config = GitConfig(Layer(), Layer())
    _read_into(config.local, repository.common_dir / "config", repository, config)
    if is_true(config.local.get("extensions.worktreeconfig")):
        _read_into(config.local, repository.git_dir / "config.worktree", repository, config)
    # These come second, because a condition in them can ask for the repository's remotes.
    for path in (*_system_files(program), *git_settings.user_files()):
        _read_into(config.own, path, repository, config)
    for key, value in _from_environment():  # the user's own, and yet they outrank the repository's
        for layer in (config.own, config.local):
            layer.values.setdefault(key, []).append(value)
    return config


def _from_environment() -> Iterator[tuple[str, str]]:
    """Containers and direnv often give the identity, or ask for signing, with GIT_CONFIG_COUNT."""
    count = variable("GIT_CONFIG_COUNT") or ""
    for number in range(int(count) if count.isdecimal() else 0):
        key = variable(f"GIT_CONFIG_KEY_{number}")
        if key is None:
            return
        parts = key.split(".")
        parts[0], parts[-1] = parts[0].lower(), parts[-1].lower()
        yield ".".join(parts), os.environ.get(f"GIT_CONFIG_VALUE_{number}", "")


def _system_files(program: Path) -> list[Path]:
    if switched_on("GIT_CONFIG_NOSYSTEM"):
        return []
    if named := variable("GIT_CONFIG_SYSTEM"):
        return [Path(named)]
    prefixes = dict.fromkeys(each.parent.parent for each in (program, program.resolve()))
    return [Path("/etc/gitconfig") if each == Path("/usr") else each / "etc/gitconfig" for each in prefixes]


def _read_into(layer: Layer, path: Path, repository: Repository, config: GitConfig) -> None:
    if not os.path.isfile(path):
        return
    from dulwich.config import ConfigFile

    opened = []

    def open_file(name: str | os.PathLike[str]) -> io.BytesIO:
        data = read_small(Path(name), MAX_BYTES)
        if data is not None:
            opened.append(Path(name))
        elif os.path.isfile(name):
            layer.unreadable.append(Path(name))
        return io.BytesIO(data or b"")

    try:
        parsed = ConfigFile.from_file(
            open_file(path),
            config_dir=str(path.parent),
            file_opener=open_file,
            condition_matchers=_conditions(path.parent, repository, config),
        )
    except ValueError:
        layer.unreadable.append(path)
        return
    layer.files += opened
    for section in parsed.sections():
        start = b".".join([section[0].lower(), *section[1:]])
        for name, _ in parsed.items(section):
            key = os.fsdecode(start + b"." + name.lower())
            values = [os.fsdecode(value).replace("\0", "") for value in parsed.get_multivar(section, name)]
            layer.values.setdefault(key, []).extend(values)


def _conditions(folder: Path, repository: Repository, config: GitConfig) -> Conditions:
    """Those of `includeIf`, for a config file in `folder`."""
    from dulwich.config import match_glob_pattern

    git_dir = repository.git_dir.as_posix()

    def in_folder(pattern: str) -> bool:
        return any(_matches(each, git_dir) for each in _folder_patterns(pattern, folder))

    def in_folder_of_any_case(pattern: str) -> bool:
        return any(_matches(each.lower(), git_dir.lower()) for each in _folder_patterns(pattern, folder))

    def on_branch(pattern: str) -> bool:
        branch = refs.current_branch(repository)
        return branch is not None and _matches(pattern, branch)

    def has_remote(pattern: str) -> bool:
        urls = [url for name in config.subsections("remote") for url in config.get_all(f"remote.{name}.url")]
        return any(match_glob_pattern(url, pattern) for url in urls)

    return {
        "gitdir:": in_folder,
        "gitdir/i:": in_folder_of_any_case,
        "onbranch:": on_branch,
        "hasconfig:remote.*.url:": has_remote,
    }


def _folder_patterns(pattern: str, folder: Path) -> list[str]:
    """As it is written, and with its links resolved, since we know the repository by its real path."""
    if pattern.startswith("./"):
        pattern = f"{folder.as_posix()}/{pattern[2:]}"
    pattern = os.path.expanduser(pattern)
    if not os.path.isabs(pattern):
        return [f"**/{pattern}"]
    ending = "/" if pattern.endswith("/") else ""
    return [Path(each).as_posix() + ending for each in (pattern, os.path.realpath(pattern))]


def _matches(pattern: str, path: str) -> bool:
    if pattern.endswith("/"):
        pattern += "**"
    path = path.lstrip("/")
    rules = Rules(["/" + pattern.lstrip("/")])
    return bool(rules.decide(path, path.rpartition("/")[2], True))
