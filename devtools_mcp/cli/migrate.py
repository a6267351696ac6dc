"""devtools-mcp migrate [NAME]: rehearse, show the plan, ask, apply."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from devtools_mcp.cli.output import add_json_option, ask_line, say, say_json, show_reply
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.text import plural

if TYPE_CHECKING:
    from devtools_mcp.dispatch.dispatcher import Dispatcher
    from devtools_mcp.dispatch.reply import Reply
    from devtools_mcp.toolkit.call import Call


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", default="latest", help="the last migration to apply (latest)")
    parser.add_argument("--database", default="", metavar="NAME", help="needed if there are several")
    parser.add_argument("--yes", action="store_true", help="do not ask, unless the plan needs approval")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="only list the migrations and their states")
    mode.add_argument("--preview", action="store_true", help="only rehearse and show the plan")
    mode.add_argument(
        "--baseline", action="store_true", help="record plain migrations as applied, without running them"
    )
    add_json_option(parser)


def run(options: Namespace) -> int:
    import anyio

    from devtools_mcp.cli.terminal import open_dispatcher

    return anyio.run(_baseline if options.baseline else _migrate, open_dispatcher(options), options)


async def _migrate(dispatcher: "Dispatcher", options: Namespace) -> int:
    from devtools_mcp.cli.terminal import call_with_progress

    if options.list:
        listed = await call_with_progress(dispatcher, "list_migrations", {"database": options.database})
        return show_reply(listed, options.json)
    arguments = {"name": options.name, "database": options.database}
    shown = await call_with_progress(dispatcher, "run_migration", arguments)
    plan = shown.data
    if not plan.get("plan_id") or (options.preview and options.json):
        return show_reply(shown, options.json) or (2 if plan.get("failure") else 0)
    say(_whole_plan(dispatcher, shown), stderr=options.json)
    if options.preview:
        say(
            "To apply it, run this command without --preview."
            if "confirm=true" in plan["next"]
            else plan["next"]
        )
        return 0
    # A plan that needs approval is asked about by the tool itself, and --yes does not answer that.
    if not (plan["approval_required"] or options.yes or _agrees(f"Apply it to {plan['database']}?")):
        return _declined(options)
    arguments |= {"confirm": True, "plan_id": plan["plan_id"]}
    done = await call_with_progress(dispatcher, "run_migration", arguments)
    if done.data.get("code") == "approval_required":
        raise DevtoolsError(
            "approval_required",
            "Nothing was applied: a person must approve this plan.",
            "Run the command in a terminal, with its input not redirected.",
        )
    if done.data.get("code") == "not_approved":
        return _declined(options)
    return show_reply(done, options.json) or (0 if done.data["applied"] else 2)


def _whole_plan(dispatcher: "Dispatcher", shown: "Reply") -> str:
    """A person is shown all that they agree to, however long."""
    from devtools_mcp.jobs.output import all_lines
    from devtools_mcp.jobs.store import JobStore

    text = shown.text.replace(shown.data["next"], "").rstrip()
    if not shown.data["truncated"]:
        return text
    folder = JobStore(dispatcher.source.current().state).folder / shown.data["job_id"]
    return "\n".join([*all_lines(folder), text.partition("\nEffects:")[0].partition("\nSQL:")[0]])


async def _baseline(dispatcher: "Dispatcher", options: Namespace) -> int:
    from devtools_mcp.cli.terminal import TerminalCaller
    from devtools_mcp.dispatch.reply import Reply
    from devtools_mcp.migrations.baseline_flow import baseline

    def agrees(message: str) -> bool:
        say(message, stderr=options.json)
        return bool(options.yes or _agrees("Record them?"))

    async def run(call: "Call") -> Reply:
        names = await baseline(call, options.database, options.name, agrees)
        return Reply({"recorded": names}, f"Recorded {plural(len(names), 'migration')}. None was run.")

    audited = {"name": options.name, "database": options.database}
    return show_reply(
        await dispatcher.dispatch("migrate --baseline", audited, TerminalCaller(), run), options.json
    )


def _agrees(question: str) -> bool:
    return (ask_line(f"{question} [y/N] ") or "").lower() in ("y", "yes")


def _declined(options: Namespace) -> int:
    if options.json:
        say_json({"applied": False, "code": "not_approved"})
    else:
        say("Nothing was applied.")
    return 2
