"""The package managers that can be used."""

from devtools_mcp.packages.managers import npm, pip, pnpm, uv
from devtools_mcp.packages.managers.manager import Manager

MANAGERS: dict[str, Manager] = {"uv": uv, "pip": pip, "npm": npm, "pnpm": pnpm}
