"""Reads JUnit XML, in the dialects that test runners write."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from xml.etree import ElementTree

from ..failures import cut

MAX_BYTES = 256 << 20

_DECLARED = re.compile(rb"<\?xml[^>]{0,100}encoding=[\"']([\w-]{1,30})")
# Runners copy what tests print into the report, where XML allows no control characters.
_ILLEGAL = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*1[\da-fA-F]|x0*[0-8]|0*(?:[0-8]|27));"
)


class BadReport(Exception):
    pass


@dataclass
class Case:
    name: str
    group: str  # the class, or what the runner puts in its place
    file: str  # as the report has it
    line: int
    outcome: str
    kind: str = ""
    message: str = ""
    text: str = ""


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise BadReport("it has a DOCTYPE, which could define entities")


def read_cases(path: str) -> list[Case]:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise BadReport(f"it is larger than {MAX_BYTES >> 20} MB")
        parser = ElementTree.XMLParser(target=_NoDoctype())
        parser.feed(_ILLEGAL.sub("", _decode(data)).lstrip())
        top = parser.close()
    except (OSError, LookupError, ValueError, ElementTree.ParseError) as error:
        raise BadReport(str(error)) from None
    if _tag(top) not in ("testsuites", "testsuite"):
        raise BadReport(f"it starts with <{_tag(top)[:40]}>, and JUnit XML with <testsuites> or <testsuite>")
    cases, pending = [], [(top, "")]
    while pending:
        suite, source = pending.pop()
        source = suite.get("file") or source
        inner = [each for each in suite if _tag(each) in ("testsuites", "testsuite")]
        pending += [(each, source) for each in reversed(inner)]
        own = [_case(each, source) for each in suite if _tag(each) == "testcase"]
        # An error outside any test, such as in a class's setup.
        if any(_tag(each) in ("error", "failure") for each in suite):
            own.append(_case(suite, source))
        cases += own
    return cases


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    declared = _DECLARED.match(data)
    name = declared[1].decode().lower() if declared else "utf-8"
    return data.decode("utf-8-sig" if name.startswith("utf") else name, "replace")


def _case(element: ElementTree.Element, source: str) -> Case:
    line = element.get("line", "")
    case = Case(
        name=" ".join(element.get("name", "").split()) or "(unnamed)",
        group=" ".join(element.get("classname", "").split()),
        file=element.get("file") or source,
        line=int(line) if re.fullmatch(r"[0-9]{1,9}", line) else 0,
        outcome="skipped" if element.get("status") in ("notrun", "skipped", "disabled") else "passed",
    )
    case.group = "" if case.group == case.name else case.group
    parts = {_tag(each): each for each in reversed(element)}
    # `flakyFailure` and `rerunFailure` tell of other attempts, and change nothing.
    fault = parts.get("failure", parts.get("error"))
    if fault is None:
        case.outcome = "skipped" if "skipped" in parts else case.outcome
        return case
    text = "".join(fault.itertext()).strip()
    case.outcome = "failed" if _tag(fault) == "failure" else "error"
    case.kind = fault.get("type", "")
    said = fault.get("message") or _without_heading(text, case.name) or "It failed with no message."
    short_kind = re.split(r"[.\\]", case.kind)[-1]
    case.message = cut(said if short_kind in said.partition("\n")[0] else f"{short_kind}: {said}")
    printed = [cut(parts[tag].text or "", 20_000) for tag in ("system-out", "system-err") if tag in parts]
    case.text = "\n".join([cut(text), *printed]).strip()
    return case


def _without_heading(text: str, name: str) -> str:
    """PHPUnit starts with the test's name."""
    first, _, rest = text.partition("\n")
    return rest.strip() if rest and first.endswith(name) else text


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
