"""run_check, run_action and run_program."""

from devtools_mcp.changes.tool import has_view
from devtools_mcp.commands.actions import ActionRun, RunAction, read_only_advice, run_action
from devtools_mcp.commands.checks import CheckRun, RunCheck, run_check
from devtools_mcp.commands.programs import ProgramRun, RunProgram, run_program
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.tool import RUN_LIMIT, AnyTool, Tool


def _programs_reach_out(project: Project) -> bool:
    return project.settings.programs.grants.reaches_out


TOOLS: list[AnyTool] = [
    Tool(
        name="run_check",
        title="Run a check",
        description="Run a lint, type check or build from devtools.toml in a sandbox. "
        "`path` narrows it to a file or folder.",
        toolsets=("commands",),
        arguments=RunCheck,
        result=CheckRun,
        run=run_check,
        writes=lambda project: project.settings.grants.reaches_out,
        open_world=lambda project: project.settings.grants.reaches_out,
        applies=lambda project: bool(project.settings.checks),
        choices=lambda project: {"name": list(project.settings.checks)},
        audited=("name", "path"),
        limit=RUN_LIMIT,
        calls_per_minute=600,
    ),
    Tool(
        name="run_action",
        title="Dry-run or apply an action",
        description="Run a declared command that has effects, such as a formatter or a deploy. Without "
        "confirm: its dry run. confirm=true applies it, once, if the project is unchanged since; a person "
        "may have to approve.",
        toolsets=("commands",),
        arguments=RunAction,
        result=ActionRun,
        run=run_action,
        read_only=False,
        changes_nothing=lambda arguments: not arguments.confirm,
        read_only_advice=read_only_advice,
        destructive=True,
        idempotent=False,
        open_world=lambda project: any(
            action.grants.reaches_out or action.grants.env or action.grants.reveal
            for action in project.written.actions.values()
        ),
        applies=lambda project: bool(project.written.actions),  # an untrusted one says how to trust it
        choices=lambda project: {"name": list(project.written.actions)},
        audited=("name", "confirm", "path"),
        limit=RUN_LIMIT,
        calls_per_minute=60,
    ),
    Tool(
        name="run_program",
        title="Run a program",
        description="Run any program (python, node, npm, make, a formatter, rm, mv) in a sandbox, with no "
        'shell or network. `input` is its stdin: ["python","-"] runs a snippet. What it writes comes back as '
        "`changes`, for apply_changes.",
        toolsets=("programs",),
        arguments=RunProgram,
        result=ProgramRun,
        run=run_program,
        writes=lambda project: bool(project.settings.programs.grants.keep) or _programs_reach_out(project),
        open_world=_programs_reach_out,
        # With `roots`, the agent is meant to see only a part of the project.
        applies=lambda project: has_view(project) and not project.settings.files.roots,
        audited=("argv", "directory"),
        limit=RUN_LIMIT,
        calls_per_minute=600,
    ),
]
