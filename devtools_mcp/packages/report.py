"""The fields that a preview and a confirm both return."""

import json
import re

from devtools_mcp.jobs.spec import set_status
from devtools_mcp.packages.plans import Plan
from devtools_mcp.packages.spec import InstallFields, line_of
from devtools_mcp.packages.stage import Stage, StepFailed
from devtools_mcp.sandbox import guarantees
from devtools_mcp.text import shorten

_PACKAGES_CHARACTERS = 2400
_OUTPUT_CHARACTERS = 2000
_NOTE_CHARACTERS = 400
_MAX_NOTES = 6
_MAX_FILES = 10
# What the managers print for each package would crowd out the error.
_PROGRESS = re.compile(
    r"(?m)^(?:DEBUG .*|Progress: resolved .*|\++|Collecting .*|  (?:Using cached|Downloading) .*)\n"
)


def describe(fields: InstallFields, stage: Stage, notes: list[str]) -> None:
    job = stage.job
    notes = [*notes, *guarantees.notes(stage.lacks)]
    job.output.write("".join(f"Note: {note}\n" for note in notes).encode())
    fields["manager"] = stage.wish.manager
    fields["notes"] = [shorten(job.clean(note), _NOTE_CHARACTERS) for note in notes[:_MAX_NOTES]]
    fields["truncated"] = fields.get("truncated", False) or len(notes) > _MAX_NOTES
    fields["seconds"] = round(job.elapsed, 2)
    fields["root"] = str(job.root)
    fields["sandbox"] = stage.sandbox_name


def describe_plan(fields: InstallFields, stage: Stage, plan: Plan) -> None:
    stage.job.output.write("\n".join(["==== Packages ====", *map(line_of, plan.packages), ""]).encode())
    shown = []
    characters = _PACKAGES_CHARACTERS
    for row in plan.packages:
        characters -= len(json.dumps({key: value for key, value in row.items() if value}))
        if characters < 0:
            break
        shown.append(row)
    fields["packages"] = shown
    fields["packages_count"] = len(plan.packages)
    fields["files"] = plan.files[:_MAX_FILES]
    fields["truncated"] = len(shown) < len(plan.packages) or len(plan.files) > _MAX_FILES


def describe_failure(fields: InstallFields, stage: Stage, failure: StepFailed) -> None:
    set_status(fields, failure.code)
    output = _PROGRESS.sub("", stage.job.clean(failure.output)).strip()
    fields["output"] = shorten(output, _OUTPUT_CHARACTERS)
    fields["truncated"] = len(output) > _OUTPUT_CHARACTERS
    fields["next"] = stage.job.clean(f"{failure} The project and its environment are as they were.")
