"""Finds the secret values that an environment or a URL holds."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from devtools_mcp.redaction.names import kind_of, names_a_credential_key, words_of
from devtools_mcp.redaction.patterns import compiled, to_ascii, word_set
from devtools_mcp.redaction.shapes import find_shapes
from devtools_mcp.redaction.values import is_location, is_readable, looks_random

_SWITCHES = word_set("0 1 true false yes no on off none null nil undefined auto enabled disabled")
_NEVER_SECRET = frozenset({"PWD", "OLDPWD", "PATH", "LS_COLORS"})
_SHORTEST_TOKEN = 20
_SHORTEST_KEY = 8
_PATH_OR_HEADER = r"[/\\<]|(?i:^x-)|^Authorization$"  # uploads/avatars, <pad>, X-CSRF-Token
_LONGEST_LOGIN = 4096
_EMAIL_USER = r"[\w.+-]{1,64}@(?=[\w.-]{1,200}:[^@\s]{1,600}@)"
_UP_TO_LAST_AT_SIGN = r"(.*)@(?=[\w.:,\[\]%-]*(?:[/?\s]|$))"
_FIELD_AFTER_SEMICOLON = r"(?i);\s*(?:\w+|user id|data source|initial catalog)\s*="
# key='value', key="value", key={value} or key=value. `%s` stands for the characters that end the last.
_DSN_FIELD = (
    r"""(?<![^\s;?&])([\w -]{1,40}?) ?= ?"""
    r"""(?:'((?:[^'\\]|\\.){0,4096})'|"([^"]{0,4096}+)"|\{((?:[^}]|\}\}){0,4096})\}|([^%s]*+))"""
)


class Secret(NamedTuple):
    """A value to hide. Its mask may show the name."""

    name: str
    value: str

    def __repr__(self) -> str:
        return f"Secret({self.name!r}, ...)"


def secrets_in_environment(environ: Mapping[str, str]) -> list[Secret]:
    """The values of secret-looking names, and the credentials inside any variable."""
    found = []
    for name, value in environ.items():
        if name.upper() not in _NEVER_SECRET:
            found += secrets_in_setting(name, value)
    return found


def secrets_in_setting(name: str, value: str) -> list[Secret]:
    """The secrets in one variable or setting."""
    value = value.strip()
    if not value or value.lower() in _SWITCHES:
        return []
    found = secrets_in_url(name, value)
    kind = kind_of(name)
    if kind and _can_be_secret(name, value, kind):
        found.append(Secret(name, value))
    elif len(value) >= _SHORTEST_TOKEN and not value.startswith("/"):
        for span in find_shapes(to_ascii(value)):
            found.append(Secret(name, value[span.start : span.end]))
    if "://" in value and (kind or "webhook" in name.lower()):  # the secret may be in the path or query
        without_scheme = value.partition("://")[2]
        _host, *parts = compiled(r"[/?&=]").split(without_scheme)
        found += [Secret(name, part) for part in parts if looks_random(part, shortest=16)]
    return list(dict.fromkeys(found))


def _can_be_secret(name: str, value: str, kind: str) -> bool:
    if is_location(value):
        return False
    is_number = value.replace(".", "", 1).isdigit()
    if is_number:  # a PIN can be short, but a short number by another name is a limit or a timeout
        shortest = 4 if kind == "password" else 12
        return len(value) >= shortest
    if kind == "password":
        return True
    if not is_readable(value):
        return kind in ("secret", "token") or len(value) >= _SHORTEST_KEY
    # Names such as these also label settings, whose values turn up in source code for good reasons.
    if compiled(_PATH_OR_HEADER).search(value):
        return False
    if kind == "credential":
        return ":" in value  # user:password, and not the name of a method
    if kind == "key":
        is_label = len(value) < _SHORTEST_KEY or compiled(r"[a-z._:]+").fullmatch(value)
        return names_a_credential_key(name) and not is_label
    return True


def secrets_in_url(name: str, url: str) -> list[Secret]:
    """The password of a URL or of a `key=value` connection string, as written and decoded."""
    if "=" not in url and "@" not in url:
        return []
    values = [*_in_logins(url), *_in_fields(url)]
    if any("%" in value or "+" in value for value in values):
        from urllib.parse import unquote

        values += [unquote(value) for value in values]
    return [Secret(name, value) for value in dict.fromkeys(values) if value]


def _in_logins(text: str) -> Iterator[str]:
    for after_scheme in text.split("://")[1:]:
        yield from _in_login(after_scheme)
    # Go's MySQL driver: user:password@tcp(host)/name
    if "@tcp(" in text and "://" not in text:
        login = text.rpartition("@tcp(")[0]
        yield login.partition(":")[2]


def _in_login(after_scheme: str) -> Iterator[str]:
    if email := compiled(_EMAIL_USER).match(after_scheme):  # Azure's user names hold an `@`
        after_scheme = after_scheme[email.end() :]
    login, at_sign, _ = after_scheme.partition("@")
    user, _, password = login.partition(":")
    at_sign_is_past_host = "/" in user or "?" in user or compiled(r"[0-9]+[/?]").match(password)
    if not at_sign or at_sign_is_past_host:
        return
    if password in ("", "x-oauth-basic"):  # the user name may be a token
        if looks_random(user, shortest=16):
            yield user
        return
    # Drivers disagree on which `@` ends a password that holds one, so both readings count.
    before_query = after_scheme.partition("?")[0][:_LONGEST_LOGIN]
    longer_login = compiled(_UP_TO_LAST_AT_SIGN).match(before_query)
    if longer_login and len(longer_login[1]) > len(login):
        yield longer_login[1].partition(":")[2]
    yield password


def _in_fields(text: str) -> Iterator[str]:
    if "=" not in text:
        return
    if "://" in text and "?" in text:  # a URL's query
        separators = r"\s&#;"
    elif compiled(_FIELD_AFTER_SEMICOLON).search(text):  # ODBC and .NET
        separators = ";"
    else:  # libpq
        separators = r"\s"
    for key, single_quoted, double_quoted, braced, bare in compiled(_DSN_FIELD % separators).findall(text):
        value = (single_quoted or double_quoted or braced or bare).strip()
        if _is_secret_field(key.strip(), value):
            yield value
            unescaped = compiled(r"\\(.)").sub(r"\1", value)
            yield unescaped.replace("}}", "}")


def _is_secret_field(key: str, value: str) -> bool:
    kind = kind_of(key)
    if kind == "password":
        return True
    may_be_secret = kind is not None or words_of(key) in (["sig"], ["key"])
    return may_be_secret and looks_random(value)
