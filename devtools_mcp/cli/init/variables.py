"""Proposes `env` under [tests] and [programs], from the CI job and the `.env` example.

The sandbox has no `.env`, so without these many apps neither start nor find their service.
"""

import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.cli.init import env_files
from devtools_mcp.cli.init.service_variables import is_about_a_server, value_for
from devtools_mcp.cli.init.services import ProposedService
from devtools_mcp.redaction import Redactor
from devtools_mcp.settings.schema import Service, Settings
from devtools_mcp.toolchains.toolchain import text_of

MAX_VARIABLES = 40

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")
_LINE = re.compile(
    r"""(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*"""
    r"""(?:"(.*?)"|'(.*?)'|([^\s"'#].*?)?)[ \t]*(?:(?<=\s)#.*)?$"""
)
_STEERS_THE_SYSTEM = re.compile(
    r"PATH|HOME|TMPDIR|LD_PRELOAD|LD_LIBRARY_PATH|(?:DYLD|DEVTOOLS|GIT)_\w+|NODE_OPTIONS|PYTHON\w+"
)
_SECRET_NAME = re.compile(
    r"(?i)SECRET|KEY|TOKEN|PASS|PWD|PW$|SALT|PEPPER|CREDENTIAL|PRIVATE|DSN|WEBHOOK|AUTH$"
)
_SAYS_IT_IS_FAKE = re.compile(
    r"(?i)(?:[a-z]+[_. -])*(?:not.?(?:a.|so.)?secret|change.?(?:me|this)"
    r"|dummy|fake|example|insecure|test(?:ing)?)"
    r"(?:[_. -][a-z]+)*|secret|password|true|false"
)
# An app starts without its extras, and one such as a metrics server would take the place of its port.
_SWITCHES_ON = re.compile(r"(?i)(?:\w*_)?ENABLED?(?:_\w*)?=(?:true|1|yes|on)")
_PLAIN = re.compile(r"[^$`<>\\\x00-\x1f\x7f]{1,200}")
# A login or a query in a URL, or a long run of letters and digits, as keys have.
_MAY_HOLD_A_SECRET = re.compile(r"://.*[@?]|:.*@|[A-Za-z0-9+]{20}|[0-9a-f]{12}|(?i:password|pwd)=")


@dataclass(frozen=True)
class ProposedVariables:
    tests: dict[str, str] = field(default_factory=dict)
    programs: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # names in the example that have a value there


def propose_variables(
    root: Path, proposed: dict[str, ProposedService], loaded: list[str], hide: list[str]
) -> ProposedVariables:
    """`loaded` has the `.env` files that the tests seem to load. A variable of ours would override theirs."""
    starting = [each for each in proposed.values() if not each.obstacle]
    # Elsewhere a service takes a free port, and a real server may be at the usual one.
    services = [Service(**each.table) for each in starting] if sys.platform == "linux" else []
    # With nothing to load it and no service, the example is likely for deploying.
    example = _example(root, hide) if starting or env_files.has_loader([root]) else {}
    in_ci = {name: value for each in starting for name, value in each.job_variables.items()}
    # The job's other variables are about CI itself.
    in_ci = {name: value for name, value in in_ci.items() if name in example or is_about_a_server(name)}

    from_example = _usable(example, services)
    tests = _usable(in_ci, services)
    programs = tests | from_example
    if services and not in_ci:
        tests = {name: value for name, value in from_example.items() if value_for(name, value, services)}

    url_names = {each.table.get("url_env") for each in starting}
    set_for_tests = {name for _, name, _ in env_files.variables_in(root, loaded)}
    set_for_all = {name for path, name, _ in env_files.variables_in(root, loaded) if path == ".env"}
    programs = _without(programs, url_names | set_for_all)
    settled = {*programs, *url_names, *set_for_all}
    return ProposedVariables(
        tests=_without(tests, url_names | set_for_tests),
        programs=programs,
        left_out=[name for name, value in example.items() if value and name not in settled],
    )


def notes_on(proposed: ProposedVariables, settings: Settings) -> list[str]:
    """What a new file gets, or the lines to add to a file that has no such table."""
    notes = []
    tables = [
        ("tests", proposed.tests, settings.tests.env),
        ("programs", proposed.programs, settings.programs.env),
    ]
    for table, wanted, written in tables:
        if wanted and not written:
            lines = [
                f"{table.capitalize()} may need these variables. Add to devtools.toml:",
                f"[{table}.env]",
            ]
            lines += [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in wanted.items()]
            notes.append("\n    ".join(lines))
        elif wanted and wanted == written:
            notes.append(f"[{table}.env] has plain values from the project's files: {', '.join(wanted)}.")
    if proposed.left_out and settings.programs.env == proposed.programs:
        notes.append(
            f"Not copied from the .env example, which gives at most {MAX_VARIABLES} plain values and nothing "
            f"that may be secret: {', '.join(proposed.left_out[:MAX_VARIABLES])}."
        )
    return notes


def _example(root: Path, hide: list[str]) -> dict[str, str]:
    path = env_files.example_in(root, root, hide)
    text = text_of(root / path) if path else ""
    short_lines = [line for line in text.splitlines() if len(line) <= 1000]
    values = {name: "".join(spellings) for name, *spellings in _LINE.findall("\n".join(short_lines))}
    return {name: value for name, value in values.items() if not _SWITCHES_ON.fullmatch(f"{name}={value}")}


def _usable(variables: dict[str, str], services: list[Service]) -> dict[str, str]:
    """Those that lead to a service come first, and have its values in place of their own."""
    to_services = {}
    plain = {}
    for name, value in variables.items():
        if not _NAME.fullmatch(name) or _STEERS_THE_SYSTEM.fullmatch(name):
            continue
        if own := value_for(name, value, services):
            to_services[name] = own
        elif _is_plain(name, value):
            plain[name] = value
    return to_services | plain


def _is_plain(name: str, value: str) -> bool:
    """devtools.toml is committed, so whatever could be a secret stays out."""
    if not _PLAIN.fullmatch(value) or _MAY_HOLD_A_SECRET.search(value) or value == "production":
        return False
    if _SECRET_NAME.search(name):
        is_a_duration = re.search(r"(?i)EXPIR|TTL|LIFETIME", name) and re.fullmatch("[0-9]+[smhd]?", value)
        return bool(is_a_duration or _SAYS_IT_IS_FAKE.fullmatch(value))
    line = f"{name}={value}"
    return Redactor([]).redact(line) == line


def _without(variables: dict[str, str], names: set[str | None]) -> dict[str, str]:
    kept = [(name, value) for name, value in variables.items() if name not in names]
    return dict(kept[:MAX_VARIABLES])
