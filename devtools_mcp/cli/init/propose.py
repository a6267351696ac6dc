"""Proposes `[checks]` from the tools that a project uses, called as it calls them.

Reads files and runs nothing.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from devtools_mcp.cli.init.own_arguments import own_arguments, with_own_arguments
from devtools_mcp.cli.init.own_commands import own_commands
from devtools_mcp.settings.schema import MAX_NAMED
from devtools_mcp.toolchains.node_managers import chosen_manager
from devtools_mcp.toolchains.package_json import manifest_of
from devtools_mcp.toolchains.toolchain import table_at, text_of, toml_of, upward
from devtools_mcp.workspace.skip_lists import is_skipped_for_checks
from devtools_mcp.workspace.walk import walk_shallow

_DEPTH = 2  # finds `web` and `packages/web`
_MAX_FOLDERS = 1000
_RUFF_FILES = ("ruff.toml", ".ruff.toml")
_MYPY_TARGETS = ("files", "packages", "modules")
# For each check: how the project would call its tool, and how we do.
_CALLS = {
    "ruff": (("ruff", "check"), ["ruff", "check", "--no-fix", "--output-format=concise"]),
    "ruff_format": (("ruff", "format"), ["ruff", "format", "--check"]),
    "flake8": (("flake8",), ["flake8"]),
    "black": (("black",), ["black", "--check"]),
    "mypy": (("mypy",), ["mypy"]),
    "pyright": (("pyright",), ["pyright"]),
    "pylint": (("pylint",), ["pylint"]),
    "eslint": (("eslint",), ["eslint"]),
    "oxlint": (("oxlint",), ["oxlint", "--format=unix"]),
    "prettier": (("prettier",), ["prettier", "--check", "--ignore-unknown"]),
    "tsc": (("tsc",), ["tsc", "--noEmit", "--pretty", "false"]),
}
_RUN_WITHOUT_SETTINGS = ("ruff", "flake8")
# A script with one of these changes files, or calls other scripts that might.
_MAY_FIX = frozenset({"--fix", "--write", "npm", "pnpm", "yarn", "run-s", "run-p", "npm-run-all", "turbo"})

Found = Iterator[tuple[str, list[str]]]  # a tool's name and its argv


class Proposal(NamedTuple):
    argv: list[str]
    directory: str


def propose_all(root: Path) -> dict[str, Proposal]:
    """The root's checks, and those of packages below it that no check further up covers."""
    proposals: dict[str, Proposal] = {}
    covered: list[tuple[str, Path]] = []
    for folder in _folders(root):
        directory = "/".join(folder.relative_to(root).parts)
        for tool, argv in _checks_in(folder, root).items():
            is_covered = any(tool == other and folder.is_relative_to(top) for other, top in covered)
            if is_covered and tool != "vet":  # `go vet ./...` stops at a nested module
                continue
            covered.append((tool, folder))
            suffix = re.sub(r"[^A-Za-z0-9]+", "_", folder.name) if directory else ""
            name = f"{tool}_{suffix}"[:32].rstrip("_")
            if name not in proposals and len(proposals) < MAX_NAMED:
                proposals[name] = Proposal(argv, directory)
    return proposals


def _folders(root: Path) -> list[Path]:
    def skip(name: str) -> bool:
        return is_skipped_for_checks(name) or not name.isprintable()

    listings = walk_shallow(root, skip, max_folders=_MAX_FOLDERS, max_depth=_DEPTH)
    return [root / listing.path for listing in listings]


def _checks_in(folder: Path, root: Path) -> dict[str, list[str]]:
    checks = dict([*_python(folder), *_javascript(folder, root), *_compiled(folder)])
    commands = own_commands(folder)
    for tool, (called, argv) in _CALLS.items():
        if (arguments := own_arguments(folder, commands, called)) is None:
            continue
        usual = checks.get(tool, _with_path(tool))
        if arguments:
            checks[tool] = with_own_arguments(folder, argv, arguments, takes_path="{path}" in usual)
        elif tool in checks or called[0] in _RUN_WITHOUT_SETTINGS:
            checks[tool] = usual
    if checks.get("flake8", [])[-1:] == ["{path}"]:
        checks["flake8"][-1:-1] = _flake8_exclusions(folder)
    return checks | dict(_other_scripts(folder, root, checks))


def _with_path(tool: str) -> list[str]:
    _, argv = _CALLS[tool]
    return [*argv, "{path}"]


def _flake8_exclusions(folder: Path) -> list[str]:
    """flake8 does not know an environment from the project's code. The option replaces the setting."""
    settings = _texts(folder, ".flake8", "setup.cfg", "tox.ini")
    environments = sorted(file.parent.name for file in folder.glob("*/pyvenv.cfg"))
    if all(re.search(rf"(?<![\w.]){re.escape(name)}\b", settings) for name in environments):
        return []
    setting = re.search(r"(?m)^extend[-_]exclude *=(.*(?:\n[ \t]+.*)*)", settings)
    listed = re.findall(r"[^\s,]+", re.sub(r"#.*", "", setting[1])) if setting else []
    return [f"--extend-exclude={','.join([*listed, *environments])}"]


