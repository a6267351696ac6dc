"""Judges a value that is assigned to a secret's name: is it a secret, or code, a label or a placeholder?

Most of what follows `password =` in a project is not a password, and masking it would garble the source.
"""

import re
from collections.abc import Container
from typing import NamedTuple

from devtools_mcp.redaction.names import CHOSEN_KINDS, kind_of
from devtools_mcp.redaction.patterns import compiled
from devtools_mcp.redaction.values import (
    NUMBER,
    is_location,
    is_placeholder,
    is_regex,
    is_sequence,
    is_stock,
    looks_chosen,
    looks_random,
)

_SHORTEST_CHOSEN = 6
_SHORTEST_GENERATED = 12
_SHORTEST_OF_SYMBOLS = 48

# The start of an expression: a name or a dotted path and what may follow it, a bracket, or a regex literal.
_CODE = (
    r"[!&*@$:~-]{0,2}[A-Za-z_$#][\w$]*(?:(?:\??\.|->|::)#?[A-Za-z_$][\w$]*)*(?:$|[(\[<{)\]};,]|[!?]\.|\?$|[=|&?+*]."
    r"|(?<=[A-Z_]{4})!$"
    r"|:[a-z])|[(\[{!]+[\w$.]*(?:$|[(),\[\]{}=&|:])|/[\^(\[\\]"
)
# So plainly code that it counts as such even where a setting stands: config.get(), db_password
_PLAIN_CODE = r"[A-Za-z_]+[.(\[][A-Za-z_.(\[)\]]*$|[a-z_.]+\(|[a-z]+(?:_[a-z]+)+$"
_NAME_LIKE = r"[a-z0-9]+(?:-[a-z0-9]+)+|[a-z]+[0-9]?(?:[A-Z][a-z]+[0-9]?)+"  # shop-tls-2024, form1Value
_SIZED_TYPE = r"(?i)(?:big)?(?:u?int|float|bytes?|base|utf|sha|aes|hex)(?:8|16|32|64|128|256|512)[a-z]*"
_FORM_RULES = r"(?:[a-z_]+(?::[\w,.-]*)?\|)+[a-z_]+(?::.*)?|(?:min|max|size|between):[0-9,]+"  # string|min:8
_ARTIFACT = r"[a-z][a-z0-9._-]*:[0-9]+\.[0-9][\w.-]*"  # what follows the group in Gradle's group:name:1.0
_PADDED_BASE64 = r"[A-Za-z0-9+/]+==?"
_TOKEN = r"[A-Za-z0-9_+/=.~:%|!-]+"
_ENDS_IN_OTHER_FIELD = r"(?i)(?:\b(?:host|user|dbname|server|uid|user id)=[^\s;,()]+[ ;]|[?&]\w+=\w+&)$"


class Assignment(NamedTuple):
    before: str  # the line up to the name
    name: str
    kind: str  # what the name says that it holds
    link: re.Match[str]  # what joins the name to the value, with the groups of _LINK in assignments.py
    value: str
    after: str  # the next few characters

    @property
    def is_quoted(self) -> bool:
        return bool(self.link["quote"])

    @property
    def is_tight(self) -> bool:
        """`name=value`, with no space or quote between."""
        return self.link["sign"] == "=" and self.link[0] == "="

    @property
    def is_call(self) -> bool:
        """`set_password("value")`, which may as well be `get_password("service")`."""
        return self.link["fallback"] == "("

    @property
    def follows_space(self) -> bool:
        """`--password value`, but also any sentence with the word password in it."""
        return bool(self.link["space"])

    @property
    def is_option(self) -> bool:
        return self.name.startswith("--")

    @property
    def is_setting(self) -> bool:
        """Whether an unquoted value is text and not code: `NAME=value`, an option, a connection string."""
        if self.is_quoted:
            return False
        if self.link["element"]:
            return self.after.startswith(("</", "]]"))
        if not self.is_tight or self.after.startswith((",", ")")):
            return False
        in_code = self.before.endswith((".", ",", "(")) or self.after.startswith(";")
        if self.is_option or (self.name.isupper() and not in_code):
            return True
        return compiled(_ENDS_IN_OTHER_FIELD).search(self.before) is not None

    @property
    def is_text(self) -> bool:
        return self.is_quoted or self.is_setting


def is_secret(assignment: Assignment, ordinary: Container[str]) -> bool:
    """`ordinary` holds the known passwords that are too common to mask everywhere, such as `postgres`."""
    if assignment.value in ordinary:
        return _stands_as_credential(assignment)
    if assignment.is_quoted and _is_random_symbols(assignment.value):
        return True
    if assignment.kind in CHOSEN_KINDS:
        return _is_chosen_secret(assignment)
    return _is_generated_secret(assignment)


