"""What mypy cannot hold: that a spec fits the function it names, and a worker's fields their model."""

import importlib
import typing

import pytest
from pydantic import BaseModel

from devtools_mcp.dispatch import catalog
from devtools_mcp.jobs.spec import JobSpec, load_work
from tests.support import CHECKOUT

TOOL_OF = {
    "RunTestsSpec": "run_tests",
    "ListTestsSpec": "list_tests",
    "ProgramSpec": "run_program",
    "ServerSpec": "start_server",
    "CommitSpec": "commit_changes",
    "PreviewSpec": "install_packages",
    "ConfirmSpec": "install_packages",
    "CheckSpec": "run_check",
    "DryRunSpec": "run_action",
    "ApplyActionSpec": "run_action",
    "ListSpec": "list_migrations",
    "DraftSpec": "draft_migration",
    "RehearseSpec": "run_migration",
    "ApplySpec": "run_migration",
}


def all_specs():
    for path in sorted((CHECKOUT / "devtools_mcp").glob("*/spec.py")):
        module = importlib.import_module(f"devtools_mcp.{path.parent.name}.spec")
        for value in vars(module).values():
            if isinstance(value, type) and issubclass(value, JobSpec) and hasattr(value, "work"):
                yield value


def keys_of(kind, prefix=""):
    """The dotted names of a TypedDict's or a model's fields, at any depth."""
    if typing.is_typeddict(kind):
        fields = typing.get_type_hints(kind)
    elif isinstance(kind, type) and issubclass(kind, BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
    else:
        return {key for inner in typing.get_args(kind) for key in keys_of(inner, prefix)}
    keys = {prefix + name for name in fields}
    for name, inner in fields.items():
        keys |= keys_of(inner, f"{prefix}{name}.")
    return keys


@pytest.mark.parametrize("spec", list(all_specs()), ids=lambda spec: spec.__name__)
def test_the_work_takes_its_spec_and_returns_only_fields_of_its_tool(spec):
    hints = typing.get_type_hints(load_work(spec))
    assert hints["spec"] is spec
    result = catalog.TOOLS[TOOL_OF[spec.__name__]].result
    assert "status" in keys_of(hints["return"])
    assert not keys_of(hints["return"]) - keys_of(result)
