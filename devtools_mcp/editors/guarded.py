"""The files that a host's own tools are kept from, in .gitignore's syntax."""

import re
from collections.abc import Iterable

from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.workspace import protected
from devtools_mcp.workspace.hidden import SECRET_FOLDERS

# The names of workspace/hidden.py, as far as plain globs go. `.env.example` stays readable.
SECRET_FILES = (
    ".env", "*.env", ".envrc", ".env.local", ".env.*.local", ".env.dev*", ".env.test", ".env.testing",
    ".env.prod*", ".env.stag*", ".dev.vars", "*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks",
    "*.keystore", "*.tfstate", "terraform.tfvars", "id_rsa", "id_ecdsa", "id_ed25519", ".netrc", ".npmrc",
    ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", "kubeconfig", "credentials.json", "secrets.json",
    "secrets.toml", "secrets.yaml", "secrets.yml", "client_secret*.json", "service?account*.json",
    "serviceAccount*.json",
    *(f"{folder}/**" for folder in sorted(SECRET_FOLDERS)),
)  # fmt: skip

# Of the paths that a person approves, these can switch the terminal back on, so no agent edits them.
_HOST_SETTINGS = (
    ".mcp.json", ".claude/**", ".codex/**", ".cursor/**", ".gemini/**", ".vscode/**", ".zed/**",
    ".github/agents/**", ".github/hooks/**",
)  # fmt: skip

# Both lists start with devtools.toml: where there is no install record, a rule that names us marks where
# our rules begin. Every host lets a denial win over a question.
NEVER_EDITED = (
    SETTINGS_FILE,
    *_HOST_SETTINGS,
    ".git",  # a file in a linked worktree, where it says which folder git takes its hooks from
    *(glob for glob in protected.as_globs(protected.NEVER) if glob != SETTINGS_FILE),
)
ASKED_ABOUT = (
    SETTINGS_FILE,
    *(glob for glob in protected.as_globs(protected.NEEDS_APPROVAL) if glob not in NEVER_EDITED),
)

# Not re.escape, which also escapes characters that other regex engines refuse to see escaped.
_NEEDS_ESCAPE = ".^$+(){}[]|"


def anywhere(pattern: str) -> str:
    """As a glob that matches at any depth."""
    return pattern if pattern.startswith("**/") else f"**/{pattern}"


def hidden_globs(hide: Iterable[str]) -> list[str]:
    """`[files] hide` as globs. An exception to it is dropped, which only hides more."""
    globs = []
    for written in hide:
        pattern = written.strip().replace("\\", "/").removeprefix("./").strip("/")
        if not pattern or pattern.startswith("!"):
            continue
        globs.append(pattern)
        if not pattern.endswith("**"):  # it may name a folder
            globs.append(f"{pattern}/**")
    return globs


def as_regex(pattern: str, barred: str = "") -> str:
    """A glob as an unanchored regex for the end of a path. Wildcards match no `barred` character."""
    in_name = rf"[^\\/{barred}]"
    translations = {"**": rf"[^\n{barred}]*", "*": f"{in_name}*", "?": in_name, "/": r"[\\/]+"}
    glob = pattern.removeprefix("**/").replace("/**/", "/**")
    regex = ""
    for part in re.findall(r"\*\*|.", glob):
        if part in translations:
            regex += translations[part]
        elif part in _NEEDS_ESCAPE:
            regex += "\\" + part
        else:
            regex += part
    return regex
