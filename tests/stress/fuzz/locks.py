"""Lock files, manifests and requirements give packages that can be accepted, or a named refusal."""

import contextlib

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages import detect
from devtools_mcp.packages.accepted import key_of
from devtools_mcp.packages.managers import node_project, node_settings, uv_files
from devtools_mcp.packages.managers.registry import MANAGERS
from devtools_mcp.packages.originals import Originals
from devtools_mcp.packages.registries import Registries
from tests.packages.locks import READERS, files_with
from tests.stress.fuzz.projects import as_files, project_of

QUICK_INPUTS = 40
URL = "https://registry.example"
PYPROJECT = """[project]
name = "app"
dynamic = ["version"]
dependencies = ["a>=1"]
optional-dependencies = { x = ["b", "app[y]"], y = ["c"] }
[build-system]
requires = ["hatchling"]
"""
UV_SETTINGS = f"""[tool.uv]
workspace = {{ members = ["lib"], exclude = ["old"] }}
sources = {{ lib = {{ path = "lib" }} }}
index = [{{ url = "{URL}" }}]
"""
UV_LOCK = f"""[[package]]
name = "a"
version = "1.0"
source = {{ registry = "{URL}" }}
sdist = {{ url = "{URL}/a.tar.gz", hash = "sha256:0" }}
wheels = [{{ url = "{URL}/a.whl" }}]
[[package]]
name = "app"
source = {{ editable = "." }}
"""
PNPM_LOCK = f"""importers:
  .:
    dependencies:
      lib: {{version: "link:lib"}}
packages:
  "@s/a@1.0.0(b@2)":
    resolution: {{integrity: sha512-0, tarball: "{URL}/@s/a/-/a-1.0.0.tgz"}}
"""
NPM_ENTRY = {"version": "1.0.0", "resolved": f"{URL}/a/-/a-1.0.0.tgz", "integrity": "sha512-0"}
NPM_LINK = {"link": True, "resolved": "lib"}
ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
HASHES = dict.fromkeys(["beta", "gamma", "raw", "windows"], "sha256:" + "0" * 64)
SEEDS = [
    as_files(files)
    for files in (
        {"pyproject.toml": PYPROJECT + UV_SETTINGS, "lib/pyproject.toml": PYPROJECT},
        {"uv.lock": UV_LOCK},
        {"requirements.txt": "-e .[x]\n", "pyproject.toml": PYPROJECT},
        {
            "requirements.txt": f'a==1 \\\n --hash=sha256:0 # why\n-r more.txt\n-c more.txt\n-i "{URL}"\n',
            "more.txt": 'b[x]>=1,<2; python_version < "4"\n--pre\n',
        },
        {"package-lock.json": {"packages": {"node_modules/a": NPM_ENTRY, "node_modules/lib": NPM_LINK}}},
        {"package-lock.json": {"dependencies": {"a": {**NPM_ENTRY, "dependencies": {"b": NPM_ENTRY}}}}},
        {"package.json": {"workspaces": ["**", "!old"]}, "lib/package.json": {}, ".npmrc": f"registry={URL}"},
        {"pnpm-lock.yaml": PNPM_LOCK},
        {
            "pnpm-lock.yaml": "",
            "pnpm-workspace.yaml": 'packages: ["lib"]\npatchedDependencies:\n  a: "a.patch"\n',
            "package.json": {"packageManager": "pnpm@10.0.0", "pnpm": {"patchedDependencies": {}}},
        },
        *(files_with(manager, HASHES) for manager in READERS),
        # These once raised another exception, or never ended.
        *(
            {"requirements.txt": "-e .[x]", "pyproject.toml": f'[project]\nname = "a"\n{line}'}
            for line in ("dynamic = 1", "dependencies = 1", "optional-dependencies = { x = 1 }")
        ),
        {"requirements.txt": "-e .", "pyproject.toml": "project.name = 1"},
        *({"pyproject.toml": text} for text in ("project = 1", "tool = 1", "tool.uv = 1")),
        {"pyproject.toml": "a = " + "[" * 150 + "]" * 150},
        *({"pnpm-lock.yaml": f"a: {value}"} for value in ("!!bool x", "!!timestamp x", "!!int ''")),
        {"pnpm-lock.yaml": "packages: {a@1: {resolution: {integrity: !!binary YQ==}}}"},
        {"pnpm-lock.yaml": ALIASES + "importers: {.: {dependencies: {a: {version: *a40}}}}"},
        {"package.json": {"workspaces": ["**/" * 1200 + "x"]}, "lib/package.json": {}},
    )
]
WORDS = [
    *b"[ ] { } ( ) , : = . \" ' \\ # @ / .. ** &a *a <<: ? \0 \xff \xef\xbb\xbf \\u0000 2001-13-01".split(
        b" "
    ),
    *(b"\n", b"\r\n", b"\n-r ", b"\n-e ./", b"!!int ", b"!!bool ", b"!!timestamp ", b"!!set ", b"[" * 600),
]


def check(data):
    with project_of(data, SEEDS) as root:
        originals = Originals(root, "", hide=[])
        for manager in MANAGERS.values():
            with contextlib.suppress(DevtoolsError):
                for package in sorted(manager.held(originals)):
                    assert all(isinstance(part, str) for part in (*package[:4], *package.hashes))
                    assert key_of(package)
        for read in (detect_managers, read_for_uv, read_for_node):
            with contextlib.suppress(DevtoolsError):
                read(originals)


def detect_managers(originals):
    for folder in ("", "lib"):
        assert all(
            found.top.is_relative_to(originals.root) for found in detect.managers_at(originals.root, folder)
        )


def read_for_uv(originals):
    uv_files.check_lock(uv_files.parse_lock(originals.text("uv.lock")), Registries(URL))
    for folder, is_member in uv_files.projects_of(originals).items():
        uv_files.harmless_copy(originals, folder, is_member, Registries(URL))


def read_for_node(originals):
    assert set(node_project.members_of(originals)) <= {"", "lib"}
    node_settings.npmrc(originals, Registries(URL))
    for name in ("npm", "pnpm"):
        node_project.check_sources(MANAGERS[name].held(originals), Registries(URL), "The lock file")
