"""What a change set may never write, and what a person must approve."""

import os

import anyio
import pytest

from devtools_mcp.changes import store
from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.toolkit.call import Caller
from devtools_mcp.workspace import protected
from tests.changes.helpers import apply, kinds, run, skipped, snippet, tree
from tests.support import commit_all, fake_secret, git, write

SECRET = fake_secret("change set")


class Person(Caller):
    def __init__(self, answer):
        self.answer, self.asked = answer, []

    async def ask(self, question, timeout):
        self.asked.append(question.message)
        return self.answer


def apply_with(person, root, ran, **more):
    return anyio.run(Dispatcher(root).call, "apply_changes", {"job_id": ran.data["job_id"], **more}, person)


def only_fine_lands(root, code):
    """Runs `code`, and checks that nothing of it is written, even with a person's yes."""
    before = tree(root, without=())
    ran = snippet(root, f"put('fine')\n{code}")
    done = apply_with(Person("accept"), root, ran)
    (root / "fine").unlink()
    assert tree(root, without=()) == before
    assert kinds(ran) == kinds(done) == {"fine": "added"} and done.text.startswith("APPLIED IN PART"), (
        ran.text
    )
    return ran


def write_all(*names):
    return f"for name in {names!r}: put(name)"


def test_git_and_our_own_settings_are_never_written(root):
    write(root, {".git/HEAD": "", "conf/tools.toml": "", "sub/a": ""})
    (root / "sub/devtools.toml").symlink_to("../conf/tools.toml")
    names = [".git/hooks/pre-commit", ".GIT/config", "new/.git", "a/.g\u200cit/config", "b/GIT~1/config"]
    ran = only_fine_lands(root, write_all(*names, "devtools.toml", "x/DevTools.toml.", "conf/tools.toml"))
    assert skipped(ran)[".git"] == "it is git's own data"


def test_secret_and_hidden_files_are_never_written(root):
    write(root, {"devtools.toml": "[files]\nhide = ['customers']", "real.txt": "A=1", "customers/a": ""})
    (root / ".env.local").symlink_to("real.txt")
    names = [".env", "a/.ENV", "id_rsa", ".ssh/config", "customers/a", "Customers/b", "real.txt", "\uff0eenv"]
    only_fine_lands(root, write_all(*names))


def test_a_configured_database_is_never_written(root):
    write(root, {"devtools.toml": "[databases.dev]\nurl = 'sqlite:///data/dev'", "data/dev": "rows"})
    ran = only_fine_lands(
        root, write_all("data/dev-wal", "data/dev-shm", "DATA/dev-journal") + "\nos.remove('data/dev')"
    )
    assert "run_migration" in skipped(ran)["data/dev"]


def test_a_database_that_was_left_open_is_skipped_with_its_log(root):
    write(root, {"a.db": "rows", "b.db": "rows", "b.db-wal": "more"})
    only_fine_lands(root, write_all("a.db", "a.db-wal", "b.db"))


def test_environments_and_packages_are_never_written(root):
    write(
        root,
        {"tools/pyvenv.cfg": "", "tools/bin/python": "", "tools/lib/a.py": "", "node_modules/a/i.js": ""},
    )
    names = ["tools/lib/a.py", "node_modules/a/i.js", "web/Node_Modules/b/i.js", ".venv/bin/python"]
    only_fine_lands(root, write_all(*names, "made/pyvenv.cfg", "made/bin/python"))


def test_a_generated_client_is_written(root):
    write(root, {"node_modules/a/index.js": ""})
    ran = snippet(root, write_all("node_modules/.prisma/client/index.js", "node_modules/.prisma/.vscode/a"))
    assert apply(root, ran).data["applied"] and (root / "node_modules/.prisma/client/index.js").exists()


