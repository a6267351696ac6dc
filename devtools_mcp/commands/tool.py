"""The toolset `commands`: run_check and run_action."""

from devtools_mcp.commands.actions import ActionRun, RunAction, read_only_advice, run_action
from devtools_mcp.commands.checks import CheckRun, RunCheck, run_check
from devtools_mcp.toolkit.tool import RUN_LIMIT, AnyTool, Tool

TOOLS: list[AnyTool] = [
    Tool(
        name="run_check",
        title="Run a check",
        description="Run a lint, type check or build from devtools.toml in a sandbox, keeping no writes. "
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
        audited=("name", "confirm"),
        limit=RUN_LIMIT,
        calls_per_minute=60,
    ),
]
