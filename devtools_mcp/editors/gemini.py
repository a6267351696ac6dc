"""Gemini CLI. Its search cannot be kept off secret files, so every profile has the server's file tools."""

import json
from pathlib import Path

from devtools_mcp.editors import guarded
from devtools_mcp.editors.editor import MCP_SERVERS, Reader, Setup
from devtools_mcp.editors.files.document import Keys, listed
from devtools_mcp.editors.files.entries import MARK, File, OwnFile, SharedFile, defaults, items
from devtools_mcp.editors.files.forms import BOM, TRAILING_COMMAS, UTF_16, FormsByFile
from devtools_mcp.editors.launch_line import SERVER

NAME = "gemini"
TITLE = "Gemini CLI"
PROGRAMS: tuple[str, ...] = ("gemini",)
MARKERS: tuple[str, ...] = (".gemini", "GEMINI.md")
SERVER_FILE = ".gemini/settings.json"
SERVER_KEYS: Keys = MCP_SERVERS
_POLICY = ".gemini/devtools-policy.toml"  # not devtools.toml, which would make .gemini a project root
CANNOT_READ: FormsByFile = dict.fromkeys((SERVER_FILE, _POLICY), (TRAILING_COMMAS, BOM, UTF_16))
NEXT = "start `gemini` in the project's top folder and trust it. In a subfolder it reads none of this."

_SHELL = "run_shell_command"
_READING = ["read_file", "read_many_files", "glob", "grep_search"]
_LIST = "list_directory"  # Gemini's own stays, as a rule against it would hide the server's as well
_EDITING = ["write_file", "replace"]
_PATTERN_LENGTH = 1000
_PRIORITIES = {"allow": 500, "ask_user": 700, "deny": 900}  # the higher one wins


def files(setup: Setup) -> list[File]:
    entries = setup.server(SERVER_KEYS)
    # Gemini withholds variables with secret-looking names unless they are named.
    passed_on = {name: "${" + name + "}" for name in setup.variables}
    entries += defaults((*SERVER_KEYS, "env"), passed_on)
    # Setting policyPaths drops the user's own policies unless their folder is listed too.
    entries += items(("policyPaths",), [_POLICY, "~/.gemini/policies"])
    return [SharedFile(SERVER_FILE, entries, SERVER_KEYS), OwnFile(_POLICY, _policy(setup))]


def user_file() -> Path | None:
    return None


def terminal_is_off(read: Reader) -> bool:
    for rule in listed(read(_POLICY), "rule"):
        if isinstance(rule, dict) and rule.get("decision") == "deny" and _SHELL in listed(rule, "toolName"):
            return _POLICY in listed(read(SERVER_FILE), "policyPaths")
    return False


def _policy(setup: Setup) -> str:
    profile = setup.profile
    builtin_off = [_SHELL, "web_fetch", "google_web_search", "browser_agent", *_READING]
    if not profile.edits:
        builtin_off += _EDITING
    allowed = [tool for tool in profile.safe_tools(our_files=True) if tool != _LIST]
    refused = [_LIST, *profile.refused_tools(our_files=True)]
    rules = [
        _rule("deny", builtin_off),
        _rule("allow", allowed, mcpName=SERVER),
        _rule("deny", refused, mcpName=SERVER),
    ]
    if profile.edits:
        why = "Only a person edits secret files, the agent's own settings, .git and installed packages."
        for pattern in _path_patterns([*guarded.NEVER_EDITED, *setup.unreadable]):
            rules.append(_rule("deny", _EDITING, argsPattern=pattern, denyMessage=why))
        for pattern in _path_patterns(list(guarded.ASKED_ABOUT)):
            rules.append(_rule("ask_user", _EDITING, argsPattern=pattern))
    heading = f"# {MARK}\n# Profile {profile.name}: {profile.summary}\n"
    return "\n".join([heading, *rules])


def _path_patterns(globs: list[str]) -> list[str]:
    """Patterns for a call's arguments, as JSON, that name one of these files.

    There are several, because Gemini skips a rule whose pattern is long or repeats a group.
    """
    groups: list[str] = []
    for glob in globs:
        name = guarded.as_regex(glob, barred='"')
        if groups and len(groups[-1] + name) < _PATTERN_LENGTH:
            groups[-1] += f"|{name}"
        else:
            groups.append(name)
    return [rf'(?i)"file_path":"(?:|[^"]*[\\/])(?:{names})[\\/.]*"' for names in groups]


def _rule(decision: str, tools: list[str], **more: str) -> str:
    fields = {"toolName": tools, **more, "decision": decision, "priority": _PRIORITIES[decision]}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items()]
    return "".join(["[[rule]]\n", *lines])
