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
    services,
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
    "services": services.check,
}
WITH_ROOT: dict[str, Callable[[Path], Iterable[Finding]]] = {
    "editors": editors.check,
    "server": handshake.check,
}

_MAX_TEXT = 2000


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)


def run(options: Namespace) -> int:
    """Exits 1 if there is a problem. Warnings and tips leave it at 0."""
    options.toolsets = "all"  # to check all that a server could be asked for
    dispatcher = open_dispatcher(options)
    findings = []
    for area, finding in _examine(dispatcher):
        fields = {"area": area, **asdict(finding)}
        fields = {key: _safe(dispatcher, value) for key, value in fields.items()}
        findings.append(fields)
        if not options.json:
            say(_as_text(**fields), colour=True)

    statuses = [fields["status"] for fields in findings]
    problems = statuses.count("problem")
    warnings = statuses.count("warning")
    if options.json:
        say_json({"passed": not problems, "problems": problems, "warnings": warnings, "findings": findings})
    else:
        verdict = "FAILED" if problems else "PASSED"
        say(f"\n{verdict}: {plural(problems, 'problem')}, {plural(warnings, 'warning')}", colour=True)
    return 1 if problems else 0


def _examine(dispatcher: Dispatcher) -> Iterator[tuple[str, Finding]]:
    try:
        project = dispatcher.source.current()
    except DevtoolsError as error:
        project = None
        bad_settings = from_error(error)
    dispatcher.masks.refresh(project)
    yield "root", ok(f"{dispatcher.root} (devtools-mcp {__version__})")
    if project:
        yield from _run_checks(WITH_SETTINGS, DoctorContext(project, dispatcher))
    else:
        yield "settings", bad_settings
        skipped = ", ".join(area for area in WITH_SETTINGS if area != "settings")
        yield "settings", warning(f"Not checked: {skipped}.", "Correct the settings, and run doctor again.")
    yield from _run_checks(WITH_ROOT, dispatcher.root)


def _run_checks(
    checks: dict[str, Callable[[Subject], Iterable[Finding]]], subject: Subject
) -> Iterator[tuple[str, Finding]]:
    """A check that raises becomes a finding, and the others still run."""
    for area, check in checks.items():
        try:
            for finding in check(subject):
                yield area, finding
        except DevtoolsError as error:
            yield area, from_error(error)
        except Exception as error:
            yield area, problem(f"The check broke: {type(error).__name__}: {error}", "Please report it.")


def _safe(dispatcher: Dispatcher, text: str) -> str:
    # Escapes go first: a secret split by one would be whole again once it is dropped.
    plain = strip_ansi(replace_surrogates(text))
    redacted = dispatcher.masks.redactor.redact(plain)
    return shorten(redacted.strip(), _MAX_TEXT)


def _as_text(area: str, status: str, message: str, fix: str) -> str:
    """Further lines are indented, so that no text from the project can pass for a finding."""
    if fix:
        label = "Try" if status == "tip" else "Fix"
        message += f"\n{label}: {fix}"
    columns = f"{status:9}{area:11}"
    indent = " " * len(columns)
    return columns + f"\n{indent}".join(message.splitlines())
