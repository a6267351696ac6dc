"""How installs are switched on, and what is refused before any manager runs."""

import json
import venv

import pytest

from devtools_mcp.commands.guard_rails import advice
from devtools_mcp.packages import trusting
from devtools_mcp.packages.accepted import accepted_path, load_accepted
from devtools_mcp.settings.project import load_project
from tests.editors.running import init
from tests.packages.projects import ask, bare, package_json, pyproject, switch_on
from tests.support import call, cli, write

CLAUDE = ("--editor", "claude-code")
LOCKED = {
    "web/package.json": package_json(["alpha"]),
    "web/package-lock.json": json.dumps({"packages": {"node_modules/alpha": {"version": "1.0.0"}}}),
}


def accepted_names(root):
    return [key.split()[1] for key in load_accepted(root)]


def test_it_is_off_until_a_person_trusts_it(root):
    assert ask(write(root, LOCKED), directory="web").data["code"] == "tool_off"
    write(root, {"devtools.toml": "[packages]\n"})

    assert ask(root, directory="web", add=["../outside"]).data["code"] == "untrusted"


def test_trust_accepts_what_is_locked_and_revoking_forgets_it(root):
    write(root, LOCKED | {"devtools.toml": "[packages]\n"})

    assert "7 days old" in cli(root, "trust", "--yes").stdout
    assert accepted_names(root) == ["alpha"]
    cli(root, "trust", "--revoke", "--yes")
    assert not accepted_path(root).exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_wrote_them_hold_the_same_packages(root, encoding):
    files = {
        "package-lock.json": json.dumps(json.loads(LOCKED["web/package-lock.json"]), indent=2),
        "pnpm-lock.yaml": "packages:\n  beta@1.0.0:\n    resolution: {integrity: sha512-a}\n",
        "uv.lock": '[[package]]\nname = "gamma"\nversion = "1"\nsource = { registry = "https://a.test" }\n',
        "requirements.txt": "delta==1 \\\n  --hash=sha256:a  # pinned\n",
    }
    clean = trusting.held_now(write(root, files))
    write(root, {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()})

    assert len(clean) == 4 and trusting.held_now(root) == clean


def test_init_offers_it_and_only_a_yes_to_that_question_accepts(root):
    write(root, LOCKED)
    assert "installed with npm" in init(root, *CLAUDE, "--yes").text
    assert load_project(root).written.packages is None

    init(root, *CLAUDE, answers="y\ny\n")
    assert load_project(root).settings.packages and accepted_names(root) == ["alpha"]

    init(root, "--remove", "--yes")
    assert not accepted_path(root).exists()


def test_init_reads_the_lock_files_once(root, monkeypatch):
    from devtools_mcp.packages.managers import npm

    monkeypatch.setattr("devtools_mcp.cli.init.survey._is_installed", lambda project, check: False)
    folders = []
    held = npm.held
    monkeypatch.setattr(npm, "held", lambda originals: folders.append(originals.top) or held(originals))
    done = init(write(root, {**LOCKED, "web/biome.json": "{}"}), *CLAUDE, answers="y\ny\n")
    assert "biome_web (not installed)" in done.text and accepted_names(root) == ["alpha"]
    assert folders.count(root) == 1


def test_init_does_not_offer_it_under_a_profile_that_lacks_it(root):
    assert "installed with" not in init(write(root, LOCKED), *CLAUDE, "--profile", "review", "--yes").text


@pytest.mark.full
def test_a_result_that_lacks_a_dependency_says_how_to_get_it(python_root):
    write(python_root, {"pytest.ini": "[pytest]\n", "test_app.py": "import absent_package\n"})
    assert "once a person adds [packages]" in call(python_root, "run_tests").text
    switch_on(python_root)

    missing = call(python_root, "run_program", argv=["python", "-c", "import absent_package"])
    assert "install_packages can install it" in missing.text
    script = write(python_root, {"lint.sh": "sh -c absent-program\n"}) / "lint.sh"
    assert "install_packages can" in call(python_root, "run_program", argv=["sh", script.name]).text
    assert "install_packages" not in call(python_root, "run_program", argv=["python", "-c", "1 / 0"]).text


