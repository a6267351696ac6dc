"""What init says and asks."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from devtools_mcp.cli.init.diff import diff_of
from devtools_mcp.cli.output import COULD_NOT_RUN, OK, ask_line, is_yes, redact, say, say_json
from devtools_mcp.editors.files.plan import Plan
from devtools_mcp.errors import DevtoolsError

_DONE = {"create": "created", "update": "updated", "delete": "deleted"}
_LABEL_WIDTH = 12


class Dialogue:
    def __init__(self, options: Namespace, root: Path) -> None:
        self._json: bool = options.json
        self._dry_run: bool = options.dry_run
        self._yes: bool = options.yes
        self._report: dict[str, Any] = {"root": str(root), "found": {}}
        self._say("Project".ljust(_LABEL_WIDTH) + str(root))

    def found(self, label: str, lines: list[str]) -> None:
        """Show what was found, as a labelled row of a table."""
        lines = [redact(line).replace("\n", " ") for line in lines]
        self._report["found"][label.lower()] = lines
        first, *others = lines or ["none found"]
        self._say(label.ljust(_LABEL_WIDTH) + first)
        for line in others:
            self._say(" " * _LABEL_WIDTH + line)

    def agrees(self, lines: list[str], question: str) -> bool:
        """No, unless a person types yes."""
        if self._yes or self._dry_run or self._json:
            return False
        self._say(redact(_paragraph(lines)))
        return is_yes(ask_line(f"{question} [y/N] "))

    def carry_out(self, plan: Plan) -> bool:
        """Show the plan and apply it. False if it was only shown."""
        pending = [change for change in plan.changes if change.verb != "unchanged"]
        if self._dry_run:
            diff = "\n".join(diff_of(change) for change in pending)
            self._report["diff"] = diff
            self._say(f"\n{diff}".rstrip())
            return False
        if pending and not self._yes:
            self._say(_paragraph([f"  {change.verb} {change.name}" for change in pending]))
            answer = None if self._json else ask_line("Go ahead? [Y/n] ")
            if answer is None:
                raise DevtoolsError(
                    "needs_person",
                    "There was nobody to ask, so nothing was written.",
                    "Run it in a terminal, or add --yes (which accepts no grant) or --dry-run.",
                )
            if answer and not is_yes(answer):
                return False
        plan.apply()
        return True

    def finish(self, plan: Plan, applied: bool, steps: list[str]) -> int:
        """Report the outcome, and return the exit code."""
        changed = {change.name: change.verb for change in plan.changes if change.verb != "unchanged"}
        notes = [redact(note) for note in plan.notes]
        if not applied:
            steps = []
        if self._json:
            self._report.update(
                applied=applied, files=changed, left_alone=plan.left_alone, notes=notes, next=steps
            )
            say_json(self._report)
        else:
            _say_changes(changed, applied)
            _say_list("Notes", notes)
            _say_list("Next", steps)
            _say_left_alone(plan.left_alone)
        return COULD_NOT_RUN if plan.left_alone else OK

    def _say(self, text: str) -> None:
        if not self._json:
            say(text)


def _say_changes(changed: dict[str, str], applied: bool) -> None:
    if not changed:
        say("\nNothing to change.")
    elif not applied:
        say("\nNothing was written.")
    else:
        say(_paragraph([f"  {_DONE[verb]} {name}" for name, verb in changed.items()]))


def _say_list(title: str, items: list[str]) -> None:
    if items:
        bullets = [f"- {item}" for item in items]
        say(_paragraph([f"{title}:", *bullets]))


def _say_left_alone(left_alone: dict[str, str]) -> None:
    if left_alone:
        lines = [f"{name} was left alone: {why}." for name, why in left_alone.items()]
        lines.append("The setup is not complete. Put that right and run this again.")
        say(_paragraph(lines), stderr=True)


def _paragraph(lines: list[str]) -> str:
    """With a blank line before it."""
    return "\n".join(["", *lines])
