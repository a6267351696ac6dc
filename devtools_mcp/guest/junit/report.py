"""Reads JUnit XML, in the dialects that test runners write."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from xml.etree import ElementTree

from ..failures import cut

MAX_BYTES = 256 << 20

_MAX_PRINTED = 20_000
_SUITE_TAGS = ("testsuites", "testsuite")
_DECLARED_ENCODING = re.compile(rb"<\?xml[^>]{0,100}encoding=[\"']([\w-]{1,30})")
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
    top = _parse(path)
    if _tag(top) not in _SUITE_TAGS:
        raise BadReport(f"it starts with <{_tag(top)[:40]}>, and JUnit XML with <testsuites> or <testsuite>")
    cases = []
    pending = [(top, "")]  # a stack and not recursion, since suites can nest to any depth
    while pending:
        suite, outer_file = pending.pop()
        file = suite.get("file") or outer_file
        for child in reversed(suite):
            if _tag(child) in _SUITE_TAGS:
                pending.append((child, file))
        for child in suite:
            if _tag(child) == "testcase":
                cases.append(_case(child, file))
        # An error outside any test, such as in a class's setup.
        if any(_tag(child) in ("error", "failure") for child in suite):
            cases.append(_case(suite, file))
    return cases


def _parse(path: str) -> ElementTree.Element:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise BadReport(f"it is larger than {MAX_BYTES >> 20} MB")
        text = _ILLEGAL.sub("", _decode(data)).lstrip()
        parser = ElementTree.XMLParser(target=_NoDoctype())
        parser.feed(text)
        top: ElementTree.Element = parser.close()
    except (OSError, LookupError, ValueError, ElementTree.ParseError) as error:
        raise BadReport(str(error)) from None
    return top


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    declared = _DECLARED_ENCODING.match(data)
    name = declared[1].decode().lower() if declared else "utf-8"
    return data.decode("utf-8-sig" if name.startswith("utf") else name, "replace")


def _case(element: ElementTree.Element, suite_file: str) -> Case:
    name = _one_line(element.get("name", "")) or "(unnamed)"
    group = _one_line(element.get("classname", ""))
    line = element.get("line", "")
    case = Case(
        name=name,
        group="" if group == name else group,
        file=element.get("file") or suite_file,
        line=int(line) if re.fullmatch(r"[0-9]{1,9}", line) else 0,
        outcome="passed",
    )
    children: dict[str, ElementTree.Element] = {}  # the first of each tag
    for child in element:
        children.setdefault(_tag(child), child)

    # `flakyFailure` and `rerunFailure` tell of other attempts, and change nothing.
    fault = children.get("failure", children.get("error"))
    if fault is None:
        if "skipped" in children or element.get("status") in ("notrun", "skipped", "disabled"):
            case.outcome = "skipped"
        return case

    text = "".join(fault.itertext()).strip()
    case.outcome = "failed" if _tag(fault) == "failure" else "error"
    case.kind = fault.get("type", "")
    message = fault.get("message") or _without_heading(text, name) or "It failed with no message."
    case.message = cut(_with_kind(message, case.kind))
    texts = [cut(text)]
    for tag in ("system-out", "system-err"):
        if tag in children:
            texts.append(cut(children[tag].text or "", _MAX_PRINTED))
    case.text = "\n".join(texts).strip()
    return case


def _with_kind(message: str, kind: str) -> str:
    """Start with the exception's class, unless the first line names it already."""
    class_name = re.split(r"[.\\]", kind)[-1]
    first_line = message.partition("\n")[0]
    return message if class_name in first_line else f"{class_name}: {message}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _without_heading(text: str, name: str) -> str:
    """PHPUnit starts with the test's name."""
    first, _, rest = text.partition("\n")
    return rest.strip() if rest and first.endswith(name) else text


def _tag(element: ElementTree.Element) -> str:
    """Without its namespace."""
    return element.tag.rpartition("}")[2]
