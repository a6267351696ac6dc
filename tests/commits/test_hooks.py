import json
import os
import shutil
import subprocess

import pytest

from tests.commits.support import (
    add_hook,
    commit,
    git,
    git_commit,
    on_every_backend,
    refused_commit,
    state,
    twin_of,
)
from tests.support import CHECKOUT, call, fake_secret, missing, require, write

full = pytest.mark.full
MANAGERS = CHECKOUT / ".tools" / "hooks"


@pytest.fixture
def edited(repo):
    return write(repo, {"src/b.py": "b  =  2\n"})


@pytest.fixture
def managers():
    return MANAGERS if (MANAGERS / "installed").exists() else missing("The hook managers")


def test_a_failing_hook_stops_the_commit(edited):
    add_hook(edited, "pre-commit", 'echo "$(git diff --cached --name-only):1:2: E221 spaces"; exit 1')
    result = refused_commit(edited)
    assert result["code"] == "hook_failed"
    assert [(each["file"], each["line"]) for each in result["problems"]] == [("src/b.py", 1)]


def test_a_hook_that_edits_gives_a_change_set(edited):
    add_hook(edited, "pre-commit", "echo 'b = 2' > src/b.py; git add src/b.py; date > run.log")
    result = refused_commit(edited)
    assert result["code"] == "hook_edited_files"
    assert call(edited, "apply_changes", job_id=result["job_id"]).data["applied"]
    assert commit(edited)["hooks"] == ["pre-commit"]
    assert git(edited, "show", "HEAD:src/b.py") == "b = 2\n"


def test_a_hook_changes_nothing_but_the_message(edited, tmp_path):
    write(edited, {".env": f"TOKEN={fake_secret(1)}\n"})
    stage = "git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),planted"
    leave_marks = f"touch {tmp_path}/mark {edited}/.git/mark; git branch mark; git config a.mark 1"
    add_hook(edited, "pre-commit", f"{stage}; {leave_marks}; test ! -e .env")
    add_hook(edited, "commit-msg", 'printf "\\nChange-Id: I1\\n" >> "$1"')
    result = commit(edited)
    assert git(edited, "show", "--name-only", "--format=%B").split("\n\n")[1:] == [
        "Change-Id: I1",
        "\nsrc/b.py\n",
    ]
    assert "planted" in result["notes"][-1]
    assert not (tmp_path / "mark").exists() and not (edited / ".git/mark").exists()
    assert "mark" not in git(edited, "branch") + git(edited, "config", "--list")


@full
def test_hooks_get_what_git_gives_them(edited):
    git(edited, "tag", "v1")
    write(edited, {"a.txt": "staged, and left out\n", "new.txt": "new\n"})
    git(edited, "add", "a.txt")
    facts = "$2 $GIT_AUTHOR_NAME $(git branch --show-current) $(git tag) $(git diff --cached --name-only)"
    add_hook(edited, "prepare-commit-msg", f'echo {facts} >> "$1"')
    write(edited, {".git/hooks/commit-msg": 'git var GIT_COMMITTER_IDENT | cut -d">" -f1 >> "$1"'})
    (edited / ".git/hooks/commit-msg").chmod(0o755)
    write(edited, {".git/hooks/pre-commit": "exit 1"})
    add_hook(edited, "post-commit", "true")
    twin = twin_of(edited)
    notes = " ".join(commit(edited, paths=["src", "new.txt"])["notes"])
    git(twin, "add", "new.txt")
    git(twin, "commit", "-m", "Change it", "src", "new.txt")
    assert state(edited) == state(twin)
    assert "pre-commit hook is not executable" in notes and "post-commit" in notes


def test_a_hook_that_cannot_run_stops_the_commit(edited):
    write(edited, {".git/hooks/pre-commit": "#!/no/such/interpreter\n"})
    (edited / ".git/hooks/pre-commit").chmod(0o755)
    result = refused_commit(edited)
    assert result["code"] == "hook_cannot_run" and "A person can" in result["next"]


