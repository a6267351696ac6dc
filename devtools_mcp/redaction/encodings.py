"""The ways in which programs write a value out."""

from binascii import b2a_base64
from collections.abc import Iterator

_UNRESERVED = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"
# How many characters of each encoding hold about 8 bytes.
_BASE64_FRAGMENT = 10
_HEX_FRAGMENT = 16


def escaped_forms(value: str) -> list[str]:
    """The value itself, and as a URL, JSON, a repr, XML, SQL and a shell spell it."""
    if not value.strip(_UNRESERVED):  # it has nothing to escape
        return [value]
    data = _bytes(value)
    forms = [
        value,
        *_in_urls(data),
        *_in_json(value),
        *_in_reprs(value, data),
        *_in_xml(value),
        value.replace("'", "''"),  # SQL
        value.replace("'", "'\"'\"'"),  # a shell, in two styles
        value.replace("'", "'\\''"),
        data.decode("latin-1"),  # UTF-8 read as something else
    ]
    return list(dict.fromkeys(forms))


def _in_urls(data: bytes) -> Iterator[str]:
    for safe in ("", "/", "!*'()"):  # Python's two defaults, and JavaScript's
        encoded = _percent_encode(data, _UNRESERVED + safe, "%{:02X}")
        yield encoded
        yield encoded.replace("%20", "+")
    yield _percent_encode(data, _UNRESERVED, "%{:02x}")


def _percent_encode(data: bytes, safe: str, escape: str) -> str:
    return "".join(chr(byte) if chr(byte) in safe else escape.format(byte) for byte in data)


def _in_json(value: str) -> Iterator[str]:
    import json

    escaped = json.dumps(value)[1:-1]
    yield escaped
    yield escaped.replace("/", "\\/")  # PHP
    yield json.dumps(escaped)[1:-1]  # JSON within JSON
    yield escaped.replace("&", "\\u0026").replace("<", "\\u003c").replace(">", "\\u003e")  # Go
    yield json.dumps(value, ensure_ascii=False)[1:-1]


def _in_reprs(value: str, data: bytes) -> Iterator[str]:
    yield repr(value)[1:-1]
    yield repr(value + '"')[1:-2]  # within a longer string that has both kinds of quote
    yield repr(repr(value))[2:-2]
    yield repr(data)[2:-1]


def _in_xml(value: str) -> Iterator[str]:
    as_text = value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    yield as_text
    as_attribute = as_text.replace('"', "&quot;")
    for apostrophe in ("'", "&#x27;", "&#39;", "&apos;"):
        yield as_attribute.replace("'", apostrophe)


def encoded_forms(value: str) -> Iterator[tuple[str, int]]:
    """The value in base64 and in hex, each with the length of a fragment that gives it away."""
    data = _bytes(value)
    # Base64 takes 3 bytes at a time, so within a longer text the value has one of three spellings.
    for shift in range(3):
        encoded = b2a_base64(bytes(shift) + data, newline=False).decode()
        # A character holds 6 bits. Leave out those at either end that share bits with a neighbouring byte.
        first = (shift * 8 + 5) // 6
        last = (shift + len(data)) * 8 // 6
        for form in (encoded[first:last], encoded[first:]):
            yield form, _BASE64_FRAGMENT
            yield form.replace("+", "-").replace("/", "_"), _BASE64_FRAGMENT  # the URL-safe alphabet
    yield data.hex(), _HEX_FRAGMENT
    yield data.hex().upper(), _HEX_FRAGMENT


def _bytes(value: str) -> bytes:
    try:
        return value.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return value.encode("utf-8", "replace")
