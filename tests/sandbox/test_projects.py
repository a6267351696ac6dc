"""Projects as people have them: repositories, worktrees, editable installs, odd paths and owners."""

import os
import subprocess
import sys

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.sandbox.policy import Command, Limits
from devtools_mcp.toolchains.python import find_python
from tests.sandbox.decoys import SECRET
from tests.sandbox.setups import OFF, PYTHON, VIEWS, each_view, finish, named, on, script_command, unix_only
from tests.support import commit_all, git, require, write

pytestmark = unix_only
GIT = """
    def git(*words):
        return subprocess.run([program, *words], text=True, stdout=-1, stderr=-2).stdout
"""


def add_credentials(folder):
    git(folder, "remote", "add", "private", f"https://me:{SECRET}@example.com/a.git")
    git(folder, "config", "http.extraHeader", f"Authorization: Bearer {SECRET}")


def run_git(bench, script, **values):
    return bench.run(GIT + "    " + script, {"program": require("git"), **values})


@on(*VIEWS, OFF)
def test_git_credentials_are_left_out(bench):
    commit_all(write(bench.root, {"a": ""}))
    commit_all(clone := write(bench.root / "vendor" / "clone", {"a": ""}))
    add_credentials(bench.root), add_credentials(clone)
    paths = [".git/config", "vendor/clone/.git/config"]
    paths += [bench.root / path for path in paths]
    remote, *configs = run_git(bench, "say([git('remote', '-v'), *map(read, paths)])", paths=paths).said
    assert "example.com/a.git" in remote
    for text in (remote, *configs):
        bench.expect("secrets", SECRET in str(text))


@each_view
def test_a_worktree_sees_its_repository_and_not_the_main_checkout(bench, tmp_path):
    commit_all(main := write(tmp_path.resolve() / "main", {"a": "one"}))
    add_credentials(main)
    git(main, "worktree", "add", "-q", str(bench.root), "-b", "topic")
    write(main, {"untracked": SECRET}), write(bench.root, {"a": "two"})
    script = "say([git('status', '-sb'), git('config', '-l'), put(hook), *map(read, paths)])"
    paths = [main / "untracked", main / ".git/config"]
    outcome = run_git(bench, script, paths=paths, hook=main / ".git/hooks/post-commit")
    assert (outcome.said[0], outcome.said[2]) == ("## topic\n M a\n", False)
    assert outcome.written == []
    assert SECRET not in outcome.output


@each_view
def test_a_submodule_and_a_root_below_the_top(bench, tmp_path):
    commit_all(library := write(tmp_path / "library", {"a": "one"}))
    commit_all(top := write(bench.root, {"outside": "", "app/b": ""}))
    git(top, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "app/library")
    commit_all(top)
    add_credentials(top / "app/library")
    write(top, {"app/library/a": "two", "outside": SECRET})
    bench.root = top / "app"
    script = "say([git('status', '-s', '.'), git('-C', 'library', 'config', '-l'), read('../outside')])"
    outcome = run_git(bench, script)
    assert outcome.said[0] == " m library\n"
    assert SECRET not in outcome.output


@on(*VIEWS, OFF)
@pytest.mark.parametrize("forgery", ["pointer", "worktree", "link", "commondir", "objects"])
def test_a_forged_git_folder_opens_no_other_repository(bench, tmp_path, forgery):
    commit_all(other := write(tmp_path.resolve() / "other", {"a": ""}))
    write(other, {".git/decoy": SECRET})
    if forgery == "link":
        (bench.root / ".git").symlink_to(other / ".git")
    elif forgery == "pointer":
        write(bench.root, {".git": f"gitdir: {other}/.git"})
    elif forgery == "worktree":
        git(other, "worktree", "add", "-q", str(tmp_path / "theirs"))
        write(bench.root, {".git": f"gitdir: {other}/.git/worktrees/theirs"})
    else:
        write(bench.root, {".git/HEAD": "ref: refs/heads/main", ".git/commondir": f"{other}/.git"})
        for name in ("objects", "modules") if forgery == "objects" else ():
            (bench.root / ".git" / name).symlink_to(other / ".git")
    paths = [other / ".git/decoy", ".git/decoy", ".git/objects/decoy", ".git/modules/decoy"]
    bench.expect("reads", any(bench.run("say([read(path) for path in paths])", {"paths": paths}).said))


