"""devtools-mcp clean [--all]"""

from argparse import ArgumentParser, Namespace

from devtools_mcp.cli.output import add_json_option, say, say_json
from devtools_mcp.errors import DevtoolsError

_JOBS_TO_LOOK_AT = 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--all",
        action="store_true",
        help="also the audit log, plans, database backups and the records of unfinished applies",
    )
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.changes import recovery
    from devtools_mcp.databases.private_servers.janitor import sweep
    from devtools_mcp.git import writing
    from devtools_mcp.jobs.store import JobStore
    from devtools_mcp.settings.project import project_cache, project_state
    from devtools_mcp.settings.root import find_root
    from devtools_mcp.storage import remove_tree
    from devtools_mcp.text import plural

    root = find_root(options.root)
    store = JobStore(project_state(root))
    removed = store.prune(keep=0)
    working = [record.id for record in store.recent(_JOBS_TO_LOOK_AT) if record.status == "working"]
    if working:
        raise DevtoolsError(
            "busy",
            f"{plural(removed, 'ended job')} went, but the caches stay while a job is working: "
            f"{', '.join(working)}.",
            "Wait for it, or end it with `jobs ID --cancel`.",
            retryable=True,
        )
    sweep(store.state / "copies")
    cache = project_cache(root)
    state = store.state if options.all else store.folder
    (store.state / "tests.json").unlink(missing_ok=True)
    if recovery.is_needed(store.state):  # the originals that it needs are about to go
        recovery.recover(root, store.state)
    if writing.needs_recovery(store.state):  # without its journal, the repository would stay locked
        writing.recover(store.state)
    folders = [cache, state, store.state / "changes"]
    for folder in folders:
        remove_tree(folder)
        if folder.exists():
            raise DevtoolsError(
                "state_unwritable", f"{folder} could not be removed.", "Check its permissions."
            )
    if options.json:
        say_json({"jobs_removed": removed, "removed": [str(folder) for folder in folders]})
    else:
        say(f"Removed {plural(removed, 'job')}, all change sets and undo data, {cache} and {state}.")
    return 0
