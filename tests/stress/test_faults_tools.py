"""Kills and full disks for programs, commits, installs and servers, where their own tests have none."""

import pytest

from devtools_mcp.settings.folders import state_folder
from tests.packages.conftest import registry  # noqa: F401
from tests.packages.projects import switch_on
from tests.stress.scenes import begin, fill, is_clear, on_a_small_disk, outcome, seen_by
from tests.support import commit_all, wait_until, write

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("namespaces")]


def on_a_small_copy(folder):
    """Like on_a_small_disk, but with the files that `folder` has now."""
    original = folder.rename(folder.with_name("original"))
    script = 'cp -R "$0/." "$1" && shift && exec "$@"'
    return [*on_a_small_disk(folder), "sh", "-c", script, str(original), str(folder)]


@pytest.mark.parametrize("victim", ["jobs.worker", "launcher.namespaces"])
def test_a_killed_program_is_no_success_and_changes_nothing(root, serve, family, victim):
    server = serve(write(root, {"a": "old", "edit.sh": "echo new > a; exec sleep 321"}))
    begin(server, "run_program", argv=["sh", "edit.sh"])
    wait_until(lambda: family.running("sleep 321"), 60)
    family.kill(family.running(victim))
    answer = outcome(server)
    assert is_clear(answer, "worker_died", "crashed"), answer
    assert (root / "a").read_text() == "old"


def test_changes_that_find_no_room_cannot_be_applied(root, serve):
    server = serve(write(root, {"a": "old"}), on_a_small_disk(state_folder()))
    code = "import os; open('a', 'w').write('new'); open('z', 'wb').write(os.urandom(5_000_000))"
    ran = server.call("run_program", argv=["python3", "-c", code])
    refused = server.call("apply_changes", job_id=ran["job_id"])
    assert "No space left" in ran["skipped"][0]["reason"] and is_clear(refused, "no_changes")
    assert "free some space" in refused["next"]
    assert {path.name: path.read_text() for path in root.iterdir()} == {"a": "old"}


def test_a_commit_on_a_full_disk_leaves_the_repository_as_it_was(root, serve, home):
    write(home, {".gitconfig": "[user]\nname = Test\nemail = test@example.com\n"})
    commit_all(write(root, {"a": "old"}))
    server = serve(write(root, {"a": "new"}), on_a_small_copy(root))
    filler, git_folder = fill(server, root), seen_by(server, root / ".git")

    def contents():
        files = [path for path in git_folder.rglob("*") if path.is_file()]
        return {path: path.read_bytes() for path in files if not path.match("tmp_obj_*")}  # git prunes those

    before = contents()
    refused = server.call("commit_changes", message="Edit", paths=["a"])
    assert is_clear(refused, "git_failed") and "No space left" in refused["message"]
    assert contents() == before
    filler.unlink()
    assert server.call("commit_changes", message="Edit", paths=["a"])["committed"]


def test_an_install_on_a_full_disk_leaves_the_project_as_it_was(root, registry, serve):  # noqa: F811
    write(root, {"pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["alpha"]\n'})
    switch_on(root, 'approval = "never"')
    server = serve(root, on_a_small_copy(root))
    assert server.call("install_packages")["status"] == "completed"
    filler = fill(server, root)
    refused = server.call("install_packages", confirm=True)
    assert is_clear(refused, "write_failed") and not refused.get("applied"), refused
    filler.unlink()
    assert {path.name for path in seen_by(server, root).iterdir()} == {"devtools.toml", "pyproject.toml"}


def test_a_server_answers_while_the_state_disk_is_full(root, serve):
    server = serve(write(root, {"a": "text" * 5000}), on_a_small_disk(state_folder()))
    argv = ["python3", "-m", "http.server", "0", "--bind", "127.0.0.1"]
    job_id = server.call("start_server", argv=argv)["job_id"]
    filler = fill(server, state_folder())
    answer = server.call("send_request", path="/a")
    assert answer["status_code"] == 200
    assert is_clear(server.call("start_server", argv=[*argv, "-d", "."]), "state_unwritable")
    filler.unlink()
    assert server.call("cancel_job", job_id=job_id)["status"] == "cancelled"
