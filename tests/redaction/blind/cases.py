"""A second model-labelled set, written after the rules by a model that had not read them or their tests.

Each line of the two text files is a case. `\\n` stands for a line end, and `<token>` or the like for a value
that is made from a seed. `python -m tests.redaction.blind.cases` lists the misses.
"""

import re
from pathlib import Path

from devtools_mcp.redaction import Redactor
from tests.redaction.labelled import ALNUM, BASE64, HEX, Case, Maker, reveals

WORDS = [
    "amber",
    "basket",
    "cedar",
    "dolphin",
    "ember",
    "fjord",
    "glacier",
    "hammock",
    "island",
    "jigsaw",
    "kettle",
    "lantern",
]
VALUES = {
    "hex": lambda make: make(make.random.choice([32, 40, 64]), HEX),
    "token": lambda make: make(make.random.randint(20, 48)),
    "base64": lambda make: make(43, BASE64) + "=",
    "uuid": Maker.uuid,
    "symbols": lambda make: make(make.random.randint(16, 50), ALNUM + "!@#$%^&*()-_=+"),
    "phrase": lambda make: " ".join(make.random.sample(WORDS, 4)),
    "password": lambda make: (
        make.human() if make.random.random() < 0.5 else make(make.random.randint(12, 24))
    ),
}
PLACE = re.compile(f"<({'|'.join(VALUES)})>")


def cases(name, seed):
    make = Maker(seed)
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines():
        place = PLACE.search(line)
        value = VALUES[place[1]](make) if place else ""
        text = line.replace("\\n", "\n") + "\n"
        yield Case(line, text.replace(place[0], value) if place else text, value)


def shown(seed):
    return [case for case in cases("secrets.txt", seed) if reveals(case, Redactor().redact(case.text))]


def altered(seed):
    return [case for case in cases("harmless.txt", seed) if Redactor().redact(case.text) != case.text]


if __name__ == "__main__":
    for title, misses in (("Secrets shown", shown(1)), ("Look-alikes altered", altered(1))):
        print(f"{title}: {len(misses)}", *(case.text for case in misses), sep="\n  ")
