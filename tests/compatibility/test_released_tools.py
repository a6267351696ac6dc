"""Today's tools take every argument, and give every field, of the first release's catalog."""

import json
from pathlib import Path

import pytest

from devtools_mcp.dispatch import catalog

SAMPLE = Path(__file__).with_name("samples") / "catalog.jsonl"
RELEASED = [json.loads(line) for line in SAMPLE.read_text("utf-8").splitlines()]
each_tool = pytest.mark.parametrize("released", RELEASED, ids=lambda tool: tool["name"])


def fields_of(schema, prefix=""):
    """Dotted name -> schema, for every field at any depth."""
    found = {}
    for shape in [*schema.get("anyOf", []), schema]:
        for name, field in shape.get("properties", {}).items():
            found[prefix + name] = field
            found |= fields_of(field, f"{prefix}{name}.")
        if "items" in shape:
            found |= fields_of(shape["items"], prefix)
    return found


def types_of(field):
    types = set()
    for shape in field.get("anyOf", [field]):
        types.add(shape.get("type"))
        types |= {f"list of {each}" for each in types_of(shape["items"])} if "items" in shape else set()
    return types


def test_the_sample_is_the_whole_release():
    assert len(RELEASED) == 17
    assert sum(len(fields_of(tool["outputSchema"])) for tool in RELEASED) == 383


@each_tool
def test_a_tool_stays_in_its_toolsets(released):
    assert set(released["toolsets"]) <= set(catalog.TOOLS[released["name"]].toolsets)


@each_tool
def test_a_released_call_is_still_valid_and_means_the_same(released):
    before = released["inputSchema"]
    today = catalog.describe(catalog.TOOLS[released["name"]])["inputSchema"]
    assert set(today.get("required", [])) <= set(before.get("required", []))
    for name, old in before["properties"].items():
        new = today["properties"][name]
        assert types_of(old) <= types_of(new), name
        assert set(old.get("enum", [])) <= set(new.get("enum", old.get("enum", []))), name
        assert "enum" in old or "enum" not in new, name
        assert "default" not in old or old["default"] == new["default"], name
        assert new.get("minimum", 0) <= old.get("minimum", 0), name
        assert new.get("maximum", float("inf")) >= old.get("maximum", float("inf")), name


@each_tool
def test_every_released_result_field_keeps_its_name_and_type(released):
    today = fields_of(catalog.describe(catalog.TOOLS[released["name"]])["outputSchema"])
    for name, old in fields_of(released["outputSchema"]).items():
        assert name in today
        assert types_of(today[name]) == types_of(old), name
        assert set(old.get("enum", [])) <= set(today[name].get("enum", [])), name
