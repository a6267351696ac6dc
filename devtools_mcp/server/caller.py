"""The MCP client that made a call: sends it progress, and asks its user for approval."""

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
_REQUEST_KEY = "approval"
_SMALLEST_PROGRESS = 0.001

Context = ServerRequestContext[Any]


class InputRequired(AskedInstead):
    def __init__(self, result: types.InputRequiredResult) -> None:
        self.result = result


class OpenQuestions:
    """In the modern protocol a question ends the call, and the client calls again with the answer.

    An answer counts only once, and only for the call that asked. `binding` is a digest of that call.
    """

    def __init__(self) -> None:
        self._open: dict[str, tuple[str, float]] = {}  # a nonce -> its binding, and when it expires

    def open(self, binding: str) -> str:
        """Returns the nonce that the client has to send back."""
        if len(self._open) >= MAX_OPEN_QUESTIONS:
            oldest = next(iter(self._open))
            del self._open[oldest]
        nonce = os.urandom(16).hex()
        self._open[nonce] = binding, time.monotonic() + QUESTION_SECONDS
        return nonce

    def close(self, nonce: str, binding: str) -> bool:
        """Whether the question was still open, and for this call."""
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
        at_least = round(self._reported + _SMALLEST_PROGRESS, 3)
        self._reported = max(done, at_least)
        if total:
            total = max(total, self._reported)
        await self._context.session.report_progress(self._reported, total, message)

    async def ask(self, question: Question, timeout: float) -> Answer:
        if not self._can_show_form():
            return "unavailable"
        field = {"type": "string", "title": f"Type {question.word} to approve"}
        schema = {"type": "object", "properties": {"name": field}, "required": ["name"]}
        if is_modern(self._context):
            return self._ask_by_result(question, schema)
        with anyio.move_on_after(timeout):
            try:
                answer = await self._context.session.elicit_form(question.message, schema)
            except (MCPError, ValueError):
                return "unavailable"
            return _verdict(answer, question)
        return "timeout"

    def _can_show_form(self) -> bool:
        capabilities = self._context.session.client_capabilities
        if capabilities is None or capabilities.elicitation is None:
            return False
        modes = capabilities.elicitation
        return modes.form is not None or modes.url is None  # naming no mode means forms

    def _ask_by_result(self, question: Question, schema: dict[str, Any]) -> Answer:
        """Use the answer that came with this call, or else end the call with the question."""
        params = self._params
        if params is None or self._questions is None:
            return "unavailable"
        asked = json.dumps([params.name, params.arguments, question.subject], sort_keys=True)
        binding = hashlib.sha256(asked.encode()).hexdigest()
        answer = (params.input_responses or {}).get(_REQUEST_KEY)
        was_asked = self._questions.close(params.request_state or "", binding)
        if was_asked and isinstance(answer, types.ElicitResult):
            return _verdict(answer, question)
        form = types.ElicitRequestFormParams(message=question.message, requested_schema=schema)
        raise InputRequired(
            types.InputRequiredResult(
                input_requests={_REQUEST_KEY: types.ElicitRequest(params=form)},
                request_state=self._questions.open(binding),
            )
        )


def is_modern(context: Context) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


def _verdict(answer: types.ElicitResult, question: Question) -> Answer:
    if answer.action != "accept":
        return answer.action
    typed = (answer.content or {}).get("name")
    if isinstance(typed, str) and typed.strip() == question.word:
        return "accept"
    return "decline"
