"""How to start this copy of the program, for commands that a person is told to paste."""

import functools
import json
import re
import shutil
import sys
from pathlib import Path

from devtools_mcp.settings.shell import shell_line

_URL = re.compile(
    r"(?P<scheme>.*?://)(?:(?P<login>[^/]*)@)?(?P<address>[^?#]*)(?:\?[^#]*)?(?P<fragment>.*)", re.DOTALL
)


def pinned_source() -> str | None:
    """`git+URL@COMMIT` if this copy was installed from a repository."""
    from importlib import metadata

    try:
        origin = json.loads(metadata.distribution("devtools-mcp").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    commit = origin.get("vcs_info", {}).get("commit_id")
    if not commit:
        return None
    folder = f"#subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else ""
    url = without_credentials(origin["url"].removeprefix("git+"))
    return f"git+{url}@{commit}{folder}"


def without_credentials(url: str) -> str:
    """Without its login and query. Only ssh's user name stays: over https, a name alone is a token."""
    found = _URL.fullmatch(url)
    if not found:
        return url
    user = ""
    if found["login"] and found["scheme"].lower().endswith("ssh://"):
        user = found["login"].partition(":")[0]
    login = f"{user}@" if user else ""
    return found["scheme"] + login + found["address"] + found["fragment"]


@functools.cache
def launcher() -> tuple[str, ...]:
    # uvx puts its own folder on our PATH but not on the person's, so the bare name is never offered.
    if source := pinned_source():
        return ("uvx", "--from", source, "devtools-mcp")
    script = shutil.which("devtools-mcp", path=Path(sys.executable).parent)
    return (script,) if script else (sys.executable, "-m", "devtools_mcp")


def command_line(root: Path, *words: str) -> str:
    """A command that works as pasted, from any folder."""
    return shell_line([*launcher(), *words, "--root", str(root)])