def _stands_as_credential(assignment: Assignment) -> bool:
    if assignment.is_call or (assignment.follows_space and not assignment.is_quoted):
        return False
    if assignment.is_text:
        return True
    # `password=secret` and `f(password=postgres)` pass a variable.
    if kind_of(assignment.value) or assignment.after.startswith((",", ")", ";")):
        return False
    return assignment.is_tight or assignment.link["sign"] == ":"


def _is_generated_secret(assignment: Assignment) -> bool:
    """For a token, key or credential."""
    value = assignment.value
    if len(value) < _SHORTEST_GENERATED:
        return False
    if (assignment.follows_space or not assignment.is_text) and not compiled(_TOKEN).fullmatch(value):
        return False
    if _is_something_else(assignment):
        return False
    if _is_random(assignment):
        return not is_regex(value)
    is_base64 = len(value) % 4 == 0 and compiled(_PADDED_BASE64).fullmatch(value) is not None
    return assignment.kind == "credential" and is_base64


def _is_chosen_secret(assignment: Assignment) -> bool:
    """For a password or secret, which may read like words."""
    name, value = assignment.name, assignment.value
    if len(value) < _SHORTEST_CHOSEN or _is_something_else(assignment):
        return False
    if _is_random(assignment):
        return True
    if assignment.is_call or is_stock(value) or is_sequence(value):
        return False
    is_text = assignment.is_text
    if name in ("pass", "PASS", "PWD") and not is_text:  # a keyword, a test's result, a folder
        return False
    if " " in value:
        return name.lower().endswith("passphrase") and _is_passphrase(value)
    if assignment.is_setting and not value.isupper():
        return kind_of(value) is None
    if _is_name(assignment):
        return False
    if is_text:
        return looks_chosen(value)
    if assignment.follows_space and not assignment.is_option and compiled("[a-z0-9-]+").fullmatch(value):
        return False  # a sentence: "the password sha256 digest"
    is_variable = value.isalnum() and assignment.after.startswith((",", ")", ";", "}"))
    return not is_variable and looks_chosen(value)


def _is_something_else(assignment: Assignment) -> bool:
    """Code, a placeholder, a path or a number."""
    value = assignment.value
    if compiled(_FORM_RULES).fullmatch(value) or compiled(_ARTIFACT).fullmatch(value):
        return True
    is_next_word = assignment.follows_space and not assignment.is_quoted and not assignment.is_option
    if is_next_word and value.startswith(("#", ".", "(")):  # in a CSS selector, or an aside
        return True
    if not assignment.is_quoted:
        may_be_code = not assignment.is_setting or compiled(_PLAIN_CODE).match(value)
        if may_be_code and _is_code(value):
            return True
    return is_placeholder(value) or is_location(value) or compiled(NUMBER).match(value) is not None


def _is_random(assignment: Assignment) -> bool:
    # A sentence, or a parser's `token`, says less about the value, so the value has to be longer.
    is_weak_hint = assignment.follows_space or assignment.name.lower() == "token"
    return looks_random(assignment.value, shortest=16 if is_weak_hint else 12)


def _is_random_symbols(value: str) -> bool:
    """WordPress's keys are drawn from all of ASCII, so by chance they hold spaces, and bits of templates."""
    if len(value) < _SHORTEST_OF_SYMBOLS or len(set(value)) < len(value[:64]) * 0.58:
        return False
    letters = compiled(r"[^A-Za-z0-9]").sub("", value)
    return not compiled(r"[a-z]{7}|\\|-[zZ9]\]").search(value) and looks_random(letters, shortest=30)


def _is_name(assignment: Assignment) -> bool:
    """The name of a stored secret, as in Kubernetes, or of a variable."""
    if not compiled(_NAME_LIKE).fullmatch(assignment.value):
        return False
    if "-" in assignment.value:
        return assignment.kind == "secret"
    return not assignment.is_text


def _is_code(value: str) -> bool:
    """A name, a call or an expression. A bare word with a digit, such as `hunter2`, does not count."""
    found = compiled(_CODE).match(value)
    if found is None:
        return False
    head = found[0]
    if head == value and value.isalnum():
        if compiled(_SIZED_TYPE).fullmatch(value):
            return True
        if looks_random(value):
            return False
        return value.isalpha() or compiled("(?i)pass|pw|secret").search(value) is not None
    is_dotted_path = "." in head and not any(looks_random(part) for part in head.split("."))
    if is_dotted_path:
        may_be_token = value.count(".") <= 1 and len(value) >= 28
        return not (may_be_token and looks_random(value))
    if len(head) < _SHORTEST_GENERATED:  # too short to judge by itself
        head = value
    return not looks_random(head, shortest=14)


def _is_passphrase(value: str) -> bool:
    """Four or more lower-case words, and not a prompt that asks for them."""
    if value.count(" ") < 3 or "pass" in value:
        return False
    return value.islower() and value.replace(" ", "").isalnum()