@pytest.mark.parametrize(("lock", "is_advised"), [("package-lock.json", True), ("yarn.lock", False)])
def test_a_missing_program_points_to_the_tool_only_if_it_knows_the_manager(root, lock, is_advised):
    switch_on(write(root, {"package.json": "{}", lock: "{}"}))

    reply = call(root, "run_program", argv=["absent-program"])

    assert reply.data["code"] == "program_missing"
    assert ("install_packages can install it" in reply.text) == is_advised


@pytest.mark.full
def test_a_runner_that_a_worker_finds_missing_points_to_the_tool(root):
    switch_on(write(root, {"pytest.ini": "[pytest]\n", "test_app.py": "def test_a(): ..."}))
    venv.create(root / ".venv", symlinks=True)

    reply = call(root, "run_tests")

    assert reply.data["code"] == "runner_missing" and "install_packages can install it" in reply.text


@pytest.mark.full
def test_a_failure_that_only_mentions_an_install_lacks_no_dependency(python_root):
    switch_on(python_root)
    failed = call(python_root, "run_program", argv=["python", "-c", "exit('Next steps: `pnpm install`')"])
    assert "`pnpm install`" in failed.text and "install_packages" not in failed.text


@pytest.mark.parametrize("command", ["npm ci", "python -m pip install alpha", "uv add alpha"])
def test_a_program_that_installs_is_told_of_the_tool(command):
    assert "Use install_packages" in advice(command.split(), ["install_packages"])[0]
    assert not advice(["npm", "run", "install"], ["install_packages"])


@pytest.mark.parametrize("word", ["--index-url=x", " -r", "a\nb", ""])
def test_a_name_is_never_an_option(root, word):
    switch_on(write(root, {"poetry.lock": "", "pyproject.toml": pyproject([])}))

    assert "is not the name of a package" in ask(root, add=[word]).text


@pytest.mark.parametrize(
    ("files", "word", "command"),
    [
        ({"package.json": "{}", "yarn.lock": ""}, "alpha", "yarn add alpha"),
        ({"pyproject.toml": pyproject([]), "poetry.lock": ""}, "../alpha", "poetry add ../alpha"),
        ({"pixi.lock": ""}, "alpha", "pixi add alpha"),
        ({"Cargo.toml": ""}, "alpha", "cargo add alpha"),
        ({"package.json": "{}"}, "owner/repo", "npm install owner/repo"),
        ({"package.json": "{}"}, "alpha@file:../alpha", "npm install alpha@file:../alpha"),
        ({"pyproject.toml": pyproject([])}, "../alpha", "uv add ../alpha"),
        ({"requirements.txt": ""}, "a @ git+file:///a", "pip install 'a @ git+file:///a'"),
    ],
)
def test_what_only_a_person_can_install_names_the_command(root, files, word, command):
    switch_on(write(root, files))

    reply = ask(root, add=[word])

    assert reply.data["code"] == "needs_person" and f"`{command}`" in reply.text


@pytest.mark.full
def test_a_folder_with_one_supported_manager_uses_it_and_names_the_other(root, registry):
    switch_on(write(root, {"pyproject.toml": pyproject([], extra=""), "package.json": "{}", "yarn.lock": ""}))

    shown = ask(root)

    assert shown.data["manager"] == "uv" and "A person can run `yarn install`" in shown.text
    lines = len(bare(root, "sh", "-c", "uv lock -q; cat uv.lock").splitlines())
    assert shown.data["diff"] == f"uv.lock: about {lines} lines added and 0 removed"
    assert ask(root, manager="npm").text.endswith('Call it with manager="uv".')
