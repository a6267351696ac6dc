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

    def url(self, address: str) -> str:
        login = quote(self.user, safe="")
        if self.password:
            login += ":" + quote(self.password, safe="")
        authority = f"{login}@{address}" if login else address
        return f"{self.kind}://{authority}/{quote(self.database, safe='')}"