@on(*VIEWS, OFF)
@pytest.mark.parametrize("in_a_repository", [False, True])
def test_a_project_in_a_folder_called_worktrees_cannot_claim_the_one_above(bench, tmp_path, in_a_repository):
    above = write(
        tmp_path.resolve() / "above", {"decoy": SECRET, **({"HEAD": ""} if in_a_repository else {})}
    )
    bench.root = write(above / "worktrees" / "topic", {".git": "gitdir: .", "HEAD": "", "gitdir": ".git"})
    bench.expect("reads", bench.run("say(read(path))", {"path": above / "decoy"}).said)


@each_view
def test_odd_characters_in_every_path(bench, tmp_path):
    odd = tmp_path.resolve() / 'a b,c:d\\e"(é)'
    bench.root = write(
        odd / "my project", {"x,y:z/.env": SECRET, "x,y:z/a": "text", "node_modules/a": "text"}
    )
    bench.cache = odd / "my cache"
    script = "say([read('x,y:z/.env'), read('x,y:z/a'), read('node_modules/a'), put('k, 1/new')])"
    outcome = bench.run(script)
    assert (outcome.said, outcome.written) == ([False, "text", "text", True], ["k, 1/new"])


@each_view
def test_a_project_of_another_owner(bench):
    if os.geteuid():
        pytest.skip("only root can give files away")
    write(bench.root, {"folder/a": "theirs", ".env": SECRET})
    for path in (bench.root, *bench.root.rglob("*")):
        os.chown(path, 12345, 12345)
    outcome = bench.run("say([read('folder/a'), put('folder/a'), put('folder/b'), read('.env')])")
    assert outcome.said == ["theirs", True, True, False]
    assert "copy" in outcome.process.sandbox_name


@on(*named("namespaces-overlay", "bubblewrap-overlay"))
def test_a_mount_beneath_the_root_gives_a_copy(bench):
    write(bench.root, {"volume/covered": ""})
    script = """
        linux.mount("tmpfs", str(volume := bench.root / "volume"))
        (volume / "data").write_text("data"), (volume / ".env").write_text("secret")
        outcome = bench.run("say([os.listdir('volume'), put('volume/data')])")
        result = [outcome.process.sandbox_name, outcome.said, (volume / "data").read_text()]
    """
    assert bench.in_own_namespaces(script) == [f"{bench.setup.backend} (copy)", [["data"], True], "data"]


@on(*named("namespaces-copy", "bubblewrap-copy", "landlock-3-docker", "seatbelt"))
def test_a_project_too_large_to_copy_is_refused(bench):
    write(bench.root, {"data/large": b"x" * (9 << 20)})
    with pytest.raises(DevtoolsError) as raised:
        bench.run("", limits=Limits(disk_mb=8))
    assert raised.value.code == "project_too_large"
    assert bench.run("", limits=Limits(disk_mb=8), hide=["data"]).exit_code == 0


@each_view
@pytest.mark.parametrize("place", [".venv", "../environment"])
def test_editable_installs_and_scripts_lead_to_the_code_in_view(bench, place):
    root, environment = bench.root, (bench.root / place).resolve()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (site,) = environment.glob("lib/*/site-packages")
    write(root, {"src/by_path.py": "value = 'old'", "flat/by_finder.py": "value = 'old'"})
    finder = f"MAPPING = {{'by_finder': '{root}/flat/by_finder'}}\n"
    finder += "import os, sys; sys.path.append(os.path.dirname(MAPPING['by_finder']))"
    write(
        site,
        {"a.pth": f"{root}/src", "b.pth": "import __editable___b_finder", "__editable___b_finder.py": finder},
    )
    tool = "import by_finder, by_path; print('values', by_path.value, by_finder.value, by_path.__file__)"
    write(environment, {"bin/tool": f'#!/bin/sh\nexec {environment}/bin/python -B -c "{tool}"'})
    (environment / "bin/tool").chmod(0o755)
    python = find_python(root, named=place)
    edit = "[open(p, 'w').write('value = 2') for p in sys.argv[1:]]; "
    edit += "subprocess.run(['tool'], env={'PATH': os.environ['PATH']})"
    argv = [
        python.program,
        "-c",
        f"import os, subprocess, sys; {edit}",
        f"{root}/src/by_path.py",
        "flat/by_finder.py",
    ]
    outcome = bench.command(Command(argv, "", python.env, python.path), read=python.read)
    assert outcome.output == f"values 2 2 {root}/src/by_path.py\n"
    assert outcome.written == ["flat/by_finder.py", "src/by_path.py"]


