"""The dispatcher's replies in the protocol's terms."""

import base64
from pathlib import Path

from mcp import MCPError, types

from devtools_mcp.dispatch.reply import Reply
from devtools_mcp.jobs.images import MAX_IMAGE_BYTES
from devtools_mcp.storage import read_small

_OUR_FAULTS = (
    "internal_error",
    "invalid_settings",
    "invalid_trust_record",
    "newer_format",
    "state_unwritable",
)


def tool_result(reply: Reply) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=reply.text)]
    for image in map(Path, reply.images):
        if data := read_small(image, MAX_IMAGE_BYTES):
            encoded = base64.b64encode(data).decode()
            content.append(types.ImageContent(data=encoded, mime_type=f"image/{image.suffix[1:]}"))
    return types.CallToolResult(content=content, structured_content=reply.data, is_error=reply.is_error)


def protocol_error(reply: Reply, code: int = types.INVALID_PARAMS) -> MCPError:
    """For a request that has no result in which to report an error. `data` is as in a tool's error."""
    if reply.data["code"] in _OUR_FAULTS:
        code = types.INTERNAL_ERROR
    return MCPError(code, reply.text, reply.data)
