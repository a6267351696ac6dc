"""Where `uvx` is to get the server from."""

import os
import re
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import given
from devtools_mcp.settings.launch import pinned_source, without_credentials

_HOW = (
    "Pass --source git+URL@COMMIT, with the address of the repository that you got devtools-mcp from, "
    "or --source with the path of a checkout or a wheel."
)
_URL = re.compile(r"(?:git\+)?(?:https?|ssh|file|git)://.+", re.IGNORECASE)
_PINNED = re.compile(r"@[0-9a-f]{40,64}(?:#.*)?$|\.whl(?:#.*)?$")


def choose_source(option: str | None, in_use: str | None) -> str:
    """`in_use` is the source in the project's .mcp.json."""
    source = given(option) or pinned_source() or in_use
    if source is None:
        raise DevtoolsError(
            "no_source", "This copy was not installed from a repository, so init has no launch line.", _HOW
        )
    return _checked(source.strip())


def warnings_about(source: str) -> list[str]:
    if not _URL.fullmatch(source) or "file://" in source[:11].lower():
        return [
            "The source is a path on this machine. Before you commit, run init with --source git+URL@COMMIT."
        ]
    if not _PINNED.search(source):
        return ["The source names no commit, so what it starts can change. End it with @COMMIT to pin it."]
    return []


def _checked(source: str) -> str:
    if not source.isprintable() or "$" in source or len(source) > 2000:
        raise _refused("It holds a `$`, which editors expand, or a control character, or is too long.")
    source = re.sub(r"(?i)^devtools[-_.]mcp\s*@\s*(?=\S+://)", "", source)
    if _URL.fullmatch(source):
        # A password with an unescaped `/` is not where a parser looks for one.
        if without_credentials(source) != source or re.search(r"://[^/@:]*:(?!\d+/)[^@]*@", source):
            raise DevtoolsError(
                "invalid_arguments",
                "The source holds a login or a query, and the launch line goes into committed files.",
                "Pass the address without it. git's credential helper, or git+ssh://, can do the logging in.",
            )
        if not source.lower().startswith("git+") and not re.search(r"\.(?:whl|tar\.gz|zip)(?:#|$)", source):
            return f"git+{source}"
        return source
    path = Path(os.path.abspath(os.path.expanduser(source)))
    if os.path.isfile(path / "pyproject.toml") or (os.path.isfile(path) and path.suffix in (".whl", ".gz")):
        return str(path)
    if re.match(r"(?i)devtools[-_.]mcp\b(?![-/\\])", source):
        raise _refused("The name devtools-mcp on PyPI belongs to someone else.")
    raise _refused("It is neither a URL nor the path of a checkout or a wheel.")


def _refused(why: str) -> DevtoolsError:
    return DevtoolsError("invalid_arguments", f"That source cannot be used. {why}", _HOW)