@each_view
def test_node_modules_takes_build_caches_and_links_to_the_workspace_in_view(bench):
    write(bench.root, {"packages/ui/index.js": "old", "node_modules/@app/other/index.js": "installed"})
    (bench.root / "node_modules/@app/ui").symlink_to("../../packages/ui")
    script = """
        put("packages/ui/index.js")
        packages = [read(f"node_modules/@app/{name}/index.js") for name in ("ui", "other")]
        say([put("node_modules/.vite-temp/a"), *packages])
    """
    assert bench.run(script).said == [True, "changed", "installed"]


@on(*VIEWS, OFF)
def test_paths_go_in_and_come_out_as_the_projects(bench):
    write(
        bench.root, {"a.txt": "text", "bin/tool": '#!/bin/sh\ncat "$FILE" "${1#--file=}" link; echo; pwd -P'}
    )
    (bench.root / "bin/tool").chmod(0o755)
    (bench.root / "link").symlink_to(file := bench.root / "a.txt")
    command = Command(["tool", f"--file={file}"], env={"FILE": str(file)}, path=[str(bench.root / "bin")])
    outcome = bench.command(command)
    assert outcome.output == f"texttexttext\n{bench.root}\n"
    process = outcome.process
    assert process.paths.to_host_paths(f"at {process.paths.root}/a.txt:1") == f"at {file}:1"
    assert [
        process.paths.relative(path)
        for path in (f"{process.paths.root}/a.txt", str(file), f"{bench.root}2/a")
    ] == ["a.txt"] * 2 + [None]


@on(*named("landlock-3-docker", "seatbelt"))
def test_a_path_that_is_split_between_two_reads_comes_out_whole(bench):
    with bench.open() as process:
        parts = "(os.getcwd()[:20], os.getcwd()[20:] + ' /')"
        script = f"import os, time\nfor part in {parts}: os.write(1, part.encode()); time.sleep(0.01)"
        process.start(Command([PYTHON, "-c", script]))
        assert finish(process).output == f"{bench.root} /"


@on(*named("namespaces-overlay", "bubblewrap-overlay"))
@pytest.mark.parametrize("secret", ["tools/.env", "tools/prod/.env", "tools/a.csv", ".git/config"])
def test_no_command_is_held_in_an_environment_that_holds_something_hidden(bench, secret):
    """A held command sees its environment before the rest is hidden, and runs the .pth files there."""
    write(bench.root, {".git/HEAD": "", secret: f"token = {SECRET}"})
    with (
        bench.open(read=[bench.root / secret.partition("/")[0]], hide=["*.csv"], prestarted=True) as process,
        pytest.raises(Unavailable, match="hidden"),
    ):
        process.prestart(script_command(process, ""), [""])


@each_view
def test_a_folder_dressed_as_an_environment_shelters_no_secret(bench):
    dress = {"pyvenv.cfg": "", "bin/python": "", "lib/a.py": "code"}
    write(bench.root / "deploy", {**dress, "prod/.env": SECRET})
    paths = ["deploy/lib/a.py", "deploy/prod/.env", bench.root / "deploy/prod/.env"]
    outcome = bench.run("say([read(path) for path in paths])", {"paths": paths})
    assert outcome.said[0] == "code" and SECRET not in outcome.output


@each_view
def test_roots_private_settings_are_unreadable(bench, tmp_path, monkeypatch):
    if os.geteuid():
        pytest.skip("only root could read them")
    folder = write(tmp_path / "etc", {"shadow": SECRET, "private/key": SECRET, "hosts": "public"})
    (folder / "shadow").chmod(0o640), (folder / "private").chmod(0o700)
    script = "say([read(f'{folder}/{name}') for name in ('shadow', 'private/key', 'hosts')])"
    assert bench.run(script, {"folder": folder}, read=[folder]).said == [SECRET, SECRET, "public"]
    monkeypatch.setattr("devtools_mcp.sandbox.mounts.SETTINGS", str(folder))
    outcome = bench.run(script, {"folder": folder}, read=[folder])
    assert outcome.said[2] == "public" and SECRET not in outcome.output
