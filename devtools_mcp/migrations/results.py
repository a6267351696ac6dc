"""The results of the migration tools, and their text."""

from devtools_mcp.changes.results import WithChanges
from devtools_mcp.text import plural
from devtools_mcp.toolkit.job_result import JobResult
from devtools_mcp.toolkit.tool import Part

APPLIED_IN_TEXT = 5  # the text of a listing counts the earlier ones


class Migration(Part):
    name: str
    state: str  # applied, pending, edited, missing or failed
    detail: str = ""

    def line(self) -> str:
        return f"{self.state:8} {self.name}  {self.detail}".rstrip()


class Migrations(JobResult):
    """A job only where listing runs project code."""

    database: str = ""
    target: str = ""
    format: str = ""
    folder: str = ""
    migrations: list[Migration] = []
    counts: dict[str, int] = {}  # by state, of all
    states_known: bool = True  # if not, another tool keeps the history, and `pending` means nothing
    truncated: bool = False  # the oldest applied ones, or the last pending ones, are left out
    problems: list[str] = []  # no migration can run while there is one
    warnings: list[str] = []

    def text(self) -> str:
        if self.status != "completed":
            return f"{self.status_line()}\n{self.next}"
        lines = self._state_lines() if self.states_known else self._name_lines()
        lines += [f"Problem: {problem}" for problem in self.problems]
        lines += [f"Note: {warning}" for warning in self.warnings]
        lines.append(self.next)
        return "\n".join(lines).strip()

    def _name_lines(self) -> list[str]:
        total = sum(self.counts.values())
        found = f"{plural(total, 'migration')} in {self.folder or '.'}/"
        lines = [f"{self.database} ({self.target}): {found}. Only their own tool knows which are applied."]
        lines += [f"  {each.name}" for each in self.migrations]
        if left_out := total - len(self.migrations):
            lines.append(f"[{left_out:,} more are left out.]")
        return lines

    def _state_lines(self) -> list[str]:
        counts = ", ".join(f"{count:,} {state}" for state, count in self.counts.items()) or "none yet"
        found = f"{self.format} migrations in {self.folder or '.'}/"
        lines = [f"{self.database} ({self.target}): {found}: {counts}"]
        others = [each for each in self.migrations if each.state != "applied"]
        lines += [each.line() for each in others]
        applied = [each for each in self.migrations if each.state == "applied"]
        if left_out := sum(self.counts.values()) - self.counts.get("applied", 0) - len(others):
            lines.append(f"[{left_out:,} more that are not applied are left out.]")
        latest = applied[-APPLIED_IN_TEXT:]
        if earlier := self.counts.get("applied", 0) - len(latest):
            lines.append(f"applied  {plural(earlier, 'earlier migration')}, and then:")
        return lines + [each.line() for each in latest]


class DraftFile(Part):
    path: str
    content: str


class Draft(WithChanges, JobResult):
    database: str = ""
    format: str = ""
    files: list[DraftFile] = []
    truncated: bool = False  # then `content` is empty, and the job's output has it
    notes: list[str] = []

    def text(self) -> str:
        lines = [] if self.status == "completed" else [self.status_line()]
        lines += [f"==== {file.path} ====\n{file.content}" for file in self.files]
        lines += [f"Skipped {each.text()}" for each in self.skipped]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes), self.next])


class Step(Part):
    name: str
    transactional: bool  # it takes effect whole, with its history row, or not at all
    notes: list[str]


class Hazard(Part):
    rule: str
    kind: str  # loss, fails_on_data, blocks, breaks_clients or process
    migration: str
    line: int
    message: str
    safer: str


class Failure(Part):
    migration: str
    code: str
    message: str
    detail: str
    path: str
    line: int | None
    statement: str
    left: str  # what of it stays in the database
    partial: bool

    def lines(self) -> list[str]:
        place = (self.path or self.migration) + (f":{self.line}" if self.line else "")
        statement = ["    " + line for line in self.statement.splitlines()]
        return [f"{place}: {self.message} {self.detail}".strip(), *statement, self.left]


