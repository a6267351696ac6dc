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
_ARCHIVE = re.compile(r"\.(?:whl|tar\.gz|zip)(?:#|$)")
_NAME_BEFORE_URL = re.compile(r"(?i)^devtools[-_.]mcp\s*@\s*(?=\S+://)")  # pip's `name @ URL`
_BARE_NAME = re.compile(r"(?i)devtools[-_.]mcp\b(?![-/\\])")
_ANY_PASSWORD = re.compile(r"://[^/@:]*:(?!\d+/)[^@]*@")  # also one with a `/`, which URL parsers miss
_MAX_LENGTH = 2000


def choose_source(option: str | None, in_use: str | None) -> str:
    """`in_use` is the source in the project's .mcp.json."""
    source = given(option) or pinned_source() or in_use
    if source is None:
        raise DevtoolsError(
            "no_source", "This copy was not installed from a repository, so init has no launch line.", _HOW
        )
    return _checked(source.strip())


def warnings_about(source: str) -> list[str]:
    is_file_url = source.lower().startswith(("file://", "git+file://"))
    if is_file_url or not _URL.fullmatch(source):
        return [
            "The source is a path on this machine. Before you commit, run init with --source git+URL@COMMIT."
        ]
    if not _PINNED.search(source):
        return ["The source names no commit, so what it starts can change. End it with @COMMIT to pin it."]
    return []


def _checked(source: str) -> str:
    if not source.isprintable() or "$" in source or len(source) > _MAX_LENGTH:
        raise _refused("It holds a `$`, which editors expand, or a control character, or is too long.")
    source = _NAME_BEFORE_URL.sub("", source)
    if _URL.fullmatch(source):
        return _checked_url(source)
    path = Path(os.path.abspath(os.path.expanduser(source)))
    is_checkout = os.path.isfile(path / "pyproject.toml")
    is_package = os.path.isfile(path) and path.suffix in (".whl", ".gz")
    if is_checkout or is_package:
        return str(path)
    if _BARE_NAME.match(source):
        raise _refused("The name devtools-mcp on PyPI belongs to someone else.")
    raise _refused("It is neither a URL nor the path of a checkout or a wheel.")


def _checked_url(url: str) -> str:
    if without_credentials(url) != url or _ANY_PASSWORD.search(url):
        raise DevtoolsError(
            "invalid_arguments",
            "The source holds a login or a query, and the launch line goes into committed files.",
            "Pass the address without it. git's credential helper, or git+ssh://, can do the logging in.",
        )
    if url.lower().startswith("git+") or _ARCHIVE.search(url):
        return url
    return f"git+{url}"  # any other address is taken for a repository's


def _refused(why: str) -> DevtoolsError:
    return DevtoolsError("invalid_arguments", f"That source cannot be used. {why}", _HOW)
