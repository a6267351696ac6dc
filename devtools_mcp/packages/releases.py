"""Asks the registry when a package was published, and whether its hash is the registry's own.

A lock file may say both, but the agent can edit a lock file.
"""

import base64
import html
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urldefrag, urljoin

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.packages.managers.python_names import same_version, version_of_file
from devtools_mcp.packages.model import ANY_REGISTRY, Package
from devtools_mcp.packages.proxy import Proxy
from devtools_mcp.packages.registries import Registries, plain_url

if TYPE_CHECKING:  # slow to import, and most previews ask nothing
    import httpx2

TIMEOUT_SECONDS = 20
_AT_ONCE = 16
_SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"


class File(NamedTuple):
    version: str
    hashes: set[str]
    published: float | None
    url: str = ""  # only of a Python source archive
    # The rest is only of Python's files.
    name: str = ""
    size: int | None = None
    requires_python: str = ""
    is_yanked: bool = False

    @property
    def is_source(self) -> bool:
        return self.name.endswith((".tar.gz", ".zip"))


class Releases:
    def __init__(self, registries: Registries, proxy: Proxy) -> None:
        self._registries = registries
        self._proxy = proxy
        self._files: dict[tuple[str, str], list[File]] = {}  # by source and name
        self._client: httpx2.Client | None = None

    def look_up(self, packages: Iterable[Package]) -> None:
        wanted = {(each.source, each.name): each for each in packages}
        missing = [package for key, package in wanted.items() if key not in self._files]
        if not missing:
            return
        self._connect()
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            for package, files in zip(missing, threads.map(self._fetch, missing), strict=True):
                self._files[package.source, package.name] = files

    def published(self, package: Package) -> float | None:
        """None if the registry does not say. Of several files, the newest counts."""
        files = [file for file in self._of(package) if same_version(file.version, package.version)]
        listed = {digest for file in files for digest in file.hashes}
        is_unknown = not files or (listed and not listed.issuperset(package.hashes))
        # With neither a hash nor an address, it may be bundled in another package.
        if is_unknown and (package.hashes or package.source != ANY_REGISTRY):
            raise DevtoolsError(
                "lock_mismatch",
                f"{package.label} is not what its registry has under that name, version and hash.",
                "The lock file may have been edited: restore it, and use `add` to change a dependency.",
            )
        chosen = [file for file in files if file.hashes.intersection(package.hashes)] or files
        return max((file.published for file in chosen if file.published), default=None)

    def versions_after(self, package: Package, cutoff: float) -> set[str]:
        return {file.version for file in self._of(package) if (file.published or 0) > cutoff}

    def source_archive(self, package: Package) -> dict[str, str]:
        """The `url` and `hash` of the one that has a hash of the package's. Empty if there is none."""
        self.look_up([package])
        for file in self._of(package):
            hashes = file.hashes.intersection(package.hashes)
            if file.url and hashes and same_version(file.version, package.version):
                return {"url": file.url, "hash": min(hashes)}
        return {}

    def files_of(self, name: str, index: str) -> list[File]:
        """Of a Python package."""
        package = Package("python", name, "", plain_url(index))
        self.look_up([package])
        return self._of(package)

    def download(self, url: str) -> bytes:
        self._connect()
        return self._get(url, "*/*").content

    def _of(self, package: Package) -> list[File]:
        return self._files[package.source, package.name]

    def _connect(self) -> None:
        import ssl

        import httpx2

        if self._client is None:
            trust = ssl.create_default_context(cafile=self._registries.certificates or None)
            # Through our proxy, so that a redirect cannot lead elsewhere.
            self._client = httpx2.Client(
                proxy=self._proxy.url,
                verify=trust,
                timeout=TIMEOUT_SECONDS,
                follow_redirects=True,
                trust_env=False,
            )

    def _fetch(self, package: Package) -> list[File]:
        files = []
        for base in self._bases(package):
            try:
                if package.ecosystem == "node":
                    answer = self._get(f"{base}/{quote(package.name, safe='@')}", "application/json")
                    files += _node_files(answer.json()) if answer.is_success else []
                else:
                    answer = self._get(f"{base}/{quote(package.name)}/", f"{_SIMPLE_JSON}, text/html;q=0.1")
                    files += _python_files(answer) if answer.is_success else []
            except (ValueError, KeyError, TypeError, AttributeError):
                raise _failed(base, f"its listing of {package.name} cannot be read") from None
        return files

    def _bases(self, package: Package) -> list[str]:
        registries = self._registries
        if package.source != ANY_REGISTRY:
            return [package.source]
        if package.ecosystem == "python":
            return [registries.default, *registries.others]
        scope = package.name.partition("/")[0]
        return [registries.settings.get(f"{scope}:registry", registries.default).rstrip("/")]

    def _get(self, url: str, accept: str) -> "httpx2.Response":
        import httpx2

        assert self._client
        headers = {"Accept": accept}
        if login := self._registries.header_for(url):
            headers["Authorization"] = login
        try:
            answer = self._client.get(url, headers=headers)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise _failed(url, str(error) or type(error).__name__) from None
        if not answer.is_success and answer.status_code != 404:
            raise _failed(url, f"it answered with status {answer.status_code}")
        return answer


