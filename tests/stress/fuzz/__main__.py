"""python -m tests.stress.fuzz TARGET [libFuzzer's options, or a file to replay]

A target is a module here with SEEDS (inputs that work), WORDS (pieces to splice in) and `check(data)`.
A slow one sets QUICK_INPUTS, the number of inputs in the short test.
"""

import importlib
import random
import sys
import tempfile
from pathlib import Path

from tests.stress.fuzz.mutations import mutate

sys.path.append(str(Path(__file__).parents[3] / ".tools" / "fuzz"))  # from .ci/install/fuzz.sh


def main(name, *options):
    import atheris

    with atheris.instrument_imports(include=["devtools_mcp"]):
        target = importlib.import_module(f"tests.stress.fuzz.{name}")

    def mutator(data, most, seed):
        chance = random.Random(seed)
        return atheris.Mutate(data, most) if chance.random() < 0.4 else mutate(data, target, chance)[:most]

    corpus = tempfile.mkdtemp()  # libFuzzer ends the process itself, so the caller removes TMPDIR
    for number, seed in enumerate(target.SEEDS):
        Path(corpus, str(number)).write_bytes(seed)
    inputs = [] if any(not option.startswith("-") for option in options) else [corpus]
    defaults = ["-max_len=2048", "-len_control=0", "-timeout=20", "-print_final_stats=1"]
    atheris.Setup([name, *defaults, *options, *inputs], target.check, custom_mutator=mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
