"""The package managers that can be used."""

from devtools_mcp.packages.managers import npm, pip, pnpm, uv
from devtools_mcp.packages.managers.locked import pdm, pipenv, poetry
from devtools_mcp.packages.managers.locked.manager import LockReader
from devtools_mcp.packages.managers.manager import Manager

MANAGERS: dict[str, Manager] = {
    "uv": uv,
    "pip": pip,
    "poetry": LockReader(poetry),
    "pdm": LockReader(pdm),
    "pipenv": LockReader(pipenv),
    "npm": npm,
    "pnpm": pnpm,
}
