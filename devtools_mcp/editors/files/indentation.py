"""How a project indents its JSON and Markdown. Its formatter checks the files that we add too."""

import re
from pathlib import Path

from devtools_mcp.toolchains.toolchain import text_of

_INDENTED = re.compile(r'\n([ \t]{1,8})"')
# A formatter's own settings are checked by it, and so show its style. npm keeps that of package.json.
_EXAMPLES = (".prettierrc.json", ".prettierrc", "package.json")


def json_indent(root: Path) -> str:
    if biome := _biome_settings(root):
        return _of_biome(biome, text_of(root / ".editorconfig"))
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
    return text_of(root / "biome.json") + text_of(root / "biome.jsonc")


def _of_biome(settings: str, editorconfig: str) -> str:
    """Tabs, unless its settings say otherwise. Those under `json` overrule the general ones."""
    for_json = re.search(r'"json"\s*:\s*\{(?:[^{}]|\{[^{}]*\})*\}', settings)
    general = re.sub(r'"(?:javascript|css|graphql|html)"\s*:\s*\{(?:[^{}]|\{[^{}]*\})*\}', "", settings)
    text = (for_json[0] if for_json else "") + general
    if re.search(r'"useEditorconfig"\s*:\s*true', settings):
        text += editorconfig
    style = re.search(r'(?:"indentStyle"\s*:\s*"|indent_style *= *)(\w+)', text)
    width = re.search(r'(?:"indent(?:Width|Size)"\s*:\s*|indent_size *= *)([1-8])', text)
    if not style or style[1] != "space":
        return "\t"
    return " " * int(width[1] if width else 2)
