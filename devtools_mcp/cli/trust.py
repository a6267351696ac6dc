"""devtools-mcp trust [--yes]"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from devtools_mcp.cli.output import add_json_option, ask_line, is_yes, redact, say, say_json
from devtools_mcp.cli.trust_text import describe
from devtools_mcp.errors import DevtoolsError

if TYPE_CHECKING:
    from devtools_mcp.settings.trust import Entries


@dataclass
class EntryReview:
    """How one entry of devtools.toml differs from what is trusted. `--json` prints these fields."""

    entry: str
    state: str  # trusted, new, changed or removed
    added: list[str]
    kept: list[str]
    removed: list[str]
    accepted: bool = False

    @property
    def is_open(self) -> bool:
        return self.state != "trusted" and not self.accepted

    def text(self) -> str:
        lines = [f"[{self.entry}] ({self.state})"]
        lines += [f"  + {line}" for line in self.added]
        lines += [f"    {line}" for line in self.kept]
        lines += [f"  - {line}" for line in self.removed]
        return "\n".join(lines)

    def question(self) -> str:
        if self.state == "removed":
            return "Forget this entry, and lift whatever it restricts? [y/N] "
        return "Trust this? [y/N] "


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="trust every change without asking")
    parser.add_argument("--revoke", action="store_true", help="forget all that was trusted, restrictions too")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.packages import trusting
    from devtools_mcp.settings.project import load_project
    from devtools_mcp.settings.root import find_root
    from devtools_mcp.settings.trust import entries_of, load_trusted, save_trusted

    root = find_root(options.root)
    # Read once: what is saved is what was shown, whatever happens to the file while the person reads.
    wanted = {} if options.revoke else entries_of(load_project(root).written)
    trusted = load_trusted(root)
    reviews = [_review(root, name, trusted, wanted) for name in wanted | trusted]

    input_has_ended = False
    for review in reviews:
        if not options.json:
            say(review.text())
        if not review.is_open or input_has_ended:
            continue
        held = trusting.held_now(root) if review.entry == "packages" and "packages" in wanted else None
        answer = _answer(review, options)
        input_has_ended = answer is None
        if is_yes(answer):
            trusted = _with_entry(trusted, review.entry, wanted)
            if review.entry == "packages":
                trusting.record(root, held)
            save_trusted(root, trusted)
            review.accepted = True
    if input_has_ended and not sys.stdin.isatty():
        raise _nobody_to_ask(root, options.revoke)

    not_accepted = [review.entry for review in reviews if review.is_open]
    if options.json:
        say_json({"root": str(root), "entries": [asdict(review) for review in reviews]})
    elif not_accepted:
        say(f"Not accepted: {', '.join(not_accepted)}.")
    elif wanted:
        say("Everything in devtools.toml is trusted.")
    else:
        say("Nothing is trusted, and nothing asks to be.")
    return 0


def _review(root: Path, name: str, trusted: "Entries", wanted: "Entries") -> EntryReview:
    if trusted.get(name) == wanted.get(name):
        state = "trusted"
    elif name not in trusted:
        state = "new"
    elif name not in wanted:
        state = "removed"
    else:
        state = "changed"
    old = _describe(root, name, trusted)
    new = _describe(root, name, wanted)
    return EntryReview(
        name,
        state,
        added=[line for line in new if line not in old],
        kept=[line for line in new if line in old],
        removed=[line for line in old if line not in new],
    )


def _describe(root: Path, name: str, entries: "Entries") -> list[str]:
    if name not in entries:
        return []
    return [redact(line) for line in describe(name, entries[name], root)]


def _answer(review: EntryReview, options: Namespace) -> str | None:
    """None when the input has ended."""
    if options.yes:
        return "yes"
    if options.json:
        return "no"
    return ask_line(review.question())


def _with_entry(trusted: "Entries", name: str, wanted: "Entries") -> "Entries":
    """`trusted` with this one entry as in `wanted`, which may not have it."""
    entries = dict(trusted)
    entries.pop(name, None)
    if name in wanted:
        entries[name] = wanted[name]
    return entries


def _nobody_to_ask(root: Path, revoke: bool) -> DevtoolsError:
    from devtools_mcp.settings.launch import command_line

    what = "nothing was revoked" if revoke else "nothing more was trusted"
    command = command_line(root, "trust", *(["--revoke"] if revoke else []), "--yes")
    return DevtoolsError(
        "needs_person",
        f"\nThere was nobody to ask, so {what}.",
        f"Run it in a terminal, or accept all of the above with `{command}`.",
    )
