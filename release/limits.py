"""docs/limits.md: the words of limits.template.md, with the numbers that the code has."""

import pkgutil
import re
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel

from devtools_mcp.dispatch.catalog import TOOLS

TEMPLATE = Path(__file__).with_name("limits.template.md")
# {module.CONSTANT} or {module.Model.setting}, with an optional unit after a space.
_PLACEHOLDER = re.compile(r"\{([\w.]+)\.(\w+)(?: (bytes|days|length))?\}")
_UNITS_OF_BOUNDS = {"maxLength": "", "maxItems": " items", "maximum": " as a number"}
_KB = 1024
_MB = 1024 * 1024
_DAY_SECONDS = 24 * 3600


def files() -> dict[str, str]:
    text = TEMPLATE.read_text(encoding="utf-8")
    text = _PLACEHOLDER.sub(lambda found: _number(*found.groups()), text)
    text = text.replace("{rates}", _rates())
    text = text.replace("{arguments}", _arguments())
    return {"docs/limits.md": text}


def _number(place: str, name: str, unit: str | None) -> str:
    """`name` is a module's constant, or a setting: then its default, or its greatest length."""
    holder = pkgutil.resolve_name(f"devtools_mcp.{place}")
    if unit == "length":
        value, _ = _bounds(holder)[name]
    elif hasattr(holder, "model_fields"):
        value = holder.model_fields[name].default
    else:
        value = getattr(holder, name)

    if unit == "bytes":
        return f"{value // _MB:,} MB" if value >= _MB else f"{value // _KB:,} KB"
    if unit == "days":
        return f"{value // _DAY_SECONDS} days"
    return f"{value:,.10g}"


def _bounds(model: type[BaseModel]) -> dict[str, tuple[int, str]]:
    """Each field that has an upper bound: the bound, and its unit."""
    bounds = {}
    for name, field in model.model_json_schema()["properties"].items():
        for keyword, unit in _UNITS_OF_BOUNDS.items():
            if keyword in field:
                bounds[name] = (field[keyword], unit)
    return bounds


def _rates() -> str:
    by_rate = defaultdict(list)
    for tool in TOOLS.values():
        by_rate[tool.calls_per_minute].append(f"`{tool.name}`")
    return "\n".join(f"- {rate:,}: {', '.join(names)}" for rate, names in sorted(by_rate.items()))


def _arguments() -> str:
    rows = []
    for tool in TOOLS.values():
        bounds = [f"`{name}` {most:,}{unit}" for name, (most, unit) in _bounds(tool.arguments).items()]
        if bounds:
            rows.append(f"- `{tool.name}`: {', '.join(bounds)}")
    return "\n".join(rows)