class MigrationRun(JobResult):
    applied: bool = False  # by this call, and all of the plan
    undo: bool = False  # the plan takes its migrations back
    left_behind: list[str] = []  # what shows on the copy that the undo is incomplete
    migration: str = ""  # the last of the plan
    database: str = ""
    target: str = ""
    format: str = ""
    plan_id: str | None = None
    steps: list[Step] = []
    step_count: int = 0
    sql: str = ""
    rehearsed: bool = False
    data_loss: bool = False
    loss_measured: bool = False  # if not, `data_loss` says whether a statement could lose any
    effects: list[str] = []
    hazards: list[Hazard] = []
    hazard_count: int = 0
    env: list[str] = []  # the call's variables, which the plan is bound to
    truncated: bool = False
    failure: Failure | None = None
    risks: list[str] = []
    approval_required: bool = False
    warnings: list[str] = []
    ran: list[str] = []
    running: str | None = None  # started, and not known to have ended
    backup: str | None = None

    def text(self) -> str:
        lines = [self._headline(), *(f"Note: {warning}" for warning in self.warnings)]
        lines += self.env_lines()
        lines += [f"Incomplete: {line}" for line in self.left_behind]
        if self.ran:
            lines.append(f"{'Pending again' if self.undo else 'Committed'}: {', '.join(self.ran)}")
        if self.ran and self.undo:
            lines += self._step_notes()
        if self.running and self.status != "working":
            lines.append(f"{self.running} was running: list_migrations says whether it took effect.")
        if self.failure:
            lines += self.failure.lines()
        if self.backup:
            lines.append(f"Backup from before: {self.backup}")
        is_preview = self.status == "completed" and not self.ran and not self.running
        if self.sql and is_preview:
            lines += self.plan_lines()
        return "\n".join([*lines, self.next]).strip()

    def env_lines(self) -> list[str]:
        return [f"With `env`: {variable}" for variable in self.env]

    def plan_lines(self) -> list[str]:
        lines = [f"Data loss: {self._loss()}", *self._step_notes()]
        if self.truncated and len(self.steps) < self.step_count and all(step.notes for step in self.steps):
            lines.append(
                f"[Any notes on {self.step_count - len(self.steps):,} more migrations are left out.]"
            )
        if self.effects:
            lines.append("Effects:")
            lines += [f"  {effect}" for effect in self.effects]
        if self.hazards:
            lines.append("Hazards:")
        for hazard in self.hazards:
            lines.append(f"  {hazard.migration}:{hazard.line} ({hazard.kind}) {hazard.message}")
            lines.append(f"    Safer: {hazard.safer}")
        if self.hazard_count > len(self.hazards):
            lines.append(f"  [{plural(self.hazard_count - len(self.hazards), 'more hazard')} left out.]")
        lines += ["SQL:", self.sql]
        if self.truncated:
            lines.append(f'[Cut to size: read_job_output(job_id="{self.job_id}") has all.]')
        return lines

    def _step_notes(self) -> list[str]:
        return [f"Note: {step.name}: {note}" for step in self.steps for note in step.notes]

    def _headline(self) -> str:
        where = f"{self.database} ({self.target})"
        count = plural(self.step_count, "migration")
        what = f"{count} up to {self.migration}"
        unchanged = "Nothing was applied"
        if self.undo:
            what = f"undo {count}, down to and including {self.migration}"
            unchanged = "Nothing was undone"
        if self.status != "completed":
            return self.status_line()
        if self.applied and self.undo:
            verdict = ", but the undo seems INCOMPLETE" if self.left_behind else ""
            return f"DOWN STEPS RAN in {where}{verdict}: {count}, down to and including {self.migration}."
        if self.applied:
            return f"APPLIED to {where}: {what}."
        if self.failure:
            return f"FAILED in rehearsal for {where}: {what}. {unchanged}."
        if not self.plan_id:
            return f"{unchanged} {'in' if self.undo else 'to'} {where}."
        rehearsal = "It succeeded on a copy." if self.rehearsed else "NOT REHEARSED."
        if self.left_behind:
            rehearsal = "The down steps ran on a copy, but the undo seems INCOMPLETE."
        return f"Plan {self.plan_id} for {where}: {what}. {rehearsal} {unchanged}."

    def _loss(self) -> str:
        if self.loss_measured:
            return "YES" if self.data_loss else "none"
        if self.data_loss:
            return "POSSIBLE (not measured)"
        return "no statement looks destructive (not measured)"
