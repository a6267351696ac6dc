"""What init says and asks."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from devtools_mcp.cli.init.diff import diff_of, redact
from devtools_mcp.cli.output import ask_line, say, say_json
from devtools_mcp.editors.files.plan import Plan
from devtools_mcp.errors import DevtoolsError

_DONE = {"create": "created", "update": "updated", "delete": "deleted"}


class Dialogue:
    def __init__(self, options: Namespace, root: Path) -> None:
        self._json: bool = options.json
        self._dry_run: bool = options.dry_run
        self._yes: bool = options.yes
        self._report: dict[str, Any] = {"root": str(root), "found": {}}
        self._say(f"{'Project':12}{root}")

    def found(self, label: str, lines: list[str]) -> None:
        lines = [redact(line).replace("\n", " ") for line in lines]
        self._report["found"][label.lower()] = lines
        for number, line in enumerate(lines or ["none found"]):
            self._say(f"{'' if number else label:12}{line}")

    def agrees(self, lines: list[str], question: str) -> bool:
        """No, unless a person types yes."""
        if self._yes or self._dry_run or self._json:
            return False
        self._say(redact("\n".join(["", *lines])))
        return (ask_line(f"{question} [y/N] ") or "").lower() in ("y", "yes")

    def carry_out(self, plan: Plan) -> bool:
        """Show the plan and apply it. False if it was only shown."""
        pending = [change for change in plan.changes if change.verb != "unchanged"]
        if self._dry_run:
            self._report["diff"] = "\n".join(map(diff_of, pending))
            self._say(f"\n{self._report['diff']}".rstrip())
            return False
        if pending and not self._yes:
            self._say("\n".join(["", *(f"  {change.verb} {change.name}" for change in pending)]))
            answer = None if self._json else ask_line("Go ahead? [Y/n] ")
            if answer is None:
                raise DevtoolsError(
                    "needs_person",
                    "There was nobody to ask, so nothing was written.",
                    "Run it in a terminal, or add --yes (which accepts no grant) or --dry-run.",
                )
            if answer.lower() not in ("", "y", "yes"):
                return False
        plan.apply()
        return True

    def finish(self, plan: Plan, applied: bool, steps: list[str]) -> int:
        changed = {change.name: change.verb for change in plan.changes if change.verb != "unchanged"}
        notes = [redact(note) for note in plan.notes]
        steps = steps if applied else []
        if self._json:
            outcome = {"applied": applied, "files": changed, "left_alone": plan.left_alone}
            say_json(self._report | outcome | {"notes": notes, "next": steps})
        elif applied and changed:
            say("\n".join(["", *(f"  {_DONE[verb]} {name}" for name, verb in changed.items())]))
        else:
            say("\nNothing was written." if changed else "\nNothing to change.")
        for title, lines in (("Notes", notes), ("Next", steps)):
            if lines:
                self._say("\n".join([f"\n{title}:", *(f"- {line}" for line in lines)]))
        if plan.left_alone and not self._json:
            lines = [f"{name} was left alone: {why}." for name, why in plan.left_alone.items()]
            say(
                "\n".join(["", *lines, "The setup is not complete. Put that right and run this again."]),
                stderr=True,
            )
        return 2 if plan.left_alone else 0

    def _say(self, text: str) -> None:
        if not self._json:
            say(text)
