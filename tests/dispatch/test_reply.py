import json

from devtools_mcp.dispatch import reply
from devtools_mcp.dispatch.job_tools import JobOutput
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.redaction import Redactor, Secret
from devtools_mcp.toolkit.job_result import JobResult


def test_a_result_past_its_limit_is_cut_and_says_so():
    answer = reply.from_result(
        JobOutput(status="completed", content="word\n" * 9000, next_line=None), Redactor(), 8000
    )
    assert max(len(answer.text), len(json.dumps(answer.data, separators=(",", ":")))) <= 8000
    assert answer.data["truncated"] and reply.CUT_NOTE in answer.text


def test_a_job_and_an_error_hold_no_escape_and_no_secret_that_one_splits():
    class Said(JobResult):
        def text(self):
            return self.next

    word = "plum-" + "Orchard-71"
    redactor, text = Redactor([Secret("KEY", word)]), f"\x1b[2J{word[:7]}\x1b[31m{word[7:]}"
    for answer in (
        reply.from_result(Said(next=text), redactor, 8000),
        reply.from_error(DevtoolsError("any", "", text), redactor),
    ):
        assert answer.data["next"] == "\ufffd[2J[REDACTED:KEY]" and answer.data["next"] in answer.text
