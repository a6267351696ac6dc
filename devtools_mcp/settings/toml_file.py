"""Reads a TOML file into a model, naming every problem in it."""

import os
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.storage import check_version, read_small
from devtools_mcp.text import decode, parse_toml

VERSION = 1  # a file may say so in `version`
MAX_BYTES = 256 * 1024
MAX_PROBLEMS = 20

Model = TypeVar("Model", bound=BaseModel)


def load(path: Path, model: type[Model], places: Mapping[str, str] = {}) -> Model:
    """The file as `model`; its defaults when there is no file. `places` says where a key belongs."""
    if not os.path.lexists(path):
        return model()
    data = read_small(path, MAX_BYTES)
    if data is None:
        raise invalid(path, [f"it is not a readable file of at most {MAX_BYTES // 1024} KB"])
    text = decode(data).replace("\r\n", "\n").replace("\r", "\n")
    try:
        table = parse_toml(text)
    except ValueError as error:
        hint = " Write Windows paths with / or in 'single quotes'." if "\\" in text else ""
        raise invalid(path, [f"it is not valid TOML: {error}.{hint}"]) from None
    try:
        check_version(table.pop("version", VERSION), VERSION, path)
    except ValueError:
        raise invalid(path, [f"`version` should be {VERSION}."]) from None
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise invalid(path, problems(error, model, places=places)) from None


def invalid(path: Path, found: list[str]) -> DevtoolsError:
    listed = "".join(f"\n- {problem}" for problem in found)
    return DevtoolsError("invalid_settings", f"{path} cannot be used:{listed}", f"Correct {path.name}.")


def problems(
    error: ValidationError, model: type[BaseModel], noun: str = "key", places: Mapping[str, str] = {}
) -> list[str]:
    """One sentence for each problem. Values are never quoted, as one may be a credential."""
    found: dict[str, str] = {}
    for problem in error.errors(include_input=False, include_url=False)[: 10 * MAX_PROBLEMS]:
        steps, known = _follow(model, problem["loc"])
        key = ".".join(steps)[:120]
        if problem["type"] == "extra_forbidden":
            hint = did_you_mean(steps[-1], known) or f" Known: {', '.join(known) or 'none'}."
            if place := places.get(steps[-1].lower()):
                hint = f" {place}"
            found[key] = f"unknown {noun} `{key}`.{hint}"
        elif problem["type"] == "missing":
            found[key] = f"`{key}` is required."
        elif problem["type"] == "model_type":
            found.setdefault(key, f"`{key}` should be a table.")
        else:
            found.setdefault(key, f"`{key}`: {problem['msg']}.")
    # A union reports a problem for each of its branches: keep only the deepest.
    keys = list(found)[: 2 * MAX_PROBLEMS]
    deepest = [key for key in keys if not any(other.startswith(key + ".") for other in keys)]
    return [found[key] for key in deepest[:MAX_PROBLEMS]]


def _follow(model: type[BaseModel], location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """The user's own keys along `location`, and the keys allowed beside the last one."""
    steps: list[str] = []
    known: list[str] = []
    kind: Any = model
    for step in location:
        branches = typing.get_args(kind)
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            known = list(kind.model_fields)
            steps.append(str(step))
            kind = kind.model_fields[str(step)].annotation if step in known else None
        elif typing.get_origin(kind) in (dict, list):
            steps.append(str(step))
            kind = branches[-1]
        else:  # a union, where the step names a branch and is no key
            kind = next((branch for branch in branches if getattr(branch, "__name__", "") == step), None)
    return steps, known
