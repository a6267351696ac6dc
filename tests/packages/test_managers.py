"""Each real manager, from a fresh clone to one more dependency and back."""

import json
import sys

import pytest

from tests.packages.projects import (
    LOCK,
    MANAGERS,
    MANIFEST,
    NODE,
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
from tests.packages.registry import BUILD_SYSTEM
from tests.support import cli, write

pytestmark = pytest.mark.full


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_fresh_clone_is_installed_then_gains_and_loses_a_dependency(tmp_path, registry, manager):
    root = tmp_path.resolve() / "my work" / "app"
    make(root, manager)
    names = {path.name for path in root.iterdir()}

    shown = preview(root)
    assert changes(shown)["alpha"] == "added" and not shown["approval_required"] and not shown["files"]
    assert {path.name for path in root.iterdir()} == names
    assert confirm(root).data["applied"]
    assert confirm(root).data["code"] == "preview_required"
    assert version_of(root, manager, "alpha") == "1.0.0"
    check(root, manager)

    shown = preview(root, add=["beta"])
    assert changes(shown) == {"beta": "added", "gamma": "added"}
    assert [row["age_days"] for row in shown["packages"]] == [100, 100]
    assert manager == "pip" or f"\n{LOCK[manager]}: about " in shown["diff"]
    assert "beta" in shown["diff"] and "beta" not in (root / MANIFEST[manager]).read_text()
    assert confirm(root, add=["beta"]).data["code"] == "approval_required"
    assert version_of(root, manager, "beta") is None
    assert confirm(root, Person(), add=["beta"]).text.startswith("APPLIED")
    assert version_of(root, manager, "beta") == version_of(root, manager, "alpha") == "1.0.0"
    check(root, manager)

    assert changes(install(root, remove=["beta"]))["beta"] == "removed"
    assert version_of(root, manager, "beta") is None and "beta" not in (root / MANIFEST[manager]).read_text()
    check(root, manager)

    if manager == "uv":
        assert bare(root, ".venv/bin/python", "-c", "import app; print(app.__file__)") == f"{root}/src/app.py"
    bare(root, *([".venv/bin/pip", "install"] if manager == "pip" else [manager, "add"]), "gamma")
    assert version_of(root, manager, "gamma") == "1.0.0"


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
@pytest.mark.parametrize("manager", ["uv", "npm"])
def test_it_works_under_landlock(root, registry, manager, monkeypatch):
    monkeypatch.setenv("DEVTOOLS_SANDBOX", "landlock")
    registry.publish("delta", "1.0.0", scripts={"postinstall": "echo > built"})
    make(root, manager)

    assert "landlock" in preview(root, add=["delta"])["sandbox"]
    assert confirm(root, Person(), add=["delta"]).data["applied"]

    assert version_of(root, manager, "alpha") == version_of(root, manager, "delta") == "1.0.0"
    if manager in NODE:
        assert (root / "node_modules/delta/built").exists()
    if manager == "uv":
        assert bare(root, ".venv/bin/python", "-c", "import app; print(app.__file__)") == f"{root}/src/app.py"
    check(root, manager)


def test_a_uv_workspace_with_a_dynamic_version_gets_the_files_that_uv_would_write(root, registry, tmp_path):
    workspace = '# kept\n[tool.uv.workspace]\nmembers = ["libs/*"]\n\n'
    workspace += "[tool.uv.sources]\ncore = { workspace = true }\n"
    files = {
        "pyproject.toml": pyproject(["core"], extra=workspace),
        "libs/core/pyproject.toml": pyproject(["alpha"], "core").replace(
            'version = "1.0"', 'dynamic = ["version"]'
        ),
        "libs/core/src/core.py": "",
    }
    twin = write(tmp_path / "twin", files)
    bare(twin, "uv", "add", "--no-sync", "--package", "core", "--dev", "beta")
    lock(write(root, files), "uv")
    switch_on(root)

    install(root)
    check(root, "uv")
    install(root, Person(), add=["beta"], dev=True, directory="libs/core/src")

    for name in ("uv.lock", "pyproject.toml", "libs/core/pyproject.toml"):
        assert (root / name).read_text() == (twin / name).read_text()
    bare(root, ".venv/bin/python", "-c", "import core, alpha, beta")


def test_dev_alone_installs_the_extras_and_a_later_sync_keeps_them(root, registry):
    write(
        root,
        {"pyproject.toml": pyproject(["alpha"], extra='[project.optional-dependencies]\ntest = ["gamma"]\n')},
    )
    lock(root, "uv")
    switch_on(root)

    assert changes(install(root, dev=True)) == {"alpha": "added", "gamma": "added"}
    assert changes(install(root)) == {}


@pytest.mark.parametrize("manager", NODE)
def test_a_node_workspace_adds_to_the_member_that_is_named(root, registry, manager):
    member = {"name": "core", "version": "1.0.0", "bin": {"core": "cli.js"}}
    top = {"devDependencies": {"core": "workspace:*" if manager == "pnpm" else "*"}}
    write(
        root,
        {
            "libs/core/package.json": json.dumps(member),
            "libs/core/cli.js": "#!/usr/bin/env node\nconsole.log(7)",
        },
    )
    (root / "libs/core/cli.js").chmod(0o755)
    if manager == "pnpm":
        write(root, {"pnpm-workspace.yaml": "packages:\n  - libs/*\n"})
    else:
        top["workspaces"] = ["libs/*"]
    make(root, manager, **top)
    install(root)

    done = install(root, Person(), add=["beta"], dev=True, directory="libs/core")

    assert done["files"] == sorted(["libs/core/package.json", LOCK[manager]])
    assert "beta" in json.loads((root / "libs/core/package.json").read_text())["devDependencies"]
    assert bare(root / "libs/core", "node", "-p", "require('beta').version") == "1.0.0"
    assert version_of(root, manager, "core") == "7"
    shown = ask(root, add=["beta"]).text  # which a member has already
    assert "files change, but no version" in shown and "with no download: beta." in shown
    shared = confirm(root, Person(), add=["beta"])
    assert "The install matches the new files; no version changed." in shared.text
    assert bare(root, "node", "-p", "require('beta').version") == "1.0.0"
    check(root, manager)


def test_a_pnpm_add_explains_a_link_and_the_removal_of_another_platforms_build(root, registry):
    registry.publish_node("other-libc", "1.0.0")
    files = {"libs/a/package.json": package_json([], name="a"), "pnpm-workspace.yaml": "packages: [libs/*]"}
    make(write(root, files), "pnpm", needs=(), optionalDependencies={"other-libc": "1.0.0"})
    bare(root, "pnpm", "install")
    registry.pages["/npm/other-libc"]["versions"]["1.0.0"]["libc"] = ["other"]  # which old pnpm did not lock

    shown = preview(root, add=["a@workspace:*", "alpha"])

    assert changes(shown) == {"other-libc": "removed", "alpha": "added"}
    assert "linked and not downloaded: a." in shown["notes"][0]
    assert "Still in pnpm-lock.yaml, but no longer installed here: other-libc." in shown["notes"][1]


def test_adding_to_one_pnpm_member_leaves_the_others_working(root, registry):
    registry.publish("alpha", "2.0.0")
    members = {
        "libs/a/package.json": package_json(["alpha"], name="a"),
        "libs/b/package.json": package_json([], name="b"),
    }
    make(write(root, {**members, "pnpm-workspace.yaml": "packages:\n  - libs/*\n"}), "pnpm", needs=())
    install(root)
    write(root, {"libs/a/package.json": members["libs/a/package.json"].replace("^1", "^2")})

    install(root, Person(), add=["beta"], directory="libs/b")

    assert bare(root / "libs/a", "node", "-p", "require('alpha').version") == "2.0.0"


def test_pip_installs_the_project_itself_and_keeps_a_file_as_windows_wrote_it(root, registry):
    files = {
        "pyproject.toml": pyproject(
            ["alpha"], extra=f'[project.optional-dependencies]\nt = ["gamma"]\n{BUILD_SYSTEM}'
        ),
        "src/app.py": "",
        "requirements.txt": "# Ours\r\n-e .[t]\r\n".encode("utf-16"),
    }
    switch_on(write(root, files))

    install(root, Person(), add=["Beta"])

    assert (root / "requirements.txt").read_bytes() == "# Ours\r\n-e .[t]\r\nBeta==1.0.0\r\n".encode("utf-16")
    bare(root, ".venv/bin/python", "-c", "import app, alpha, beta, gamma")
    check(root, "pip")
    assert "*" in (root / ".venv/.gitignore").read_text().splitlines()


def test_a_preview_is_void_once_its_manifest_is_edited(root, registry):
    make(root, "npm")
    preview(root)
    assert confirm(root, add=["beta"]).data["code"] == "preview_required"
    write(root, {"package.json": package_json(["alpha", "beta"])})

    assert "has changed since the preview" in confirm(root).text
    assert not (root / "node_modules").exists()


@pytest.mark.parametrize("manager", ["uv", "npm"])
def test_a_registry_that_is_down_is_named(root, registry, manager):
    make(root, manager)
    registry.close()

    reply = ask(root, add=["beta"])

    assert reply.data["code"] == "registry_unreachable" and reply.data["retryable"]
    assert f"127.0.0.1:{registry.server_port} cannot be reached" in reply.text
    assert confirm(root, add=["beta"]).data["code"] == "preview_required"


def test_the_command_previews_asks_and_leaves_approval_to_a_terminal(root, registry):
    make(root, "uv")

    assert cli(root, "packages", input="n\n").returncode == 2 and not (root / ".venv").exists()
    assert cli(root, "packages", "--confirm").stdout.startswith("APPLIED")

    risky = cli(root, "packages", "--add", "gamma", "--yes")
    assert risky.returncode == 2 and "packages --confirm" in risky.stdout
    assert version_of(root, "uv", "gamma") is None