def test_a_link_that_leaves_the_project_is_never_written(root, home):
    write(root, {"sub/a": "", ".git/HEAD": ""})
    (root / "out").symlink_to(home)
    links = {"a": str(home), "sub/b": "../..", "c": "out/x", "d": "sub/../..", "e": ".git/hooks", "f": ".env"}
    links |= {"g": "h", "h": "..", "loop": "loop", "late": "sub/../fine"}
    ran = only_fine_lands(root, f"for link, text in {links!r}.items(): os.symlink(text, link)")
    assert ran.data["skipped_count"] == len(links)


def test_a_folder_that_becomes_a_link_is_not_followed(root, home):
    write(root, {"sub/a": "old"})
    ran = snippet(root, "put('sub/a'); put('sub/b')")
    (root / "sub").rename(home / "sub")
    (root / "sub").symlink_to(home / "sub")
    assert apply(root, ran).data["code"] == "conflict"
    assert tree(home / "sub") == {"a": ("-rw-r--r--", b"old")}


def test_no_file_gains_a_known_secret(root):
    write(root, {".env": f"API_KEY={SECRET}", "app.py": "key = None"})
    ran = only_fine_lands(root, f"put('app.py', {SECRET!r}); Path('wide').write_text({SECRET!r}, 'utf-16')")
    assert set(skipped(ran)) == {"app.py", "wide"} and SECRET not in ran.text


def test_a_file_that_has_a_secret_can_be_edited_and_moved(root):
    write(root, {".env": f"API_KEY={SECRET}", "a.py": f"key = '{SECRET}'\n", "b.py": f"# {SECRET}"})
    ran = snippet(root, "open('a.py', 'a').write('more = 1\\n'); os.rename('b.py', 'c.py')")
    assert SECRET not in ran.text and "+more = 1" in ran.data["diff"]
    assert apply(root, ran).text.startswith("APPLIED: 3") and SECRET in (root / "c.py").read_text()


def test_the_list_is_checked_again_at_the_apply_and_the_undo(root):
    ran = snippet(root, f"put('a'); put('b'); put('c', {SECRET!r}); put('d')")
    write(root, {"devtools.toml": "[files]\nhide = ['a']", ".env": f"TOKEN={SECRET}"})
    assert set(skipped(apply(root, ran))) == {"a", "c"} and not (root / "a").exists()
    write(root, {"devtools.toml": "[files]\nhide = ['b']"})
    assert set(skipped(apply(root, ran, undo=True))) == {"b"}
    assert (root / "b").exists() and not (root / "d").exists()


@pytest.mark.parametrize("target", [".env", "node_modules/a.txt", ".git/a.txt"])
def test_a_file_that_was_moved_to_a_skipped_path_is_not_deleted(root, target):
    write(root, {"a.txt": "text", "node_modules/b": "", ".git/HEAD": ""})
    assert "moved" in skipped(only_fine_lands(root, f"shutil.move('a.txt', {target!r})"))["a.txt"]


def test_a_folder_with_a_hidden_file_stays_and_says_so(root):
    write(root, {"conf/.env": "A=1", "conf/a": "text", "conf/__pycache__/a.pyc": ""})
    done = apply(root, run(root, "mv", "conf", "settings"))
    assert (root / "conf/.env").exists() and (root / "settings/a").exists() and not (root / "conf/a").exists()
    assert done.text.startswith("APPLIED IN PART") and "stays" in skipped(done)["conf"]


def needs_a_person(root, code):
    before = tree(root)
    ran = snippet(root, f"put('fine')\n{code}")
    refused = apply(root, ran)
    assert (refused.data["applied"], refused.data["approval_required"]) == (False, True), refused.text
    assert refused.text.startswith("NOT APPLIED") and tree(root) == before
    return ran


def test_what_runs_outside_needs_a_person(root):
    ran = needs_a_person(root, "put('.github/workflows/ci.yml', 'on: push')")
    person = Person("accept")
    assert apply_with(person, root, ran).data["applied"] and (root / ".github/workflows/ci.yml").exists()
    assert "CI runs it" in person.asked[0] and "+on: push" in person.asked[0]
    assert apply(root, ran, undo=True).data["approval_required"]
    assert apply_with(person, root, ran, undo=True).data["applied"] and not tree(root)


