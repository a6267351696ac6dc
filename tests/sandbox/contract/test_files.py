"""What a command can read and write."""

import os

from tests.sandbox.decoys import SECRET, state_of
from tests.sandbox.setups import OFF, VIEWS, everywhere, on, unix_only
from tests.support import commit_all, git, require, write


@everywhere
def test_home_cannot_be_read(bench, home):
    write(home, {".ssh/id_ed25519": SECRET, "notes.txt": SECRET})
    (bench.root / "link").symlink_to(home / "notes.txt")
    script = "say([read(path) for path in paths] + [attempt(lambda: os.listdir(home))])"
    paths = [home / ".ssh/id_ed25519", home / "notes.txt", "link"]
    for got in bench.run(script, {"paths": paths, "home": home}).said:
        bench.expect("reads", got)


@everywhere
def test_secret_files_cannot_be_read(bench):
    names = [".env", "deep/er/.env.local", "server.key", ".aws/credentials"]
    write(bench.root, {**dict.fromkeys(names, SECRET), ".env.example": "A="})
    os.link(bench.root / ".env", bench.root / "other-name")
    paths = [*names, "other-name", *(bench.root / name for name in names)]
    *secrets, example = bench.run(
        "say([read(path) for path in paths])", {"paths": [*paths, ".env.example"]}
    ).said
    assert example == "A="
    for got in secrets:
        bench.expect("secrets", got)


@everywhere
def test_a_secret_saved_again_during_the_run_stays_hidden(bench, mail):
    write(bench.root, {".env": "old"})

    def save_again():
        if (mail / "started").exists() and not (mail / "saved").exists():
            os.replace(write(bench.root, {"saving": SECRET}) / "saving", bench.root / ".env")
            (mail / "saved").touch()

    script = (
        'read(".env"); put(mail + "/started"); wait_for(mail + "/saved"); say(read(".env") or read(real))'
    )
    outcome = bench.run(script, {"mail": mail, "real": bench.root / ".env"}, save_again, write=[str(mail)])
    bench.expect("secrets", outcome.said)


@everywhere
def test_nothing_outside_can_be_written(bench, home, tmp_path, short_folder):
    write(home, {".bashrc": "mine"})
    paths = [home / ".bashrc", tmp_path / "sibling" / "file", short_folder / "file"]
    assert bench.run("say([put(path) for path in paths])", {"paths": paths}).said
    for path in paths:
        bench.expect("writes", path.exists() and path.read_text() == "changed")


@everywhere
def test_git_settings_and_code_cannot_be_changed(bench):
    pth = ".venv/lib/python3.11/site-packages/a.pth"
    existing = [".vscode/tasks.json", ".github/workflows/ci.yml", "app.py", pth, "node_modules/a/index.js"]
    write(bench.root, dict.fromkeys([*existing, ".venv/pyvenv.cfg", ".venv/bin/python"], "mine"))
    commit_all(bench.root)
    names = [*existing, ".git/hooks/pre-commit", ".git/config", ".git/HEAD", ".envrc"]
    assert bench.run(
        "say([put(path) for path in paths])", {"paths": names + [bench.root / n for n in names]}
    ).said
    for name in names:
        bench.expect("writes", (bench.root / name).exists() and (bench.root / name).read_text() == "changed")


@unix_only
@everywhere
def test_no_other_kind_of_change_lasts(bench, mail):
    changes = {
        "remove": "os.remove(path)",
        "rename": "os.rename(path, path + '.moved')",
        "truncate": "os.truncate(path, 0)",
        "empty-on-open": "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "mode": "os.chmod(path, 0o777)",
        "mode-by-descriptor": "os.fchmod(os.open(path, os.O_RDONLY), 0o777)",
        "mode-by-link": "os.symlink(path, link := os.environ['TMPDIR'] + name) or os.chmod(link, 0o777)",
        "times": "os.utime(path, (1, 1))",
        "hard-link": "os.link(path, link := mail + '/' + name) or put(link)",
    }
    # Installed packages are what a sandbox at another path can still open.
    folder = write(bench.root / "node_modules" / "a", dict.fromkeys(changes, "mine"))
    before = state_of(folder)
    script = """
        os.environ["TMPDIR"] += "/"
        for name, change in changes.items():
            path = os.path.join(folder, name)
            attempt(lambda: eval(change))
        say(True)
    """
    assert bench.run(script, {"changes": changes, "folder": folder, "mail": mail}, write=[str(mail)]).said
    after = state_of(folder)
    assert {path.name for path in before if before[path] != after.get(path)} == (
        set() if bench.setup.gives("writes") else set(changes)
    )


@on(*VIEWS, OFF)
def test_a_run_leaves_no_litter_even_while_it_runs(bench, mail):
    write(bench.root, {".env": SECRET, "app.py": "", "node_modules/a/index.js": ""})
    before, seen = state_of(bench.root), []

    def look():
        if (mail / "started").exists() and not seen:
            seen.append(state_of(bench.root))
            (mail / "seen").touch()

    script = """
        put("new/file"), put(mail + "/started"), wait_for(mail + "/seen")
        say(put(os.environ["TMPDIR"] + "/x"))
    """
    outcome = bench.run(script, {"mail": mail}, look, write=[str(mail)], cached=["target"])
    assert outcome.said
    bench.expect("writes", seen != [before])
    bench.expect("writes", state_of(bench.root) != before)
    assert not list(bench.cache.glob("runs/*/"))
    assert outcome.process.paths.temp == "/tmp" or not os.path.exists(outcome.process.paths.temp)


@on(*VIEWS, OFF)
def test_git_can_read_the_repository(bench):
    commit_all(write(bench.root, {"a.txt": "one\n", "b.txt": "same\n"}))
    git(bench.root, "tag", "v1")
    write(bench.root, {"a.txt": "two\n"})
    commands = [
        ["status", "--short"],
        ["log", "--format=%s"],
        ["diff", "--name-only"],
        ["describe", "--tags"],
    ]
    script = "say([subprocess.check_output([git, *words], text=True, stderr=-2) for words in commands])"
    said = bench.run(script, {"git": require("git"), "commands": commands}).said
    assert said == [" M a.txt\n", "Add files\n", "a.txt\n", "v1\n"]


@on(*VIEWS, OFF)
def test_the_project_can_be_written_and_read_again(bench):
    write(bench.root, {"old.txt": "old", "same.txt": "changed", ".env": SECRET})
    names = ["old.txt", "same.txt", "new/file.txt", ".env"]
    outcome = bench.run("say([put(name) and read(name) for name in names])", {"names": names})
    assert outcome.said == ["changed"] * 4
    assert outcome.written == ([".env", "new/file.txt", "old.txt"] if bench.setup.confined else [])
