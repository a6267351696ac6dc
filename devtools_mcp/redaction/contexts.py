"""Credentials known by where they stand: URLs, cookies, bearer tokens, command lines and SQL."""

import re
from collections.abc import Container, Iterator

from devtools_mcp.redaction.masks import CONTEXT, OPENING, Span
from devtools_mcp.redaction.patterns import compiled, may_hold
from devtools_mcp.redaction.values import (
    is_digest,
    is_generated,
    is_location,
    is_made_up,
    is_placeholder,
    is_sequence,
    is_stock,
    looks_random,
)

# The password runs to the last `@`, since people leave one in it unescaped.
_USERINFO = (
    r"://(?=[^\s/]{0,600}@|[^\s/:]{0,100}:(?![0-9]+[/\s])[^\s/])"
    r"""(?=([^\s/:"'`<>?#]{0,256})(?::([^\s"`]{1,600}))?@[\w\[/$%{.])"""
)
_HOST_AND_MORE = r"@[\w.:\[\]-]*(?:[/?,;')]|\\n)"
_PORT = r"[0-9]*[/?#',]|\$\{?\w+\}?/|\{\w*\}/|%[sd]/"  # a number or a template, then a path
_VARIABLE = r"[A-Z_]+$|\[|' ?\+"  # PASSWORD, [password], or ' + password + '
_ORACLE_EXAMPLE = ("scott", "tiger")
_SHORTEST_URL_TOKEN = 20
# A login with no scheme before it: Go's `user:password@tcp(host)`, Oracle's `user/password@host`.
_AT_SIGN_OF_LOGIN = r"""(?x) @ (?<=[^\s"'`(\[{,=:/]@)
(?: (?P<network>(?:tcp[46]?|unix|cloudsql)\()
  | (?P<address>\([\w.:-]{2,100}\)/ | //?[a-z]{2} | [a-z0-9][\w.-]{1,100}:[0-9]{2,5}\b)
  | [a-z][a-z0-9]|[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}\. )
"""
_LOGIN = r"""(?x) (?:^|[=("'`]|thin:|oci:) (?!jdbc:|oracle:|mailto:)
[\w.%$-]{0,64}+ [:/] (?P<password>[^"'`]{3,200}+) $
"""
_LONGEST_LOGIN = 280
_WEBHOOK = (
    r"ks(?<=hooks)(?:\.slack\.com/(?:services|workflows|triggers)/[a-z0-9/]{1,60}/"
    r"|(?<=\.com/api/webhooks)/[0-9]{1,24}/)([\w-]{20,100})"
)
_COOKIE = (
    r"(?i)(?<![\w.-])[\w.-]{0,40}?(?:sess|sid|auth|token|jwt|remember|login)[\w.-]{0,40}+"
    r"""=([^\s;"',\\]{16,4096})"""
)
_COOKIE_HEADER = r"""kie(?<=cookie)["']?[:,=] ?([^\r\n]{16,8192})"""
_BEARER = r"bearer {1,4}([\w.~+/-]{16,8192}+=*)"
_IDENTIFIED_BY = r"fied(?<=identified) (?:with \w{1,40} )?by (?:'([^'\r\n]{1,200})')"
# The `sig` or `signature` of a signed URL, as Azure, AWS and Google write it.
_SIGNATURE = (
    r"g(?<=sig)(?:(?<=[?&;]sig)|(?<=amz-sig|oog-sig)nature|(?<=[?&]sig)nature|(?<=, sig)nature)"
    r"=([\w%+/=-]{20,1024})"
)
_ARGUMENT = r"""["']?((?<=")[^"\r\n]{1,200}|(?<=')[^'\r\n]{1,200}|[^\s"'`\\]{1,200})"""
_OPTION = r"-(?<= -)(?:[pau]|-user)"
# The option, the command that must come before it on the line, and what stands between option and password.
_OPTIONS = (
    ("-p", r"\b(?:mysql|mariadb)[a-z-]*\b", ""),
    ("-p", r"\b(?:(?:docker|podman|helm registry|az|oc|cf) login|mongo[a-z]*)\b|\bsshpass$", " ?"),
    ("-a", r"\bredis-cli\b", " "),
    ("-u", r"\bcurl\b", r""" ?["']?[^\s:"']{0,100}:"""),
    ("--user", r"\bcurl\b", r"""[ =]["']?[^\s:"']{0,100}:"""),
)
_COMMANDS = ("mysql", "mariadb", " login ", "mongo", "sshpass", "redis-cli", "curl ")
_LONGEST_COMMAND = 300


