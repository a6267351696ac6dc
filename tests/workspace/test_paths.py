import os
import socket
import sys
import time

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.root import find_root
from devtools_mcp.workspace import paths

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks and FIFOs")
HIDE = ["customers/**", "caf\u00e9.txt"]


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "docs"
    for name in [
        *(
            "outside.txt",
            "docs-private/plan.txt",
            "docs/a.txt",
            "docs/src/app.py",
            "docs/%2e%2e",
            "docs/.env",
        ),
        *("docs/.env.example", "docs/.git/config", "docs/.github/ci.yml", "docs/customers/list.csv"),
        *("docs/cafe\u0301.txt", "docs/back\\slash.txt", "docs/.ssh/config", "docs/~$draft.txt"),
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    links = {"loop": "loop", "esc.txt": "../outside.txt", "up": "..", "notes.txt": ".env", "repo": ".git"}
    links |= {"people": "customers", "same.txt": "a.txt", "code": root / "src", "gone": "../nothing"}
    for name, target in (links | {"server.key": "a.txt", "zero": "/dev/zero"}).items():
        (root / name).symlink_to(target)
    (root / "ssh.txt").symlink_to(".ssh/config")
    os.link(root / ".env", root / "hard.txt")
    os.link(root / ".git/config", root / "hard.ini")
    os.link(root / "customers/list.csv", root / "hard.csv")
    os.link(root / "src/app.py", root / "twin.py")
    return root


def refusal(action, *arguments):
    with pytest.raises(DevtoolsError) as caught:
        action(*arguments)
    return caught.value


@pytest.mark.parametrize(
    ("path", "found"),
    [
        *[(path, "") for path in ("", ".", "./", "src/..", "{root}", "{root}/")],
        *[(path, "src/app.py") for path in ("./src//app.py", "src\\app.py", "{root}/src/app.py")],
        *[(path, path) for path in ("%2e%2e", ".env.example", ".github/ci.yml", "back\\slash.txt")],
        *[(path, path) for path in ("same.txt", "code/app.py", "twin.py", "~$draft.txt")],
        ("src/", "src"),
        ("../docs/a.txt", "a.txt"),
    ],
)
def test_allowed(root, path, found):
    assert paths.locate(root, path.format(root=root), HIDE) == found


REFUSED = {
    "outside_root": [
        *("..", "../outside.txt", "../nothing", "src/../../outside.txt", "..\\outside.txt", "/", "~", "~/x"),
        *("{root}/../outside.txt", "{root}-private/plan.txt", "../docs-private/plan.txt", "esc.txt", "zero"),
        *("loop/a/../../esc.txt", "up/outside.txt", "up/nothing", "gone", "\\x2e\\x2e/outside.txt"),
    ],
    "hidden": [
        "ssh.txt",
        *(".env", ".ENV", ".env.absent", "src/../.env", ".git", ".git/config", ".GIT/absent", ".ssh/config"),
        *("notes.txt", "repo/config", "repo/absent", "server.key", "hard.txt", "hard.ini", "hard.csv"),
        *("customers", "customers/list.csv", "CUSTOMERS/absent", "people/list.csv", "cafe\u0301.txt"),
    ],
    "not_found": [
        "absent",
        "%2e%2e/outside.txt",
        "%2e%2e%2foutside.txt",
        "a.txt/x",
    ],
    "invalid_path": ["a.txt\0.png", "loop", "x" * 300, "x/" * 3000, "\ud800"],
}


@pytest.mark.parametrize("code", REFUSED)
def test_refused(root, code):
    for path in REFUSED[code]:
        for action in (paths.locate, paths.open_file):
            assert refusal(action, root, path.format(root=root), HIDE).code == code, ascii(path)


def test_a_root_that_is_a_link(root, tmp_path):
    (link := tmp_path / "link").symlink_to(root)
    for path in ("a.txt", link / "a.txt", root / "a.txt"):
        assert paths.locate(link, str(path)) == "a.txt"
    assert refusal(paths.locate, link, "esc.txt").code == "outside_root"


def test_a_missing_path_may_spell_the_root_by_the_link_that_it_was_given_as(root, tmp_path):
    (link := tmp_path / "link").symlink_to(root)
    assert paths.normalised(find_root(str(link)), str(link / "missing.txt")) == "missing.txt"


def test_special_files_are_refused_without_waiting(root, monkeypatch):
    monkeypatch.chdir(root)
    os.mkfifo("pipe")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("sock")
    for name, kind in {"pipe": "fifo", "sock": "socket", "src": "directory"}.items():
        error = refusal(paths.open_file, root, name)
        assert (error.code, f"is a {kind}" in error.message) == ("not_a_file", True)


def test_a_missing_path_suggests_names_but_no_hidden_one(root):
    assert "`src/app.py`" in str(refusal(paths.locate, root, "scr/ap.py"))
    for slip, name in {"env": "`.env`", "custmers/list.csv": "customers", "hard.tx": "hard.txt"}.items():
        assert name not in str(refusal(paths.locate, root, slip, HIDE))


@pytest.mark.parametrize("swap", ["file to link", "file to fifo", "file to secret", "folder to link"])
def test_a_swap_between_the_check_and_the_open_is_caught(root, swap):
    place = paths.find(root, "src/app.py")
    if swap == "folder to link":  # the very same file, now outside: only the way to it differs
        (root / "src").rename(root.parent / "moved")
        (root / "src").symlink_to(root.parent / "moved")
    else:
        (root / "src/app.py").rename(root.parent / "moved")
        make = {
            "file to link": lambda path: path.symlink_to(root.parent / "moved"),
            "file to fifo": os.mkfifo,
            "file to secret": lambda path: os.link(root / ".env", path),
        }
        make[swap](root / "src/app.py")
    refusal(paths.open_place, place)


def test_a_hard_link_made_after_a_scan_is_hidden(root):
    time.sleep(0.05)
    assert paths.locate(root, "twin.py") == "twin.py"
    (root / "id_rsa").write_text("key")
    os.link(root / "id_rsa", root / "late.txt")
    assert refusal(paths.locate, root, "late.txt").code == "hidden"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize(("name", "shown"), [(b"caf\xe9.md", r"caf\xe9.md"), (b"a\nb\x1b", r"a\x0ab\x1b")])
def test_an_unprintable_name_opens_as_it_is_shown(root, name, shown):
    (root / os.fsdecode(name)).write_text("found")
    assert paths.display_path(os.fsdecode(name)) == shown
    with paths.open_file(root, shown) as file:
        assert file.read() == b"found"


def test_names_that_windows_reads_as_something_else():
    for name in ("CON", "nul.txt", "Com1", "lpt9.log", ".env.", ".env ", ".env::$DATA", "a.txt:stream", "C:"):
        assert paths.windows_fault(f"src/{name}") == name
    for path in ("", "console.py", "src/.env.example", "com10", "a b/c.d"):
        assert paths.windows_fault(path) is None


def test_a_hard_link_is_refused_when_there_is_no_time_to_vet_it(root, monkeypatch):
    monkeypatch.setattr("devtools_mcp.workspace.hard_links._SCAN_SECONDS", -1)
    assert refusal(paths.locate, root, "twin.py").code == "unreadable"
