"""What drizzle.config.ts says about the folder of migrations and the history table."""

import re
from dataclasses import dataclass

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations import node_configs
from devtools_mcp.migrations.files import Folder


@dataclass(frozen=True)
class Config:
    path: str
    home: Folder  # where drizzle-kit is run
    code: str

    @property
    def out(self) -> str | None:
        """The folder of migrations, from the root. None if the config may compute it."""
        out = node_configs.literal("out", self.code)
        if not out and re.search(r"\bout\b|\.\.\.", self.code):
            return None
        return node_configs.resolve(self.home, out or "drizzle")

    def history_setting(self, key: str) -> str:
        """`table` or `schema` under `migrations`."""
        section = re.search(r"""\bmigrations["']?\s*:\s*\{([^}]*)""", self.code)
        if not section or not re.search(rf"""[\s,"']{key}["']?\s*(?:[:,]|$)""", f" {section[1]}"):
            return ""
        if value := node_configs.literal(key, section[1]):
            return value
        raise DevtoolsError(
            "invalid_settings",
            f"`{self.path}` computes `migrations.{key}`, so the history table cannot be found.",
            "Write its value there as a plain string.",
        )


def configs_in(folder: Folder) -> list[Config]:
    paths = node_configs.files_called(folder, rf"drizzle\.config(?:{node_configs.EXTENSION}|\.json)")
    paths += node_configs.named_by_scripts(folder, "drizzle-kit", "--config")
    texts = {path: folder.files.text_or_nothing(path) for path in paths}
    return [Config(path, folder, node_configs.without_comments(text)) for path, text in texts.items()]


def config_for(migrations: Folder) -> Config | None:
    """The nearest one that names this folder, or else the nearest that may."""
    configs = [config for folder in node_configs.upward(migrations) for config in configs_in(folder)]
    for out in (migrations.path, None):
        for config in configs:
            if config.out == out:
                return config
    return None
