"""How a project indents its JSON and Markdown. Its formatter checks the files that we add too."""

import json
import re
from pathlib import Path
from typing import Any

from devtools_mcp.editors.files.document import CannotEdit
from devtools_mcp.editors.files.json_text import JsonText
from devtools_mcp.toolchains.toolchain import table_at, text_of
from devtools_mcp.workspace.globs import Rules

_INDENTED = re.compile(r'\n([ \t]{1,8})"')
# A formatter's own settings are checked by it, and so show its style. npm keeps that of package.json.
_EXAMPLES = (".prettierrc.json", ".prettierrc", "package.json")


def json_indent(root: Path, file: str) -> str:
    if biome := _biome_settings(root):
        return _of_biome(biome, text_of(root / ".editorconfig"), file)
    for name in _EXAMPLES:
        if found := _INDENTED.search(text_of(root / name)):
            return found[1]
    return "  "


def with_front_matter_laid_out(root: Path, text: str) -> str:
    """Biome takes front matter for Markdown. Set out as it wants that, it is still the same YAML."""
    if not (text.startswith("---\n") and _biome_settings(root)):
        return text
    front_matter, _, body = text.removeprefix("---\n").partition("\n---\n")
    # A blank line follows a heading, and a key that leads to a list.
    front_matter = re.sub(r"(?m)^#.*\n|^.*:\n", r"\g<0>\n", front_matter)
    front_matter = re.sub(r"(?m)^ +- ", "- ", front_matter)
    return f"---\n\n{front_matter}\n\n---\n{body}"


def _biome_settings(root: Path) -> str:
    return text_of(root / "biome.json") or text_of(root / "biome.jsonc")


def _of_biome(source: str, editorconfig: str, file: str) -> str:
    """Tabs, unless its settings say otherwise. An override for the file comes first, and so does `json`."""
    try:
        settings = JsonText(source).data
    except CannotEdit:
        settings = {}
    overrides = [each for each in _items(settings, "overrides") if _applies(each, file)]
    text = ""
    for layer in [*reversed(overrides), settings]:
        text += json.dumps([table_at(layer, "json", "formatter"), table_at(layer, "formatter")])
    if table_at(settings, "formatter").get("useEditorconfig"):
        text += editorconfig
    style = re.search(r'(?:"indentStyle"\s*:\s*"|indent_style *= *)(\w+)', text)
    width = re.search(r'(?:"indent(?:Width|Size)"\s*:\s*|indent_size *= *)([1-8])', text)
    if not style or style[1] != "space":
        return "\t"
    return " " * int(width[1] if width else 2)


def _applies(override: object, file: str) -> bool:
    if not isinstance(override, dict):
        return False
    # The `includes` of Biome 2 start at the top. The `include` and `ignore` of Biome 1 match anywhere.
    patterns = [re.sub(r"^(!?)!?(?:\./)?", r"\1/", str(each)) for each in _items(override, "includes")]
    patterns += [str(each) for each in _items(override, "include")]
    patterns += [f"!{each}" for each in _items(override, "ignore")]
    return Rules(each for pattern in patterns for each in _without_braces(pattern)).covers(file, False)


def _without_braces(pattern: str) -> list[str]:
    """`*.{json,yml}` stands for `*.json` and `*.yml`."""
    before, _, rest = pattern.partition("{")
    choices, _, after = rest.partition("}")
    return [before + choice + after for choice in choices.split(",")]


def _items(table: dict[str, Any], key: str) -> list[Any]:
    value = table.get(key)
    return value if isinstance(value, list) else []
