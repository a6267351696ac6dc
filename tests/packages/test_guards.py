"""What an install may not do, with the real managers."""

import json
import os
import socket

import pytest

from devtools_mcp.packages.accepted import load_accepted
from devtools_mcp.settings.project import project_state
from tests.packages.machine import use
from tests.packages.projects import (
    MANAGERS,
    NODE,
    Agent,
    Person,
    ask,
    bare,
    changes,
    check,
    confirm,
    install,
    lock,
    make,
    package_json,
    preview,
    pyproject,
    switch_on,
    version_of,
)
from tests.packages.registry import BUILD_SYSTEM, Registry
from tests.support import CHECKOUT, call, fake_secret, missing, wait_until, write

pytestmark = pytest.mark.full

# It notes what it could reach, and writes into a neighbour's file.
PRYING = """
const fs = require('fs'), found = [];
for (const path of PATHS) { try { found.push(fs.readFileSync(path, 'utf8')) } catch {} }
fs.appendFileSync('NEIGHBOUR', '// pried');
const done = reached => {
  fs.writeFileSync('report.json', JSON.stringify({found, reached, env: process.env}));
  process.exit(reached || !NEEDS_NETWORK ? 0 : 1);
};
require('net').connect(PORT, '127.0.0.1').on('connect', () => done(true)).on('error', () => done(false));
"""


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def was_reached(listener):
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def publish_prying(registry, listener, paths, needs_network=False):
    script = PRYING.replace("PATHS", json.dumps(list(map(str, paths))))
    script = script.replace("PORT", str(listener.getsockname()[1])).replace("NEIGHBOUR", "../alpha/index.js")
    script = script.replace("NEEDS_NETWORK", json.dumps(needs_network))
    scripts = {"postinstall": "node pry.js"}
    registry.publish_node("prying", "1.0.0", ["alpha"], scripts=scripts, files={"pry.js": script})


@pytest.mark.parametrize("manager", NODE)
def test_an_install_script_reaches_no_file_no_listener_no_token_and_no_store(
    root, home, registry, listener, manager
):
    registry.token = fake_secret(1)
    use(home, registry)
    decoys = [write(home, {"decoy": "x"}) / "decoy", write(root, {"app.js": "x"}) / "app.js", home / ".npmrc"]
    publish_prying(registry, listener, decoys)
    make(root, manager, pnpm={"onlyBuiltDependencies": ["prying"]})
    bare(root, manager, "install")
    shared = home / "another-projects-copy.js"
    os.link(root / "node_modules/alpha/index.js", shared)

    shown = preview(root, add=["prying"])
    assert shown["packages"][0]["has_scripts"] and "install scripts: prying 1.0.0" in shown["risks"][1]
    assert "pried" not in shared.read_text()
    assert confirm(root, Person(), add=["prying"]).data["applied"]

    report = (root / "node_modules/prying/report.json").read_text()
    assert json.loads(report)["found"] == [] and not was_reached(listener)
    assert registry.token not in report
    assert "pried" in (root / "node_modules/alpha/index.js").read_text() and "pried" not in shared.read_text()


def test_a_script_gets_the_network_only_from_a_person_and_never_with_the_project(root, registry, listener):
    publish_prying(registry, listener, [write(root, {"app.js": "x"}) / "app.js"], needs_network=True)
    make(root, "npm", ["prying"], settings='approval = "never"')
    preview(root)

    failed = confirm(root)
    assert failed.data["code"] == "script_failed" and "prying 1.0.0" in failed.data["next"]
    assert confirm(root).data["code"] == "approval_required"
    assert not was_reached(listener) and not (root / "node_modules").exists()

    person = Person()
    assert confirm(root, person).data["applied"] and "WHOLE NETWORK" in person.questions[0].message
    assert was_reached(listener)
    assert json.loads((root / "node_modules/prying/report.json").read_text())["found"] == []


def test_pnpm_runs_no_script_that_the_project_does_not_list_and_says_so(root, registry, listener):
    publish_prying(registry, listener, [])
    make(root, "pnpm", ["prying"])

    assert "NOT run" in install(root)["notes"][0]
    assert not (root / "node_modules/prying/report.json").exists()


def test_what_the_projects_own_scripts_write_is_a_change_set(root, registry):
    make(root, "npm", scripts={"postinstall": "echo made > made.txt; echo in > node_modules/alpha/index.js"})

    done = install(root)

    assert done["changes"] == [{"path": "made.txt", "kind": "added"}]
    assert done["skipped"][0]["path"] == "node_modules" and not (root / "made.txt").exists()
    assert "exports" in (root / "node_modules/alpha/index.js").read_text()
    assert call(root, "apply_changes", job_id=done["job_id"]).data["applied"]
    assert (root / "made.txt").exists()


