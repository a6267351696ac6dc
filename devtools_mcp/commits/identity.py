"""Who makes a commit, as git would decide it."""

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.config import GitConfig
from devtools_mcp.git.confined import Git
from devtools_mcp.settings.environment import variable

_FOR_LOGS_ONLY = {"GIT_COMMITTER_NAME": "unknown", "GIT_COMMITTER_EMAIL": "unknown"}


def for_commit(config: GitConfig) -> dict[str, str]:
    """git's variables for it. git would make a name up from the machine's, which nobody wants in a commit."""
    found = {**_variables(config, "author"), **_variables(config, "committer")}
    if sum(not name.endswith("_DATE") for name in found) < 4:
        raise DevtoolsError(
            "no_identity",
            "Nothing was committed: git's config has no name or no email address for the author.",
            'A person can run `git config --global user.name "Their Name"` and '
            "`git config --global user.email their@address`.",
        )
    return found


def for_logs(config: GitConfig) -> dict[str, str]:
    """A switch needs no identity."""
    return {**_FOR_LOGS_ONLY, **_variables(config, "committer")}


def committer_now(git: Git, identity: dict[str, str]) -> str:
    """The name, address and time, as a ref's log has them."""
    return git.run(["var", "GIT_COMMITTER_IDENT"], env=identity).line


def _variables(config: GitConfig, role: str) -> dict[str, str]:
    found = {}
    for part in ("name", "email"):
        name = f"GIT_{role}_{part}".upper()
        found[name] = variable(name) or config.get(f"{role}.{part}") or config.get(f"user.{part}")
        if part == "email" and not found[name] and not config.is_on("user.useconfigonly"):
            found[name] = variable("EMAIL") or ""
    date = f"GIT_{role.upper()}_DATE"
    found[date] = variable(date) or ""
    return {name: value for name, value in found.items() if value.strip()}
