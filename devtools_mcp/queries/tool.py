"""describe_schema and query_readonly."""

from devtools_mcp.queries.describe import DescribeArguments, SchemaResult, describe_schema
from devtools_mcp.queries.query import QueryArguments, QueryResult, query_readonly
from devtools_mcp.settings.project import Project
from devtools_mcp.toolkit.tool import AnyTool, Tool


def _choices(project: Project) -> dict[str, list[str]]:
    return {"database": project.database_choices(with_files=True)}


TOOLS: list[AnyTool] = [
    Tool(
        name="describe_schema",
        title="Describe a database's schema",
        description="List a database's tables with their columns and keys. Name a `table` for its defaults, "
        "indexes and constraints too, or give a pattern such as order*.",
        toolsets=("database",),
        arguments=DescribeArguments,
        result=SchemaResult,
        run=describe_schema,
        applies=lambda project: project.has_database,
        why_off=Project.why_no_database,
        choices=_choices,
        audited=("table", "database"),
        calls_per_minute=120,
    ),
    Tool(
        name="query_readonly",
        title="Query a database, read-only",
        description="Run one read-only query (SELECT, WITH, EXPLAIN). Write ? for each value in `params`. "
        "Big integers, decimals, dates and bytes (0x...) come as exact strings; secrets are masked.",
        toolsets=("database",),
        arguments=QueryArguments,
        result=QueryResult,
        run=query_readonly,
        applies=lambda project: project.has_database,
        why_off=Project.why_no_database,
        choices=_choices,
        audited=("sql", "limit", "database"),
        calls_per_minute=120,
    ),
]
