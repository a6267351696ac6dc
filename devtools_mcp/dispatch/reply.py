"""The one way out: a result or an error is redacted, cut to size and put into words."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.redaction import Redactor, holds_mask
from devtools_mcp.text import replace_controls, replace_surrogates, shorten
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.rate import MustWait
from devtools_mcp.toolkit.tool import Result
from devtools_mcp.toolkit.waiting import JobError

MASK_NOTE = "[Secrets were masked as REDACTED. Never write a mask back into a file.]"
CUT_NOTE = "[This answer was cut to size.]"


@dataclass(frozen=True)
class Reply:
    data: dict[str, Any]
    text: str
    is_error: bool = False


def from_result(result: Result, redactor: Redactor, limit: int) -> Reply:
    raw = result.model_dump()
    data = redactor.redact_data(raw)
    if isinstance(result, JobResult):  # a host may print it; files and rows have to stay exact
        data = _replace_all_controls(data)
    encoded = _encode(data)
    if (whole := replace_surrogates(encoded)) != encoded:
        data = json.loads(whole)
    data["masked"] = holds_mask(encoded)
    cut = len(encoded) > limit
    if cut:
        _cut_to_size(data, limit)
    shown = result if data == raw else type(result).model_validate(data)
    notes = ""
    if data["masked"]:
        notes += f"\n{MASK_NOTE}"
    if cut:
        notes += f"\n{CUT_NOTE}"
    return Reply(data, shorten(shown.text(), limit - len(notes)) + notes)


def from_error(error: DevtoolsError, redactor: Redactor) -> Reply:
    message, step = (
        replace_controls(replace_surrogates(redactor.redact(text))) for text in (error.message, error.next)
    )
    message, step = shorten(message, 5000), shorten(step, 1500)
    data: dict[str, Any] = {
        "code": error.code,
        "message": message,
        "next": step,
        "retryable": error.retryable,
    }
    if isinstance(error, JobError):
        data |= {"status": "failed", "job_id": error.job_id}
    if isinstance(error, MustWait):
        data["retry_after_seconds"] = error.seconds
    label = f"Error ({error.code}, {'retryable' if error.retryable else 'not retryable'})"
    return Reply(data, f"{label}: {message}\n{step}".strip(), is_error=True)


def _replace_all_controls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _replace_all_controls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_all_controls(item) for item in value]
    return replace_controls(value) if isinstance(value, str) else value


def _encode(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _cut_to_size(data: dict[str, Any], limit: int) -> None:
    """The last resort, for a tool that overran its own budget."""
    while (excess := len(_encode(data)) - limit) > 0:
        if not _cut_largest(data, excess + 20):
            return
        data["truncated"] = True


def _cut_largest(data: dict[str, Any], excess: int) -> bool:
    """False when nothing is left to cut."""
    options = [(len(_encode(holder[key])), holder, key) for holder, key in _cuttable(data)]
    if not options:
        return False
    size, holder, key = max(options, key=lambda option: option[0])
    value = holder[key]
    share = max(size - excess, size // 2) / size
    keep = min(int(len(value) * share), len(value) - 1)
    holder[key] = shorten(value, keep) if isinstance(value, str) else value[: max(keep, 1)]
    return True


def _cuttable(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, str | list) and len(value) > (200 if isinstance(value, str) else 1):
            yield holder, key
        elif isinstance(value, dict | list):
            yield from _cuttable(value)
