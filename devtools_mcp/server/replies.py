"""The dispatcher's replies in the protocol's terms."""

from mcp import MCPError, types

from devtools_mcp.dispatch.reply import Reply

_OUR_FAULTS = (
    "internal_error",
    "invalid_settings",
    "invalid_trust_record",
    "newer_format",
    "state_unwritable",
)


def tool_result(reply: Reply) -> types.CallToolResult:
    content = types.TextContent(text=reply.text)
    return types.CallToolResult(content=[content], structured_content=reply.data, is_error=reply.is_error)


def protocol_error(reply: Reply, code: int = types.INVALID_PARAMS) -> MCPError:
    """For a request that has no result in which to report an error. `data` is as in a tool's error."""
    if reply.data["code"] in _OUR_FAULTS:
        code = types.INTERNAL_ERROR
    return MCPError(code, reply.text, reply.data)
