"""What the results of all tools that run as jobs have in common."""

from devtools_mcp.jobs.spec import Status
from devtools_mcp.toolkit.tool import Part, Result


class Progress(Part):
    message: str = "Starting"
    done: float = 0
    total: float | None = None
    elapsed_seconds: float = 0
    seconds_left: float | None = None


class JobResult(Result):
    """Every field of a subclass needs a default, since a working job has little to show."""

    status: Status = "completed"
    job_id: str = ""
    progress: Progress | None = None  # while working
    poll_after_seconds: float | None = None
    code: str | None = None  # why the job failed, such as "timeout"
    retryable: bool | None = None
    next: str = ""

    def status_line(self) -> str:
        """One line for a job that has not completed."""
        if self.progress is None:
            cause = f" ({self.code})" if self.code else ""
            return f"Job {self.job_id}: {self.status}{cause}"
        left = self.progress.seconds_left
        estimate = f", about {left:.0f} s left" if left is not None else ""
        return (
            f"Job {self.job_id}: working for {self.progress.elapsed_seconds:.0f} s{estimate}. "
            f"{self.progress.message}"
        )
