"""Finds the secret values in a secret file: `.env`, keys, and the credential files of common tools."""

from collections.abc import Callable, Iterator

from devtools_mcp.redaction.file_rules import rules_for
from devtools_mcp.redaction.names import kind_of, words_of
from devtools_mcp.redaction.patterns import compiled, to_ascii, word_set
from devtools_mcp.redaction.private_keys import find_private_keys
from devtools_mcp.redaction.shapes import find_shapes
from devtools_mcp.redaction.sources import Secret, secrets_in_setting, secrets_in_url
from devtools_mcp.redaction.values import is_digest, is_location, is_ordinary, is_readable, looks_random
from devtools_mcp.text import decode, decode_plain

# One setting of .env, INI, TOML, YAML or .npmrc. One that is commented out may still be valid.
_SETTING = r"""(?mx)
^[ \t]*+ (?:[#;]++[ \t]*+)? (?:-[ ]++|export[ \t]++|set[ ]++|\$env:)? (?://[^\s=]{1,300}:)?
["']?(?P<name>[\w.@/-]{1,200}+)["']? [ \t]*+ (?:=|:(?=[ \t"'])) [ \t]*+
(?: \"\"\"(?P<block>(?s:.{0,16000}?))\"\"\" | '''(?P<literal>(?s:.{0,16000}?))'''
  | "(?P<double>(?:[^"\\]|\\(?s:.)){0,16000})"(?=[ \t,;]*+(?:\#|$))
  | ['`](?P<single>[^'`]{0,16000}+)['`](?=[ \t,;]*+(?:\#|$))
  | [|>][+-]?\n(?P<indented>(?P<indent>[ ]++).*+(?:\n(?P=indent).*+)*)
  | (?P<bare>.*+) )
"""
_UP_TO_THE_VALUE = r"(?m)^[\w. \xa0-]{1,200}[=:][ \xa0]*"
_JSON_PAIR = r'"([\w.-]{1,100})"\s*:\s*"((?:[^"\\\n]|\\.)*)"'
_NETRC_PASSWORD = r'(?<!\S)(?:password|account)\s+(?:"((?:[^"\\]|\\.)*)"|(\S+))'
_PGPASS_PASSWORD = r"(?m)^(?!#)(?:(?:[^:\\\n]|\\.)*:){4}(.+)"  # host:port:database:user:password
_LONE_URL_OR_TOKEN = r"(?m)^[ \t-]*+(?:(\w++://\S++)|([\w+/.-]{16,}+=?=?))[ \t]*+$"
_REFERENCE = r"\$\{\w+\}|\$[A-Z_]+|\$\(.*\)"  # to a variable, or to a command's output
_QUOTES = "\"'\u201c\u201d\u2018\u2019"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_PUBLIC_BLOCK = r"-----BEGIN [A-Z0-9 ]{0,24}(?:CERTIFICATE|PUBLIC KEY|PARAMETERS)[A-Z ]{0,12}-----[^-]*+"
# Values by these names look random, but are no secrets.
_PUBLIC_NAMES = word_set("checksum commit digest fingerprint integrity rev revision sha version")
_PLACES = word_set("""
    addr address algo algorithm arn bucket dir domain email endpoint folder host hostname image index model
    namespace path prefix queue region table tag topic zone
""")
_PUBLIC_IDS = word_set("account app client measurement org plan pool price product project template tenant")
_PRIVATE_WORDS = word_set("access admin password private role secret session token webhook")


def secrets_in_file(name: str, data: bytes, to_text: Callable[[bytes], str] = decode) -> list[Secret]:
    """The secrets in a file of this name. A file that is not text has none that could show as text."""
    text = to_text(data).replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")
    if "\xa0" in text:  # pasted from a web page; within a value it is kept
        text = compiled(_UP_TO_THE_VALUE).sub(lambda found: found[0].replace("\xa0", " "), text)
    if "\0" in text.rstrip("\0"):
        return []
    text = text.rstrip("\0\x1a")  # padding, and the end-of-file mark of DOS
    text = compiled(_PUBLIC_BLOCK).sub("", text)
    file_name = name.replace("\\", "/").rpartition("/")[2]

    found = []
    for key, value in _settings(file_name, text):
        found += _secrets_in_value(key, value)
    # Keys and tokens are found whatever the format, and however broken it is.
    for span in (*find_private_keys(text), *find_shapes(to_ascii(text))):
        found.append(Secret(span.kind, text[span.start : span.end]))

    by_value: dict[str, Secret] = {}  # a value that is found twice keeps its first name
    for secret in found:
        by_value.setdefault(secret.value, secret)
    return list(by_value.values())


def secrets_in_named_file(path: str, data: bytes) -> list[Secret]:
    """The secret that a file such as `db_password.txt` holds by itself. Other files give nothing."""
    text = decode_plain(data).strip()
    rules = rules_for(path, text)
    if rules is None or len(text.split()) != 1 or any(find_shapes(to_ascii(text))):
        return []
    return [Secret(path.rpartition("/")[2], text[span.start : span.end]) for span in rules.find(text)][:1]


