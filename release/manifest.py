"""manifest.json: what a host shows of the bundle, what its form asks, and how the server starts."""

import tomllib
from typing import Any

from devtools_mcp import __version__
from devtools_mcp.dispatch.catalog import TOOLS
from devtools_mcp.dispatch.prompts import PROMPTS, Prompt
from devtools_mcp.editors.profiles import BASIC_TOOLSETS
from devtools_mcp.settings.effective import STAGING_MIGRATOR, STAGING_READER
from release import CHECKOUT
from release.repository import Repository

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
BUNDLE = f"{PROJECT['name']}-{__version__}.mcpb"
TAG = f"v{__version__}"
ENTRY_POINT = "release/launch.py"

_ABOUT = (
    "Gives a coding agent constrained tools in place of a shell, for one project folder. Tests and other "
    "programs run in a sandbox with no network or secret files, and what they changed is applied in a step "
    "that can be undone. Migrations are rehearsed on a copy before they are applied, and secrets are masked "
    "in every result.\n\n"
    "Privacy: the server runs on this computer, has no telemetry, and contacts only the databases and ports "
    "that you give it. If you switch installs on for a project, they contact your package registries. "
    "Its results go to the host's model. PRIVACY.md, in the bundle, says what is read and stored."
)
_SECRET_TEXT = {"type": "string", "required": False, "sensitive": True, "default": ""}
_SWITCH = {"type": "boolean", "required": False, "default": False}
_BEYOND_BASIC = [name for name, tool in TOOLS.items() if set(tool.toolsets).isdisjoint(BASIC_TOOLSETS)]

# The form: key -> the variable that carries it, and the field.
_FORM: dict[str, tuple[str, dict[str, Any]]] = {
    "project_root": (
        "DEVTOOLS_PROJECT_ROOT",
        {
            "title": "Project folder",
            "description": "The top folder of one project. Your home folder is refused.",
            "type": "directory",
            "required": True,
        },
    ),
    "staging_readonly_url": (
        STAGING_READER,
        {
            "title": "Staging database: URL for reading",
            "description": "Optional. A PostgreSQL, MySQL or SQLite URL, for queries and for rehearsing "
            "migrations. Write a dollar sign in the password as %24.",
            **_SECRET_TEXT,
        },
    ),
    "staging_migrator_url": (
        STAGING_MIGRATOR,
        {
            "title": "Staging database: URL for migrations",
            "description": "Optional. A login to the same database that may change it. It is used only to "
            "apply a confirmed migration.",
            **_SECRET_TEXT,
        },
    ),
    "basic_tools_only": (
        "DEVTOOLS_BUNDLE_BASIC_TOOLS",  # launch.py turns it into DEVTOOLS_TOOLSETS
        {
            "title": "Basic tools only",
            "description": "Keep to tests, checks, actions, migrations and reading. "
            f"This switches off {', '.join(_BEYOND_BASIC)}.",
            **_SWITCH,
        },
    ),
    "read_only": (
        "DEVTOOLS_READ_ONLY",
        {
            "title": "Read-only",
            "description": "Apply no change, migration or action, delete no branch, and let no test write.",
            **_SWITCH,
        },
    ),
    "run_without_sandbox": (
        "DEVTOOLS_BUNDLE_UNCONFINED",  # launch.py turns it into DEVTOOLS_SANDBOX
        {
            "title": "Run project code without a sandbox",
            "description": "Windows has no sandbox, so tests run there only with this on. Code that "
            "the agent wrote can then reach your files and the network. Leave it off on macOS and Linux.",
            **_SWITCH,
        },
    ),
}


def manifest(repository: Repository | None = None) -> dict[str, Any]:
    addresses = _addresses(repository) if repository else {}
    fields = {key: field for key, (_, field) in _FORM.items()}
    env = {variable: "${user_config." + key + "}" for key, (variable, _) in _FORM.items()}
    return {
        "manifest_version": "0.4",
        "name": PROJECT["name"],
        "display_name": PROJECT["name"],
        "version": __version__,
        "description": PROJECT["description"],
        "long_description": _ABOUT,
        "author": {"name": "The devtools-mcp authors"},
        **addresses,
        "license": PROJECT["license"],
        "icon": "icon.png",
        "keywords": ["tests", "sandbox", "migrations", "database", "git"],
        # No `runtimes`: Claude Desktop would hold it against the system's Python, though uv brings its own.
        "compatibility": {"platforms": ["darwin", "linux", "win32"]},
        "server": {
            "type": "uv",
            "entry_point": ENTRY_POINT,
            "mcp_config": {
                "command": "uv",
                "args": ["run", "--directory", "${__dirname}", "--frozen", ENTRY_POINT],
                "env": env,
            },
        },
        "user_config": fields,
        "tools": [{"name": tool.name, "description": tool.description} for tool in TOOLS.values()],
        "prompts": [_prompt(prompt) for prompt in PROMPTS],
    }


def _addresses(repository: Repository) -> dict[str, Any]:
    url = repository.url
    return {
        "author": {"name": repository.owner, "url": url.rpartition("/")[0]},
        "repository": {"type": "git", "url": url},
        "homepage": url,
        "documentation": f"{url}/blob/{TAG}/README.md",
        "support": f"{url}/issues",
        "privacy_policies": [f"{url}/blob/{TAG}/PRIVACY.md"],
    }


def _prompt(prompt: Prompt) -> dict[str, Any]:
    arguments = ", ".join(f'{name}="${{arguments.{name}}}"' for name in prompt.arguments)
    return {
        "name": prompt.name,
        "description": prompt.description,
        "arguments": list(prompt.arguments),
        "text": prompt.text.replace("{arguments}", arguments),
    }
