"""The one way out: a result or an error is redacted, cut to size and put into words."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.redaction import Redactor, holds_mask, holds_numbered_mask
from devtools_mcp.text import replace_controls, replace_surrogates, shorten
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.rate import MustWait
from devtools_mcp.toolkit.tool import Result
from devtools_mcp.toolkit.waiting import JobError

MASK_NOTE = "[Secrets were masked as REDACTED. Never write a mask back into a file.]"
NUMBERS_NOTE = "[Masks with different numbers, such as jwt and jwt-2, hide values that differ.]"
CUT_NOTE = "[This answer was cut to size.]"

_MAX_MESSAGE = 5000
_MAX_NEXT_STEP = 1500
_NEVER_CUT = 200  # a text of up to this many characters is left whole
_ROOM_FOR_FLAG = 20  # for `"truncated":true`


@dataclass(frozen=True)
class Reply:
    data: dict[str, Any]
    text: str
    is_error: bool = False
    images: tuple[str, ...] = ()  # files


def from_result(result: Result, redactor: Redactor, limit: int) -> Reply:
    raw = result.model_dump()
    data = redactor.redact_data(raw)
    if isinstance(result, JobResult):  # a host may print job output; file text and rows must stay exact
        data = _replace_all_controls(data)
    encoded = _encode(data)
    without_surrogates = replace_surrogates(encoded)
    if without_surrogates != encoded:
        data = json.loads(without_surrogates)
    data["masked"] = holds_mask(encoded)
    cut = len(encoded) > limit
    if cut:
        _cut_to_size(data, limit)
    shown = result if data == raw else type(result).model_validate(data)
    notes = ""
    if data["masked"]:
        notes += f"\n{MASK_NOTE}"
    if holds_numbered_mask(encoded):
        notes += f"\n{NUMBERS_NOTE}"
    if cut:
        notes += f"\n{CUT_NOTE}"
    return Reply(data, shorten(shown.text(), limit - len(notes)) + notes, images=tuple(result.image_files()))


def from_error(error: DevtoolsError, redactor: Redactor) -> Reply:
    def clean(text: str) -> str:
        return replace_controls(replace_surrogates(redactor.redact(text)))

    message = shorten(clean(error.message), _MAX_MESSAGE)
    step = shorten(clean(error.next), _MAX_NEXT_STEP)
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
    retryable = "retryable" if error.retryable else "not retryable"
    label = f"Error ({error.code}, {retryable})"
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
        if not _cut_largest(data, excess + _ROOM_FOR_FLAG):
            return
        data["truncated"] = True


def _cut_largest(data: dict[str, Any], excess: int) -> bool:
    """False when nothing is left to cut."""
    options = [(len(_encode(holder[key])), holder, key) for holder, key in _cuttable(data)]
    if not options:
        return False
    size, holder, key = max(options, key=lambda option: option[0])
    value = holder[key]
    new_size = max(size - excess, size // 2)  # at most half goes at once, so that others share the loss
    share = new_size / size
    keep = min(int(len(value) * share), len(value) - 1)
    if isinstance(value, str):
        holder[key] = shorten(value, keep)
    else:
        holder[key] = value[: max(keep, 1)]
    return True


def _cuttable(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Yields (container, key or index) for each long text and each list of several items."""
    members = holder.items() if isinstance(holder, dict) else enumerate(holder)
    for key, value in members:
        is_long_text = isinstance(value, str) and len(value) > _NEVER_CUT
        is_long_list = isinstance(value, list) and len(value) > 1
        if is_long_text or is_long_list:
            yield holder, key
        elif isinstance(value, dict | list):
            yield from _cuttable(value)