@pytest.mark.parametrize("glob", protected.as_globs(protected.NEEDS_APPROVAL))
def test_each_name_holds_at_any_depth_and_in_any_case(glob):
    path = glob.replace("**", "a/b").replace("*", "x")
    for spelling in (path, f"deep/er/{path.upper()}", path.replace("/", "./") + " ."):
        assert protected.find_needing_approval(spelling), spelling
    assert not protected.find_needing_approval(f"src/not{path}".replace(".code-", "-").replace("/.", "/"))


def test_hooks_and_instructions_are_known_through_config_and_links(root):
    commit_all(write(root, {"docs/agent.md": "", "tools/check.sh": "", "ci/hooks/a": ""}))
    git(root, "config", "core.hooksPath", "ci/hooks")
    (root / "CLAUDE.md").symlink_to("docs/agent.md")
    (root / ".git/hooks/pre-commit").symlink_to("../../tools/check.sh")
    for code in ("put('ci/hooks/pre-commit')", "put('docs/agent.md')", "put('tools/check.sh')"):
        needs_a_person(root, code)
    needs_a_person(root, "os.symlink('.vscode/tasks.json', 'innocent')")


def test_the_rest_can_be_applied_without_a_person_and_a_no_is_final(root):
    ran = needs_a_person(root, "put('AGENTS.md')")
    assert apply(root, ran, paths=["fine"]).data["applied"] and os.listdir(root) == ["fine"]
    assert apply_with(Person("decline"), root, ran).data["code"] == "not_approved"
    assert apply_with(Person("accept"), root, ran).data["code"] == "no_changes"


def test_a_missing_env_file_may_be_copied_from_its_example(root):
    write(root, {".env.example": "PORT=1"})
    ran = needs_a_person(root, "shutil.copy('.env.example', '.env')")
    assert apply_with(Person("accept"), root, ran).data["applied"] and (root / ".env").read_text() == "PORT=1"
    assert ".env" in skipped(snippet(root, "shutil.copy('.env.example', '.env')"))
    assert apply_with(Person("accept"), root, ran, undo=True).data["applied"] and not (root / ".env").exists()
    only_fine_lands(root, "put('.env', 'PORT=2')")


def test_deleting_many_files_needs_a_person(root):
    files = {
        f"{folder}/{number}": f"{folder} {number}" for folder in ("src", "dist") for number in range(101)
    }
    commit_all(write(root, {**files, ".gitignore": "dist"}))
    write(root, {".gitignore": "dist\nsrc"})  # git ignores no file that it tracks
    assert "101 files" in apply(root, needs_a_person(root, "shutil.rmtree('src')")).text
    assert apply(root, snippet(root, "shutil.rmtree('dist'); os.rename('src', 'lib')")).data["applied"]


def test_what_cannot_be_undone_needs_a_person(root, monkeypatch):
    write(root, {"first": "x" * 600, "second": "y" * 600})
    monkeypatch.setattr(store, "MAX_UNDO_BYTES", 1000)
    first = run(root, "rm", "first")
    assert apply(root, first).data["applied"]
    second = needs_a_person(root, "os.remove('second')")
    assert "cannot be undone" in apply_with(Person("accept"), root, second).text
    assert apply(root, second, undo=True).data["code"] == "nothing_to_undo"
    assert apply(root, first, undo=True).data["applied"] and sorted(os.listdir(root)) == ["fine", "first"]


def test_the_person_sees_what_a_moved_file_holds(root):
    write(root, {"notes.txt": "on: push\n", ".github/workflows/other.yml": ""})
    person = Person("decline")
    apply_with(person, root, run(root, "mv", "notes.txt", ".github/workflows/ci.yml"))
    assert "+on: push" in person.asked[0]
