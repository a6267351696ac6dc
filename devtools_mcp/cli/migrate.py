"""devtools-mcp migrate [NAME]: rehearse, show the plan, ask, apply."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from devtools_mcp.cli.env_option import add_env_option
from devtools_mcp.cli.output import (
    COULD_NOT_RUN,
    OK,
    add_json_option,
    ask_line,
    is_yes,
    say,
    say_json,
    show_reply,
)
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
    parser.add_argument("--undo", action="store_true", help="take back NAME and all after it")
    add_env_option(parser, "migrations that are code")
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

    if options.undo and (options.baseline or options.list):
        raise DevtoolsError(
            "invalid_arguments", "--undo cannot go with --list or --baseline.", "Leave one out."
        )
    command = _baseline if options.baseline else _migrate
    return anyio.run(command, open_dispatcher(options), options)


async def _migrate(dispatcher: "Dispatcher", options: Namespace) -> int:
    from devtools_mcp.cli.terminal import call_with_progress

    arguments = {"database": options.database, "env": dict(options.env)}
    if options.list:
        listed = await call_with_progress(dispatcher, "list_migrations", arguments)
        return show_reply(listed, options.json)
    arguments |= {"name": options.name, "undo": options.undo}
    preview = await call_with_progress(dispatcher, "run_migration", arguments)
    plan = preview.data
    if not plan.get("plan_id") or (options.preview and options.json):
        return _show(preview, options, has_failed=bool(plan.get("failure")))
    say(_whole_plan(dispatcher, preview), stderr=options.json)
    if options.preview:
        can_be_applied = "confirm=true" in plan["next"]
        say("To apply it, run this command without --preview." if can_be_applied else plan["next"])
        return OK

    # If the plan needs approval, the tool itself asks for it, and --yes does not answer that.
    must_ask = not plan["approval_required"] and not options.yes
    action = "Undo it in" if options.undo else "Apply it to"
    if must_ask and not _agrees(f"{action} {plan['database']}?"):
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
    return _show(done, options, has_failed=not done.data.get("applied"))


def _show(reply: "Reply", options: Namespace, *, has_failed: bool) -> int:
    """A migration that failed is an ordinary result for the tool, but an error for this command."""
    code = show_reply(reply, options.json)
    if code == OK and has_failed:
        return COULD_NOT_RUN
    return code


def _whole_plan(dispatcher: "Dispatcher", preview: "Reply") -> str:
    """A person is shown all that they agree to, however long."""
    from devtools_mcp.jobs.output import all_lines
    from devtools_mcp.jobs.store import JobStore

    text = preview.text.replace(preview.data["next"], "").rstrip()
    if not preview.data["truncated"]:
        return text
    # The job's output has the effects and the SQL in full. Only the summary is taken from the answer.
    store = JobStore(dispatcher.source.current().state)
    in_full = all_lines(store.folder / preview.data["job_id"])
    summary = text.partition("\nEffects:")[0].partition("\nSQL:")[0]
    return "\n".join([*in_full, summary])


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
    reply = await dispatcher.dispatch("migrate --baseline", audited, TerminalCaller(), run)
    return show_reply(reply, options.json)


def _agrees(question: str) -> bool:
    return is_yes(ask_line(f"{question} [y/N] "))


def _declined(options: Namespace) -> int:
    if options.json:
        say_json({"applied": False, "code": "not_approved"})
    else:
        say("Nothing was applied.")
    return COULD_NOT_RUN