def _failed(url: str, why: str) -> DevtoolsError:
    message = f"The registry could not be asked for {url[:200]}: {why[:200]}. Nothing was installed."
    return DevtoolsError("registry_unreachable", message, "Try again later.", retryable=True)


def _node_files(listing: dict[str, Any]) -> list[File]:
    files = []
    for version, release in listing.get("versions", {}).items():
        dist = release.get("dist", {})
        hashes = set(dist.get("integrity", "").split())
        if dist.get("shasum"):  # old lock files have only this one
            hashes.add("sha1-" + base64.b64encode(bytes.fromhex(dist["shasum"])).decode())
        files.append(File(version, hashes, _seconds(listing.get("time", {}).get(version))))
    return files


def _python_files(answer: "httpx2.Response") -> list[File]:
    is_json = "json" in answer.headers.get("content-type", "")
    files = []
    for entry in answer.json()["files"] if is_json else _links(answer.text):
        hashes = {f"{kind}:{digest}" for kind, digest in entry["hashes"].items() if kind == "sha256"}
        name = entry["filename"]
        url = "" if name.endswith(".whl") else urldefrag(urljoin(str(answer.url), entry.get("url", ""))).url
        file = File(
            version_of_file(name),
            hashes,
            _seconds(entry.get("upload-time")),
            url,
            name,
            size=int(entry["size"]) if entry.get("size") else None,
            requires_python=str(entry.get("requires-python") or ""),
            is_yanked=bool(entry.get("yanked")),
        )
        files.append(file)
    return files


def _links(page: str) -> list[dict[str, Any]]:
    """An index's HTML page, in the shape of its JSON one."""
    entries = []
    for attributes, name in re.findall(r'(?is)<a\s((?:"[^"]*"|[^>"])*)>([^<]*)</a>', page):
        uploaded = re.search(r'data-upload-time="([^"]*)"', attributes)
        link = re.search(r'href="([^"]*)"', attributes)
        pythons = re.search(r'data-requires-python="([^"]*)"', attributes)
        entries.append(
            {
                "url": html.unescape(link[1]) if link else "",
                "filename": html.unescape(name).strip(),
                "hashes": dict(re.findall(r"#(sha256)=(\w+)", attributes)),
                "upload-time": uploaded and uploaded[1],
                "requires-python": pythons and html.unescape(pythons[1]),
                "yanked": "data-yanked" in attributes,
            }
        )
    return entries


def _seconds(stamp: str | None) -> float | None:
    if not stamp:
        return None
    moment = datetime.fromisoformat(stamp)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
