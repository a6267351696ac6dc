"""What a preview reports, and why a plan needs approval."""

from dataclasses import dataclass

from devtools_mcp.databases.splitter import tokens
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.migrations import excerpts
from devtools_mcp.migrations.hazards import Hazard, find_hazards
from devtools_mcp.migrations.model import Failure, Format, Step
from devtools_mcp.migrations.rehearsal.copy import NoRehearsal
from devtools_mcp.migrations.rehearsal.destructive import may_destroy
from devtools_mcp.migrations.rehearsal.effects import Effects
from devtools_mcp.migrations.spec import Findings, HazardFields, StepFields
from devtools_mcp.migrations.supervision import describe_failure
from devtools_mcp.migrations.target import Target
from devtools_mcp.text import shorten

SQL_CHARACTERS = 10_000
SHOWN_STEPS = 30
SHOWN_EFFECTS = 40
SHOWN_HAZARDS = 15
_NOTE_CHARACTERS = 400
_GRAVEST_FIRST = ("loss", "process", "fails_on_data", "breaks_clients", "blocks")


@dataclass(frozen=True)
class RehearsalResult:
    """How a rehearsal ended: exactly one is set."""

    effects: Effects | None = None
    failure: Failure | None = None
    impossible: NoRehearsal | None = None

    @property
    def measured(self) -> bool:
        return self.effects is not None and self.effects.measured


def describe_findings(
    job: RunningJob, target: Target, source: Format, rehearsal: RehearsalResult, steps: list[Step]
) -> tuple[Findings, int]:
    """With the number of hazards. The result holds a part of each list, and the job's output all of it."""
    texts = {step.name: job.redactor.redact(_sql_of(step)) for step in steps}
    sql = "\n\n".join(texts.values())
    ranked = excerpts.by_interest(source, steps)
    newest_sql = texts[ranked[0].name] if ranked else ""
    hazards = find_hazards(steps, target.engine)
    hazards.sort(key=lambda hazard: _GRAVEST_FIRST.index(hazard.kind))
    effects = rehearsal.effects.lines() if rehearsal.effects else []
    data_loss = _loses_data(target, source, rehearsal, steps)
    if _rewrites_history(target, source, steps):
        data_loss = True
        effects.insert(0, f"Changes or removes the history in {source.table_name}.")
    _write_in_full(job, effects, hazards, steps, sql)

    truncated = (
        len(sql) > SQL_CHARACTERS
        or len(steps) > SHOWN_STEPS
        or len(effects) > SHOWN_EFFECTS
        or len(hazards) > SHOWN_HAZARDS
    )
    findings: Findings = {
        "sql": excerpts.sql_that_fits(texts, ranked, SQL_CHARACTERS),
        "steps": _steps_to_show(job, steps, ranked),
        "step_count": len(steps),
        "rehearsed": rehearsal.impossible is None,
        "data_loss": data_loss,
        "loss_measured": rehearsal.measured,
        "effects": excerpts.first_effects(effects, SHOWN_EFFECTS, newest_sql),
        "hazards": [_hazard_fields(hazard) for hazard in hazards[:SHOWN_HAZARDS]],
        "failure": describe_failure(job, rehearsal.failure) if rehearsal.failure else None,
        "truncated": truncated,
    }
    return findings, len(hazards)


def find_risks(target: Target, source: Format, rehearsal: RehearsalResult, data_loss: bool) -> list[str]:
    risks = []
    if data_loss:
        risks.append("it loses data" if rehearsal.measured else "it may lose data")
    if rehearsal.effects is None:
        risks.append("it was not rehearsed")
    elif rehearsal.effects.unhides:
        risks.append("it moves hidden values to where they can be read")
    if source.code and not target.url.is_local:
        risks.append("it hands project code the credential for another machine")
    return risks


def _loses_data(target: Target, source: Format, rehearsal: RehearsalResult, steps: list[Step]) -> bool:
    if source.code and not rehearsal.failure and not rehearsal.measured:
        return True  # what code does to rows shows only when the rows are there
    if rehearsal.effects:
        return rehearsal.effects.data_loss
    return any(may_destroy(sql, target.engine.name) for sql in _statements_of(steps))


def _rewrites_history(target: Target, source: Format, steps: list[Step]) -> bool:
    """A rehearsal does not measure the history table, and emptying it would amount to a reset."""
    table = source.table_name.lower()
    dialect = target.engine.name
    for sql in _statements_of(steps):
        if table not in sql.lower() or not may_destroy(sql, dialect):
            continue
        if any(token.value.lower() == table for token in tokens(sql, dialect)):
            return True
    return False


def _statements_of(steps: list[Step]) -> list[str]:
    return [statement.sql for step in steps for statement in step.statements]


def _write_in_full(
    job: RunningJob, effects: list[str], hazards: list[Hazard], steps: list[Step], sql: str
) -> None:
    lines = list(effects)
    lines += [f"{each.migration}:{each.line}: {each.message} Safer: {each.safer}" for each in hazards]
    for step in steps:
        lines += [f"{step.name}: {note}" for note in step.notes]
    job.output.overview("\n".join([*lines, "", sql]) + "\n")


def _steps_to_show(job: RunningJob, steps: list[Step], ranked: list[Step]) -> list[StepFields]:
    """In their order. If there are too many, those with something to say are kept."""
    notable_first = sorted(ranked, key=lambda step: step.atomic and not step.notes)
    kept = {step.name for step in notable_first[:SHOWN_STEPS]}
    shown: list[StepFields] = []
    for step in steps:
        if step.name in kept:
            notes = [shorten(job.redactor.redact(note), _NOTE_CHARACTERS) for note in step.notes]
            shown.append({"name": step.name, "transactional": step.atomic, "notes": notes})
    return shown


def _hazard_fields(hazard: Hazard) -> HazardFields:
    return {
        "rule": hazard.rule,
        "kind": hazard.kind,
        "migration": hazard.migration,
        "line": hazard.line,
        "message": hazard.message,
        "safer": hazard.safer,
    }


def _sql_of(step: Step) -> str:
    lines = [f"-- {step.path}"]
    for statement in step.statements:
        ends_in_comment = "--" in statement.sql.rpartition("\n")[2]
        lines.append(statement.sql + ("\n;" if ends_in_comment else ";"))
        if statement.data is not None:
            lines.append(f"{statement.data}\\.")
    return "\n".join(lines)
