"""Which of the files that the sandbox hides a command may have missed, and on what evidence."""

import contextlib
import itertools
import os
import re
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.storage import read_small
from devtools_mcp.text import decode_plain
from devtools_mcp.workspace.git_index import tracked_among
from devtools_mcp.workspace.hidden import is_example, matcher
from devtools_mcp.workspace.listings import join
from devtools_mcp.workspace.paths import open_file
from devtools_mcp.workspace.scan import Scan
from devtools_mcp.workspace.walk import list_folder, walk_project

# How programs say that a file or a variable is not there.
MISSING = re.compile(
    r"(?i)no such file|ENOENT|KeyError|Undefined\w*Error|ImproperlyConfigured|NotFound|NotPresent"
    r"|(?:not|n't) (?:be )?(?:exist|found|find|set|defined|load|open|read)|(?:cannot|failed to|unable to) \w+"
    r"|missing|required|must (?:be|not be)|set the|is (?:undefined|unset|empty)|\bwhere None = "
)
_NODE_LACKS_ENV_FILE = re.compile(r"\bnode: \S*\.env\S*: not found")
_NO_VALUE = re.compile(r"\b(?:None|NoneType|undefined)\b")
_READS_A_VARIABLE = re.compile(r"(?i)\benviron\b|getenv|\benv(?:\.|\[|::var)")
_NAME = re.compile(r"\b[A-Z][A-Z0-9_]{1,63}\b")
_KEY = re.compile(r"(?m)^[ \t]*(?:export +)?([A-Za-z_]\w*) *[=:]")
_SOURCE_PATH = re.compile(r"(?<![\w./-])(\w[\w./-]{0,200}\.\w{1,4}):\d")
_SETUP_FILES = ("conftest.py", "tests/conftest.py", "pyproject.toml", "pytest.ini", "package.json")
_MAX_FILES = 50
_MAX_BYTES = 256 << 10


def worth_naming(scan: Scan) -> list[str]:
    """Not .npmrc: package managers get those of its settings that matter in a sandbox."""
    return [path for path in scan.hidden if os.path.basename(path) != ".npmrc"]


def is_env_file(path: str) -> bool:
    name = os.path.basename(path).lower()
    return name.startswith(".env") or name.endswith(".env")


def how_to_use_env(policy: Policy, scan: Scan, evidence: str) -> str:
    """Empty unless a .env is hidden, or there is only its example and it or a variable seems missed."""
    env_files = [path for path in scan.hidden if is_env_file(path)]
    example = _env_example(policy, env_files)
    step = "Pass the variables that it needs in `env`" + (f"; {example} lists them." if example else ".")
    if _NODE_LACKS_ENV_FILE.search(evidence):
        return f"{step} Run the script's own command without `--env-file`, which insists on the file."
    if env_files or (example and _names_a_key_of(policy, example, evidence)):
        return step
    return ""


def lacks_variables(policy: Policy, evidence: str) -> bool:
    return bool(missing_variables(policy, evidence) or _NODE_LACKS_ENV_FILE.search(evidence))


def _env_example(policy: Policy, env_files: list[str]) -> str:
    """A file such as .env.example, beside one of these or at the root. Empty if there is none."""
    is_hidden = matcher(policy.hide)
    for folder in dict.fromkeys([*map(os.path.dirname, env_files[:_MAX_FILES]), ""]):
        for name in sorted(list_folder(policy.root, folder).names):
            path = join(folder, name)
            if "env" in name and is_example(name) and not is_hidden(path):
                return path
    return ""


def _names_a_key_of(policy: Policy, example: str, evidence: str) -> bool:
    with contextlib.suppress(DevtoolsError), open_file(Path(policy.root), example, policy.hide) as file:
        keys = _KEY.findall(decode_plain(file.read(_MAX_BYTES)))
        return not set(keys).isdisjoint(_NAME.findall(evidence))
    return False


def tracked(root: str, scan: Scan) -> list[str]:
    """The hidden paths that every checkout has. With no repository, any could be one."""
    hidden = worth_naming(scan)
    files = {path: path for path in hidden}
    for folder in hidden[:_MAX_FILES]:
        for name, _, _ in itertools.islice(walk_project(os.path.join(root, folder)), _MAX_FILES):
            files[f"{folder}/{name}"] = folder
    in_git = tracked_among(root, files) if files else set()
    return hidden if in_git is None else sorted({files[path] for path in in_git})


def missing_variables(policy: Policy, evidence: str) -> list[str]:
    """The names that the failures speak of as having no value."""
    lines = [line[:1000] for line in evidence.split("\n")]
    names = []
    for index, line in enumerate(lines):
        gave_no_value = _READS_A_VARIABLE.search(line) and _NO_VALUE.search(
            " ".join(lines[index + 1 : index + 4])
        )
        if gave_no_value or MISSING.search(line):
            names += _NAME.findall(line)
        if line.strip().startswith("Field required"):  # pydantic names the setting on the line before
            names.append(lines[index - 1].strip().upper())
    return [name for name in dict.fromkeys(names) if name not in (*policy.env, "HOME", "PWD")]


def needed(policy: Policy, scan: Scan, evidence: str) -> str | None:
    """The secret file that would most likely mend these failures, if there is a sign that any would."""
    secret = [path for path in scan.hidden if path in scan.secret_files][:_MAX_FILES]
    complaints = "\n".join(line for line in evidence.split("\n") if MISSING.search(line[:1000]))
    if named := [path for path in secret if _is_named(os.path.basename(path), complaints)]:
        with_folder = [path for path in named if path in complaints]
        return max(with_folder, key=len) if with_folder else named[0]

    env_files = [path for path in secret if "env" in os.path.basename(path)]
    if not env_files:
        return None
    missing = set(missing_variables(policy, evidence))
    defining = [path for path in env_files if missing & _keys_in(policy.root, path)]
    setup = _setup_code(policy, evidence)
    loaded = [path for path in env_files if _is_named(os.path.basename(path), setup)]
    if not defining and _NO_VALUE.search(evidence):
        defining = [path for path in loaded if _is_for_tests(path)]
    return max(defining, key=lambda path: (path in loaded, _is_for_tests(path)), default=None)


def _is_named(name: str, text: str) -> bool:
    """`.env` is not named by `.env.test`, or by `process.env`."""
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}(?![\w-]|\.\w)", text))


def _is_for_tests(path: str) -> bool:
    return "test" in path.lower()


def _keys_in(root: str, path: str) -> set[str]:
    text = decode_plain(read_small(os.path.join(root, path), _MAX_BYTES) or b"")
    return {key.upper() for key in _KEY.findall(text)}


def _setup_code(policy: Policy, evidence: str) -> str:
    """The text of the files that could load a .env: those in the tracebacks, and the runners' settings."""
    in_tracebacks = list(dict.fromkeys(_SOURCE_PATH.findall(evidence)))[:10]
    settings = [name for name in list_folder(policy.root, "").names if name.startswith(("vite", "jest."))]
    texts = []
    for path in (*in_tracebacks, *_SETUP_FILES, *settings[:10]):
        with contextlib.suppress(DevtoolsError), open_file(Path(policy.root), path, policy.hide) as file:
            texts.append(decode_plain(file.read(_MAX_BYTES)))
    return "\n".join(texts)
