"""docs/limits.md: the words of limits.template.md, with the numbers that the code has."""

import pkgutil
import re
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel

from devtools_mcp.dispatch.catalog import TOOLS

TEMPLATE = Path(__file__).with_name("limits.template.md")
_PLACE = re.compile(r"\{([\w.]+)\.(\w+)(?: (bytes|days|length))?\}")


def files() -> dict[str, str]:
    text = _PLACE.sub(lambda found: _number(*found.groups()), TEMPLATE.read_text(encoding="utf-8"))
    return {"docs/limits.md": text.replace("{rates}", _rates()).replace("{arguments}", _arguments())}


def _number(place: str, name: str, unit: str | None) -> str:
    """`name` is a module's constant, or a setting: then its default, or its greatest length."""
    holder = pkgutil.resolve_name(f"devtools_mcp.{place}")
    if unit == "length":
        value = _bounds(holder)[name][0]
    else:
        value = (
            holder.model_fields[name].default if hasattr(holder, "model_fields") else getattr(holder, name)
        )
    if unit == "bytes":
        return f"{value >> 20:,} MB" if value >= 1 << 20 else f"{value >> 10:,} KB"
    return f"{value // 86400} days" if unit == "days" else f"{value:,.10g}"


def _bounds(model: type[BaseModel]) -> dict[str, tuple[int, str]]:
    units = {"maxLength": " characters", "maxItems": " items", "maximum": ""}
    fields = model.model_json_schema()["properties"].items()
    return {name: (field[key], unit) for name, field in fields for key, unit in units.items() if key in field}


def _rates() -> str:
    by_rate = defaultdict(list)
    for tool in TOOLS.values():
        by_rate[tool.calls_per_minute].append(f"`{tool.name}`")
    return "\n".join(
        f"| {', '.join(names)} | {rate:,} calls a minute each | `rate_limited`; `[limits] calls_per_minute` |"
        for rate, names in sorted(by_rate.items())
    )


def _arguments() -> str:
    rows = []
    for tool in TOOLS.values():
        if bounds := [f"`{name}` {most:,}{unit}" for name, (most, unit) in _bounds(tool.arguments).items()]:
            rows.append(f"| arguments of `{tool.name}` | {', '.join(bounds)} | `invalid_arguments` |")
    return "\n".join(rows)
