import json
import sys

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files.view import View
from devtools_mcp.redaction import Redactor
from devtools_mcp.settings.project import ProjectSource, load_project
from devtools_mcp.settings.trust import trust_path
from tests.support import commit_all, fake_secret, git, trust, write

SETTINGS = """
[grants]
ports = [5432]
[actions.deploy]
argv = ["a"]
apply_argv = ["b"]
[databases.dev]
url = "sqlite:///dev.db"
hide = ["payments"]
approval = "always"
[files]
hide = ["customers/**"]
roots = ["docs"]
"""


def with_settings(root, text):
    return load_project(write(root, {"devtools.toml": text}))


def test_an_entry_is_off_until_trusted_and_again_once_changed(root):
    fresh = with_settings(root, SETTINGS)
    assert (fresh.settings.grants.ports, list(fresh.untrusted)) == ([], ["grants", "actions.deploy"])
    with pytest.raises(DevtoolsError, match="not trusted yet.* trust --root"):  # noqa: RUF043
        fresh.action("deploy")
    trust(root)
    assert with_settings(root, "# a comment\n" + SETTINGS).settings.grants.ports == [5432]
    edited = with_settings(root, SETTINGS.replace("5432", "5432, 22"))
    assert edited.settings.grants.ports == [] and "changed since" in edited.why_off("grants")
    assert edited.action("deploy").argv == ["a"]


@pytest.mark.parametrize(
    "keys",
    [
        'url = "sqlite:///../other.db"',
        'url = "sqlite:///%2E%2E/other.db"',
        'url = "sqlite:///dev.db"\napproval = "never"',
        'url = "sqlite:///dev.db"\nmigrator_url = "sqlite:///../other.db"',
        'url = { env = "HOME" }',
        'url = "postgres://localhost/app"',
    ],
)
def test_only_a_plain_sqlite_file_inside_needs_no_trust(root, keys):
    assert with_settings(root, f"[databases.dev]\n{keys}").settings.databases == {}


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_sqlite_file_that_becomes_a_link_outside_needs_trust(root, tmp_path):
    source = ProjectSource(write(root, {"devtools.toml": '[databases.dev]\nurl = "sqlite:///dev.db"'}))
    assert list(source.current().settings.databases) == ["dev"]
    (root / "dev.db").symlink_to(tmp_path / "other.db")
    assert source.current().settings.databases == {}


def test_trusted_restrictions_survive_every_edit(root):
    trust(write(root, {"devtools.toml": SETTINGS}))
    loosened = (
        '[files]\nhide = ["!customers/**"]\nroots = ["."]\n[databases.renamed]\nurl = "sqlite:///./dev.db"'
    )
    settings = with_settings(root, loosened).settings
    assert (settings.files.hide[-1], settings.files.roots) == ("customers/**", ["docs"])
    assert (settings.databases["renamed"].hide, settings.databases["renamed"].approval) == (
        ["payments"],
        "always",
    )
    (root / "devtools.toml").unlink()
    assert load_project(root).settings.files.hide == ["customers/**"]
    trust(root)
    assert load_project(root).settings.files.hide == []


def test_staging_from_the_environment_keeps_what_was_trusted_for_it(root, monkeypatch):
    monkeypatch.setenv("STAGING_READONLY_DSN", "postgres://localhost/app")
    trust(
        write(
            root,
            {"devtools.toml": '[databases.prod]\nurl = { env = "STAGING_READONLY_DSN" }\nhide = ["users"]'},
        )
    )
    assert list(load_project(root).settings.databases) == ["prod"]
    (root / "devtools.toml").unlink()
    name, database = load_project(root).database()
    assert (name, database.hide, database.migrator_url) == ("staging", ["users"], None)


def test_worktrees_share_trust_and_a_forged_pointer_borrows_none(root, tmp_path):
    commit_all(write(root, {"devtools.toml": SETTINGS}))
    trust(root)
    worktree, stranger = tmp_path.resolve() / "worktree", tmp_path.resolve() / "stranger"
    git(root, "worktree", "add", "-q", str(worktree))
    assert load_project(worktree).settings.grants.ports == [5432]
    write(stranger, {"devtools.toml": SETTINGS, ".git": (worktree / ".git").read_text()})
    assert load_project(stranger).settings.grants.ports == []
    (worktree / ".git").unlink()
    assert with_settings(worktree, "").settings.files.hide == ["customers/**"]


def test_a_repository_forged_in_the_project_lifts_no_restriction(root):
    trust(write(root, {"devtools.toml": SETTINGS}))
    own = "fake/worktrees/a"
    write(root, {".git": f"gitdir: {own}", f"{own}/HEAD": "", f"{own}/gitdir": str(root / ".git")})
    assert with_settings(root, "").settings.files.hide == ["customers/**"]


@pytest.mark.parametrize("wider", ["docs/../src", "docs/..\\src", "docs\\..", "{root}", "docs/../../project"])
def test_no_spelling_widens_trusted_roots(root, wider):
    trust(write(root, {"devtools.toml": SETTINGS}))
    files = with_settings(root, f"files.roots = ['{wider.format(root=root)}']").settings.files
    assert View(root, Redactor(), roots=files.roots).roots == ("docs",)


def test_the_record_holds_no_password_yet_notices_a_new_one(root):
    settings = '[databases.dev]\nurl = "postgres://app:{}@localhost/app"'
    trust(write(root, {"devtools.toml": settings.format(fake_secret(1))}))
    record = trust_path(root).read_text()
    assert json.loads(record)["version"] == 1 and fake_secret(1) not in record and "@localhost/app" in record
    assert (
        load_project(root).untrusted == {} != with_settings(root, settings.format(fake_secret(2))).untrusted
    )


def test_a_damaged_record_fails_closed(root):
    trust(write(root, {"devtools.toml": SETTINGS}))
    trust_path(root).write_text("{")
    with pytest.raises(DevtoolsError, match="trust record"):
        load_project(root)
