"""What a switch is asked for, and what came of it."""

import hashlib
from dataclasses import dataclass, field

from devtools_mcp.changes.scope import Scope
from devtools_mcp.commits.switching.risks import Risk
from devtools_mcp.commits.switching.target import Target
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.refs import Head
from devtools_mcp.redaction import Redactor


@dataclass(frozen=True)
class Request:
    checkout: Checkout
    scope: Scope
    redactor: Redactor
    name: str
    create: bool
    start: str
    approved: str = ""  # the `subject` that a person has accepted


@dataclass
class Outcome:
    head: Head  # before
    target: Target
    switched: bool = False
    files_count: int = 0
    notes: list[str] = field(default_factory=list)
    risks: list[Risk] = field(default_factory=list)
    diff: str = ""  # of the files that are a risk

    @property
    def subject(self) -> str:
        """An approval counts only for these very changes."""
        changes = [(risk.entry.path, risk.entry.before, risk.entry.after) for risk in self.risks]
        return hashlib.sha256(ascii([self.target, changes]).encode()).hexdigest()
