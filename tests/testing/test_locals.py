"""The variables at a failure: shown, short, masked, and got without running any of their code."""

import collections
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import textwrap

import pytest

from devtools_mcp.guest import values
from devtools_mcp.redaction import Redactor, Secret
from devtools_mcp.testing import variables
from tests.support import call, fake_secret, write
from tests.testing.projects import MANAGE, SAMPLES, SETTINGS, counts, install_django, run

NOTHING_KNOWN = Redactor()


def shown(value, name="value", line="", redactor=NOTHING_KNOWN):
    sent = json.loads(
        json.dumps([["a.py:1 in f", [[name, values.describe(name, value, set(line.split()))]]]])
    )
    table, _ = variables.describe(variables.read_frames(sent), redactor.redact)
    return table[name]


@dataclasses.dataclass
class Order:
    total: object
    card: str = dataclasses.field(default="4242", repr=False)
    _rate: int = 3


@dataclasses.dataclass(slots=True)
class Slotted:
    x: int


class Colour(enum.IntEnum):
    RED = 1


Point = collections.namedtuple("Point", "x y")
LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    "value",
    [None, True, -1.5, "it's\n\udc80", b"\0", [], set(), {1}, (1,), {"a": [1, (2, 3)]}, range(3),
     Point(1, "2"), Slotted(1),
     decimal.Decimal("1.10"), datetime.date(2020, 2, 29), pathlib.PurePosixPath("a/b")],
    ids=ascii,
)  # fmt: skip
def test_ordinary_values_read_as_their_repr(value):
    assert shown(value) == repr(value)


@pytest.mark.parametrize(
    ("value", "line", "text"),
    [
        (Order(None), "", "Order(total=None)"),
        (Order(None), "_rate card", "Order(_rate=3, total=None)"),
        (Colour.RED, "", "Colour.RED"),
        (LOOP, "", "[[[<list>]]]"),
        (KeyError("a"), "", "KeyError(args=('a',))"),
        (datetime.datetime(2020, 1, 2), "", "datetime(2020-01-02T00:00:00)"),
        ([*range(50), None, 7], "", "[0, 1, 2, 3, 4, 5, 6, 7, ... [50]=None, ... 52 in all]"),
        (dict.fromkeys("abcdefghij", 0), "j",
         "{'j': 0, 'a': 0, 'b': 0, 'c': 0, 'd': 0, 'e': 0, 'f': 0, 'g': 0, ... 10 in all}"),
        pytest.param(1 << 100_000, "", "<int of 100001 bits>", id="huge"),
    ],
)  # fmt: skip
def test_other_values_show_what_the_line_is_about(value, line, text):
    assert shown(value, line=line) == text


@pytest.mark.parametrize("base", [object, str, int, list, dict, tuple, set, datetime.tzinfo, Exception])
def test_no_code_of_a_value_runs(base):
    calls = []

    def spy(*arguments):
        calls.append(arguments)
        raise SystemExit

    hooks = "__repr__ __str__ __len__ __iter__ __getitem__ __getattribute__ __bool__ __eq__ __format__ items"
    members = dict.fromkeys(hooks.split(), spy) | dict.fromkeys(["__class__", "__dict__"], property(spy))
    metaclass = type(
        "Meta", (type,), dict.fromkeys(["__getattribute__", "__hash__", "__eq__", "__repr__"], spy)
    )
    kind = metaclass("Sly", (base,), members)
    value = kind()
    if base is datetime.tzinfo:
        value = datetime.datetime(2020, 1, 1, tzinfo=value)
    assert shown([value, kind]).endswith(", <class Sly>]")
    assert not calls


