"""Secrets that only a file's name or heading gives away, and masks that tell values apart."""

import pytest

from devtools_mcp.files.document import BLOCK
from devtools_mcp.files.search import search_page
from devtools_mcp.files.view import View, size
from devtools_mcp.redaction import Redactor
from tests.files.helpers import ROOM, build, pages, read, search
from tests.support import fake_secret

ONE, TWO = fake_secret(11), fake_secret(12)


@pytest.mark.parametrize(
    ("path", "frame", "kind"),
    [
        ("secrets/db_password.txt", "{}\n", "password"),
        ("deploy/API-TOKEN", "# staging\n{}", "token"),
        ("jwt.secret", "{}\n", "secret"),
        ("secrets/stripe", "{}\n", "secret"),
        ("api_keys.json", '{{"maps": "{}"}}', "key"),
        ("keys.csv", "User name,Secret access key\nann,{}\n", "key"),
        ("keys.CSV", 'sep=;\nExport of 3 May\n"user";"Password"\n"a;b";"{}"\n', "password"),
        ("keys.csv", 'note,token,id\n"two\nlines",{},7\n', "token"),
        ("keys.csv", "user, password\nann, {}\n", "password"),
        ("keys.tsv", "user\tclientSecret\nann\t{}\n", "secret"),
    ],
)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_a_name_or_heading_masks_the_value(root, path, frame, kind, encoding, line_end):
    view = build(root, {path: frame.format(ONE).replace("\n", line_end).encode(encoding)})
    assert read(view, path).content == frame.format(f"[REDACTED:{kind}]")
    assert search(view, ONE[:8]) == []


def test_a_password_file_of_one_word_is_masked_however_it_reads(root):
    assert read(build(root, {"db_password": "sunshine\n"}), "db_password").content == "[REDACTED:password]\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("REVISION", ONE),
        ("token.py", ONE),
        ("public_key.txt", ONE),
        ("secrets/client_id.txt", ONE),
        ("secrets/db_user.txt", "shop_owner"),
        ("docs/password.txt", "Passwords\n=========\nChoose a long one.\n"),
        ("usage.csv", f"request,tokens\n{ONE},1532\n"),
    ],
)
def test_other_files_stay(root, path, text):
    assert read(build(root, {path: text}), path).content == text


def test_a_heading_holds_on_a_page_far_below_it(root):
    filler = "ann,,a note\n" * (3 * BLOCK // 12)
    view = build(root, {"users.csv": f"name,password,note\n{filler}bob,{ONE},last\n"})
    assert read(view, "users.csv", filler.count("\n") + 2).content == "bob,[REDACTED:password],last\n"
    assert [match.text for match in search(view, "last")] == ["bob,[REDACTED:password],last"]


@pytest.mark.parametrize("filler", [0, 30_000])
def test_masks_are_numbered_by_what_an_answer_shows(root, filler):
    lines = [f"password = '{value}'\n" for value in (ONE, TWO, ONE)]
    build(root, {"a": "filler\n" * filler + "".join(lines), "b": " " * 300 + lines[1]})
    first, second = "password = '[REDACTED:password]'", "password = '[REDACTED:password-2]'"
    assert read(View(root, Redactor()), "a", filler + 1).content.splitlines() == [first, second, first]
    assert read(View(root, Redactor()), "a", filler + 2, max_lines=1).content.splitlines() == [first]
    found = search(View(root, Redactor()), "password")
    assert [match.text.lstrip(". ") for match in found] == [first, second, first, second]


def test_a_number_confirms_no_guess(root):
    far_apart = f"password = '{ONE}'\n" + "filler\n" * 40_000 + f"here password = '{TWO}'\n"
    build(root, {"a": f"password = '{ONE}'\n", "b": far_apart})
    for template in ("here|{}", r"here.*password-2|{}"):
        right, wrong = (
            search_page(View(root, Redactor()), template.format(guess), "", "", True, "", ROOM)
            for guess in (ONE[:6], "Wr0ng1")
        )
        assert right == wrong


def test_numbers_do_not_overfill_a_page(root):
    view = build(root, {"a.csv": "token\n" + "".join(f"{fake_secret(seed)}\n" for seed in range(100, 400))})
    found = pages(view, "a.csv", chars_left=1500)
    assert all(size(page.content) <= 1500 for page in found)
    assert len({line for page in found for line in page.content.splitlines()}) == 301
