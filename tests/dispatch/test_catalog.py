import json

import jsonschema
import pytest

from devtools_mcp.dispatch import catalog
from devtools_mcp.settings.project import load_project
from devtools_mcp.settings.schema import MAX_DATABASES, MAX_NAMED
from devtools_mcp.toolkit.job_result import JobResult
from release.generate import files
from tests.support import CHECKOUT, trust, write


def test_the_snapshot_and_all_else_made_from_the_catalog_is_current():
    stale = [
        name
        for name, content in files().items()
        if not (CHECKOUT / name).exists() or (CHECKOUT / name).read_text(encoding="utf-8") != content
    ]
    assert not stale, "run scripts/generate, and review the difference as a change of interface"


def test_the_catalog_fits_25_tools_and_16000_bytes_with_the_most_and_longest_names(root):
    def tables(kind, count, keys):
        return "".join(f"[{kind}.{f'n{number}':x<32}]\n{keys}\n" for number in range(count))

    settings = tables("checks", MAX_NAMED, "argv = ['a']") + tables(
        "actions", MAX_NAMED, "argv = ['a']\napply_argv = ['b']"
    )
    trust(
        write(
            root, {"devtools.toml": settings + tables("databases", MAX_DATABASES, "url = 'sqlite:///a.db'")}
        )
    )
    listed = [catalog.describe(tool, load_project(root)) for tool in catalog.TOOLS.values()]
    counted = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in listed]
    assert (
        "n19x" in json.dumps(counted) and len(json.dumps(counted, separators=(",", ":")).encode()) <= 16_000
    )
    assert len(listed) <= 25


@pytest.mark.parametrize("tool", catalog.TOOLS.values(), ids=catalog.TOOLS)
def test_a_tool_has_valid_schemas_and_refuses_unknown_arguments(tool):
    described = catalog.describe(tool)
    for schema in (described["inputSchema"], described["outputSchema"]):
        jsonschema.Draft202012Validator.check_schema(schema)
    assert described["inputSchema"]["additionalProperties"] is False
    assert set(tool.audited) <= set(tool.arguments.model_fields)
    jsonschema.validate(
        {"code": "c", "message": "m", "next": "n", "retryable": False}, described["outputSchema"]
    )


@pytest.mark.parametrize(
    "name", [name for name, tool in catalog.TOOLS.items() if issubclass(tool.result, JobResult)]
)
def test_a_jobs_result_fits_the_schemas_of_its_tool_and_of_get_job(name):
    for status in ("working", "completed"):
        result = catalog.TOOLS[name].result(status=status).model_dump()
        for answering in (name, "get_job"):
            jsonschema.validate(result, catalog.describe(catalog.TOOLS[answering])["outputSchema"])
