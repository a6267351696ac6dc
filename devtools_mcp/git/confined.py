"""Runs git in the sandbox, in one of two ways.

`open_history` shows it the repository and no project file. `open_files` shows it the real checkout,
read-only, through a private git folder that has none of the repository's config. So git either sees no
secret file, or knows of no command that it could run.
"""

import contextlib
import json
import os
import queue
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import private_dir, refs
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.refs import HEADS, Head
from devtools_mcp.sandbox.exit_status import StopReason
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.process import Process, ShouldStop, after, open_process
from devtools_mcp.sandbox.programs import own_python
from devtools_mcp.text import strip_ansi

SECONDS = 40  # for all the commands of a call that is no job
MAX_OUTPUT_MB = 64

GUESTS = Path(__file__).resolve().parent.parent / "guest" / "git"

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "",  # not "false", which git before 2.36 runs as a command
    "core.untrackedCache": "false",
    "core.splitIndex": "false",  # an index that we write must be one file
    "core.bigFileThreshold": "8m",
    "diff.relative": "false",
    "diff.suppressBlankEmpty": "false",
    "diff.orderFile": os.devnull,
    "log.showSignature": "false",
    "log.follow": "false",
    "mailmap.blob": "HEAD:.mailmap",
    "mailmap.file": os.devnull,
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone would fetch what it lacks
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",  # replacements and grafts can make any branch look merged
    "GIT_GRAFT_FILE": os.devnull + "/none",
}
_LOOK_SECONDS = 0.1


@dataclass(frozen=True)
class Output:
    exit_code: int
    printed: bytes
    errors: str  # the end of what it complained of

    @property
    def line(self) -> str:
        return os.fsdecode(self.printed).removesuffix("\n")

    @property
    def records(self) -> list[str]:
        """Of a command that was given -z."""
        return os.fsdecode(self.printed).split("\0")[:-1]


class Git:
    """An open sandbox. Commands start at the top of the checkout, so their paths are from there."""

    def __init__(self, checkout: Checkout, process: Process, top: str, env: dict[str, str]) -> None:
        self.checkout = checkout
        self.paths = process.paths
        self._process = process
        self._top = top
        self._env = {**_ENVIRONMENT, "GIT_WORK_TREE": top, **env}
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._count = 0

    def start(self, should_stop: ShouldStop) -> None:
        argv = [own_python()[0], "-I", "-S", str(GUESTS / "runner.py"), self.paths.exchange]
        self._process.start(Command(argv))
        self._process.watch(self._answers.put, should_stop)

    def run(
        self,
        words: Sequence[str],
        *,
        input: bytes = b"",
        ok: Sequence[int] = (0,),
        env: Mapping[str, str] = {},
        settings: Mapping[str, str] = {},
    ) -> Output:
        options = []
        for key, value in {**_SETTINGS, **settings}.items():
            options += ["-c", f"{key}={value}"]
        argv = [str(self.checkout.program), "--no-pager", *options, *words]
        request = {"argv": argv, "directory": self._top, "env": {**self._env, **env}}
        number = self._count
        self._count += 1
        self.paths.put(f"{number}.in", input)
        self.paths.put(f"{number}.json", json.dumps(request).encode())
        self.paths.put(f"{number}.ready", b"")

        exit_code = self._wait(words[0])
        printed = self.paths.get(f"{number}.out", (MAX_OUTPUT_MB << 20) + 1) or b""
        errors = _last_lines(self.paths.get(f"{number}.err", 1 << 20) or b"")
        os.unlink(os.path.join(self.paths.exchange_outside, f"{number}.out"))
        if len(printed) > MAX_OUTPUT_MB << 20:
            raise _stopped(words[0], StopReason.OUTPUT)
        if exit_code not in ok:
            raise _failed(f"git {words[0]} exited with code {exit_code}: {errors}")
        return Output(exit_code, printed, errors)

    def _wait(self, name: str) -> int:
        answer = b""
        while not answer.endswith(b"\n"):
            try:
                answer += self._answers.get(timeout=_LOOK_SECONDS)
            except queue.Empty:
                if not self._process.is_running:
                    break
        with contextlib.suppress(ValueError):
            return int(answer)
        status = self._process.status
        if status and status.stopped:
            raise _stopped(name, status.stopped)
        raise _failed(f"The sandbox ended before git {name} did. {_last_lines(answer)}")


@contextlib.contextmanager
def open_history(
    checkout: Checkout, should_stop: ShouldStop | None = None, write: Sequence[Path] = ()
) -> Iterator[Git]:
    """For commands that read no project file. git can change only the folders in `write`."""
    repository = checkout.repository
    included = checkout.config.local.files  # under Landlock git would fail on one that it may not read
    env = {"GIT_DIR": str(repository.git_dir), "GIT_COMMON_DIR": str(repository.common_dir)}
    with _open(checkout, [repository.common_dir, *included], write) as process:
        git = Git(checkout, process, process.paths.root, env)
        git.start(should_stop or after(SECONDS))
        yield git


@contextlib.contextmanager
def open_files(checkout: Checkout, head: Head, should_stop: ShouldStop | None = None) -> Iterator[Git]:
    """For commands that read the project's files. git knows no ref but `head`, and changes nothing."""
    repository = checkout.repository
    with _open(checkout, [repository.common_dir, repository.top], ()) as process:
        env = private_dir.create(process.paths, checkout, head)
        git = Git(checkout, process, str(repository.top), env)
        git.start(should_stop or after(SECONDS))
        yield git


def find_head(checkout: Checkout) -> Head:
    if not refs.has_reftable(checkout.repository):
        with contextlib.suppress(DevtoolsError):  # git can follow a branch that is an alias of another
            return refs.read_head(checkout.repository)
    with open_history(checkout) as git:
        branch = git.run(["symbolic-ref", "--quiet", "HEAD"], ok=(0, 1)).line
        commit = git.run(["rev-parse", "--quiet", "--verify", "HEAD"], ok=(0, 1)).line
    return Head(branch.removeprefix(HEADS) or None, commit)


def with_nuls(records: Sequence[str]) -> bytes:
    """The input of a command that was given -z."""
    return os.fsencode("".join(f"{record}\0" for record in records))


def as_lines(records: Sequence[str]) -> bytes:
    return os.fsencode("".join(f"{record}\n" for record in records))


def _open(checkout: Checkout, read: Sequence[Path], write: Sequence[Path]) -> Process:
    _, python_needs = own_python()
    shown = [*checkout.policy.read, *python_needs, *map(os.path.abspath, read)]
    return open_process(replace(checkout.policy, read=shown, write=[str(path) for path in write]))


def _last_lines(output: bytes) -> str:
    lines = strip_ansi(output.decode(errors="replace")).strip().split("\n")
    return "\n".join(lines[-5:])


def _failed(message: str) -> DevtoolsError:
    step = "Here git has no network and sees no other repository. A person can try it in a terminal."
    return DevtoolsError("git_failed", message, step)


def _stopped(name: str, reason: StopReason) -> DevtoolsError:
    if reason is StopReason.CANCELLED:
        return DevtoolsError("cancelled", "The job was cancelled, and nothing was changed.")
    limit = "time" if reason is StopReason.TIMEOUT else reason
    return DevtoolsError(
        "too_large",
        f"git {name} was stopped at its {limit} limit (a call has {SECONDS} s and {MAX_OUTPUT_MB} MB).",
        "Give a narrower `path` or a nearer revision, or list generated folders in .gitignore.",
    )
