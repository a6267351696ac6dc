"""The catalog as a snapshot, and as the page docs/tools.md."""

import json
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from devtools_mcp.dispatch import catalog
from devtools_mcp.dispatch.prompts import PROMPTS
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.tool import AnyTool

_INTRODUCTION = """\
# Tools

`scripts/generate` writes this page from the catalog.

A tool is offered when its toolset is on and the project calls for it. Every result comes as text and
as `structuredContent`, each complete; `masked` says whether a secret was masked in it.
[Errors](errors.md) have a page of their own.

Work that runs project code is a job, and its result has the **job fields**:
{job_fields}.
After 45 s its call answers `status: "working"` with `progress`, and `get_job` gives the result. `status` is
otherwise `completed` (failing tests too), `failed` (the job broke or timed out; `code` says which) or
`cancelled`. A client that declares the Tasks extension gets jobs as tasks.

The **run fields** are the job fields and {run_fields}.

An argument is shown with its default, and after `|` with its other values. One with no default is required.
"""


def files() -> dict[str, str]:
    described = [catalog.describe(tool) for tool in catalog.TOOLS.values()]
    job_fields = _fields(JobResult.model_fields, described[0])  # the first tool is a run
    run_fields = _fields(_beyond(JobResult, RunResult), described[0])
    page = [_INTRODUCTION.format(job_fields=job_fields, run_fields=run_fields)]
    page += [_section(tool) for tool in described]
    page.append(_prompts_section())
    return {
        "tests/dispatch/catalog.json": json.dumps(described, indent=1) + "\n",
        "docs/tools.md": "\n".join(page),
    }


def _section(described: dict[str, Any]) -> str:
    tool = catalog.TOOLS[described["name"]]
    toolsets = " or ".join(f"`{name}`" for name in tool.toolsets)
    return (
        f"## `{tool.name}`\n\n"
        f"`{tool.name}({_arguments(described['inputSchema'])})`\n\n"
        f"{tool.description}\n\n"
        f"Result: {_result_fields(tool, described)}.\n\n"
        f"Toolset {toolsets}; {_effect(tool)}; at most {tool.limit:,} characters an answer.\n"
    )


def _arguments(schema: dict[str, Any]) -> str:
    written = []
    for name, field in schema["properties"].items():
        if name in schema.get("required", []):
            written.append(f"{name}=[...]" if field["type"] == "array" else name)
            continue
        default = field.get("default", {} if field.get("type") == "object" else [])
        others = [value for value in field.get("enum", []) if value != default]
        written.append(f"{name}=" + "|".join(json.dumps(value) for value in (default, *others)))
    return ", ".join(written)


def _prompts_section() -> str:
    lines = ["## Prompts\n", "| prompt | arguments | purpose |", "|---|---|---|"]
    for prompt in PROMPTS:
        arguments = ", ".join(f"`{name}`" for name in prompt.arguments)
        lines.append(f"| `{prompt.name}` | {arguments} | {prompt.description} |")
    return "\n".join(lines) + "\n"


def _effect(tool: AnyTool) -> str:
    if tool.read_only:
        return "read-only"
    return "destructive" if tool.destructive else "not read-only"


def _result_fields(tool: AnyTool, described: dict[str, Any]) -> str:
    for base, words in ((RunResult, "the run fields"), (JobResult, "the job fields")):
        if issubclass(tool.result, base):
            return f"{words}, {_fields(_beyond(base, tool.result), described)}"
    return _fields(tool.result.model_fields, described)


def _beyond(base: type[BaseModel], result: type[BaseModel]) -> list[str]:
    return [name for name in result.model_json_schema()["properties"] if name not in base.model_fields]


def _fields(names: Iterable[str], described: dict[str, Any]) -> str:
    schemas = described["outputSchema"]["properties"]
    return ", ".join(_field(name, schemas[name]) for name in names if name != "masked")


def _field(name: str, field: dict[str, Any]) -> str:
    """`name`, `name{a, b}` for an object, or `name[{a, b}]` for a list of objects."""
    if "anyOf" in field:  # an optional field: the first choice is the one that is not null
        field = field["anyOf"][0]
    is_list = "items" in field
    element = field["items"] if is_list else field
    if not element.get("properties"):
        return f"`{name}`"
    keys = "{" + ", ".join(element["properties"]) + "}"
    return f"`{name}[{keys}]`" if is_list else f"`{name}{keys}`"
