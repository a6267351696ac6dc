"""devtools-mcp doctor"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from devtools_mcp import __version__
from devtools_mcp.cli.doctor import (
    commands,
    databases,
    editors,
    handshake,
    keychain,
    sandbox,
    settings,
    tests,
)
from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.doctor.finding import Finding, from_error, ok, problem, warning
from devtools_mcp.cli.output import add_json_option, say, say_json
from devtools_mcp.cli.terminal import open_dispatcher
from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.text import plural, replace_surrogates, shorten, strip_ansi

Subject = TypeVar("Subject")

# In the order shown. The first ones need the project's settings, the others only its root.
WITH_SETTINGS: dict[str, Callable[[DoctorContext], Iterable[Finding]]] = {
    "settings": settings.check,
    "sandbox": sandbox.check,
    "tests": tests.check,
    "commands": commands.check,
    "keyring": keychain.check,
    "databases": databases.check,
}
WITH_ROOT: dict[str, Callable[[Path], Iterable[Finding]]] = {
    "editors": editors.check,
    "server": handshake.check,
}

_LONGEST = 2000


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)


def run(options: Namespace) -> int:
    """Exits 1 if there is a problem. Warnings and tips leave it at 0."""
    options.toolsets = "all"  # to check all that a server could be asked for
    dispatcher = open_dispatcher(options)
    shown = []
    for area, finding in _examine(dispatcher):
        fields = {"area": area, **asdict(finding)}
        shown.append({key: _safe(dispatcher, value) for key, value in fields.items()})
        if not options.json:
            say(_as_text(**shown[-1]), colour=True)
    problems, warnings = ([each["status"] for each in shown].count(word) for word in ("problem", "warning"))
    if options.json:
        say_json({"passed": not problems, "problems": problems, "warnings": warnings, "findings": shown})
    else:
        verdict = "FAILED" if problems else "PASSED"
        say(f"\n{verdict}: {plural(problems, 'problem')}, {plural(warnings, 'warning')}", colour=True)
    return 1 if problems else 0


def _examine(dispatcher: Dispatcher) -> Iterator[tuple[str, Finding]]:
    try:
        project = dispatcher.source.current()
    except DevtoolsError as error:
        project, unreadable = None, from_error(error)
    dispatcher.masks.refresh(project)
    yield "root", ok(f"{dispatcher.root} (devtools-mcp {__version__})")
    if project:
        yield from _each(WITH_SETTINGS, DoctorContext(project, dispatcher))
    else:
        yield "settings", unreadable
        skipped = ", ".join(list(WITH_SETTINGS)[1:])
        yield "settings", warning(f"Not checked: {skipped}.", "Correct the settings, and run doctor again.")
    yield from _each(WITH_ROOT, dispatcher.root)


def _each(
    checkups: dict[str, Callable[[Subject], Iterable[Finding]]], subject: Subject
) -> Iterator[tuple[str, Finding]]:
    """One checkup's failure does not cost the others."""
    for area, check in checkups.items():
        try:
            for finding in check(subject):
                yield area, finding
        except DevtoolsError as error:
            yield area, from_error(error)
        except Exception as error:
            yield area, problem(f"The check broke: {type(error).__name__}: {error}", "Please report it.")


def _safe(dispatcher: Dispatcher, text: str) -> str:
    # Escapes go first: a secret split by one would be whole again once it is dropped.
    return shorten(dispatcher.masks.redactor.redact(strip_ansi(replace_surrogates(text))).strip(), _LONGEST)


def _as_text(area: str, status: str, message: str, fix: str) -> str:
    """Further lines are indented, so that no text from the project can pass for a finding."""
    start = f"{status:9}{area:11}"
    text = message + (f"\n{'Try' if status == 'tip' else 'Fix'}: {fix}" if fix else "")
    return start + f"\n{' ' * len(start)}".join(text.splitlines())