def _other_scripts(folder: Path, root: Path, checks: dict[str, list[str]]) -> Found:
    """A package's script for linting or types, where it calls a program that we do not know."""
    scripts = table_at(manifest_of(folder), "scripts")
    programs = {argv[0] for argv in checks.values()}
    for name in ("lint", "typecheck", "type-check", "check-types"):
        words = str(scripts.get(name, "")).split()
        is_covered = not programs.isdisjoint(words)
        if words and not is_covered and _MAY_FIX.isdisjoint(words):
            manager = chosen_manager(upward(folder, root)).name
            yield "lint" if name == "lint" else "types", [manager, "run", name]


def _python(folder: Path) -> Found:
    pyproject = text_of(folder / "pyproject.toml")
    tools = table_at(toml_of(pyproject), "tool")
    ini = _texts(folder, "setup.cfg", "tox.ini")
    hooks = text_of(folder / ".pre-commit-config.yaml")
    dependencies = "\n".join([pyproject, ini, _texts(folder, "*requirements*.txt")])

    def uses(tool: str, *files: str) -> bool:
        has_section = tool in tools or re.search(rf"(?m)^[ \t]*\[(?:tool[.:])?{tool}[].]", ini)
        is_hook = re.search(rf"(?m)^[ \t-]*id: *{tool}(?:-check)?\s*$", hooks)
        is_dependency = re.search(rf"""(?mi)(?:^[ \t]*|["']){tool} *(?:["'=<>~\[]|$)""", dependencies)
        # "black" is also the name of a style in isort's settings.
        return bool(has_section or is_hook or (is_dependency and tool != "black") or _has(folder, *files))

    if uses("ruff", *_RUFF_FILES):
        yield "ruff", _with_path("ruff")
        configs = [table_at(tools, "ruff"), *(toml_of(text_of(folder / name)) for name in _RUFF_FILES)]
        if "ruff-format" in hooks or any("format" in config for config in configs):
            yield "ruff_format", _with_path("ruff_format")
    if uses("flake8", ".flake8"):
        yield "flake8", _with_path("flake8")
    if uses("black"):
        yield "black", _with_path("black")
    if uses("mypy", "mypy.ini", ".mypy.ini"):
        yield "mypy", ["mypy"] if _mypy_names_its_files(folder, tools) else _with_path("mypy")
    if uses("basedpyright"):
        yield "pyright", ["basedpyright"]
    elif uses("pyright", "pyrightconfig.json"):
        yield "pyright", ["pyright"]  # a path would override its `include`


def _mypy_names_its_files(folder: Path, tools: dict[str, Any]) -> bool:
    if "mypy" in tools:
        return any(key in table_at(tools, "mypy") for key in _MYPY_TARGETS)
    ini = _texts(folder, "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini")
    section = re.search(r"(?ms)^\[mypy\](.*?)(?=^\[|\Z)", ini)
    keys = re.findall(r"(?m)^(\w+) *[=:]", section[1]) if section else []
    return any(key in keys for key in _MYPY_TARGETS)


def _javascript(folder: Path, root: Path) -> Found:
    manifest = text_of(folder / "package.json")
    if not manifest:
        return
    declared = manifest + text_of(root / "package.json")
    if _has(folder, "eslint.config.*", ".eslintrc*") or '"eslintConfig"' in manifest:
        yield "eslint", _with_path("eslint")
    if '"oxlint"' in manifest:
        yield "oxlint", _with_path("oxlint")
    if _has(folder, "biome.json", "biome.jsonc"):
        # `check` also holds the files to Biome's format, which a project that only lints may not follow.
        only_lints = "biome lint" in manifest and not re.search(r"biome (?:check|ci|format)", manifest)
        yield "biome", ["biome", "lint" if only_lints else "check", "--reporter=github", "{path}"]
    if '"prettier"' in declared and _has(folder, ".prettierrc*", "prettier.config.*"):
        yield "prettier", _with_path("prettier")
    config = text_of(folder / "tsconfig.json")
    if '"typescript"' in declared and config:
        program = "vue-tsc" if '"vue-tsc"' in declared else "tsc"
        # A tsconfig.json that only refers to others checks nothing without --build.
        mode = "--build" if '"references"' in config else "--noEmit"
        yield "tsc", [program, mode, "--pretty", "false"]


def _compiled(folder: Path) -> Found:
    if _has(folder, "go.mod"):
        yield "vet", ["go", "vet", "./..."]
    if _has(folder, "Cargo.toml"):
        needs_nightly = any("#![feature(" in text_of(file) for file in folder.glob("benches/*.rs"))
        yield "clippy", ["cargo", "clippy", "--workspace", "--tests" if needs_nightly else "--all-targets"]


def _texts(folder: Path, *patterns: str) -> str:
    files = [file for pattern in patterns for file in folder.glob(pattern)]
    return "\n".join(text_of(file) for file in files)


def _has(folder: Path, *patterns: str) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in patterns)
