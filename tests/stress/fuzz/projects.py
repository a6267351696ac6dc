"""One input as several files of a project. A line `==== NAME` starts each file."""

import contextlib
import json
import re
import tempfile
from pathlib import Path

from tests.support import write


def as_files(files):
    """One seed. What is not text becomes a line of JSON."""
    texts = {name: each if isinstance(each, str) else json.dumps(each) for name, each in files.items()}
    return "".join(f"\n==== {name}\n{text}" for name, text in texts.items()).encode()


def files_in(data):
    _, *parts = re.split(rb"\n==== (.*)\n", data)
    return {name.decode(errors="replace"): text for name, text in zip(parts[::2], parts[1::2], strict=True)}


@contextlib.contextmanager
def project_of(data, seeds):
    """Only names from the seeds are written, so no input leads out of the folder."""
    known = {name for seed in seeds for name in files_in(seed)}
    files = {name: text for name, text in files_in(data).items() if name in known}
    with tempfile.TemporaryDirectory() as folder:
        yield write(Path(folder).resolve(), files)
