"""Masking of secrets in text: the values it is given, and what looks like a credential."""

from devtools_mcp.redaction.file_rules import kind_of_file, may_have_rules
from devtools_mcp.redaction.masks import (
    Hidden,
    find_masks,
    holds_mask,
    holds_numbered_mask,
    mask,
)
from devtools_mcp.redaction.numbering import Numbering
from devtools_mcp.redaction.redactor import Redactor
from devtools_mcp.redaction.secret_files import secrets_in_file, secrets_in_named_file
from devtools_mcp.redaction.sources import Secret, secrets_in_environment, secrets_in_url

__all__ = [
    "Hidden",
    "Numbering",
    "Redactor",
    "Secret",
    "find_masks",
    "holds_mask",
    "holds_numbered_mask",
    "kind_of_file",
    "mask",
    "may_have_rules",
    "secrets_in_environment",
    "secrets_in_file",
    "secrets_in_named_file",
    "secrets_in_url",
]