def _secrets_in_value(name: str, value: str) -> list[Secret]:
    if "PRIVATE KEY-----" in value:
        return []  # found line by line
    if compiled(_REFERENCE).fullmatch(value):
        return []
    found = secrets_in_setting(name, value)
    value = value.strip()
    is_found_whole = any(secret.value == value for secret in found)
    # In a secret file, whatever looks generated is a secret, even under a name that does not say so.
    if not is_found_whole and not _is_public(name, value):
        found += [Secret(name, part) for part in _generated_parts(value)]
    return found


def _is_public(name: str, value: str) -> bool:
    words = words_of(name)
    if not _PUBLIC_NAMES.isdisjoint(words):
        return True
    if not words or not _PRIVATE_WORDS.isdisjoint(words):
        return False
    if words[-1] in _PLACES or words[-2:] in (["public", "key"], ["site", "key"], ["publishable", "key"]):
        return "://" not in value  # a URL's path may still hold a token
    return words[-1] == "id" and (is_digest(value) or not _PUBLIC_IDS.isdisjoint(words))


def _generated_parts(value: str) -> list[str]:
    if "://" in value:
        path = value.partition("://")[2].partition("/")[2]
        parts = compiled(r"[/?&=]").split(path)
        return [part for part in parts if looks_random(part, shortest=20)]
    if compiled(r"""[\s"]""").search(value):
        parts = compiled(r"""[\s,"']+""").split(value)
        return [part for part in parts if _is_generated(part, shortest=16)]
    return [value] if _is_generated(value, shortest=12) else []


def _is_generated(value: str, shortest: int) -> bool:
    if not looks_random(value, shortest) or is_location(value) or is_readable(value):
        return False
    # Hosts, addresses, lists and model names are short pieces with separators between them.
    pieces = compiled(r"[-.,:/_@]").split(value)
    has_long_piece = any(len(piece) >= 12 for piece in pieces)
    is_one_case = value.islower() or value.isupper()
    return has_long_piece or (len(value) >= 16 and not is_one_case)


def _settings(file_name: str, text: str) -> Iterator[tuple[str, str]]:
    """The names and values in a file, by the format that its name or its start suggests."""
    if text.lstrip().startswith(("{", "[")):
        import json

        try:
            yield from _json_strings(file_name, json.loads(text))
            return
        except (ValueError, RecursionError):  # broken JSON, or the first section of an INI file
            for pair in compiled(_JSON_PAIR).finditer(text):
                yield pair[1], _unescaped(pair[2])

    lower_name = file_name.lower()
    if lower_name.endswith("netrc"):
        for found in compiled(_NETRC_PASSWORD).finditer(text):
            quoted, bare = found.groups()
            yield "netrc-password", bare or _unescaped(quoted)
    elif "pgpass" in lower_name:
        for found in compiled(_PGPASS_PASSWORD).finditer(text):
            yield "pgpass-password", compiled(r"\\(.)").sub(r"\1", found[1])
    elif lower_name.endswith("htpasswd"):
        for line in text.split("\n"):
            yield "htpasswd-password", line.partition(":")[2]
    else:
        yield from _assignments(text)
        yield from _lone_values(file_name, text)


def _json_strings(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Each string with the nearest key above it. A key `value` says nothing, so the one above that counts."""
    if isinstance(value, str):
        yield name, value
        if name == "auth":
            yield from _basic_password(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _json_strings(name if key == "value" else key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _json_strings(name, item)


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    for found in compiled(_SETTING).finditer(text):
        name = found["name"]
        if found["double"] is not None:
            yield name, _unescaped(found["double"])
            yield name, found["double"]  # loaders differ on escapes
        elif found["indented"] is not None:
            yield name, "\n".join(line.strip() for line in found["indented"].split("\n"))
        elif found["bare"] is None:
            yield name, found["single"] or found["block"] or found["literal"] or ""
        elif not found["bare"].startswith("#"):
            yield from _unquoted_values(name, found["bare"])


def _unquoted_values(name: str, rest_of_line: str) -> Iterator[tuple[str, str]]:
    without_comment = rest_of_line.partition(" #")[0].partition("\t#")[0]
    value = without_comment.strip().strip(_QUOTES)
    yield name, value
    before_hash, has_hash, _ = value.partition("#")
    if has_hash and kind_of(name) and not is_ordinary(before_hash):
        yield name, before_hash  # some loaders start a comment at any `#`
    if name in ("_auth", "_password"):  # .npmrc
        yield from _basic_password(value)


def _lone_values(file_name: str, text: str) -> Iterator[tuple[str, str]]:
    """Lines that are nothing but a URL or a token, as in .git-credentials, .vault-token and master.key."""
    words = text.split()
    if len(words) == 1 and "=" not in text and "://" not in text:
        yield f"{file_name}-secret", words[0]
    elif "PRIVATE KEY" not in text:
        for url, token in compiled(_LONE_URL_OR_TOKEN).findall(text):
            if token:
                yield file_name, token
            else:
                for secret in secrets_in_url(file_name, url):
                    yield "url-password", secret.value


def _basic_password(value: str) -> Iterator[tuple[str, str]]:
    """Docker and npm keep `user:password` in base64."""
    from binascii import a2b_base64

    try:
        decoded = a2b_base64(value, strict_mode=True).decode()
    except ValueError:
        return
    if decoded.isprintable():
        yield "registry-password", decoded.partition(":")[2] or decoded


def _unescaped(value: str) -> str:
    return compiled(r"(?s)\\(.)").sub(lambda found: _ESCAPES.get(found[1], found[1]), value)
