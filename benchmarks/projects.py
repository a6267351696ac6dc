"""The public projects that the benchmarks run on, and the bugs planted in them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import environment, source_release

# name -> version, and what its tests need
RELEASES = {
    "click": ("8.5.1", ["pytest==9.2.0"]),
    "attrs": ("26.1.0", ["pytest==9.2.0", "hypothesis", "cloudpickle", "pympler"]),
    "flask": (
        "3.1.3",
        ["pytest==8.4.2", "asgiref", "python-dotenv", "greenlet"],
    ),  # its conftest breaks on 9.2
}


class Bug(NamedTuple):
    file: str
    right: str
    wrong: str
    typo: str = ""  # the word that its exception's message holds


def _typo(file: str, line: str, word: str, typo: str) -> Bug:
    return Bug(f"src/{file}", line, line.replace(word, typo), typo)


BUGS = {
    ("click", "mass"): [
        _typo("click/core.py", "ctx = self.context_class(self, info", "context_class", "context_klass")
    ],
    ("click", "three"): [
        _typo("click/_compat.py", "return len(strip_ansi(x))", "strip_ansi", "strip_asni"),
        _typo("click/types.py", "return self._number_class(value)", "_number_class", "_numbr_class"),
        _typo("click/types.py", "st = os.stat(rv)", "stat", "statt"),
    ],
    ("attrs", "mass"): [_typo("attr/_make.py", "type_ = types.new_class(", "new_class", "new_klass")],
    ("attrs", "three"): [
        _typo("attr/_funcs.py", "rv = dict_factory()", "dict_factory", "dict_factroy"),
        _typo("attr/validators.py", "if not isinstance(value, self.type):", "isinstance", "isinstnace"),
        _typo("attr/converters.py", "return converter(val)", "val", "vall"),
    ],
    ("flask", "mass"): [_typo("flask/app.py", "if isinstance(rv, tuple):", "tuple", "tupel")],
    ("flask", "three"): [
        _typo("flask/json/provider.py", "return json.dumps(obj, **kwargs)", "dumps", "dumsp"),
        _typo("flask/templating.py", "rv = template.render(context)", "context", "contxt"),
        _typo("flask/config.py", "self[key] = getattr(obj, key)", "getattr", "getatrr"),
    ],
}


def prepare(name: str, folder: Path) -> Path:
    """The source release, with an environment in which it is installed as editable."""
    version, needs = RELEASES[name]
    root = source_release(name, version, folder)
    environment(root, "-e", ".", *needs)
    return root


@contextlib.contextmanager
def planted(root: Path, bugs: list[Bug]) -> Iterator[list[tuple[str, int]]]:
    """Plant the bugs for a while. Gives each one's file and line."""
    originals = {bug.file: (root / bug.file).read_text() for bug in bugs}
    places = []
    try:
        for bug in bugs:
            before, found, after = (root / bug.file).read_text().partition(bug.right)
            assert found, bug
            (root / bug.file).write_text(before + bug.wrong + after)
            places.append((bug.file, before.count("\n") + 1))
        yield places
    finally:
        for file, text in originals.items():
            (root / file).write_text(text)
