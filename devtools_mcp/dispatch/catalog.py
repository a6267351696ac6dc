"""Every tool, in a stable order, and how each is described to a client."""

import functools
from typing import Any

from pydantic import BaseModel

from devtools_mcp.changes import tool as changes
from devtools_mcp.commands import tool as commands
from devtools_mcp.commits import tool as commits
from devtools_mcp.dispatch import job_tools
from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.files import tool as files
from devtools_mcp.git import tool as git
from devtools_mcp.migrations import tool as migrations
from devtools_mcp.packages import tool as packages
from devtools_mcp.queries import tool as queries
from devtools_mcp.servers import tool as servers
from devtools_mcp.settings.project import Project
from devtools_mcp.testing import tool as testing
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.tool import AnyTool

TOOLSETS = (
    "tests",
    "commands",
    "programs",
    "packages",
    "servers",
    "migrations",
    "database",
    "files",
    "git",
    "commits",
)
TOOLS: dict[str, AnyTool] = {
    tool.name: tool
    for module in (
        testing,
        commands,
        changes,
        packages,
        servers,
        job_tools,
        migrations,
        queries,
        files,
        git,
        commits,
    )
    for tool in module.TOOLS
}

_ERROR_FIELDS = {"code": "string", "message": "string", "next": "string", "retryable": "boolean"}


def parse_toolsets(names: str | None) -> frozenset[str]:
    chosen = (names or "all").lower().replace(",", " ").split()
    for name in chosen:
        if name not in (*TOOLSETS, "all"):
            raise DevtoolsError(
                "invalid_arguments",
                f"There is no toolset `{name[:40]}`.{did_you_mean(name, TOOLSETS)}",
                f"Choose from: {', '.join(TOOLSETS)}.",
            )
    return frozenset(TOOLSETS if "all" in chosen else chosen)


def why_not_offered(tool: AnyTool, project: Project, toolsets: frozenset[str]) -> str | None:
    if tool.name in project.user.disabled_tools:
        return "the user's own config.toml switches it off"
    if toolsets.isdisjoint(tool.toolsets):
        return f"the server was started without the toolset `{tool.toolsets[0]}`"
    if not tool.applies(project):
        return tool.why_off(project) or "nothing in this project or its devtools.toml calls for it"
    return None


def describe(tool: AnyTool, project: Project | None = None) -> dict[str, Any]:
    """The tool as `tools/list` gives it."""
    result: type[BaseModel] = tool.result
    choices = tool.choices(project) if project else {}
    granted_writes = bool(project and tool.writes(project))
    return {
        "name": tool.name,
        "title": tool.title,
        "description": tool.description,
        "inputSchema": _input_schema(tool.arguments, choices),
        "outputSchema": _output_schema(result),
        "annotations": {
            "title": tool.title,
            "readOnlyHint": tool.read_only and not granted_writes,
            "destructiveHint": tool.destructive,
            "idempotentHint": tool.idempotent,
            "openWorldHint": bool(project and tool.open_world(project)),
        },
    }


def _input_schema(arguments: type[BaseModel], choices: dict[str, list[str]]) -> dict[str, Any]:
    schema = _schema(arguments)
    # The fields are copied, as the schema is cached.
    properties = {name: dict(field) for name, field in schema.get("properties", {}).items()}
    for name, values in choices.items():
        if not values:
            continue
        may_be_blank = properties[name].get("default") == ""
        properties[name]["enum"] = ["", *values] if may_be_blank else list(values)
    return {**schema, "properties": properties}


@functools.cache
def _output_schema(result: type[BaseModel]) -> dict[str, Any]:
    """Clients check an error against the output schema too, so it admits both."""
    schema = dict(_schema(result))
    errors = {name: {"type": kind} for name, kind in _ERROR_FIELDS.items()}
    # Only get_job allows further fields: it passes on the result of any job.
    passed_on = _schema(JobResult)["properties"] if schema.get("additionalProperties") else {}
    schema["properties"] = {**errors, **passed_on, **schema["properties"]}
    if required := schema.pop("required", None):
        schema["anyOf"] = [{"required": required}, {"required": list(_ERROR_FIELDS)}]
    return schema


@functools.cache
def _schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    schema.pop("description", None)
    definitions = schema.pop("$defs", {})
    plain: dict[str, Any] = _plain(schema, definitions)
    return plain


def _plain(node: Any, definitions: dict[str, Any]) -> Any:
    """Without references, which some hosts reject, or titles and length caps, which cost context."""
    if isinstance(node, list):
        return [_plain(each, definitions) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        model_name = node["$ref"].rpartition("/")[2]
        node = dict(definitions[model_name])
        node.pop("description", None)  # the model's docstring
    plain = {}
    for key, value in node.items():
        if key in ("title", "maxLength"):
            continue
        if key == "properties":
            plain[key] = {name: _plain(field, definitions) for name, field in value.items()}
        elif key == "default":  # a value, not a schema
            plain[key] = value
        else:
            plain[key] = _plain(value, definitions)
    return plain
