"""Points a failed Django run to the settings module that the project has for its tests."""

import contextlib
import re
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.testing.verdict import SuiteRun
from devtools_mcp.text import decode_plain
from devtools_mcp.workspace.paths import open_file

_VARIABLE = "DJANGO_SETTINGS_MODULE"
_FILES = (
    "settings/test*.py",
    "settings_test*.py",
    "test*_settings.py",
    "test*/settings.py",
    "settings/ci.py",
)
# A file with such a name may also hold the tests of the settings.
_IS_SETTINGS = re.compile(r"(?m)^(?:from \S+ import \*|(?:INSTALLED_APPS|DATABASES|SECRET_KEY)\b)")
_MAX_BYTES = 256 << 10


def notes(policy: Policy, run: SuiteRun, evidence: str) -> list[str]:
    is_unset = "settings are not configured" in evidence
    is_chosen = _VARIABLE in policy.env or any(word.startswith("--settings") for word in run.selection.args)
    if is_chosen or not (is_unset or run.suite.runner == "django"):
        return []
    folder = Path(policy.root, run.suite.directory)
    module = _module_for_tests(policy, folder)
    if module and module not in _text(policy, folder / "manage.py"):
        return [f'The project has settings for tests. To use them: env={{"{_VARIABLE}": "{module}"}}.']
    if is_unset:
        return [f'Name the settings module: env={{"{_VARIABLE}": "{module or "PACKAGE.settings"}"}}.']
    return []


def _module_for_tests(policy: Policy, folder: Path) -> str:
    for pattern in _FILES:
        for file in sorted([*folder.glob(pattern), *folder.glob(f"*/{pattern}")]):
            parts = file.relative_to(folder).with_suffix("").parts
            if all(part.isidentifier() for part in parts) and _IS_SETTINGS.search(_text(policy, file)):
                return ".".join(parts)
    return ""


def _text(policy: Policy, path: Path) -> str:
    root = Path(policy.root)
    relative = path.relative_to(root).as_posix()
    with contextlib.suppress(DevtoolsError), open_file(root, relative, policy.hide) as file:
        return decode_plain(file.read(_MAX_BYTES))
    return ""