@pytest.mark.parametrize("length", [32, 300, 5000])
def test_a_known_secret_is_masked_wherever_a_cut_would_fall(length):
    secret = fake_secret("cut", length)
    redactor = Redactor([Secret("API_KEY", secret)])
    for lead in (0, 60, 70, 380, 390, 980, 990):
        text = "x " * (lead // 2) + secret
        for value in (text, [text], text.encode()):
            assert secret[:6] not in shown(value, redactor=redactor)


@pytest.mark.parametrize("runner", ["pytest", "unittest", pytest.param("django", marks=pytest.mark.full)])
def test_the_deepest_frame_is_in_the_answer_and_every_frame_in_the_output(root, runner):
    library = """
        LIMIT = 7
        def half(n):
            before, rows = "first", [{"n": n}, {"n": None if n % 2 else 1}]
            return [row["n"] % LIMIT for row in rows] and n // 2
    """
    SAMPLES[runner].build(root)
    write(root, {"lib.py": library})
    write(
        root,
        {
            "tests/test_lib.py": SAMPLES[runner]
            .files["tests/test_lib.py"]
            .replace("half(3)", "odd = 3; half(odd)")
        },
    )
    reply = call(root, "run_tests")
    [cause] = reply.data["failures"]
    assert list(cause["locals"].items()) == [
        ("row", "{'n': None}"),
        ("rows", "[{'n': 1}, {'n': None}]"),
        ("n", "1"),
        ("LIMIT", "7"),
        ("before", "'first'"),
    ]
    assert "with row = {'n': None}; rows = " in reply.text
    detail = call(root, "read_job_output", job_id=reply.data["job_id"], test=SAMPLES[runner].ids[2]).text
    assert "    n = 3\n" in detail and "in test_odd_one_more --\n    odd = 3" in detail


def test_a_secret_in_a_local_never_shows(python_root):
    from_file, token = fake_secret("file"), "ghp_" + fake_secret("shape", 36)
    chosen = ["correct horse battery", "changeme", "tiger lily", "open sesame", "plain words", "hidden away"]
    tests = """
        import dataclasses
        from data import FROM_FILE, TOKEN, WORDS

        @dataclasses.dataclass
        class Login:
            user: str
            passphrase: str
            answer: str = dataclasses.field(repr=False)

        def connect(given, url):
            raise ConnectionError("refused")

        def test_a():
            password = WORDS[0]
            settings = {"db": {"PASSWORD": WORDS[1].encode()}, "host": "db.example"}
            login = Login("ann", WORDS[2], WORDS[5])
            headers = [("Authorization", WORDS[3])]
            credentials = ("ann", WORDS[4])
            anything = ["x" * 60 + FROM_FILE, TOKEN]
            connect(password, f"db://ann@host/?x={password}")
    """
    data = f"FROM_FILE = {from_file!r}\nTOKEN = {token!r}\nWORDS = {chosen!r}"
    tests = textwrap.dedent(tests).replace("connect(password", "del WORDS[:]; connect(password")
    write(python_root, {".env": f"API_KEY={from_file}", "data.py": data, "test_a.py": tests})
    reply = call(python_root, "run_tests")
    assert reply.data["failures"][0]["locals"]["given"] == "'[REDACTED:password]'"
    output = call(python_root, "read_job_output", job_id=reply.data["job_id"]).text
    assert "db.example" in output and "user='ann'" in output
    for secret in (*chosen, from_file[:8], token[4:12]):
        assert secret not in output + reply.text + json.dumps(reply.data)


@pytest.mark.full
@pytest.mark.parametrize(("runner", "option"), [("pytest", "--showlocals"), ("unittest", "--locals")])
def test_nor_does_it_show_with_the_runners_own_option_for_locals(root, runner, option):
    library = """
        def half(n):
            password = " ".join(["correct", "horse"])
            given = password
            raise ConnectionError("refused")
    """
    files = {"lib.py": library, "tests/test_loading.py": "import lib\nlib.half(1)"}
    result = run(write(SAMPLES[runner].build(root), files), args=[option])
    output = call(root, "read_job_output", job_id=result["job_id"]).text
    assert "given = '[REDACTED:password]'" in output and "correct horse" not in output + json.dumps(result)


@pytest.mark.full
def test_a_queryset_is_not_evaluated(root):
    tests = """
        from django.contrib.contenttypes.models import ContentType
        from django.db import connection
        from django.test import TestCase
        from django.utils.functional import SimpleLazyObject

        seen = []

        class A(TestCase):
            def test_1(self):
                connection.execute_wrappers.append(lambda run, *given: seen.append(given[0]) or run(*given))
                rows, lazy = ContentType.objects.all(), SimpleLazyObject(ContentType.objects.count)
                row = ContentType(model="book")
                row.model + 1

            def test_2(self):
                self.assertEqual([sql for sql in seen if "SELECT" in sql], [])
    """
    settings = SETTINGS + 'INSTALLED_APPS = ["django.contrib.contenttypes"]'
    install_django(write(root, {"manage.py": MANAGE, "settings.py": settings, "tests.py": tests}))
    result = run(root)
    assert result["counts"] == counts(passed=1, errors=1)
    found = result["failures"][0]["locals"]
    assert found["row"].startswith("ContentType(model='book'") and found["rows"].startswith("QuerySet(")


@pytest.mark.full
@pytest.mark.parametrize("options", ["", "-n 2"])
def test_the_answer_for_1200_failures_is_small(python_root, options):
    tests = "import pytest\n"
    for number in range(6):
        tests += f'@pytest.mark.parametrize("n", range(200))\ndef test_{number}(n):\n'
        tests += "    a = b = c = d = e = f = ['long text ' * 10_000] * 10_000\n    len(a) / (n - n)\n"
    result = run(write(python_root, {"test_a.py": tests, "pytest.ini": f"[pytest]\naddopts = {options}"}))
    assert result["counts"] == counts(failed=1200) and len(json.dumps(result)) < 5000
    assert [list(cause["locals"])[:2] for cause in result["failures"]] == [["a", "n"]] * 6
