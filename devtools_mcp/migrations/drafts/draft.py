"""A new migration, as the project's own tool would write it. Nothing is written."""

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.changes.scope import Scope
from devtools_mcp.changes.summary import summarise
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations.code.format import CodeFormat
from devtools_mcp.migrations.detect import detect
from devtools_mcp.migrations.drafts import blank, code, drizzle, drops, prisma
from devtools_mcp.migrations.drafts.model import Drafted
from devtools_mcp.migrations.formats.drizzle import Drizzle
from devtools_mcp.migrations.formats.prisma import Prisma
from devtools_mcp.migrations.listing import is_foreign, read_status
from devtools_mcp.migrations.model import Format
from devtools_mcp.migrations.spec import DraftFields, DraftFileFields
from devtools_mcp.migrations.sql.format import SqlFormat
from devtools_mcp.migrations.target import Target
from devtools_mcp.settings.project import OWN_COMMAND
from devtools_mcp.workspace.scan import scan

DRAFT_CHARACTERS = 18_000
_CHANGES_CHARACTERS = 2000


def draft(job: RunningJob, target: Target, message: str, scope: Scope, *, empty: bool) -> DraftFields:
    source = detect(target)
    before = scan(str(job.root), scope.hide)
    drafted = _draft(job, source, target, message, empty)
    files: list[DraftFileFields] = [
        {"path": path, "content": job.redactor.redact(content)} for path, content in drafted.files.items()
    ]
    on_drops = drops.notes_on(drafted.files, source.name, target.engine)
    result: DraftFields = {
        "database": target.name,
        "format": source.name,
        "files": files,
        "notes": [*on_drops, *drafted.notes][:20],
    }
    if not files:
        return result | {"next": "The models match the migrations: there is nothing to draft."}

    everything = drafted.files | drafted.records
    contents = {
        path: text.encode(errors="replace")
        for path, text in everything.items()
        if path not in drafted.refused
    }
    recorder = Recorder(job, scope)
    recorder.add_files(contents, drafted.replaced, before)
    summarise(result, job.root, recorder.finish(), _CHANGES_CHARACTERS)

    save = f'save it with apply_changes(job_id="{job.id}")'
    if scope.person_command and drafted.records:
        save = f"have a person save it, with the tool's own records, by `{scope.person_command}`"
    elif scope.person_command or result["changes_count"] < len(files):
        save = "save it at its path"
    step = f"Nothing was written. Review each file, {save}, then preview it with run_migration."
    if empty:
        step = f"Nothing was written. First {save}, then fill it in and preview it with run_migration."
    if drafted.is_foreign:
        step = f"Nothing was written. First {save}, then fill it in. {OWN_COMMAND}"
    elif target.env.values:
        step += " Pass the same `env` there."
    if sum(len(repr(each["content"])) for each in files) > DRAFT_CHARACTERS:
        job.output.overview("\n".join(f"# {each['path']}\n{each['content']}" for each in files))
        result |= {"files": [each | {"content": ""} for each in files], "truncated": True}
        step = f'It is too long to show: read_job_output(job_id="{job.id}") has the text. {step}'
    return result | {"next": step}


def _is_for_another_tool(target: Target, source: Format) -> bool:
    try:
        return is_foreign(read_status(target, source).status)
    except DevtoolsError:  # a blank file needs no database
        return False


def _draft(job: RunningJob, source: Format, target: Target, message: str, empty: bool) -> Drafted:
    if isinstance(source, CodeFormat) and (source.has_models or empty):
        return code.draft(job, source, message, empty)
    if isinstance(source, Drizzle):
        return drizzle.draft(job, source, message, empty)
    if isinstance(source, SqlFormat) and empty:
        return blank.draft(source, message, _is_for_another_tool(target, source))
    if isinstance(source, Prisma):
        return prisma.draft(job, source, message)
    raise DevtoolsError(
        "unsupported",
        f"`{target.name}` has {source.name} migrations, which no models stand behind.",
        "Pass empty=true for a blank one, and write it yourself.",
    )
