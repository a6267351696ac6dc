"""Paths as a caller gives them: as a glob, or typed from the screen."""

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.workspace import hidden
from tests.files.helpers import build, names, places, read

ODD_PATHS = [
    "app/[slug]/page.tsx",
    "app/[...rest]/[[...more]]/page.tsx",
    "app/(shop)/@modal/[id].tsx",
    "{{cookiecutter.name}}/{a,b}.py",
    "!important.txt",
    "#notes#",
    "a, b.txt",
    "what?.md",
    "back\\slash.txt",
    "open[.txt",
    " padded ",
    "dist/ignored.js",
]


def found(view, glob, **options):
    return sorted(path for path, _ in places(view, "hit", glob=glob, **options))


@pytest.mark.parametrize("path", ODD_PATHS)
def test_a_path_given_as_a_glob_finds_itself(root, path):
    view = build(root, {path: "hit", ".gitignore": "dist/\n", "dist/other.js": "hit"})
    assert found(view, path) == [path]
    folder, _, rest = path.partition("/")
    if rest:
        assert found(view, f"./{path}") == found(view, str(root / path)) == [path]
        assert found(view, rest, path=folder) == [path]


def test_brackets_are_a_name_and_a_set(root):
    slug, letter = "app/[slug]/page.tsx", "app/s/page.tsx"
    view = build(root, dict.fromkeys([slug, letter, "app/x/page.tsx"], "hit"))
    for glob in (slug, "app/[slug]/*.tsx", "**/[slug]/**", "app/[slug]/[n-q]*.{ts,tsx}"):
        assert found(view, glob) == [slug, letter]
    assert found(view, "app/[slug]") == [slug]
    assert found(view, "!app/[slug]/**") == ["app/x/page.tsx"]


def test_a_glob_reaches_nothing_hidden(root):
    view = build(root, {".env": "hit", "app/[id]/a": "hit", "b": "hit"}, hide=["app/[id]/a"])
    assert found(view, ".env") == found(view, "app/[id]/a") == []
    assert names(view, depth=3) == ["app", "app/[id]", "b"]
    assert not hidden.matcher(["app/[id]/a"], grants=True)("app/[id]/a")


@pytest.mark.parametrize(
    ("real", "typed"),
    [
        ("Screenshot at 9.41\u202fAM.txt", "Screenshot at 9.41 AM.txt"),
        ("my\xa0notes/a.txt", "my notes/a.txt"),
        ("cafe\u0301.txt", "caf\xe9.txt"),
        ("Ann\u2019s \u2013 plan.txt", "Ann's - plan.txt"),
        ("zero\u200bwidth.txt", "zerowidth.txt"),
        ("plain name.txt", "plain\xa0name.txt"),
        ("trailing.txt ", "trailing.txt"),
    ],
)
def test_a_name_opens_as_it_looks_and_the_answer_has_the_real_one(root, real, typed):
    page = read(build(root, {real: "text"}), typed)
    assert page.content == "text" and read(build(root, {}), page.path).content == "text"
    assert page.path != typed


@pytest.mark.parametrize(
    ("files", "typed", "said"),
    [
        (["a\u202fb.txt", "a\xa0b.txt"], "a b.txt", "SPACE"),
        (["p\u0430ge.txt"], "page.txt", "That name has U+0430 CYRILLIC SMALL LETTER A."),
        (["page.txt"], "p\u0430ge.txt", "Yours has U+0430"),
    ],
)
def test_a_difference_that_cannot_be_seen_is_named(root, files, typed, said):
    with pytest.raises(DevtoolsError) as caught:
        read(build(root, dict.fromkeys(files, "")), typed)
    assert caught.value.code == "not_found" and said in caught.value.message


def test_a_hidden_name_does_not_open_as_it_looks(root):
    view = build(root, {"Ann\u2019s.txt": "text"}, hide=["Ann\u2019s.txt"])
    with pytest.raises(DevtoolsError) as caught:
        read(view, "Ann's.txt")
    assert caught.value.message == "`Ann's.txt` does not exist in the project."
