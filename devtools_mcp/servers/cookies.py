"""The cookies of one server. They can go to no other site, so `Domain` and `Secure` do not count."""

import time
from typing import NamedTuple

MAX_COOKIES = 100
_MAX_COOKIE_CHARACTERS = 4096


class _Cookie(NamedTuple):
    value: str
    expires: float


class Cookies:
    def __init__(self) -> None:
        self._cookies: dict[tuple[str, str], _Cookie] = {}  # by path and name

    def take(self, header: str, target: str) -> None:
        """Store a Set-Cookie header that came in answer to a request for `target`."""
        (name, value), *pairs = [_pair(part) for part in header.split(";")]
        if not name or len(name + value) > _MAX_COOKIE_CHARACTERS or not (name + value).isprintable():
            return
        attributes = {key.lower(): text for key, text in pairs}
        path = attributes.get("path", "")
        if not path.startswith("/"):
            path = _path_of(target).rpartition("/")[0] or "/"
        self._cookies.pop((path, name), None)
        self._cookies[path, name] = _Cookie(value, _expiry(attributes))
        if len(self._cookies) > MAX_COOKIES:
            del self._cookies[next(iter(self._cookies))]

    def header_for(self, target: str) -> str:
        asked = _path_of(target)
        pairs = []
        longest_path_first = sorted(self._cookies.items(), key=lambda item: -len(item[0][0]))
        for (path, name), cookie in longest_path_first:
            is_below = asked == path or asked.startswith(path.removesuffix("/") + "/")
            if is_below and cookie.expires > time.time():
                pairs.append(f"{name}={cookie.value}")
        return "; ".join(pairs)


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(), value.strip()


def _path_of(target: str) -> str:
    return target.partition("?")[0]


def _expiry(attributes: dict[str, str]) -> float:
    from http.cookiejar import http2time  # type: ignore[attr-defined]

    try:
        return time.time() + float(attributes["max-age"])
    except (KeyError, ValueError):
        pass
    try:
        expires: float | None = http2time(attributes.get("expires", ""))
    except ValueError:
        expires = None
    return float("inf") if expires is None else expires
