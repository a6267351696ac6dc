"""devtools-mcp changes [ID] [--apply | --undo]"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from devtools_mcp.cli.output import COULD_NOT_RUN, OK, add_json_option, say_table, show_reply
from devtools_mcp.errors import DevtoolsError

if TYPE_CHECKING:
    from devtools_mcp.dispatch.reply import Reply
    from devtools_mcp.toolkit.call import Call


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "job_id", nargs="?", default="", help="show this job's changes; without it, list them"
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--apply", action="store_true", help="write them to the project")
    action.add_argument("--undo", action="store_true", help="take that back")
    parser.add_argument(
        "--path",
        action="append",
        default=[],
        help="apply or undo only this file or folder, given from the project's root; may be repeated",
    )
    add_json_option(parser)


def run(options: Namespace) -> int:
    import anyio

    from devtools_mcp.cli.terminal import TerminalCaller, call_tool, open_dispatcher

    if options.apply or options.undo:
        if not options.job_id:
            raise DevtoolsError(
                "invalid_arguments", "No job was named.", "Give its id; `changes` lists them."
            )
        arguments = {"job_id": options.job_id, "paths": options.path, "undo": options.undo}
        reply = call_tool(options, "apply_changes", arguments)
        code = show_reply(with_commands(reply, options), options.json)
        return COULD_NOT_RUN if code == OK and not reply.data["applied"] else code
    if options.path:
        raise DevtoolsError("invalid_arguments", "`--path` needs `--apply` or `--undo`.", "Add one of them.")

    async def read(call: "Call") -> "Reply":
        return _show(call, options.job_id) if options.job_id else _list(call)

    reply = anyio.run(
        open_dispatcher(options).dispatch, "changes", {"job_id": options.job_id}, TerminalCaller(), read
    )
    if options.json or not reply.data.get("change_sets"):
        return show_reply(reply, options.json)
    columns = ("job_id", "command", "changes_count", "can_undo")
    say_table(columns, ([row[key] for key in columns] for row in reply.data["change_sets"]))
    return OK


def with_commands(reply: "Reply", options: Namespace) -> "Reply":
    """Where the text tells an agent to call apply_changes, it tells a person what to type."""
    from devtools_mcp.settings.launch import command_line
    from devtools_mcp.settings.root import find_root

    job_id, text = reply.data.get("job_id", ""), reply.text
    for more, flag in (("", "--apply"), (", undo=true", "--undo")):
        command = command_line(find_root(options.root), "changes", job_id, flag)
        text = text.replace(f'apply_changes(job_id="{job_id}"{more})', f"`{command}`")
    return replace(reply, text=text)


def _list(call: "Call") -> "Reply":
    from devtools_mcp.changes.store import ChangeStore
    from devtools_mcp.changes.summary import visible
    from devtools_mcp.dispatch.reply import Reply
    from devtools_mcp.jobs.store import JobStore
    from devtools_mcp.text import shorten

    store = ChangeStore(call.project.state)
    jobs = {record.id: record for record in JobStore(call.project.state).recent(100)}
    rows = []
    for job_id in store.job_ids():
        changes, job = store.load(job_id), jobs.get(job_id)
        rows.append(
            {
                "job_id": job_id,
                "command": shorten(call.redactor.redact(f"{job.tool} {job.summary}"), 80) if job else "",
                "changes_count": len(visible(changes.entries)) if changes else 0,
                "can_undo": bool(store.undo_records(job_id)),
            }
        )
    return Reply({"change_sets": rows}, "This project has no change sets.")


def _show(call: "Call", job_id: str) -> "Reply":
    """As the job's output has it: the diff is against the files that the run saw."""
    from devtools_mcp.dispatch.reply import Reply
    from devtools_mcp.jobs.output import appendix_of
    from devtools_mcp.jobs.store import JobStore

    store = JobStore(call.project.state)
    # A value may have become secret since it was stored.
    content = call.redactor.redact(appendix_of(store.folder / store.load(job_id).id)).strip()
    return Reply({"job_id": job_id, "content": content}, content or "That job changed nothing.")
