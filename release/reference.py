"""The catalog as a snapshot, and as the page docs/tools.md."""

import json
from collections.abc import Iterable
from typing import Any

from devtools_mcp.dispatch import catalog
from devtools_mcp.dispatch.prompts import PROMPTS
from devtools_mcp.toolkit.job_result import JobResult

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
"""


def files() -> dict[str, str]:
    described = [catalog.describe(tool) for tool in catalog.TOOLS.values()]
    prompts = "\n".join(
        f"| `{prompt.name}` | {', '.join(f'`{name}`' for name in prompt.arguments)} | {prompt.description} |"
        for prompt in PROMPTS
    )
    job_fields = _fields(JobResult.model_fields, described[0])
    page = [_INTRODUCTION.format(job_fields=job_fields), *map(_section, described)]
    page.append(f"## Prompts\n\n| prompt | arguments | purpose |\n|---|---|---|\n{prompts}\n")
    return {
        "tests/dispatch/catalog.json": json.dumps(described, indent=1) + "\n",
        "docs/tools.md": "\n".join(page),
    }


def _section(described: dict[str, Any]) -> str:
    tool, arguments = catalog.TOOLS[described["name"]], described["inputSchema"]
    rows = [
        f"| `{name}` | {_kind(field)} | {_default(field, name in arguments.get('required', []))} |"
        for name, field in arguments["properties"].items()
    ]
    is_job = issubclass(tool.result, JobResult)
    own = [name for name in tool.result.model_fields if not (is_job and name in JobResult.model_fields)]
    fields = "the job fields, " * is_job + _fields(own, described)
    effect = "read-only" if tool.read_only else "destructive" if tool.destructive else "not read-only"
    return "\n".join(
        [
            f"## `{tool.name}`\n\n{tool.description}\n",
            f"Toolset {' or '.join(f'`{name}`' for name in tool.toolsets)}; {effect}; "
            f"at most {tool.limit:,} characters an answer and {tool.calls_per_minute:,} calls a minute.\n",
            "| argument | type | default |\n|---|---|---|",
            *rows,
            f"\nResult: {fields}.\n",
        ]
    )


def _default(field: dict[str, Any], required: bool) -> str:
    return "required" if required else f"`{json.dumps(field.get('default', []))}`"


def _kind(field: dict[str, Any]) -> str:
    if "enum" in field:
        return " or ".join(f"`{json.dumps(value)}`" for value in field["enum"])
    return str(field.get("type") or " or ".join(map(_kind, field.get("anyOf", []))))


def _fields(names: Iterable[str], described: dict[str, Any]) -> str:
    schemas = described["outputSchema"]["properties"]
    return ", ".join(_field(name, schemas[name]) for name in names if name != "masked")


def _field(name: str, field: dict[str, Any]) -> str:
    shape = field.get("anyOf", [field])[0]
    inner = ", ".join(shape.get("items", shape).get("properties", {}))
    if not inner:
        return f"`{name}`"
    return f"`{name}[{{{inner}}}]`" if "items" in shape else f"`{name}{{{inner}}}`"
