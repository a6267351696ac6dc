"""A scripted model in four wire formats. It makes the calls that it was given, and records what it gets."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_JOB = "LAST_JOB"  # as an argument, it stands for the job that the last result named


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, port, calls):
        super().__init__(("127.0.0.1", port), _Handler)
        self.calls = calls  # [tool, arguments], one a turn
        self.tools = []
        self.results = []
        self.finished = threading.Event()

    def turn(self, tools, results):
        """The next call, or None to end. A request without tools is a side one, as for a title."""
        if not tools:
            return None
        self.tools, self.results = tools, [_plain(result) for result in results]
        if len(results) < len(self.calls):
            tool, arguments = self.calls[len(results)]
            if arguments.get("job_id") == LAST_JOB:
                named = re.search(r"job_id\W+([\w-]+)", self.results[-1])
                arguments = {**arguments, "job_id": named[1] if named else "none"}
            return f"call_{len(results)}", tool, arguments
        self.finished.set()
        return None


def _plain(value):
    if isinstance(value, dict | list):
        return "\n".join(map(_plain, value.values() if isinstance(value, dict) else value))
    return str(value)


def _anthropic(model, request):
    contents = [each["content"] for each in request["messages"] if isinstance(each["content"], list)]
    results = [part["content"] for parts in contents for part in parts if part["type"] == "tool_result"]
    call = model.turn([tool["name"] for tool in request.get("tools", [])], results)
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    message = {
        "id": f"m{len(results)}",
        "type": "message",
        "role": "assistant",
        "content": [],
        "usage": usage,
    }
    return [
        {"type": "message_start", "message": message | {"model": request["model"]}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def _responses(model, request):
    tools = [
        f"{tool['name']}.{inner['name']}" if inner is not tool else tool.get("name", tool["type"])
        for tool in request.get("tools", [])
        for inner in tool.get("tools", [tool])
    ]
    results = [each["output"] for each in request["input"] if each.get("type", "").endswith("call_output")]
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call := model.turn(tools, results):
        namespace, _, name = call[1].rpartition(".")
        item = {"type": "function_call", "call_id": call[0], "name": name, "arguments": json.dumps(call[2])}
        item |= {"namespace": namespace} if namespace else {}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def _gemini(model, request):
    tools = [each["name"] for group in request.get("tools", []) for each in group["functionDeclarations"]]
    parts = [part for content in request["contents"] for part in content["parts"]]
    call = model.turn(
        tools, [each["functionResponse"]["response"] for each in parts if "functionResponse" in each]
    )
    part = {"functionCall": {"name": call[1], "args": call[2]}} if call else {"text": "Done."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def _chat(model, request):
    results = [each["content"] for each in request["messages"] if each["role"] == "tool"]
    delta = {"role": "assistant", "content": "Done."}
    if call := model.turn([tool["function"]["name"] for tool in request.get("tools", [])], results):
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        delta = {"tool_calls": [{"index": 0, "id": call[0], "type": "function", "function": function}]}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    return [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [ending]}]


_FORMATS = {
    "/v1/messages": _anthropic,
    "/v1/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/v1/chat/completions": _chat,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        answer = next((answer for ending, answer in _FORMATS.items() if path.endswith(ending)), None)
        if answer is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in answer(self.server, json.loads(body)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
