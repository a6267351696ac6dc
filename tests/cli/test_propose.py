import json

import pytest

from devtools_mcp.cli.init.propose import propose_all
from devtools_mcp.settings.schema import Settings
from tests.support import write


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({}, []),
        ({"pyproject.toml": '[tool.isort]\nprofile = "black"\n# ruff is not used'}, []),
        (
            {"pyproject.toml": "[tool.ruff.lint]\n[tool.ruff.format]\n[tool.pyright]"},
            ["ruff", "ruff_format", "pyright"],
        ),
        ({"pyproject.toml": 'dev = ["mypy>=1", "flake8-bugbear"]'}, ["mypy"]),
        ({"requirements-dev.txt": "Flake8==7\r\n".encode("utf-16")}, ["flake8"]),
        ({".pre-commit-config.yaml": "  - id: black\n  - id: ruff-check\n"}, ["ruff", "black"]),
        (
            {"package.json": '{"typescript": "5"}', "tsconfig.json": "{}", ".eslintrc.js": ""},
            ["eslint", "tsc"],
        ),
        ({"package.json": '{"devDependencies": {"oxlint": "1"}}'}, ["oxlint"]),
        ({"go.mod": "", "Cargo.toml": ""}, ["vet", "clippy"]),
    ],
)
def test_what_the_project_uses(root, files, names):
    assert list(propose_all(write(root, files))) == names


def test_mypy_keeps_to_the_files_that_its_settings_name(root):
    assert propose_all(write(root, {"mypy.ini": "[mypy]\n[other]\nfiles = x"}))["mypy"].argv == [
        "mypy",
        "{path}",
    ]
    assert propose_all(write(root, {"mypy.ini": "[mypy]\nfiles = src"}))["mypy"].argv == ["mypy"]


def test_packages_below_the_root(root):
    files = {"Cargo.toml": "", "crates/a/Cargo.toml": "", "node_modules/x/go.mod": "", "my api/go.mod": ""}
    write(root, files | {f"services/{'long' * 6}{number}/go.mod": "" for number in range(30)})
    found = propose_all(root)
    assert [(name, each.directory) for name, each in found.items()][:2] == [
        ("clippy", ""),
        ("vet_my_api", "my api"),
    ]
    assert Settings.model_validate({"checks": {name: each._asdict() for name, each in found.items()}})


@pytest.mark.parametrize(("bench", "targets"), [("", "--all-targets"), ("#![feature(test)]", "--tests")])
def test_clippy_leaves_out_benchmarks_that_need_nightly(root, bench, targets):
    assert targets in propose_all(write(root, {"Cargo.toml": "", "benches/a.rs": bench}))["clippy"].argv


@pytest.mark.parametrize(("given", "paths"), [("src test && tsc", ["src", "test"]), (".", ["{path}"])])
def test_prettier_keeps_to_the_folders_that_the_projects_script_checks(root, given, paths):
    manifest = {"scripts": {"lint": f"prettier -c {given}"}, "devDependencies": {"prettier": "3"}}
    write(root, {"package.json": json.dumps(manifest), ".prettierrc": "", "src/a": "", "test/a": ""})
    assert propose_all(root)["prettier"].argv[3:] == paths


@pytest.mark.parametrize(
    "files",
    [
        {".github/workflows/ci.yml": "steps:\n  - run: python -m mypy --strict h11/"},
        {".github/workflows/ci.yaml": "  - run: |\r\n    uv sync\r\n    uv run mypy --strict h11/\r\n"},
        {"tox.ini": "[testenv:mypy]\ndeps =\n    mypy\ncommands =\n    mypy --strict {posargs:h11/}"},
        {"Makefile": b"SOURCE = h11/\ntypes:\n\t@$(PYTHON) -m mypy --strict $(SOURCE)\n"},
        {"noxfile.py": 'def types(session):\n    session.run("mypy", "--strict", "h11/")'},
        {".pre-commit-config.yaml": "  - id: mypy\n    args: [--strict]\n    files: ^h11/\n"},
        {"scripts/check": "#!/bin/sh\n${PREFIX}mypy --strict h11/".encode("utf-16")},
    ],
    ids=["ci", "crlf", "tox", "make", "nox", "hooks", "utf-16"],
)
def test_a_check_is_the_projects_own_command(root, files):
    write(root, {"h11/a.py": "", "requirements.txt": "mypy", **files})
    assert propose_all(root)["mypy"].argv == ["mypy", "--strict", "h11/"]


@pytest.mark.parametrize("line", ["ruff check --fix src", "ruff check $FILES", "ruff check gone"])
def test_a_command_that_fixes_or_cannot_be_understood_is_not_taken(root, line):
    write(root, {"ruff.toml": "", "src/a.py": "", "tox.ini": f"commands = {line}"})
    assert propose_all(root)["ruff"].argv == [
        "ruff",
        "check",
        "--no-fix",
        "--output-format=concise",
        "{path}",
    ]


def test_flake8_leaves_out_the_environment_and_what_its_settings_do(root):
    write(root, {".flake8": "[flake8]\nextend-exclude = old,\n  built", ".venv/pyvenv.cfg": ""})
    assert propose_all(root)["flake8"].argv == ["flake8", "--extend-exclude=old,built,.venv", "{path}"]


def test_a_lint_script_with_another_program_is_run_as_it_is(root):
    manifest = {"scripts": {"lint": "xo", "typecheck": "tsd"}, "packageManager": "pnpm@10.0.0"}
    found = propose_all(write(root, {"package.json": json.dumps(manifest)}))
    assert [each.argv for each in found.values()] == [["pnpm", "run", "lint"], ["pnpm", "run", "typecheck"]]