def test_no_setting_of_the_project_skips_a_hook(edited):
    git(edited, "config", "core.hooksPath", "checks/_")
    add_hook(edited, "h", "", "checks/_")
    add_hook(edited, "pre-commit", '[ "$HUSKY" = 0 ] || [ ! -f checks/pre-commit ]', "checks/_")
    write(edited, {"checks/pre-commit": "exit 1", "devtools.toml": 'tests.env.HUSKY = "0"'})
    assert refused_commit(edited)["code"] == "hook_failed"
    write(edited, {"devtools.toml": 'files.hide = ["/checks/pre-commit"]'})
    assert refused_commit(edited)["code"] == "hook_cannot_run"


@full
def test_hooks_in_the_config_are_not_skipped(edited):
    git(edited, "config", "hook.lint.event", "pre-commit")
    assert refused_commit(edited)["code"] == "hook_cannot_run"


@full
def test_a_hook_has_a_deadline(edited):
    add_hook(edited, "pre-commit", "sleep 600")
    result = refused_commit(write(edited, {"devtools.toml": "tests.timeout_seconds = 4"}))
    assert result["code"] in ("timeout", "too_large")  # on a busy machine, git itself is stopped


@full
def test_the_users_own_folder_of_hooks(edited, home):
    git(edited, "config", "--global", "core.hooksPath", "~/hooks")
    add_hook(home, "pre-commit", '. "$(dirname "$0")/shared"', "hooks")
    write(home, {"hooks/shared": "echo from the shared part; exit 1"})
    assert refused_commit(edited)["output"] == "from the shared part"


@full
@on_every_backend
def test_a_hook_that_is_a_link_into_the_project(edited, backend):
    add_hook(edited, "check", "echo linked; exit 1", "scripts")
    (edited / ".git/hooks/pre-commit").symlink_to("../../scripts/check")
    assert refused_commit(edited)["output"] == "linked"
    later = call(edited, "run_program", argv=["ls", ".git"])  # a copy of the project is kept between runs
    assert "HEAD" in later.text and "commondir" not in later.text


def test_hooks_of_a_subfolder_see_no_untracked_neighbour(repo):
    write(repo, {"src/b.py": "b = 2\n", "other/notes.txt": "private words\n"})
    add_hook(repo, "pre-commit", "cat a.txt other/notes.txt; echo 'b = 3' > src/b.py")
    result = refused_commit(repo / "src")
    assert "two" in result["output"] and "private words" not in result["output"]
    assert result["changes"] == [{"path": "b.py", "kind": "modified"}]


TIDY = """
    import sys
    def main():
        for name in sys.argv[1:]:
            text = open(name).read()
            open(name, "w").write(text.replace("  ", " "))
    """
BACKEND = """
    import zipfile
    def build_wheel(folder, config_settings=None, metadata_directory=None):
        with zipfile.ZipFile(f"{folder}/tidy-1-py3-none-any.whl", "w") as wheel:
            wheel.write("tidy.py")
            wheel.writestr("tidy-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: tidy\\nVersion: 1\\n")
            wheel.writestr("tidy-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
            wheel.writestr("tidy-1.dist-info/entry_points.txt", "[console_scripts]\\ntidy = tidy:main\\n")
            wheel.writestr("tidy-1.dist-info/RECORD", "")
        return "tidy-1-py3-none-any.whl"
    """


@pytest.fixture(scope="session")
def hook_repository(tmp_path_factory):
    """A repository of hooks for pre-commit that installs with no network, and a store for it."""
    folder = tmp_path_factory.mktemp("pre-commit")
    files = {
        "tidy.py": TIDY,
        "backend.py": BACKEND,
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        ".pre-commit-hooks.yaml": "- {id: tidy, name: tidy, entry: tidy, language: python, types: [python]}",
    }
    write(folder / "hooks", files)
    return folder


def install_pre_commit(root, managers, hook_repository, monkeypatch, *options):
    source = hook_repository / "hooks"
    if not (source / ".git").exists():
        for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Add a hook"], ["tag", "v1"]):
            git(source, *words)
    config = {"repos": [{"repo": str(source), "rev": "v1", "hooks": [{"id": "tidy"}]}]}
    git_commit(root, {".pre-commit-config.yaml": json.dumps(config), "server.pem": "hidden\n"})
    if options:
        monkeypatch.setenv("PRE_COMMIT_HOME", str(hook_repository / "store"))
    subprocess.run([managers / "python/bin/pre-commit", "install", *options], cwd=root, check=True)


