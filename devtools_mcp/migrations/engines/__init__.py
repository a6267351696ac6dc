"""How SQLite, PostgreSQL and MySQL differ for a migration. The flow asks an `Engine`, and names none."""

from devtools_mcp.migrations.engines.engine import Engine, ServerEngine
from devtools_mcp.migrations.engines.mysql import Mysql
from devtools_mcp.migrations.engines.postgresql import Postgresql
from devtools_mcp.migrations.engines.sqlite import Sqlite

__all__ = ["ENGINES", "SERVER_ENGINES", "Engine", "ServerEngine"]

SERVER_ENGINES: dict[str, ServerEngine] = {"postgresql": Postgresql(), "mysql": Mysql()}
ENGINES: dict[str, Engine] = {"sqlite": Sqlite(), **SERVER_ENGINES}
