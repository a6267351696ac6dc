"""The services of a project, in a form that can travel to a worker."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from devtools_mcp.databases.private_servers.program import Site


@dataclass(frozen=True)
class ServiceSpec:
    name: str
    kind: str  # its module in kinds/, and its URL's scheme
    port: int
    user: str
    password: str
    database: str
    url_env: str
    server: Path  # its program
    site: Site
    templates: Path  # a folder that no sandbox can write
    on_host: bool  # the sandbox shares the machine's ports, so it gets a free one and not `port`
    is_libpq_default: bool  # it is the project's one PostgreSQL

    def libpq_variables(self, port: int) -> dict[str, str]:
        """Without them, a client that names no host looks for a unix socket, and the sandbox has none."""
        if not self.is_libpq_default:
            return {}
        return {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": self.user, "PGDATABASE": self.database}

    def url(self, address: str) -> str:
        login = quote(self.user, safe="")
        if self.password:
            login += ":" + quote(self.password, safe="")
        authority = f"{login}@{address}" if login else address
        return f"{self.kind}://{authority}/{quote(self.database, safe='')}"
