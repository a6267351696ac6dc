"""Poetry's, PDM's and Pipenv's files for one project, in the shapes that those programs write."""

import json

from tests.packages.registry import BUILD_SYSTEM

READERS = ["poetry", "pdm", "pipenv"]
MANIFEST = {"poetry": "pyproject.toml", "pdm": "pyproject.toml", "pipenv": "Pipfile"}
LOCK = {"poetry": "poetry.lock", "pdm": "pdm.lock", "pipenv": "Pipfile.lock"}
WINDOWS = "sys_platform == 'win32'"

_MANIFESTS = {
    "poetry": f"""# kept
[project]
name = "app"
version = "1.0"
dynamic = ["dependencies"]

[tool.poetry.dependencies]
python = "^3.9"
beta = "^1.0"
windows = {{ version = "*", platform = "win32" }}

[tool.poetry.group.docs]
optional = true

[tool.poetry.group.docs.dependencies]
raw = "~1.0 || ^3"

{BUILD_SYSTEM}""",
    "pdm": f"""# kept
[project]
name = "app"
version = "1.0"
dependencies = ["beta>=1", "windows; {WINDOWS}"]

[project.optional-dependencies]
docs = ["raw"]

{BUILD_SYSTEM}""",
    "pipenv": """# kept
[[source]]
url = "https://pypi.org/simple"
verify_ssl = true
name = "pypi"

[packages]
beta = ">=1"
windows = {version = "*", sys_platform = "== 'win32'"}

[dev-packages]
raw = "*"
""",
}
# As Pipenv itself gives it for that text.
_PIPFILE_HASH = "956cad92efcffb3f6b84d86d61556179e2247ec10b8d09999f77d8bc89459bb8"
_NEEDS = {"beta": ["gamma"], "gamma": [], "raw": ["gamma"], "windows": []}


def files_of(manager, registry):
    """It needs beta, which needs gamma. `raw` has no wheel and is optional. All are locked at 1.0.0."""
    registry.publish_source("raw", "1.0.0", {}, needs=["gamma"])
    registry.publish_wheel("windows", "1.0.0")
    return files_with(manager, {name: hash_of(registry, name) for name in _NEEDS})


def files_with(manager, hashes):
    lock = _pipenv_lock(hashes) if manager == "pipenv" else _toml_lock(manager, hashes)
    return {MANIFEST[manager]: _MANIFESTS[manager], LOCK[manager]: lock, "src/app.py": ""}


def hash_of(registry, name):
    return "sha256:" + registry.pages[f"/simple/{name}/"]["files"][0]["hashes"]["sha256"]


def _toml_lock(manager, hashes):
    text = ""
    for name, needs in _NEEDS.items():
        text += f'[[package]]\nname = "{name}"\nversion = "1.0.0"\nfiles = [{{hash = "{hashes[name]}"}}]\n'
        if manager == "pdm":
            text += f"dependencies = {json.dumps(needs)}\n"
        else:
            text += "[package.dependencies]\n" + "".join(f'{each} = "*"\n' for each in needs)
    return text


def _pipenv_lock(hashes):
    entries = {name: {"hashes": [digest], "version": "==1.0.0"} for name, digest in hashes.items()}
    entries["windows"]["markers"] = WINDOWS
    develop = {"raw": entries.pop("raw"), "gamma": entries["gamma"]}
    lock = {"_meta": {"hash": {"sha256": _PIPFILE_HASH}}, "default": entries, "develop": develop}
    return json.dumps(lock, indent=4)
