"""run_program."""

import os
import shlex
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from devtools_mcp.changes.results import WithChanges
from devtools_mcp.changes.scope import scope_of, sqlite_files, sqlite_patterns
from devtools_mcp.commands import guard_rails
from devtools_mcp.commands.checks import Problem
from devtools_mcp.commands.spec import Invocation, ProgramSpec, ProgramStandbySpec, is_file_tool
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.services.planning import without_their_ports
from devtools_mcp.services.shared import take_news, with_services
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.schema import Grants
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.running_servers import with_servers
from devtools_mcp.toolkit.tool import Arguments
from devtools_mcp.toolkit.variables import Variables, checked_variables, with_real_root
from devtools_mcp.toolkit.waiting import keep_standby, start_job
from devtools_mcp.workspace import paths

Word = Annotated[str, Field(max_length=100_000)]
Argv = Annotated[list[Word], Field(min_length=1, max_length=5000)]
Directory = Annotated[str, Field(max_length=8192)]


class RunProgram(Arguments):
    argv: Argv
    directory: Directory = ""
    input: Annotated[str, Field(max_length=2_000_000)] = ""
    env: Variables = {}


class ProgramRun(WithChanges, RunResult):
    problems: list[Problem] = []
    diff: str = ""

    def text(self) -> str:
        lines = [self._headline(), *(problem.text() for problem in self.problems), *self.output_lines()]
        lines += self.change_lines()
        if self.diff:
            lines.append(self.diff.rstrip("\n"))
        return "\n".join([*lines, *self.footer_lines()])

    def _headline(self) -> str:
        if self.status != "completed":
            return self.unfinished_line()
        if self.exit_code:
            return f"FAILED with exit code {self.exit_code} in {self.seconds:g} s"
        return f"Exit code {self.exit_code} in {self.seconds:g} s"


async def run_program(call: Call, arguments: RunProgram) -> ProgramRun:
    project = call.project
    offered = call.offered()
    guard_rails.check(arguments.argv, offered)
    untrusted = [project.why_off(entry) for entry in ("grants", "programs")]
    policy = program_policy(project, may_keep=not call.session.read_only)
    command = invocation_of(call, arguments.argv, arguments.directory, arguments.env, arguments.input)
    notes: list[str] = []
    if not is_file_tool(arguments.argv[0]):  # those are about the project's own files
        policy, notes = await with_services(call, policy)
        notes = [*take_news(call), *notes]
    spec = ProgramSpec(
        command=command,
        policy=with_servers(policy, call.session),
        notes=[*notes, *guard_rails.advice(arguments.argv, offered), *filter(None, untrusted)],
        offered=offered,
    )
    timeout = project.settings.programs.timeout_seconds
    summary = shlex.join(arguments.argv[:50])
    result = await start_job(
        call, spec, ProgramRun, timeout=timeout, summary=summary, standby=ProgramStandbySpec
    )
    keep_standby(call, ProgramStandbySpec(project.root))
    return result


def invocation_of(
    call: Call, argv: list[str], directory: str, env: dict[str, str], input: str = ""
) -> Invocation:
    project = call.project
    if not argv[0].strip() or any("\0" in word for word in argv):
        message = "The program's name is empty, or an argument holds a NUL character."
        raise DevtoolsError("invalid_arguments", message, "Correct `argv`.")
    env = checked_variables(_standing_variables(project) | env, project.root)
    folder = paths.find(project.root, directory, project.settings.files.hide)
    if not folder.is_folder:
        raise DevtoolsError("not_a_folder", f"`{directory[:200]}` is not a folder.", "Correct `directory`.")
    is_command_line = " " in argv[0] and not os.path.lexists(project.root / folder.real / argv[0][:255])
    if is_command_line:
        message = "No shell splits the command, so each word must be an item of `argv`."
        raise DevtoolsError("invalid_arguments", message, guard_rails.as_argv(" ".join(argv)))
    return Invocation(
        table="programs",
        argv=[with_real_root(word, project.root) for word in argv],
        directory=folder.real,
        python=project.settings.tests.python,
        trust_command=project.command_line("trust"),
        scope=scope_of(call),
        env=env,
        input=input,
    )


def _standing_variables(project: Project) -> dict[str, str]:
    """`env` under [programs]. As for tests, a service's URL and a granted secret go before it."""
    taken = [*program_grants(project).env, *(each.url_env for each in project.settings.services.values())]
    return {name: value for name, value in project.settings.programs.env.items() if name not in taken}


def program_grants(project: Project) -> Grants:
    """Its own, and those of the tests' that only read. With their ports it could flush the real database."""
    tests, own = project.settings.grants, project.settings.programs.grants
    both = {name: [*getattr(tests, name), *getattr(own, name)] for name in ("read", "reveal", "env")}
    return own.model_copy(update=both)


def program_policy(project: Project, may_keep: bool) -> Policy:
    policy = policy_for(project, program_grants(project), may_keep=may_keep, test_env=False)
    policy = without_their_ports(project, policy)
    # A program would read the tables and columns that queries may not.
    with_hidden_data = [database for database in project.settings.databases.values() if database.hide]
    files = [path for database in with_hidden_data for path in sqlite_files(project, database)]
    hide = [*policy.hide, *(pattern for path in files for pattern in sqlite_patterns(path))]
    # What it builds from edits that are never applied must not look up to date to a check or a test.
    return replace(policy, hide=hide).with_own_cache("programs")
