"""Proposes `[services]` from the containers that compose files and CI workflows start."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devtools_mcp.cli.init import env_files
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.services.planning import kind_of, port_of
from devtools_mcp.settings.schema import Service, Settings
from devtools_mcp.toolchains.toolchain import table_at, text_of

_FILES = (".github/workflows/*.y*ml", ".gitlab-ci.yml", "*compose*.y*ml")  # CI's are those of the tests
_KINDS = {
    **dict.fromkeys(("postgres", "postgresql", "postgis", "pgvector", "timescaledb"), "postgresql"),
    "mysql": "mysql",
    "mariadb": "mariadb",
    "redis": "redis",
    "valkey": "redis",
}
_SCHEMES = {"postgresql": "postg", "mysql": "mysql|mariadb", "mariadb": "mysql|mariadb", "redis": "redis"}
_MYSQL_VARIABLES = {
    "user": ("MYSQL_USER", "MARIADB_USER"),
    "password": ("MYSQL_PASSWORD", "MARIADB_PASSWORD", "MYSQL_ROOT_PASSWORD", "MARIADB_ROOT_PASSWORD"),
    "database": ("MYSQL_DATABASE", "MARIADB_DATABASE"),
}
_VARIABLES: dict[str, dict[str, tuple[str, ...]]] = {
    "postgresql": {
        "user": ("POSTGRES_USER",),
        "password": ("POSTGRES_PASSWORD",),
        "database": ("POSTGRES_DB",),
    },
    "mysql": _MYSQL_VARIABLES,
    "mariadb": _MYSQL_VARIABLES,
    "redis": {},
}
_WITH_DEFAULT = re.compile(r"\$\{\w+:?-([^}]*)\}")
_RUNS_TESTS = re.compile(r"(?i)test|jest|tox|nox|coverage|e2e")
_PLAIN_VALUE = re.compile(r"[\w.@!-]{1,63}")
_LONGEST_PASSWORD = 16  # a longer one may be a real secret, and devtools.toml is committed


@dataclass(frozen=True)
class ProposedService:
    table: dict[str, Any]
    source: str  # the file that has the container
    obstacle: str  # why it would not start as it stands, if so
    job_variables: dict[str, str]  # what the CI job that starts it gives its tests

    @property
    def description(self) -> str:
        return f"{self.table['kind']} at port {self.table['port']} ({self.source})"


def propose_services(root: Path, env_paths: list[str]) -> dict[str, ProposedService]:
    """One of each kind, by name."""
    files = [file for pattern in _FILES for file in sorted(root.glob(pattern)) if "prod" not in file.name]
    proposals: dict[str, ProposedService] = {}
    for file in files:
        text = text_of(file)
        for container, job_variables in _containers(text):
            table = _table_for(container)
            if table is None:
                continue
            name = {"postgresql": "db", "redis": "redis"}.get(table["kind"], "mysql")
            ports = [each.table["port"] for each in proposals.values()]
            if name in proposals or table["port"] in ports:
                continue
            if variable := _url_variable(root, env_paths, text, table["kind"]):
                table["url_env"] = variable
            source = file.relative_to(root).as_posix()
            proposals[name] = ProposedService(table, source, _obstacle(root, table), job_variables)
    return proposals


def notes_on_left_out(proposals: dict[str, ProposedService], settings: Settings) -> list[str]:
    """For each that the settings will not have: the lines to add."""
    ports = [port_of(service) for service in settings.services.values()]
    notes = []
    for name, service in proposals.items():
        if name in settings.services or service.table["port"] in ports:
            continue
        opening = f"Tests can have a throwaway {service.description}. {service.obstacle}".strip()
        lines = [f"{opening} Add to devtools.toml:", f"[services.{name}]"]
        lines += [f"{key} = {json.dumps(value)}" for key, value in service.table.items()]
        notes.append("\n    ".join(lines))
    return notes


def _containers(text: str) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """Each with the variables of its CI job."""
    try:
        import yaml
    except ImportError:  # on Windows, which has no services either
        return
    try:
        document = yaml.load(text, yaml.BaseLoader)  # every value as text: 5432:54 would be a number
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):  # the last two for a bad \U escape
        return
    if not isinstance(document, dict):
        return
    # Compose has them at the top, GitHub under `jobs`, and GitLab in each job or in `default`.
    for holder in (document, *table_at(document, "jobs").values(), *document.values()):
        services = holder.get("services") if isinstance(holder, dict) else None
        if isinstance(services, dict):
            given = _job_variables(document, holder)
            yield from ((each, given) for each in services.values() if isinstance(each, dict))
        elif isinstance(services, list):
            variables = table_at(document, "variables") | table_at(holder, "variables")
            for each in services:
                container = {"image": each.get("name") if isinstance(each, dict) else each, "env": variables}
                yield container, _variables(container)


def _job_variables(workflow: dict[str, Any], job: dict[str, Any]) -> dict[str, str]:
    """Those of a GitHub workflow, of its job, and of the steps that seem to run tests."""
    steps = job.get("steps")
    steps = [step for step in steps if isinstance(step, dict)] if isinstance(steps, list) else []
    testing = [step for step in steps if _RUNS_TESTS.search(f"{step.get('name')} {step.get('run')}")]
    variables: dict[str, str] = {}
    for holder in (workflow, job, *reversed(testing)):
        variables |= _variables({"env": holder.get("env")})
    return variables


def _table_for(container: dict[str, Any]) -> dict[str, Any] | None:
    image = container.get("image")
    name = re.split("[:@]", image.rpartition("/")[2])[0] if isinstance(image, str) else ""
    kind = _KINDS.get(name.lower())
    if kind is None:
        return None
    table: dict[str, Any] = {"kind": kind, "port": _published_port(container, kind_of(kind).PORT)}
    variables = _variables(container)
    for key, names in _VARIABLES[kind].items():
        value = next((variables[name] for name in names if name in variables), "")
        if _PLAIN_VALUE.fullmatch(value) and (key != "password" or len(value) <= _LONGEST_PASSWORD):
            table[key] = value
    if kind == "postgresql" and "user" in table:
        table.setdefault("database", table["user"])  # as the image does
    try:
        Service.model_validate(table)
    except ValueError:
        return None
    return table


def _published_port(container: dict[str, Any], usual: int) -> int:
    entries = container.get("ports")
    for entry in entries if isinstance(entries, list) else []:
        text = f"{entry.get('published')}:{entry.get('target')}" if isinstance(entry, dict) else entry
        if found := re.search(rf"(?:^|:)([0-9]{{1,5}}):{usual}(?:/tcp)?$", _with_defaults(text)):
            return int(found[1])
    return usual


def _variables(container: dict[str, Any]) -> dict[str, str]:
    given = container.get("environment") or container.get("env")
    if isinstance(given, list):
        pairs = [each.partition("=") for each in given if isinstance(each, str)]
        given = {name: value for name, _, value in pairs}
    return {name: _with_defaults(value) for name, value in given.items()} if isinstance(given, dict) else {}


def _with_defaults(value: object) -> str:
    return _WITH_DEFAULT.sub(r"\1", value) if isinstance(value, str) else ""


def _url_variable(root: Path, env_paths: list[str], text: str, kind: str) -> str:
    """The name under which that file, or a .env file, gives such a server's URL. No value leaves here."""
    scheme = rf"(?:{_SCHEMES[kind]})\w*://"  # not with a driver, as in postgresql+asyncpg, which ours lacks
    names = re.findall(rf"""\b([A-Z][A-Z0-9_]{{0,60}})(?:: +|=)["']?{scheme}""", text)
    for _, name, value in env_files.variables_in(root, env_files.local_ones(env_paths)):
        if re.match(scheme, value) and re.fullmatch("[A-Z][A-Z0-9_]{0,60}", name):
            names.append(name)
    return str(names[0]) if names else ""


def _obstacle(root: Path, table: dict[str, Any]) -> str:
    if sys.platform != "linux" and "url_env" not in table:
        return "On this system it needs `url_env`, the variable from which the project reads its URL."
    try:
        kind_of(table["kind"]).find(root, table["kind"])
    except DevtoolsError as error:
        return str(error)
    return ""