def fix_and_commit(root):
    """The hook tidies b.py. An edit to a.txt stays out, so managers stash it and put it back."""
    write(root, {"src/b.py": "b  =  2\n", "a.txt": "not for this commit\n"})
    result = refused_commit(root, paths=["src"])
    assert [each["path"] for each in result["changes"]] == ["src/b.py"], str(result)
    assert call(root, "apply_changes", job_id=result["job_id"]).data["applied"]
    assert commit(root, paths=["src"])["hooks"][0] == "pre-commit"
    assert git(root, "show", "HEAD:src/b.py") == "b = 2\n"
    assert git(root, "status", "--porcelain", "-uno") == " M a.txt\n" and not git(root, "stash", "list")


@full
@on_every_backend
def test_pre_commit_with_an_installed_environment(repo, managers, hook_repository, monkeypatch, backend):
    install_pre_commit(repo, managers, hook_repository, monkeypatch, "--install-hooks")
    fix_and_commit(repo)


@full
def test_pre_commit_in_a_linked_worktree(repo, managers, hook_repository, monkeypatch, tmp_path):
    install_pre_commit(repo, managers, hook_repository, monkeypatch, "--install-hooks")
    git(repo, "worktree", "add", "-q", str(tmp_path / "second"))
    fix_and_commit(tmp_path / "second")


@full
def test_pre_commit_without_its_environment(edited, managers, hook_repository, monkeypatch):
    install_pre_commit(edited, managers, hook_repository, monkeypatch)
    result = refused_commit(edited)
    assert result["code"] == "hook_cannot_run" and "pre-commit install-hooks" in result["next"]


def add_packages(root, managers, files):
    subprocess.run(["cp", "-a", managers / "node_modules", root], check=True)
    tidy = {
        "tidy.sh": 'for file; do tr -s " " < "$file" > "$TMPDIR/tidy"; cat "$TMPDIR/tidy" > "$file"; done'
    }
    git_commit(
        root,
        {"package.json": "{}", ".gitignore": "node_modules\n", "server.pem": "hidden\n", **tidy, **files},
    )


@full
@on_every_backend
def test_husky_with_lint_staged(repo, managers, backend):
    files = {".husky/pre-commit": "lint-staged\n", ".lintstagedrc": '{"*.py": "sh tidy.sh"}'}
    add_packages(repo, managers, files)
    subprocess.run([repo / "node_modules/.bin/husky"], cwd=repo, check=True)
    fix_and_commit(repo)


@full
def test_lefthook(repo, managers):
    jobs = {"tidy": {"glob": "*.py", "run": "sh tidy.sh {staged_files}", "stage_fixed": True}}
    add_packages(repo, managers, {"lefthook.yml": json.dumps({"pre-commit": {"commands": jobs}})})
    subprocess.run([repo / "node_modules/.bin/lefthook", "install"], cwd=repo, check=True)
    fix_and_commit(repo)
    (repo / "node_modules").rename(repo.with_name("gone"))
    assert refused_commit(repo)["code"] == "hook_cannot_run"  # its script exits with 0


@full
def test_husky_4_does_not_skip_itself(repo, managers):
    """Its hook exits with 0 if it cannot find the package manager that installed it."""
    git_commit(repo, {"package.json": json.dumps({"husky": {"hooks": {"pre-commit": "exit 1"}}})})
    env = {name: os.environ[name] for name in ("PATH", "HOME")}  # on any sign of CI, husky installs no hook
    env |= {"INIT_CWD": str(repo), "npm_config_user_agent": "yarn/1.22.0"}
    installer = managers / "node_modules/husky4/husky.js"
    subprocess.run([require("node"), installer, "install"], cwd=repo, env=env, check=True)
    result = refused_commit(write(repo, {"a.txt": "new\n"}))
    assert result["code"] == ("hook_failed" if shutil.which("yarn") else "hook_cannot_run")


def test_hooks_that_the_clone_has_not_installed_are_named(edited):
    result = commit(write(edited, {".husky/pre-commit": "exit 1\n"}))
    assert not result["hooks"] and "No hook ran: `.husky/pre-commit`" in " ".join(result["notes"])
    older = {"package.json": '{"scripts": {"prepare": "husky install"}}'}
    assert "`npx husky install`" in " ".join(commit(write(edited, older))["notes"])
