"""Several values under one name: a list of keys, a block of secrets, or one value wrapped over lines."""

from devtools_mcp.redaction.candidates import Candidate, line_before
from devtools_mcp.redaction.mentions import Mention
from devtools_mcp.redaction.names import names_an_identifier, words_of
from devtools_mcp.redaction.patterns import compiled, word_set
from devtools_mcp.redaction.ties import indent_of
from devtools_mcp.redaction.values import is_digest, is_generated

_GROUP_NAMES = word_set("credentials creds keys passwords secrets tokens")
_OPENS_GROUP = r"""["']?(?:\]| ?[:=]>? ?[{\[(]?| \{)\s*\n"""
_MEMBER = r"""\s*(?:- )?["']?([\w.-]+)["']? ?[:=]>? ?["']?"""
# What stands between two values of one list, or two parts of one value.
_NEXT_ON_LINE = r"""\\?["'](?:, ?| ?[+:] ?| -> | )[bu]?\\?["']"""
_NEXT_ON_NEW_LINE = r"""["']? ?[,+\\]?\r*\n[ \t]*(?:[-+] )?b?["']?"""
_COMMENTS_AND_OTHER_ITEMS = r"""[ \t]+(?:#|//)[^\r\n]*|\n[ \t]*(?:- [\w"'.-]+|"[\w.-]*",|#.*)(?=\r?\n)"""
_STARTS_ITS_LINE = r"""\s*(?:[-+] )?b?["']?"""


def is_member(text: str, group: Mention, between: str) -> bool:
    """Whether `between` leads to a value under `secrets:`, or in the section `[credentials]`."""
    if words_of(group.name)[-1] not in _GROUP_NAMES or not compiled(_OPENS_GROUP).match(text, group.end):
        return False
    lines = between.split("\n")[1:]
    member = compiled(_MEMBER).fullmatch(lines[-1])
    if not member or names_an_identifier(member[1]):
        return False
    heading = line_before(text, group.end)
    if heading.startswith("["):
        return not any(line.startswith("[") for line in lines)
    return all(indent_of(line) > indent_of(heading) for line in lines if line.strip())


def is_sequel(text: str, owner: Mention, secret: Candidate, following: Candidate) -> bool:
    """Whether what follows a secret of `owner` is the next in its list or group, or its next line."""
    is_alike = len(following.value) == len(secret.value) and following.value.isalnum()
    if not (is_alike or is_generated(following.value)):
        return False
    if is_digest(following.value) and not is_digest(secret.value):
        return False
    between = text[secret.end : following.start]
    if "\n" not in between:
        return compiled(_NEXT_ON_LINE).fullmatch(between) is not None
    between = compiled(_COMMENTS_AND_OTHER_ITEMS).sub("", between)
    if compiled(_NEXT_ON_NEW_LINE).fullmatch(between):
        is_joined = secret.is_quoted and following.is_quoted and "," not in between
        return is_joined or compiled(_STARTS_ITS_LINE).fullmatch(line_before(text, secret.start)) is not None
    return not is_digest(following.value) and is_member(text, owner, between)
