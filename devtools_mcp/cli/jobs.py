"""devtools-mcp jobs [ID [--output | --cancel]]"""

from argparse import ArgumentParser, Namespace

from devtools_mcp.cli.output import add_json_option, say_table, show_reply
from devtools_mcp.errors import DevtoolsError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("job_id", nargs="?", default="", help="wait for this job and show its result")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--output", action="store_true", help="print the job's full output")
    action.add_argument("--cancel", action="store_true", help="end the job")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.cli.terminal import call_tool

    job = {"job_id": options.job_id}
    if not options.job_id and (options.output or options.cancel):
        raise DevtoolsError("invalid_arguments", "No job was named.", "Give its id; `jobs` alone lists them.")
    if options.cancel:
        reply = call_tool(options, "cancel_job", job)
        show_reply(reply, options.json)
        return 2 if reply.is_error else 0
    if options.output:
        return _print_output(options)
    reply = call_tool(options, "get_job", {**job, "wait_seconds": 7 * 24 * 3600})
    if options.json or not reply.data.get("jobs"):
        return show_reply(reply, options.json)
    columns = ("job_id", "created", "tool", "summary", "status", "passed")
    say_table(
        columns, ([job[key] if job[key] is not None else "" for key in columns] for job in reply.data["jobs"])
    )
    return 0


def _print_output(options: Namespace) -> int:
    """All of it in one call: page by page, each page would read the file from its start."""
    import anyio

    from devtools_mcp.cli.terminal import TerminalCaller, open_dispatcher
    from devtools_mcp.dispatch.job_tools import JobOutput
    from devtools_mcp.dispatch.reply import Reply
    from devtools_mcp.jobs.output import all_lines
    from devtools_mcp.jobs.store import JobStore
    from devtools_mcp.toolkit.call import Call

    async def read(call: Call) -> Reply:
        store = JobStore(call.project.state)
        record = store.load(options.job_id)
        # A value may have become secret since it was stored.
        content = call.redactor.redact("\n".join(all_lines(store.folder / record.id)))
        whole = JobOutput.of(record, content, None)
        return Reply(whole.model_dump(exclude={"masked"}), whole.text())

    job = {"job_id": options.job_id}
    reply = anyio.run(open_dispatcher(options).dispatch, "read_job_output", job, TerminalCaller(), read)
    show_reply(reply, options.json)
    return 2 if reply.is_error else 0
