from hypothesis import given, settings
from hypothesis import strategies as st

from devtools_mcp.testing import causes
from devtools_mcp.testing.report import Failure, Report


def fitted(failures):
    report = Report(lambda *_: None)
    for failure in failures:
        report.fail(failure)
    found = causes.in_order(list(report.causes.values()))
    return causes.fit(found, 3000, 6500, lambda text: text, lambda cause: "the_source(line)")


@settings(max_examples=25)
@given(st.integers(1, 400), st.integers(1, 30), st.sampled_from([10, 300, 9000]), st.sampled_from("xé"))
def test_every_failed_test_is_counted_within_the_budget(count, files, length, letter):
    entries, _ = fitted(
        Failure(f"t.py::test_{n}", f"Error{n}: {letter * length}", "Error", f"f{n % files}.py", n + 1)
        for n in range(count)
    )
    assert causes.size(entries) <= 6500
    assert sum(entry["count"] for entry in entries) == count


def test_a_long_message_does_not_crowd_out_another_cause():
    wordy = Failure("t.py::a", "First\n" + "diff\n" * 5000, "First", "a.py", 1)
    others = [Failure(f"t.py::b{n}", f"Other{n}", "Other", "b.py", n + 1) for n in range(12)]
    entries, cut = fitted([wordy, *others])
    assert [entry["line"] for entry in entries] == [1, *range(1, 13)] and cut
    assert "diff" in entries[0]["message"] and causes.size(entries) <= 3000


def test_a_headline_that_ends_in_a_colon_keeps_its_next_line():
    message = "Not requested:\n- POST /chat\n" + "more\n" * 200
    entries, _ = fitted(Failure(f"t.py::a{n}", message, "E", "t.py", n + 1) for n in range(30))
    assert len(entries) == 30 and all("POST /chat" in entry["message"] for entry in entries)
