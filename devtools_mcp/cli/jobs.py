"""devtools-mcp jobs [ID [--output | --cancel]]"""

from argparse import ArgumentParser, Namespace

from devtools_mcp.cli.output import COULD_NOT_RUN, OK, add_json_option, say_table, show_reply
from devtools_mcp.errors import DevtoolsError

_WAIT_SECONDS = 7 * 24 * 3600  # as good as for ever: a person can press Ctrl-C
_COLUMNS = ("job_id", "created", "tool", "summary", "status", "passed")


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
        return COULD_NOT_RUN if reply.is_error else OK
    if options.output:
        return _print_output(options)
    reply = call_tool(options, "get_job", {**job, "wait_seconds": _WAIT_SECONDS})
    if options.json or not reply.data.get("jobs"):
        return show_reply(reply, options.json)
    rows = []
    for listed in reply.data["jobs"]:
        rows.append(["" if listed[key] is None else listed[key] for key in _COLUMNS])
    say_table(_COLUMNS, rows)
    return OK


def _print_output(options: Namespace) -> int:
    """Print it all at once. Paging through read_job_output would read the file anew for each page."""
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
        stored = "\n".join(all_lines(store.folder / record.id))
        content = call.redactor.redact(stored)  # a value may have become secret since it was stored
        whole = JobOutput.of(record, content, None)
        return Reply(whole.model_dump(exclude={"masked"}), whole.text())

    job = {"job_id": options.job_id}
    dispatcher = open_dispatcher(options)
    reply = anyio.run(dispatcher.dispatch, "read_job_output", job, TerminalCaller(), read)
    show_reply(reply, options.json)
    return COULD_NOT_RUN if reply.is_error else OK
