"""Runs git in the sandbox, with every setting that names a command switched off."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import outside
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Process, after, open_process
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.repository import Repository, find_repository
from devtools_mcp.settings.schema import Grants
from devtools_mcp.storage import private_folder
from devtools_mcp.text import strip_ansi
from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.toolchain import text_of

SECONDS = 40  # for all the commands of one call
MAX_OUTPUT_MB = 64

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "",  # not "false", which git before 2.36 runs as a command
    "core.untrackedCache": "false",
    "core.bigFileThreshold": "8m",
    "diff.relative": "false",
    "diff.suppressBlankEmpty": "false",
    "diff.orderFile": os.devnull,
    "log.showSignature": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone would fetch what it lacks
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",  # replacements and grafts can make any branch look merged
    "GIT_GRAFT_FILE": os.devnull + "/none",
}
_NAMING_COMMANDS = re.compile(rb"(?:^|(?<=[\0\n]))(filter|hook)\.([^\0\n]*)\.[^.\0\n]+\0")
_OFF = {
    "filter": {"clean": "", "smudge": "", "process": "", "required": "false"},
    "hook": {"enabled": "false"},
}
_RESULT = "result"


@dataclass
class Output:
    exit_code: int
    printed: bytes  # both of git's streams, so warnings too
    result: bytes = b""  # what it wrote to --output
    hidden: list[str] = field(default_factory=list)  # what the view of the project lacked


class Git:
    """Made for one call."""

    def __init__(self, project: Project) -> None:
        repository = find_repository(project.root)
        if repository is None:
            raise DevtoolsError("no_repository", "The project is in no git repository.", "Go on without git.")
        self.root = project.root
        self.repository = repository
        # The way from the top of the checkout to the root, such as "" or "web/".
        self.prefix = "".join(f"{part}/" for part in project.root.relative_to(repository.top).parts)
        self._deadline = after(SECONDS)
        self._program = _find_git(repository.top)
        real = installs.real(self._program)
        system_settings = [each.parent.parent / "etc" / "gitconfig" for each in (self._program, real)]
        policy = policy_for(project, Grants(), may_keep=False, test_env=False)
        self._policy = replace(
            policy,
            cache=str(private_folder(project.cache / "git" / "cache")),  # tests write to the usual one
            read=installs.existing([self._program, real, *installs.runtime_folders(real), *system_settings]),
            limits=replace(policy.limits, output_mb=MAX_OUTPUT_MB),
        )
        self._nowhere = str(private_folder(project.cache / "git" / "empty").resolve())
        self._switched_off: dict[str, str] = {}
        settings = text_of(repository.common_dir / "config") + text_of(repository.git_dir / "config.worktree")
        self._needs_files = "[include" in settings.lower()  # an include may name a file in the project
        # How `on_history` names the root: with a view it starts there, and without one at the top.
        self.root_pathspec = self.prefix if self.prefix and not self._needs_files else "."

    def switch_off_drivers(self) -> None:
        """Filters and configured hooks have names of the repository's choosing, so they are looked up."""
        names = self.on_history(["config", "--null", "--name-only", "--list"]).printed
        for section, name in _NAMING_COMMANDS.findall(names):
            for key, value in _OFF[section.decode()].items():
                self._switched_off[f"{section.decode()}.{os.fsdecode(name)}.{key}"] = value

    def on_history(
        self, words: Sequence[str], *, ok: Sequence[int] = (0,), write: Sequence[Path] = ()
    ) -> Output:
        """For a command that reads no project file. It can change only the folders in `write`."""
        if self._needs_files and not write:
            return self.on_files(words, ok)
        read = [*self._policy.read, str(self.repository.common_dir)]
        policy = replace(self._policy, root=self._nowhere, hide=[], read=read, write=[*map(str, write)])
        with open_process(policy) as process:
            repository = self.repository._replace(top=Path(process.paths.root))
            return self._run(process, words, ok, repository)

    def on_files(self, words: Sequence[str], ok: Sequence[int] = (0,)) -> Output:
        """Sees the throwaway view of the project, and starts in its root."""
        with open_process(self._policy) as process:
            repository = Repository(*(self._as_seen(process, path) for path in self.repository))
            return self._run(process, words, ok, repository)

    def _as_seen(self, process: Process, path: Path) -> Path:
        view = Path(process.paths.root)
        if path.is_relative_to(self.root):
            return view / path.relative_to(self.root)
        if path != self.repository.top:
            return path
        if not f"{view.as_posix()}/".endswith(f"/{self.prefix}"):
            raise DevtoolsError(
                "git_failed",
                f"The sandbox {process.sandbox_name} cannot show git "
                "a project that is only part of its checkout.",
                f"A person can start the server on {path}.",
            )
        return view.parents[self.prefix.count("/") - 1]

    def _run(self, process: Process, words: Sequence[str], ok: Sequence[int], seen: Repository) -> Output:
        """The word "--output" is given a file, which keeps git's answer apart from its warnings."""
        options = []
        for key, value in _SETTINGS.items():
            options += ["-c", f"{key}={value}"]
        name, *rest = words
        if rest[:1] == ["--output"]:
            rest[0] = f"--output={os.path.join(process.paths.exchange, _RESULT)}"
        env = {
            **_ENVIRONMENT,
            "GIT_DIR": str(seen.git_dir),
            "GIT_COMMON_DIR": str(seen.common_dir),
            "GIT_WORK_TREE": str(seen.top),
        }
        with_index = name in ("status", "diff")
        env |= outside.prepare_git_home(process, self.root, self.repository, with_index)
        env["GIT_CONFIG_COUNT"] = str(len(self._switched_off))
        for number, (key, value) in enumerate(self._switched_off.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        process.start(Command([str(self._program), "--no-pager", *options, name, *rest], env=env))
        chunks: list[bytes] = []
        status = process.wait(chunks.append, self._deadline)
        result = process.paths.get(_RESULT, (MAX_OUTPUT_MB << 20) + 1) or b""
        if status.exit_code is None or len(result) > MAX_OUTPUT_MB << 20:
            limit = "time" if status.stopped is StopReason.TIMEOUT else status.stopped or "output"
            raise DevtoolsError(
                "too_large",
                f"git {name} was stopped at its {limit} limit "
                f"(a call has {SECONDS} s and {MAX_OUTPUT_MB} MB).",
                "Give a narrower `path` or a nearer `base`, or list generated folders in .gitignore.",
            )
        printed = b"".join(chunks)
        if status.exit_code not in ok:
            reason = "\n".join(strip_ansi(printed.decode(errors="replace")).strip().split("\n")[-5:])
            raise DevtoolsError(
                "git_failed",
                f"git {name} exited with code {status.exit_code}: {reason}",
                "Here git has no network and sees no other repository. A person can try it in a terminal.",
            )
        return Output(status.exit_code, printed, result, process.view.scan.hidden)


def _find_git(checkout: Path) -> Path:
    for program in installs.installed_programs("git"):
        if not installs.is_in_project(program, checkout):
            return program
    raise DevtoolsError("program_missing", "git was not found on PATH.", "A person can install it.")
