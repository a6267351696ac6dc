"""How fast a run's tests go by. It tells a long suite from a hang, and how much time is left."""

from dataclasses import dataclass

_ENOUGH_TESTS = 10  # for an estimate; in a small suite, a tenth of them
_ENOUGH_SECONDS = 1


@dataclass
class Pace:
    """Times are those of `time.monotonic`."""

    last_step: float  # when the run began, its first test started, or its latest test ended
    first_start: float | None = None
    first_end: float | None = None
    longest: float = 0  # the seconds of the slowest test that has ended

    def note_start(self, now: float) -> None:
        if self.first_start is None and self.first_end is None:
            self.first_start = self.last_step = now

    def note_end(self, started: float | None, now: float) -> None:
        if started is not None:
            self.longest = max(self.longest, now - started)
        elif self.first_end is not None:  # some runners do not say when a test starts
            self.longest = max(self.longest, now - self.last_step)
        if self.first_end is None:
            self.first_end = now
        self.last_step = now

    def patience(self, timeout: float) -> float:
        """The seconds after which a test may be hanging: long for the job, and long for this suite."""
        return max(timeout / 10, min(2 * self.longest, timeout / 2))

    def seconds_left(self, finished: int, selected: int, now: float) -> float | None:
        """Measured from the end of the first test, which pays for the loading and the shared setup."""
        if self.first_end is None or finished - 1 < min(_ENOUGH_TESTS, selected / 10):
            return None
        if now - self.first_end < _ENOUGH_SECONDS:
            return None
        each = (now - self.first_end) / (finished - 1)
        return round(each * max(selected - finished, 0), 1)
