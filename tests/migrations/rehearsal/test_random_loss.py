"""`data_loss` against the truth, on random migrations. LOSS_CASES sets how many, and `-s` shows the tally."""

# ruff: noqa: F811

import os
import re

import pytest

from tests.databases.servers import database, sqlite  # noqa: F401
from tests.migrations.rehearsal.random_migrations import Case
from tests.migrations.rehearsal.rehearsing import effects_of, rehearsing  # noqa: F401

CASES = int(os.environ.get("LOSS_CASES", 100))
PER_COPY = 50  # cases share a copy, each in tables of its own, since a server takes seconds to start
LOSS = re.compile(r"(?:Loses|Overwrites|Removes|Moves) .*?\b(case\d+_)")


@pytest.mark.full
def test_data_loss_is_never_falsely_false(database, rehearsing):
    lossy, missed, false_alarms = 0, [], []
    for first in range(0, CASES, PER_COPY):
        cases = [Case(seed, f"case{seed}_") for seed in range(first, first + PER_COPY)]
        database.run(*(sql for case in cases for sql in case.setup))
        with rehearsing(database) as rehearsal:
            effects = effects_of(rehearsal, *(sql for case in cases for sql in case.migration))
        assert effects.measured and effects.data_loss
        reported = {found[1] for found in map(LOSS.match, effects.data) if found}
        lossy += sum(case.loses_data for case in cases)
        missed += [case for case in cases if case.loses_data and case.prefix not in reported]
        false_alarms += [case for case in cases if not case.loses_data and case.prefix in reported]
        made = [sql.split()[2] for case in cases for sql in case.setup if sql.startswith("CREATE")]
        database.run(*(f"DROP TABLE {name}" for name in made))

    print(f"\n{database.engine}: {lossy} of {CASES} lose data, of which {len(missed)} were missed.")
    print(f"False alarms: {len(false_alarms)}")
    for case in false_alarms:
        print(*case.setup, "-- then", *case.migration, sep=";\n", end="\n\n")
    assert [(case.setup, case.migration) for case in missed] == []
    assert CASES / 4 < lossy < CASES * 3 / 4
    assert len(false_alarms) <= (CASES - lossy) / 20


def test_one_random_migration_at_a_time_gives_the_same_answer(sqlite, rehearsing):
    """The test above reads each case's verdict from the effects. This one reads the flag itself."""
    for seed in range(4):
        case = Case(seed, f"case{seed}_")
        sqlite.run(*case.setup)
        with rehearsing(sqlite) as rehearsal:
            assert effects_of(rehearsal, *case.migration).data_loss == case.loses_data, case.migration
