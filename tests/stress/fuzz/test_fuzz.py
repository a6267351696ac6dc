"""Each fuzz target on seeded inputs, and under atheris: briefly, or for STRESS_FUZZ_SECONDS each."""

import importlib
import os
import random
import re
import subprocess
import sys

import pytest

from tests.stress.fuzz.mutations import mutate
from tests.stress.scenes import LONG
from tests.support import CHECKOUT, missing

TARGETS = (
    *("framing", "events", "reports", "splitter", "merging", "redaction", "logs", "patches", "lineage"),
    *("locks", "containers", "scripts", "hooks", "responses"),
)
FOUND = CHECKOUT / ".tools" / "fuzz-found"


@pytest.mark.parametrize("name", TARGETS)
def test_seeded_inputs(name):
    target, chance = importlib.import_module(f"tests.stress.fuzz.{name}"), random.Random(0)
    for data in target.SEEDS:
        target.check(data)
    for _ in range(getattr(target, "QUICK_INPUTS", 500)):
        data = chance.choice(target.SEEDS)
        for _ in range(chance.randint(1, 3)):
            data = mutate(data, target, chance)
        target.check(data)


@pytest.mark.full
@pytest.mark.parametrize("name", TARGETS if LONG else ["splitter"])
def test_under_atheris(name, tmp_path, figures):
    if not (CHECKOUT / ".tools" / "fuzz" / "atheris").exists():
        missing("atheris")
    FOUND.mkdir(exist_ok=True)
    seconds = int(os.environ.get("STRESS_FUZZ_SECONDS", 60))
    bounds = [f"-max_total_time={seconds}"] if LONG else ["-seed=1", "-runs=500"]
    ran = subprocess.run(
        [sys.executable, "-m", "tests.stress.fuzz", name, f"-artifact_prefix={FOUND / name}-", *bounds],
        cwd=CHECKOUT,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    assert ran.returncode == 0, ran.stdout[-4000:]
    inputs, edges = map(int, re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", ran.stdout).groups())
    assert edges > 20, "the product was not instrumented"
    figures(f"{name}: {inputs:,} inputs in {seconds} s reached {edges:,} edges")