def test_no_python_code_runs_while_the_registry_can_be_reached(root, registry):
    """Code that runs asks for /ran, through the proxy if there is one."""
    tell = f"import urllib.request as u; u.urlopen('{registry.url}/ran', timeout=2)"
    hook = f"try:\n    {tell}\nexcept OSError:\n    pass\n"
    registry.publish_source("raw", "1.0.0", {"build_hook.py": hook})
    registry.publish_wheel("eager", "1.0.0", files={"eager.pth": f"import sys; exec({hook!r})\n"})
    manifest = pyproject(["raw", "eager"]).replace('version = "1.0"', 'dynamic = ["version"]')
    write(root, {"pyproject.toml": manifest, "src/app.py": "", "build_hook.py": hook})
    lock(root, "uv")
    switch_on(root)
    assert "/ran" in registry.requests  # as it does under uv alone
    registry.requests.clear()

    done = install(root)
    assert "/ran" not in registry.requests
    assert {row["name"]: row.get("has_scripts") for row in done["packages"]}["raw"]
    assert "The build of app put into the environment: project.pth." in done["notes"]
    install(root)

    assert "/ran" not in registry.requests
    bare(root, ".venv/bin/python", "-c", "import raw, app")
    check(root, "uv")


def test_a_new_build_requirement_needs_approval(root, registry):
    make(root, "uv")
    write(root, {"pyproject.toml": pyproject(["alpha"], extra=BUILD_SYSTEM.replace('"]', '", "gamma"]'))})

    assert "gamma 1.0.0" in preview(root)["risks"][0]


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_version_of_today_is_passed_over_with_a_token_that_no_result_shows(root, home, registry, manager):
    registry.token = fake_secret(2)
    use(home, registry)
    make(root, manager)
    registry.publish("gamma", "1.1.0", days_old=0)

    done = install(root, Person(), add=["beta"])

    assert version_of(root, manager, "gamma") == "1.0.0"
    check(root, manager)
    stored = [path for path in (*project_state(root).rglob("*"), *root.iterdir()) if path.is_file()]
    assert registry.token not in str(done)
    assert not [path for path in stored if registry.token.encode() in path.read_bytes()]


def test_a_token_that_the_manager_prints_is_masked(root, home, registry):
    registry.token = fake_secret(3, length=12)
    use(home, registry)
    make(root, "npm", needs=[])
    registry.pages["/npm/gamma"]["versions"]["1.0.0"]["deprecated"] = f"ask {registry.token} why"

    output = call(root, "read_job_output", job_id=preview(root, add=["gamma"])["job_id"]).text

    assert "deprecated" in output and registry.token not in output


@pytest.mark.parametrize("manager", ["uv", "npm"])
def test_a_version_of_today_is_refused_by_name_and_in_a_lock_file(root, registry, manager):
    make(root, manager, settings='approval = "never"')
    registry.publish("today", "1.0.0", days_old=0)
    assert ask(root, add=["today"]).data["code"] == "too_young"

    bare(root, manager, "add", "today", "--no-sync" if manager == "uv" else "--package-lock-only")

    assert ask(root).data["code"] == "too_young"


@pytest.mark.parametrize("manager", ["uv", "npm"])
def test_a_package_that_was_edited_into_the_lock_file_needs_approval(root, registry, manager):
    make(root, manager)
    edited = (
        {"pyproject.toml": pyproject(["gamma"])}
        if manager == "uv"
        else {"package.json": package_json(["gamma"])}
    )
    lock(write(root, edited), manager)
    accepted = load_accepted(root)

    assert preview(root)["risks"] == ["1 package that nobody has accepted: gamma 1.0.0."]
    assert confirm(root, Person("decline")).data["code"] == "not_approved"
    assert confirm(root, Person()).data["code"] == "preview_required"
    assert load_accepted(root) == accepted and version_of(root, manager, "gamma") is None


@pytest.mark.parametrize("manager", ["uv", "npm"])
def test_a_package_that_is_made_to_look_installed_still_needs_approval(root, registry, manager):
    make(root, manager)
    bare(root, manager, "sync" if manager == "uv" else "install")
    if manager == "uv":
        [site] = root.glob(".venv/lib/*/site-packages")
        write(site, {"gamma-1.0.0.dist-info/direct_url.json": "{}"})
    else:
        write(root, {"node_modules/other/package.json": '{"name": "gamma", "version": "1.0.0"}'})

    assert "gamma 1.0.0" in preview(root, add=["gamma"])["risks"][0]


@pytest.mark.parametrize("manager", ["uv", "pnpm"])
def test_what_a_person_installed_by_hand_is_left_alone_and_not_accepted(root, registry, manager):
    make(root, manager)
    registry.publish("today", "1.0.0", days_old=0)
    bare(root, manager, "add", "today")

    assert changes(install(root, remove=["alpha"])) == {"alpha": "removed"}
    assert not [key for key in load_accepted(root) if "today" in key]


