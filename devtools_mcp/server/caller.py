"""An MCP client as the far end of a call: progress for it, and questions for its user."""

import hashlib
import json
import os
import time
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from devtools_mcp.toolkit.call import Answer, AskedInstead, Caller, Question

QUESTION_SECONDS = 900
MAX_OPEN_QUESTIONS = 100
_KEY = "approval"

Context = ServerRequestContext[Any]


class InputRequired(AskedInstead):
    def __init__(self, result: types.InputRequiredResult) -> None:
        self.result = result


class OpenQuestions:
    """In the modern era a question ends the call. Its answer counts once, for that same call."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[str, float]] = {}

    def open(self, binding: str) -> str:
        if len(self._open) >= MAX_OPEN_QUESTIONS:
            del self._open[next(iter(self._open))]
        nonce = os.urandom(16).hex()
        self._open[nonce] = binding, time.monotonic() + QUESTION_SECONDS
        return nonce

    def close(self, nonce: str, binding: str) -> bool:
        bound_to, expires = self._open.pop(nonce, ("", 0))
        return bound_to == binding and time.monotonic() < expires


class ClientCaller(Caller):
    def __init__(
        self,
        context: Context,
        params: types.CallToolRequestParams | None = None,
        questions: OpenQuestions | None = None,
    ) -> None:
        self._context = context
        self._params = params
        self._questions = questions
        self._reported = -1.0
        if client := context.session.client_params:
            self.name = f"{client.client_info.name} {client.client_info.version}".strip()
        traceparent = (context.meta or {}).get("traceparent")
        self.traceparent = traceparent if isinstance(traceparent, str) else None

    async def progress(self, done: float, total: float | None, message: str) -> None:
        # The protocol wants each value above the last, even while one test takes long.
        self._reported = max(done, round(self._reported + 0.001, 3))
        await self._context.session.report_progress(
            self._reported, total and max(total, self._reported), message
        )

    async def ask(self, question: Question, timeout: float) -> Answer:
        capabilities = self._context.session.client_capabilities
        can = capabilities.elicitation if capabilities else None
        if can is None or (can.form is None and can.url is not None):
            return "unavailable"
        field = {"type": "string", "title": f"Type {question.word} to approve"}
        schema = {"type": "object", "properties": {"name": field}, "required": ["name"]}
        if is_modern(self._context):
            return self._ask_by_result(question, schema)
        with anyio.move_on_after(timeout):
            try:
                return _verdict(await self._context.session.elicit_form(question.message, schema), question)
            except (MCPError, ValueError):
                return "unavailable"
        return "timeout"

    def _ask_by_result(self, question: Question, schema: dict[str, Any]) -> Answer:
        params = self._params
        if params is None or self._questions is None:
            return "unavailable"
        asked = json.dumps([params.name, params.arguments, question.subject], sort_keys=True)
        binding = hashlib.sha256(asked.encode()).hexdigest()
        answer = (params.input_responses or {}).get(_KEY)
        if self._questions.close(params.request_state or "", binding) and isinstance(
            answer, types.ElicitResult
        ):
            return _verdict(answer, question)
        form = types.ElicitRequestFormParams(message=question.message, requested_schema=schema)
        raise InputRequired(
            types.InputRequiredResult(
                input_requests={_KEY: types.ElicitRequest(params=form)},
                request_state=self._questions.open(binding),
            )
        )


def is_modern(context: Context) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


def _verdict(answer: types.ElicitResult, question: Question) -> Answer:
    if answer.action != "accept":
        return answer.action
    typed = (answer.content or {}).get("name")
    return "accept" if isinstance(typed, str) and typed.strip() == question.word else "decline"