def find_in_contexts(text: str, lowered: str, ordinary: Container[str]) -> Iterator[Span]:
    if "@" in lowered:
        yield from _in_bare_logins(text, ordinary)
        if "://" in lowered:
            yield from _in_urls(text, ordinary)
    if may_hold(lowered, "hooks"):
        yield from _random_values(text, compiled(_WEBHOOK).finditer(lowered), "webhook")
    if may_hold(lowered, "bearer "):
        yield from _random_values(text, compiled(_BEARER).finditer(lowered), "token")
    if may_hold(lowered, "sig"):
        yield from _random_values(text, compiled(_SIGNATURE).finditer(lowered), "signature")
    if may_hold(lowered, "cookie"):
        for header in compiled(_COOKIE_HEADER).finditer(lowered):
            cookies = compiled(_COOKIE).finditer(text, header.start(1), header.end(1))
            yield from _random_values(text, cookies, "cookie")
    if may_hold(lowered, "identified "):
        yield from _in_sql(text, lowered, ordinary)
    if "-" in lowered:
        yield from _in_commands(text, lowered, ordinary)


def _random_values(text: str, matches: Iterator[re.Match[str]], kind: str) -> Iterator[Span]:
    """The first group of each match, where it looks generated."""
    for found in matches:
        start, end = found.span(1)
        value = text[start:end].rstrip(".")
        if looks_random(value) and not is_placeholder(value[:200]):
            yield Span(start, start + len(value), CONTEXT, kind)


def _password(text: str, start: int, end: int, ordinary: Container[str]) -> Iterator[Span]:
    """For a place where only a password can stand: masks whatever is there, unless it is a stand-in."""
    value = text[start:end]
    if OPENING in value:
        return
    if value in ordinary or not _is_stand_in(value):
        yield Span(start, end, CONTEXT, "password")


def _is_stand_in(password: str) -> bool:
    return is_placeholder(password) or is_stock(password) or is_sequence(password) or len(password) < 3


def _in_sql(text: str, lowered: str, ordinary: Container[str]) -> Iterator[Span]:
    for found in compiled(_IDENTIFIED_BY).finditer(lowered):
        # Prose says "identified by" too. SQL has it in capitals, or after a quoted user name.
        at = found.start() - len("identi")
        follows_quote = "'" in text[max(at - 3, 0) : at]
        if text[at] == "I" or follows_quote:
            yield from _password(text, found.start(1), found.end(1), ordinary)


def _in_urls(text: str, ordinary: Container[str]) -> Iterator[Span]:
    for found in compiled(_USERINFO).finditer(text):
        user, password = found.groups()
        if password is None:
            if looks_random(user, _SHORTEST_URL_TOKEN) and not is_placeholder(user):
                yield Span(found.start(1), found.end(1), CONTEXT, "token")
            continue
        # The match ran too far if the path or query holds an `@` of its own.
        if host := compiled(_HOST_AND_MORE).search(password):
            password = password[: host.start()]
        if compiled(_PORT).match(password) or user.startswith("["):
            continue  # this is `host:port` or an IPv6 address, not `user:password`

        if password in ("x-oauth-basic", "x") and looks_random(user, _SHORTEST_URL_TOKEN):
            yield Span(found.start(1), found.end(1), CONTEXT, "token")
            continue
        is_example = (
            password == user or (user, password) == _ORACLE_EXAMPLE or compiled(_VARIABLE).match(password)
        )
        if password in ordinary or not is_example:
            start = found.start(2)
            yield from _password(text, start, start + len(password), ordinary)


def _in_bare_logins(text: str, ordinary: Container[str]) -> Iterator[Span]:
    for at_sign in compiled(_AT_SIGN_OF_LOGIN).finditer(text):
        end = at_sign.start()
        word = text[max(end - _LONGEST_LOGIN, 0) : end].rsplit(maxsplit=1)[-1]
        if "://" in word or (":" not in word and "/" not in word):
            continue
        login = compiled(_LOGIN).search(word)
        if login and _is_login(login, at_sign):
            yield from _password(text, end - len(login["password"]), end, ordinary)


def _is_login(login: re.Match[str], at_sign: re.Match[str]) -> bool:
    """Mail addresses, packages and images have an `@` too, so the less follows it, the more must precede."""
    password = login["password"]
    if at_sign["network"]:
        return not compiled(_VARIABLE).match(password)
    if at_sign["address"]:
        return is_generated(password) or is_made_up(password)
    return password.isalnum() and is_generated(password) and not is_digest(password)


def _in_commands(text: str, lowered: str, ordinary: Container[str]) -> Iterator[Span]:
    for option in compiled(_OPTION).finditer(text):
        earliest = max(option.start() - _LONGEST_COMMAND, 0)
        line = lowered[earliest : option.start() - 1].rpartition("\n")[2]
        if not any(name in line + " " for name in _COMMANDS):
            continue
        command = compiled(r"&&|[|;]").split(line)[-1]
        if "docker run" in command:  # there `mysql` is an image, and -p a port
            continue
        for flag, program, separator in _OPTIONS:
            if flag != option[0] or not compiled(program).search(command):
                continue
            argument = compiled(separator + _ARGUMENT).match(text, option.end())
            if argument and not argument[1].startswith("-") and not is_location(argument[1]):
                yield from _password(text, argument.start(1), argument.end(1), ordinary)
