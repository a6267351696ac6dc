"""What is hidden, judged by name alone, in any letter case and Unicode form."""

import functools
import re
import unicodedata
from collections.abc import Callable, Sequence

from devtools_mcp.workspace.globs import Rules, with_plain_brackets

_SECRET_FILE = re.compile(
    r"""\.env(?:rc|[._-].*|~)? | .+\.env
    | .+\.(?:pem|key|p8|p12|pfx|pkcs12|jks|keystore|ppk|kdbx|keytab|tfstate|tfstate\.backup)
    | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^.]*)?
    | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf | \.git-credentials | \.htpasswd | \.dockercfg
    | \.s3cfg | \.boto | \.vault-token | \.dev\.vars | kubeconfig | terraform\.tfvars
    | \.?credentials(?:\.(?:json|toml|ya?ml|ini))? | \.secrets | \.?secrets\.(?:json|toml|ya?ml)
    | \.[\w-]*secret[_-]?key | client_secret.*\.json | service[_-]?account.*\.json""",
    re.VERBOSE | re.DOTALL,
)
_EXAMPLE = re.compile(r"(?:^|[._-])(?:examples?|samples?|template|tmpl|tpl|dist|defaults|schema)(?:[._-]|$)")
_NEVER_EXAMPLES = (".pem", ".key", ".p12", ".pfx", ".jks", ".local")  # `example.com.key`
_SOURCE = (".py", ".js", ".mjs", ".cjs", ".ts", ".md")  # `.env.d.ts` and the like
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure", ".secrets"})
_HIDDEN_FOLDERS = SECRET_FOLDERS | {".git"}
# What editors and people add to the name of a copy.
_BACKUP_MARKS = re.compile(
    r"^[#]|^\.(?=.+\.sw[op]$)|(?:[~#]|\.(?:bak|backup|old|orig|save|sw[op])| copy(?: \d+)?)$"
)
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")  # HFS+ skips these in a name


def fold(name: str) -> str:
    """One spelling for all the names that macOS or Windows would take as the same."""
    if name.isascii():
        return name.lower()
    normalised = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name))
    return unicodedata.normalize("NFKC", normalised.casefold())  # casefold can undo the first pass


def is_example(name: str) -> bool:
    folded = fold(name)
    return bool(_EXAMPLE.search(folded)) and not folded.endswith(_NEVER_EXAMPLES)


@functools.lru_cache(maxsize=1 << 15)  # a search asks about every name in the project
def is_secret_file(name: str) -> bool:
    folded = fold(name)
    if folded.endswith(_SOURCE) or is_example(name):
        return False
    return bool(_SECRET_FILE.fullmatch(folded) or _SECRET_FILE.fullmatch(_BACKUP_MARKS.sub("", folded)))


@functools.lru_cache(maxsize=1 << 15)
def is_hidden_file(name: str) -> bool:
    """Hidden in every project. A worktree's `.git` is a file."""
    return is_secret_file(name) or is_hidden_folder(name)


@functools.lru_cache(maxsize=1 << 15)
def is_hidden_folder(name: str) -> bool:
    return fold(name) in _HIDDEN_FOLDERS


def reason(path: str, is_folder: bool, hide: Sequence[str] = ()) -> str:
    """Why a relative path is hidden, or "" if it is not."""
    names = [fold(name) for name in path.split("/")]
    if ".git" in names:
        return "it is git's own data"
    if SECRET_FOLDERS.intersection(names) or (not is_folder and is_secret_file(path.rpartition("/")[2])):
        return "files of this name hold secrets"
    if hide and matcher(hide)(path + "/" if is_folder else path):
        return "`[files] hide` names it"
    return ""


def matcher(patterns: Sequence[str], *, grants: bool = False) -> Callable[[str], bool]:
    """A test for relative paths (a folder's ends in `/`) against patterns in .gitignore's syntax.

    `app/[slug]` also names the folder that is called so, unless the pattern `grants` something.
    """
    if not patterns:
        return lambda path: False
    covers = rules(tuple(patterns), grants).covers

    def matches(path: str) -> bool:
        if path in ("", "/"):
            return False
        return covers(fold(path).rstrip("/"), path.endswith("/"))

    return matches


@functools.lru_cache(maxsize=32)
def rules(patterns: tuple[str, ...], grants: bool = False) -> Rules:
    """The patterns as rules for paths that have been through `fold`."""
    lines: list[str] = []
    has_later_exception = False
    for pattern in map(_tidy, reversed(patterns)):
        lines.append(pattern)
        if pattern.startswith("!"):
            has_later_exception = True
        if pattern.endswith("/**") and not has_later_exception:  # all in the folder, so the folder too
            lines.append("/" + pattern.removeprefix("/").removesuffix("**"))
    if not grants:
        lines = [each for line in lines for each in _readings(line)]
    return Rules(reversed(lines))


def _readings(pattern: str) -> list[str]:
    return [pattern] if pattern.startswith("!") else with_plain_brackets(pattern)


def _tidy(pattern: str) -> str:
    pattern = fold(pattern).strip().replace("\\", "/")
    pattern = re.sub(r"^(!?)\./", r"\1/", pattern)
    return "\\" + pattern if pattern.startswith("#") else pattern  # here `#` starts no comment
