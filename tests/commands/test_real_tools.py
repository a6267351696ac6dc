"""The checks that `init` proposes, and other usual forms, against the real tools."""

import os
import shutil

import pytest

from devtools_mcp.cli.init.propose import propose_all
from devtools_mcp.editors import vscode
from tests.commands.projects import declare
from tests.editors.running import EVERY_EDITOR, init
from tests.support import CHECKOUT, REAL_HOME, call, missing, require, write
from tests.testing.projects import link_tree

pytestmark = pytest.mark.full

PYTHON = {
    "pyproject.toml": "[tool.ruff.format]\n[tool.mypy]\n[tool.pyright]\n",
    "my app/good.py": "x = 1\n",
    "my app/bad.py": 'import os\n\ncount: int = "one"\nprint( count )\n',
}
WEB = {
    "web/package.json": '{"devDependencies": {"typescript": "5"}}',
    "web/tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}',
    "web/eslint.config.js": 'module.exports = [{rules: {"no-unused-vars": "error", eqeqeq: "warn"}}];',
    "web/src/a.js": "const unused = 1;\nif (1 == 2) {}\n",
    "web/src/b.ts": "const a = { n: '1' };\nexport const b: { n: number } = a;\n",
}


def run(root, name, argv=None, path=""):
    proposal = propose_all(root)[name]
    declare(root, "checks.it", argv=argv or proposal.argv, directory=proposal.directory)
    reply = call(root, "run_check", name="it", path=path)
    assert reply.data.get("status") == "completed", reply.text
    return reply.data


def expect(data, *wanted):
    assert not data["passed"] and len(data["problems"]) == data["total"] == len(wanted), data
    for problem, (file, line, words) in zip(data["problems"], wanted, strict=True):
        assert (problem["file"], problem["line"], problem["count"]) == (file, line, 1)
        assert words in problem["message"]


def add_modules(folder):
    source = CHECKOUT / ".tools/checks/node_modules"
    if not source.is_dir():
        missing("ESLint, TypeScript and Pyright")
    shutil.copytree(source, folder / "node_modules", symlinks=True)


def test_ruff_and_mypy(python_root):
    root = write(python_root, PYTHON)
    for argv in (None, ["ruff", "check", "--fix", "--select=F", "--unfixable=F", "{path}"]):
        data = run(root, "ruff", argv)
        data["problems"] = [each for each in data["problems"] if "I001" not in each["message"]]
        expect(data | {"total": len(data["problems"])}, ("my app/bad.py", 1, "F401"))
    assert run(root, "ruff", path="my app/good.py")["passed"]
    assert [each["file"] for each in run(root, "ruff_format")["problems"]] == ["my app/bad.py"]
    for argv in (None, ["mypy", "--pretty", "--show-error-end", "--show-absolute-path", "{path}"]):
        expect(run(root, "mypy", argv), ("my app/bad.py", 3, "Incompatible types"))


def test_mypy_checks_what_the_projects_ci_does(python_root, view):
    files = {"lib/a.py": "x = 1\n", "examples/a.py": 'x: int = ""\n', "requirements.txt": "mypy"}
    write(python_root, {**files, ".github/workflows/ci.yml": "steps:\n  - run: mypy lib/"})
    assert run(python_root, "mypy")["passed"]


def test_flake8_leaves_the_environment_alone(root, view):
    source = CHECKOUT / ".tools/checks-flake8"
    link_tree(source.resolve() if source.is_dir() else missing("flake8"), root / ".venv")
    write(root, {".flake8": "[flake8]", "a.py": "import os\n", ".venv/theirs.py": "import os\n"})
    expect(run(root, "flake8", ["python", "-m", *propose_all(root)["flake8"].argv]), ("a.py", 1, "F401"))


BIOME_OVERRIDES = """{
  "formatter": { "indentStyle": "tab" },
  "overrides": [
    {
      "includes": ["**/*.{json,yml}"],
      "formatter": { "indentStyle": "space" }
    },
    { "includes": [".claude/**"], "formatter": { "indentWidth": 4 } },
    { "includes": ["**/*.css"], "formatter": { "indentWidth": 8 } }
  ]
}
"""


@pytest.mark.parametrize(
    "settings",
    ["{}\n", '{\n    "formatter": { "indentStyle": "space", "indentWidth": 4 }\n}\n', BIOME_OVERRIDES],
    ids=["tabs", "spaces", "overrides"],
)
def test_the_files_that_init_writes_pass_biome(root, view, settings):
    import yaml  # not installed on Windows

    source = CHECKOUT / ".tools/checks-biome/node_modules"
    link_tree(source if source.is_dir() else missing("Biome"), root / "node_modules")
    write(root, {"biome.json": settings, "package.json": "{}\n"})
    assert init(root, *EVERY_EDITOR, "--yes").code == 0
    result = call(root, "run_check", name="biome")
    assert result.data["passed"], result.text
    agent = (root / ".github/agents/devtools-review.agent.md").read_text()
    assert "devtools/read_document" in yaml.safe_load(agent.split("---")[1])["tools"]
    assert vscode.terminal_is_off(lambda _: agent)
    assert not vscode.terminal_is_off(lambda _: agent.replace("- devtools/read_document", "- execute"))


def test_pyright(python_root):
    add_modules(write(python_root, PYTHON | {"package.json": "{}"}))
    expect(run(python_root, "pyright"), ("my app/bad.py", 3, "(reportAssignmentType)"))


def test_eslint_and_tsc(root):
    add_modules(write(root, WEB) / "web")
    for path in ("", "web/src/a.js"):
        data = run(root, "eslint_web", path=path)
        expect(data, ("web/src/a.js", 1, "never used [no-unused-vars]"), ("web/src/a.js", 2, "warning: "))
    for argv in (None, ["tsc", "--noEmit", "--pretty"]):
        expect(run(root, "tsc_web", argv), ("web/src/b.ts", 2, "\nTypes of property 'n' are incompatible"))


def test_go_vet(root, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(require("go")) + os.pathsep + os.environ["PATH"])
    source = 'package a\n\nfunc F() int {\n\treturn 1\n\tprintln("x")\n\treturn 2\n}\n'
    write(root, {"api/go.mod": "module example.com/api\n\ngo 1.21\n", "api/a/a.go": source})
    expect(run(root, "vet_api"), ("api/a/a.go", 5, "unreachable code"))
    write(root, {"api/a/a.go": "package a\n\nvar X = missing\n"})
    expect(
        run(root, "vet_api", ["go", "vet", "{path}/..."], "api/a"), ("api/a/a.go", 3, "undefined: missing")
    )


def test_clippy(root, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(require("cargo")) + os.pathsep + os.environ["PATH"])
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(REAL_HOME / ".rustup")))
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["core"]\nresolver = "2"\n',
        "core/Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
        "core/src/lib.rs": "pub fn f(n: u8) -> bool {\n    return n == n;\n}\n",
    }
    data = run(write(root, files), "clippy")
    expect(
        data, ("core/src/lib.rs", 2, "error: equal expressions"), ("core/src/lib.rs", 2, "unneeded `return`")
    )
    write(root, {"core/src/lib.rs": 'pub fn f() -> u8 {\n    "a"\n}\n'})
    expect(run(root, "clippy"), ("core/src/lib.rs", 2, "expected `u8`, found `&str`"))
    assert not (root / "Cargo.lock").exists()
