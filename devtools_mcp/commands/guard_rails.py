"""Turns away an argv that cannot do what its caller hopes, and says what would.

These are against accidents, and promise nothing: a snippet gets past them. The sandbox is the boundary.
"""

import json
import os
import re
import shlex

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.text import shorten

_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh", "pwsh", "powershell", "cmd"}
_WRAPPERS = {"env", "busybox", "nice", "nohup", "time", "timeout", "xargs", "command"}
# An option, a variable, a duration, or an option's value such as KILL or {}.
_FOR_THE_WRAPPER = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?|[A-Z_]+|\{\}", re.DOTALL)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELL_OPTIONS_WITH_A_VALUE = ("-o", "+o", "-O", "+O", "--rcfile", "--init-file")
_COMMANDS_FOLLOW = re.compile(r"-[a-zA-Z]*[cs][a-zA-Z]*|--command(?:=.*)?|-Command|/[cC]|-|/dev/stdin")
_OPERATORS = {"|", "||", "&&", "&", ">", ">>", "<", "2>", "2>&1"}

_GIT_ALLOWED = ("restore", "mv", "rm", "apply", "revert", "rev-parse", "ls-files")
_GIT_TOOLS = {
    "show_changes": ("status", "diff"),
    "show_history": ("log", "show", "blame", "branch", "shortlog", "reflog", "rev-list", "cat-file", "tag"),
    "commit_changes": ("add", "commit", "stage"),
    "switch_branch": ("switch", "checkout"),
    "search_documents": ("grep",),
}
_GIT_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree")

_TEST_RUNNER = re.compile(
    r"(?:^| )(?:pytest|py\.test|vitest|jest|mocha|playwright test|-m unittest|manage\.py test|node --test"
    r"|(?:npm|pnpm|yarn|bun|go|cargo)(?: run)? test)(?: |$)"
)
_INSTALLER = re.compile(
    r"(?:^| )(?:(?:pip3?|p?npm) (?:install|uninstall|i|ci|add|remove)|uv (?:sync|add|remove|lock))(?: |$)"
)


def check(argv: list[str], offered: list[str]) -> None:
    """`offered` are the names of the server's tools."""
    words = _without_wrappers(argv)
    name = program_name(words[0])
    if name in _SHELLS:
        _check_shell(words)
    elif name == "git":
        _check_git(words, offered)
    elif name == "cd":
        raise DevtoolsError("invalid_arguments", "`cd` is no program.", "Pass the folder as `directory`.")
    elif _ASSIGNMENT.match(argv[0]):
        raise DevtoolsError("invalid_arguments", "No shell reads `NAME=value`.", "Pass variables as `env`.")


def advice(argv: list[str], offered: list[str]) -> list[str]:
    """Notes for an argv that runs, but is probably not the best way."""
    notes = []
    if operators := _OPERATORS.intersection(argv):
        notes.append(
            f"No shell reads argv, so `{min(operators)}` was passed on as an ordinary argument. "
            "Make one call for each program; read_job_output can search the output."
        )
    start = " ".join(program_name(word) for word in argv[:4])
    if "run_tests" in offered and _TEST_RUNNER.search(start):
        notes.append("run_tests is better for tests: it groups failures by cause, and can rerun only those.")
    if _INSTALLER.search(start):
        step = "Use install_packages." if "install_packages" in offered else "Ask a person."
        notes.append(f"What a program installs is never kept. {step}")
    return notes


def program_name(word: str) -> str:
    return os.path.basename(word).lower().removesuffix(".exe")


def as_argv(command: str) -> str:
    """A sentence on how to pass a command line."""
    try:
        words = shlex.split(command)
    except ValueError:
        words = []
    if words and not re.search(r"[|&;<>$`*\n]", command):
        return f"Pass argv={shorten(json.dumps(words), 600)}."
    return (
        "Make one call for each program, with one word an item. `directory` replaces cd, `env` sets "
        'variables and read_job_output searches the output. For more, use ["python", "-"] with `input`.'
    )


def _without_wrappers(argv: list[str]) -> list[str]:
    """From the program that `env` and its like would start."""
    if program_name(argv[0]) in _WRAPPERS:
        for position, word in enumerate(argv):
            if program_name(word) not in _WRAPPERS and not _FOR_THE_WRAPPER.fullmatch(word):
                return argv[position:]
    return argv


def _check_shell(words: list[str]) -> None:
    """A shell may run a script file, and nothing else."""
    rest = words[1:]
    while rest and rest[0].startswith(("-", "+")) and not _COMMANDS_FOLLOW.fullmatch(rest[0]):
        if rest[0] in ("--version", "--help"):
            return
        rest = rest[2:] if rest[0] in _SHELL_OPTIONS_WITH_A_VALUE else rest[1:]
    if rest and not _COMMANDS_FOLLOW.fullmatch(rest[0]):
        return
    raise DevtoolsError(
        "shell_refused",
        f"This tool is not a shell, so `{words[0][:100]}` may only run a script file.",
        as_argv(rest[1] if len(rest) > 1 else ""),
    )


def _check_git(words: list[str], offered: list[str]) -> None:
    rest = words[1:]
    while rest and rest[0].startswith("-") and rest[0] != "--version":
        rest = rest[2:] if rest[0] in _GIT_OPTIONS_WITH_A_VALUE else rest[1:]
    command = rest[0] if rest else ""
    if command == "revert" and not {"-n", "--no-commit"}.intersection(rest):
        message = "A commit made here would be thrown away."
        raise DevtoolsError("git_refused", message, "Use `git revert -n`, and apply its changes.")
    if command == "restore" and {"-p", "--patch"}.intersection(rest):
        raise DevtoolsError("git_refused", "`--patch` needs a terminal.", "Restore whole files.")
    if command in _GIT_ALLOWED or command == "--version":
        return
    tool = next((tool for tool, commands in _GIT_TOOLS.items() if command in commands), None)
    step = f"Use {tool}." if tool in offered else "No tool here does that: ask a person."
    if command in ("checkout", "reset", "stash"):
        step += " To take back a file's edits, use `git restore FILE`."
    allowed = ", ".join(_GIT_ALLOWED).replace("revert", "revert -n")
    raise DevtoolsError("git_refused", f"`git {command[:40]}` is not run here; only {allowed} are.", step)
