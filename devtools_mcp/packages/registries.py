"""The registries that may be contacted, and the logins for them."""

import base64
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from devtools_mcp.packages.model import Unsupported
from devtools_mcp.redaction import Secret
from devtools_mcp.settings.launch import without_credentials

Address = tuple[str, int]

PYPI = "https://pypi.org/simple"
NPM = "https://registry.npmjs.org"
_FILE_HOSTS = {PYPI: "https://files.pythonhosted.org"}


@dataclass
class Registries:
    """Made from the user's own settings and the trusted `registries`, never from a file of the project."""

    default: str
    others: list[str] = field(default_factory=list)  # the user's, searched or chosen by scope
    trusted: list[str] = field(default_factory=list)  # used only where the project names them
    headers: dict[str, str] = field(default_factory=dict)  # host and path -> its Authorization header
    secrets: list[Secret] = field(default_factory=list)
    certificates: str = ""  # the file with the authorities to trust, if it is not the system's
    settings: dict[str, str] = field(default_factory=dict)  # the manager's own, as the user has them

    @property
    def urls(self) -> list[str]:
        named = [self.default, *self.others, *map(plain_url, self.trusted)]
        return [*named, *(_FILE_HOSTS[url] for url in named if url in _FILE_HOSTS)]

    @property
    def addresses(self) -> set[Address]:
        return {address for url in self.urls if (address := address_of(url))}

    def allows(self, url: str) -> bool:
        """By its path too, since one host may serve the registries of many owners."""
        wanted = plain_url(url) + "/"
        climbs = ".." in unquote(wanted).replace("\\", "/").split("/")
        return not climbs and any(wanted.startswith(each + "/") for each in self.urls)

    def require(self, url: str, named_in: str) -> None:
        if not self.allows(url):
            raise Unsupported(
                f"{named_in} names the registry {plain_url(url)[:200]}, which is neither in the user's own "
                "settings nor among the trusted `registries` under [packages]."
            )

    def header_for(self, url: str) -> str:
        place = url.partition("//")[2] + "/"
        matching = [prefix for prefix in self.headers if place.startswith(prefix.rstrip("/") + "/")]
        return self.headers[max(matching, key=len)] if matching else ""

    def add_token(self, place: str, token: str) -> None:
        self.headers[place] = f"Bearer {token}"
        self.secrets.append(Secret("registry token", token))

    def add_login(self, place: str, user: str, password: str) -> None:
        encoded = base64.b64encode(f"{user}:{password}".encode()).decode()
        self.headers[place] = f"Basic {encoded}"
        self.secrets += [Secret("registry token", value) for value in (password or user, encoded)]

    def take_login(self, url: str) -> str:
        """Notes the login that a URL holds, and returns the URL without it."""
        parts = urlsplit(url)
        if parts.username:
            host = parts.netloc.rpartition("@")[2]
            self.add_login(host, unquote(parts.username), unquote(parts.password or ""))
        return plain_url(url)


def plain_url(url: str) -> str:
    return without_credentials(url.strip()).rstrip("/")


def address_of(url: str) -> Address | None:
    try:
        parts = urlsplit(url)
        usual_port = {"http": 80, "https": 443}[parts.scheme]
        return (parts.hostname, parts.port or usual_port) if parts.hostname else None
    except (ValueError, KeyError):
        return None
