"""The user's own config.toml: what no project file may decide."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from devtools_mcp.settings import toml_file
from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.folders import config_folder
from devtools_mcp.settings.schema import Seconds, Table


class Ceilings(Table):
    timeout_seconds: Seconds = 3600
    memory_mb: Annotated[int, Field(ge=64)] = 8192
    processes: Annotated[int, Field(ge=8)] = 2048
    disk_mb: Annotated[int, Field(ge=8)] = 4096
    output_mb: Annotated[int, Field(ge=1)] = 2048
    parallel_jobs: Annotated[int, Field(ge=1, le=64)] = 2
    wait_seconds: Annotated[float, Field(ge=0, le=45)] = 45
    calls_per_minute: Annotated[int, Field(ge=1)] | None = None  # for every tool, in place of its own


class UserConfig(Table):
    sandbox: str = "auto"  # "off", or a backend's name
    standby: bool = True
    sign_commits: bool = False  # where git's config asks for it; the signing runs outside the sandbox
    disabled_tools: list[str] = Field(default_factory=list)
    limits: Ceilings = Ceilings()


def user_config_path() -> Path:
    return config_folder() / "config.toml"


def load_user_config() -> UserConfig:
    config = toml_file.load(user_config_path(), UserConfig)
    sandbox = variable("DEVTOOLS_SANDBOX") or config.sandbox
    return config.model_copy(update={"sandbox": sandbox.strip().lower()})
