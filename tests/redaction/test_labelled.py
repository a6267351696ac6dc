import pytest

from devtools_mcp.redaction import Redactor, holds_mask, secrets_in_file
from tests.redaction import labelled
from tests.redaction.blind import cases as blind


def test_the_set_is_large_and_every_secret_shows_before_redaction():
    cases = labelled.secrets()
    assert len(cases) >= 100
    assert len(labelled.look_alikes()) >= 100
    assert all(labelled.reveals(case, case.text) for case in cases)


def test_every_secret_is_hidden_and_no_look_alike_altered():
    assert labelled.score() == ([], [])


@pytest.mark.parametrize("seed", range(2, 12))
def test_the_targets_hold_with_other_values(seed):
    shown, altered = labelled.score(seed)
    assert len(shown) <= 0.03 * len(labelled.secrets()), shown
    assert len(altered) <= 0.01 * len(labelled.look_alikes()), altered


def test_the_targets_hold_on_the_set_that_was_written_blind():
    secrets, look_alikes = list(blind.cases("secrets.txt", 1)), list(blind.cases("harmless.txt", 1))
    assert all(labelled.reveals(case, case.text) for case in secrets)
    assert len(blind.shown(1)) < 0.05 * len(secrets)
    assert len(blind.altered(1)) < 0.01 * len(look_alikes)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_lines_stay_and_a_second_pass_changes_nothing(line_end):
    for case in labelled.secrets():
        redactor = Redactor(secrets_in_file(".env", case.dotenv.encode()))
        text = case.text.replace("\r\n", "\n").replace("\n", line_end)
        once = redactor.redact(text)
        assert holds_mask(once), case.label
        assert not labelled.reveals(case, once), case.label
        assert once.count(line_end) == text.count(line_end), case.label
        assert redactor.redact(once) == once, case.label
        assert Redactor().redact(once) == once, case.label
