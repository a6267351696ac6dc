"""Maps MCP requests onto the dispatcher."""

from typing import Any

from mcp import MCPError, types
from mcp.server import Server
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from devtools_mcp import __version__
from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.dispatch.prompts import PROMPTS, Prompt
from devtools_mcp.dispatch.reply import Reply
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files import resources
from devtools_mcp.server import tasks
from devtools_mcp.server.caller import ClientCaller, Context, InputRequired, OpenQuestions, is_modern
from devtools_mcp.server.instructions import instructions
from devtools_mcp.server.notices import Notices
from devtools_mcp.server.replies import protocol_error, tool_result
from devtools_mcp.toolkit.call import Call

# These tell of a job and start none, or start one that never ends by itself.
_NEVER_TASKS = ("get_job", "read_job_output", "cancel_job", "start_server")
_RESOURCE_NOT_FOUND = -32002  # only the legacy protocol has a code for it

PageParams = types.PaginatedRequestParams | None


class Handlers:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._questions = OpenQuestions()
        self.server: Server[Any] = Server(
            "devtools",
            title="devtools-mcp",
            version=__version__,
            instructions=self._instructions(),
            on_list_tools=self._list_tools,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
        )
        self.server.middleware.clear()  # drops the SDK's OpenTelemetry spans
        self.server.add_request_handler("tools/call", types.CallToolRequestParams, self._call_tool)
        self.notices = Notices(self.server, dispatcher)
        self._tasks = tasks.Tasks(self.server, dispatcher)

    def discover(self, request: types.JSONRPCRequest) -> dict[str, Any] | None:
        """The answer to `server/discover`. None for any other request.

        The SDK must not see it: it would then speak only the modern protocol, yet some clients go on
        with the legacy `initialize`.
        """
        if request.method != "server/discover":
            return None
        route = classify_inbound_request({"method": request.method, "params": request.params})
        if isinstance(route, InboundLadderRejection):
            return {"error": {"code": route.code, "message": route.message, "data": route.data}}
        capabilities = self.server.get_capabilities(protocol_version=route.protocol_version)
        result = {
            "resultType": "complete",
            "supportedVersions": list(MODERN_PROTOCOL_VERSIONS),
            "capabilities": capabilities.model_dump(by_alias=True, mode="json", exclude_none=True),
            "instructions": self._instructions(),
            "ttlMs": 0,
            "cacheScope": "private",
            "_meta": {"io.modelcontextprotocol/serverInfo": self.server.server_info_stamp},
        }
        return {"result": result}

    async def _list_tools(self, context: Context, page: PageParams) -> types.ListToolsResult:
        _refuse_cursor(page)
        return types.ListToolsResult.model_validate({"tools": self._dispatcher.listing()})

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Any:
        caller = ClientCaller(context, params, self._questions)
        as_task = tasks.declared(context) and params.name not in _NEVER_TASKS
        caller.wait_seconds = 0 if as_task else None  # a task is handed back at once
        try:
            reply = await self._dispatcher.call(params.name, params.arguments or {}, caller)
        except InputRequired as question:
            return question.result
        if reply.is_error and reply.data["code"] == "unknown_tool":
            raise protocol_error(reply)
        if as_task and reply.data.get("status") == "working":
            return self._tasks.created(reply.data["job_id"]) or tool_result(reply)
        return tool_result(reply)

    async def _list_resources(self, context: Context, page: PageParams) -> types.ListResourcesResult:
        _refuse_cursor(page)
        reply = await self._dispatcher.list_resources(ClientCaller(context))
        if reply.is_error:
            raise protocol_error(reply)
        listed = [types.Resource(**fields) for fields in reply.data["resources"]]
        return types.ListResourcesResult(resources=listed)

    async def _list_templates(self, context: Context, page: PageParams) -> types.ListResourceTemplatesResult:
        _refuse_cursor(page)
        document = types.ResourceTemplate(
            uri_template="docs://file/{+path}", name="document", title="A document"
        )
        offered = any(tool.name == "read_document" for tool in self._dispatcher.offered())
        return types.ListResourceTemplatesResult(resource_templates=[document] if offered else [])

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        reply = await self._dispatcher.read_resource(params.uri, ClientCaller(context))
        if reply.is_error:
            if reply.data["code"] == "not_found" and not is_modern(context):
                raise protocol_error(reply, _RESOURCE_NOT_FOUND)
            raise protocol_error(reply)
        mime_type = resources.mime_type(params.uri)
        content = types.TextResourceContents(uri=params.uri, mime_type=mime_type, text=reply.text)
        return types.ReadResourceResult(contents=[content])

    async def _list_prompts(self, context: Context, page: PageParams) -> types.ListPromptsResult:
        _refuse_cursor(page)
        prompts = [_describe_prompt(prompt) for prompt in self._offered_prompts().values()]
        return types.ListPromptsResult(prompts=prompts)

    async def _get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        prompts = self._offered_prompts()

        async def render(call: Call) -> Reply:
            if params.name not in prompts:
                raise DevtoolsError(
                    "not_found", "No such prompt.", f"On offer: {', '.join(prompts) or 'none'}."
                )
            arguments = params.arguments or {}
            redacted = {name: call.redactor.redact(value) for name, value in arguments.items()}
            return Reply({}, prompts[params.name].render(redacted))

        reply = await self._dispatcher.dispatch(
            "prompts/get", {"name": params.name}, ClientCaller(context), render
        )
        if reply.is_error:
            raise protocol_error(reply)
        message = types.PromptMessage(role="user", content=types.TextContent(text=reply.text))
        return types.GetPromptResult(description=prompts[params.name].description, messages=[message])

    def _instructions(self) -> str:
        tools = self._dispatcher.offered()
        if self._dispatcher.session.read_only:  # the others are listed, but would refuse
            tools = [tool for tool in tools if tool.read_only]
        return instructions(tools)

    def _offered_prompts(self) -> dict[str, Prompt]:
        tools = {tool.name for tool in self._dispatcher.offered()}
        return {prompt.name: prompt for prompt in PROMPTS if prompt.needs in tools}


def _describe_prompt(prompt: Prompt) -> types.Prompt:
    arguments = [
        types.PromptArgument(name=name, description=description, required=False)
        for name, description in prompt.arguments.items()
    ]
    return types.Prompt(
        name=prompt.name, title=prompt.title, description=prompt.description, arguments=arguments
    )


def _refuse_cursor(page: PageParams) -> None:
    if page and page.cursor:
        raise MCPError(types.INVALID_PARAMS, "This server gave out no cursor: each of its lists is one page.")