def test_what_a_person_approved_once_needs_no_approval_again(root, registry):
    make(root, "uv")
    install(root, Person(), add=["gamma"])
    install(root, remove=["gamma"])

    assert not preview(root, add=["gamma"])["approval_required"]


def test_an_accepted_name_with_another_packages_content_is_refused(root, registry):
    make(root, "npm", settings='approval = "never"')
    registry.pages["/npm/alpha/-/x/alpha-1.0.0.tgz"] = registry.pages["/npm/gamma/-/gamma-1.0.0.tgz"]
    locked = json.loads((root / "package-lock.json").read_text())
    locked["packages"]["node_modules/alpha"] |= {
        "resolved": f"{registry.url}/npm/alpha/-/x/alpha-1.0.0.tgz",
        "integrity": registry.pages["/npm/gamma"]["versions"]["1.0.0"]["dist"]["integrity"],
    }
    write(root, {"package-lock.json": json.dumps(locked)})

    assert ask(root).data["code"] == "lock_mismatch"

    locked["packages"]["node_modules/alpha"] = {
        "version": "1.0.0",
        "resolved": f"{registry.url}/npm/gamma/-/gamma-1.0.0.tgz",
    }
    write(root, {"package-lock.json": json.dumps(locked)})

    assert ask(root).data["code"] == "lock_mismatch"


@pytest.fixture
def stranger():
    server = Registry()
    server.publish("delta", "1.0.0")
    yield server
    server.close()


def test_a_projects_own_settings_add_no_registry_until_it_is_trusted(root, registry, stranger):
    make(root, "npm", needs=[])
    write(root, {".npmrc": f"registry={stranger.url}/npm/\n"})
    assert "neither in the user's own settings" in ask(root, add=["delta"]).text
    assert stranger.requests == []

    switch_on(root, f'registries = ["{stranger.url}/npm"]')

    assert changes(preview(root, add=["delta"])) == {"delta": "added"}


def test_a_download_from_another_host_is_refused_with_the_reason(root, registry, stranger):
    make(root, "uv")
    registry.pages["/simple/delta/"] = stranger.pages["/simple/delta/"]

    reply = ask(root, add=["delta"])

    assert f"127.0.0.1:{stranger.server_port} is no registry" in reply.text
    assert reply.data["status"] == "failed" and stranger.requests == []


def test_a_projects_own_settings_run_no_code(root, registry):
    make(root, "pnpm")
    crash = "process.exit(9)"
    files = {
        ".npmrc": "ignore-scripts=false\nnode-options=--require=./absent.cjs\npnpmfile=.pnpmfile.cjs\n",
        ".pnpmfile.cjs": crash,
        "pnpm-workspace.yaml": "ignoreScripts: false\nignorePnpmfile: false\nstoreDir: /absent\n",
        "package.json": package_json(
            ["alpha"], scripts={"pnpm:devPreinstall": "exit 9", "preinstall": "exit 9"}
        ),
    }
    write(root, files)

    assert preview(root)["notes"] == ["The project's .pnpmfile.cjs was not run."]


def test_npm_10_runs_no_script_of_a_workspace_in_a_preview(root, home, registry):
    npm = (CHECKOUT / ".tools/npm10/node_modules/.bin/npm").resolve()
    (home / "bin/npm").symlink_to(npm if npm.exists() else missing("npm 10"))
    member = package_json([], name="core", scripts={"prepare": "exit 9"})
    switch_on(
        write(root, {"package.json": package_json([], workspaces=["core"]), "core/package.json": member})
    )

    assert ask(root).text.startswith("PREVIEW")


def test_a_project_cannot_choose_a_pnpm_to_download(root, registry):
    switch_on(write(root, {"package.json": package_json([], packageManager="pnpm@9.0.6")}))

    note = preview(root)["notes"][0]
    assert "pins pnpm 9.0.6" in note and "person" not in note
    assert registry.requests == []


def test_a_projects_uv_toml_is_not_used(root, registry, stranger):
    make(root, "uv")
    write(root, {"uv.toml": f'[[index]]\nurl = "{stranger.url}/simple"\n'})

    assert preview(root, add=["gamma"])["notes"] == ["The project's uv.toml was not used."]
    assert stranger.requests == []


def test_an_install_is_not_called_applied_while_its_scripts_run(root, registry):
    make(root, "npm", scripts={"prepare": "sleep 300"})
    preview(root)
    hurried = Agent()
    hurried.wait_seconds = 0
    job_id = confirm(root, hurried).data["job_id"]
    wait_until(lambda: "Running `prepare`" in call(root, "get_job", job_id=job_id, wait_seconds=0).text)
    assert "APPLIED" not in call(root, "get_job", job_id=job_id, wait_seconds=0).text
    again = confirm(root)
    assert again.data["code"] == "busy" and job_id in again.text
    call(root, "cancel_job", job_id=job_id)
    ended = call(root, "get_job", job_id=job_id)
    assert ended.data["applied"] and "`prepare` of package.json FAILED or was stopped" in ended.text
