"""What a rehearsal found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Effects:
    """Holds only JSON values. Each entry is a sentence, and none names or quotes what is hidden."""

    data_loss: bool  # values that exist were dropped or overwritten, or may be and were not measured
    measured: bool  # the copy held every row, so `data_loss` is a finding and not a precaution
    seconds: float
    unhides: bool = False  # hidden values went to a table or column that `hide` does not name
    schema: list[str] = field(default_factory=list)
    data: list[str] = field(default_factory=list)  # rows and values lost, changed, filled in or added
    counters: list[str] = field(default_factory=list)
    locks: list[str] = field(default_factory=list)
    rewritten: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how the copy differs from the target
    # No sentences: the label and column of what was dropped while it was empty. No column means the table.
    empty_and_dropped: list[list[str]] = field(default_factory=list)

    def lines(self) -> list[str]:
        """Everything, the gravest first."""
        took = f"Took {self.seconds:.2f} s on the copy."
        return [*self.data, *self.counters, *self.notes, *self.locks, *self.rewritten, *self.schema, took]
