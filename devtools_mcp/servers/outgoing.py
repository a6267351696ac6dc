"""Turns send_request's arguments into a request. Nothing in them can choose where it goes."""

import json
import re
from urllib.parse import quote

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.redaction import Redactor, find_masks
from devtools_mcp.servers.session import Known
from devtools_mcp.text import replace_surrogates

_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,200}")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_KEPT_IN_TARGET = "/?&=%:;,@!$'()*+[]"
_FRAMING = ("content-length", "transfer-encoding")
_FORM = "application/x-www-form-urlencoded"


class Outgoing:
    def __init__(
        self, server: Known, redactor: Redactor, method: str, path: str, headers: dict[str, str], body: str
    ) -> None:
        self.unfilled: list[str] = []  # masks that go as they are
        self._server = server
        self._redactor = redactor
        self.method = _method(method)
        self.target = self._target(path)

        given = {name.lower(): value for name, value in headers.items()}
        content_type = given.get("content-type") or _guess_type(body)
        self.body = self._filled(body, in_url=content_type.lower().startswith(_FORM)).encode()
        defaults = {"Accept": "*/*", "Connection": "close", "Cookie": server.cookies.header_for(self.target)}
        if body:
            defaults["Content-Type"] = content_type
        self.headers = [
            (name, value) for name, value in defaults.items() if value and name.lower() not in given
        ]
        for name, value in headers.items():
            if name.lower() not in _FRAMING:
                self.headers.append(_header(name, self._filled(value, in_url=False)))
        if len(given) < len(headers):
            raise _invalid("A header is given twice, in different letter case.", "Give it once.")
        if body or self.method in ("POST", "PUT", "PATCH"):
            self.headers.append(("Content-Length", str(len(self.body))))

    def _target(self, path: str) -> str:
        if not path.startswith("/"):
            raise _invalid(
                "`path` must start with /. A request goes only to a server that start_server runs.",
                "Pass a path such as /api/items?page=2, and choose among servers with `job_id` or `port`.",
            )
        without_fragment = self._filled(path, in_url=True).partition("#")[0]
        return quote(without_fragment, safe=_KEPT_IN_TARGET)

    def _filled(self, text: str, in_url: bool) -> str:
        """With each token that this server gave in place of its mask. A secret of the project's is none."""
        text = replace_surrogates(text)
        parts = []
        done = 0
        for found in find_masks(text):
            token = self._server.masks.masked.get(found[0])
            if token is None or self._redactor.known_values_in(token):
                self.unfilled.append(found[0])
                continue
            parts += [text[done : found.start()], quote(token, safe="%") if in_url else token]
            done = found.end()
        return "".join([*parts, text[done:]])


def _method(given: str) -> str:
    method = given.strip().upper()
    if not _TOKEN.fullmatch(method) or method == "CONNECT":
        raise _invalid(f"`{given[:40]}` is no method that can be sent.", "Use one such as GET or POST.")
    return method


def _header(name: str, value: str) -> tuple[str, str]:
    if not _TOKEN.fullmatch(name) or _CONTROL.search(value):
        message = f"The header `{name[:80]}` has a bad name, or a line break in its value."
        raise _invalid(message, "Correct `headers`.")
    return name, value.strip()


def _guess_type(body: str) -> str:
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        return _FORM
    return "application/json"


def _invalid(message: str, step: str) -> DevtoolsError:
    return DevtoolsError("invalid_arguments", message, step)
