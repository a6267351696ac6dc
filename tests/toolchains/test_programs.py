"""Finding programs under a fake home, and what of that home the sandbox is then shown."""

import os
import sys
import venv
from pathlib import Path

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.toolchains.go import find_go
from devtools_mcp.toolchains.node import find_node
from devtools_mcp.toolchains.programs import build_environment, cached_folders, find_program
from devtools_mcp.toolchains.rust import find_cargo
from tests.support import fake_secret, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the layouts are Unix's")

NATIVE, SCRIPT = b"\x7fELF", b"#!/bin/sh\n"
PRIVATE = (".npmrc", ".cargo/credentials.toml", ".m2/settings.xml", ".local/share/notes", "go/src/other/a.go")


@pytest.fixture(autouse=True)
def bare_environment(home, monkeypatch):
    """As an editor that was started from the desktop passes it."""
    for name in list(os.environ):
        if name.startswith(("RUSTUP_", "CARGO_", "GO", "NVM_", "PNPM_", "JAVA_", "PYENV_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(home / "bin"))
    write(home, dict.fromkeys(PRIVATE, "private"))


def program(path, content=NATIVE):
    write(path.parent, {path.name: content})
    path.chmod(0o755)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def shows(toolchain, path):
    return any(Path(os.path.realpath(path)).is_relative_to(os.path.realpath(each)) for each in toolchain.read)


def checked(toolchain, home):
    assert shows(toolchain, toolchain.program)
    assert not [name for name in PRIVATE if shows(toolchain, home / name)]
    return toolchain


def test_the_projects_own_programs_come_first(root, home):
    venv.create(root / ".venv", symlinks=True)
    program(home / ".local/bin/ruff")
    program(home / ".nvm/versions/node/v20.1.0/bin/node")
    ruff, tsc = program(root / ".venv/bin/ruff"), program(root / "node_modules/.bin/tsc", SCRIPT)
    write(root, {"web/package.json": "{}"})
    assert find_program(root, "web", "ruff").program == str(ruff)
    found = find_program(root, "web", "tsc")
    assert found.program == str(tsc) and str(home / ".nvm/versions/node/v20.1.0/bin") in found.path


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({}, "v18.9.0"),
        ({".nvmrc": "v20\r\n".encode("utf-16")}, "v20.10.0"),
        ({".tool-versions": "ruby 3.1\nnodejs 20.9.0"}, "v20.9.0"),
        ({".nvmrc": "../../../.local"}, "v18.9.0"),
    ],
)
def test_nvm(root, home, files, version):
    for each in ("v18.9.0", "v20.9.0", "v20.10.0", "v200.0.0"):
        prefix = program(home / f".nvm/versions/node/{each}/bin/node").parent.parent
        link(prefix / "bin/npx", program(prefix / "lib/node_modules/npm/bin/npx-cli.js", SCRIPT))
    write(home, {".nvm/alias/default": "18"})
    found = checked(find_program(write(root, files), "", "npx"), home)
    assert found.program == str(home / f".nvm/versions/node/{version}/bin/npx")


def test_a_linked_node_modules_is_shown_only_if_it_is_an_installation(root, home):
    program(home / ".local/bin/node")
    link(root / "node_modules", home / ".local/share")
    checked(find_node(root), home)
    link(root / "a/node_modules", write(home / "other/node_modules", {".package-lock.json": "{}"}))
    assert shows(checked(find_node(root, "a"), home), home / "other/node_modules")


def test_rustup_without_its_proxies_or_cargos_credentials(root, home):
    link(home / ".cargo/bin/cargo", program(home / ".cargo/bin/rustup"))
    for name in ("stable", "1.80.1", "nightly"):
        program(home / f".rustup/toolchains/{name}-x86_64-unknown-linux-gnu/bin/cargo")
    files = {".rustup/settings.toml": 'default_toolchain = "stable-x86_64-unknown-linux-gnu"'}
    write(home, {**files, ".cargo/registry/a": "", ".cargo/config.toml": "[build]\njobs = 2"})
    found = checked(find_program(root, "", "cargo"), home)
    assert "/stable-" in found.program and found.env["CARGO_HOME"] == str(home / ".cargo")
    assert shows(found, home / ".cargo/registry") and shows(found, home / ".cargo/config.toml")

    write(home, {".cargo/config.toml": f'[registry]\ntoken = "{fake_secret(1)}"'})
    found = find_cargo(write(root, {"rust-toolchain.toml": '[toolchain]\nchannel = "1.80"'}))
    assert "/1.80.1-" in found.program and not shows(found, home / ".cargo/config.toml")
    with pytest.raises(DevtoolsError, match="rustup toolchain install beta"):
        find_cargo(write(root, {"rust-toolchain.toml": '[toolchain]\nchannel = "beta"'}))


def test_go_is_new_enough_and_sees_only_the_module_cache(root, home):
    for folder, version in (
        ("sdk/go1.90.0", "go1.90.0"),
        ("go/pkg/mod/golang.org/toolchain@v0.0.1-go1.80.0", "go1.80.0"),
    ):
        program(home / folder / "bin/go")
        write(home / folder, {"VERSION": version, "src/runtime/a.go": ""})
    link(home / "bin/go", home / folder / "bin/go")
    write(home, {"go/pkg/mod/cache/a": ""})
    assert "go1.80.0" in find_go(write(root, {"go.mod": "go 1.80"})).program
    found = checked(find_program(write(root, {"go.mod": "go 1.81"}), "", "go"), home)
    assert found.program == str(home / "sdk/go1.90.0/bin/go")
    assert (found.env["GOTOOLCHAIN"], found.env["GOMODCACHE"]) == ("local", str(home / "go/pkg/mod"))


def test_a_tool_of_uv_or_pipx_brings_its_environment(root, home):
    environment = home / ".local/share/uv/tools/black"
    venv.create(environment, symlinks=True)
    link(home / ".local/bin/black", program(environment / "bin/black", SCRIPT))
    assert shows(checked(find_program(root, "", "black"), home), environment / "lib")


def test_what_is_no_toolchain_is_not_shown(root, home):
    own = program(home / "bin/deploy", SCRIPT)
    elsewhere = program(home / "secrets/tool")
    link(root / "scripts/tool", elsewhere)
    for name in ("deploy", str(own), str(elsewhere), "../home/secrets/tool", "scripts/tool", "~/.npmrc"):
        found = find_program(root, "", name)
        assert not any(shows(found, path) for path in (own, elsewhere, home / ".npmrc"))


def test_missing_programs_say_how_to_go_on(root):
    venv.create(write(root, {"uv.lock": "", "package.json": "{}", "scripts/a": ""}) / ".venv", symlinks=True)
    advice = {
        "flake8": "uv add --dev flake8",
        "biome": "npm install",
        "scripts/a": "chmod",
        "a/b": "not exist",
    }
    for name, words in advice.items():
        with pytest.raises(DevtoolsError, match=words):
            find_program(root, "", name)


def test_builds_are_cached_privately_and_offline_unless_granted(root):
    write(root, {"rust/Cargo.toml": "[workspace]", "rust/a/Cargo.toml": ""})
    assert (cached_folders(root, "rust/a"), cached_folders(root, "")) == (["rust/target"], [])
    assert build_environment("/c")["GOPROXY"] == "off" and "GOPROXY" not in build_environment(
        "/c", network=True
    )


@pytest.mark.parametrize(
    ("argv", "files"),
    [
        (["make", "lint"], {"Makefile": "lint:\n\t@-tool run\n"}),
        (["make", "-C", "docs"], {"docs/Makefile": "include rules.mk", "docs/rules.mk": "T ?= tool"}),
        (["sh", "ci/all.sh"], {"ci/all.sh": '"$(dirname "$0")/one"', "ci/one": "#!/bin/sh\n${T:-tool} x"}),
        (["sh", "-c", "npm run x"], {"package.json": '{"scripts": {"x": "make"}}', "Makefile": "a:\n\ttool"}),
        (["env", "A=1", "tool"], {}),
    ],
)
def test_what_a_command_calls_is_shown_and_nothing_beside_it(root, home, argv, files):
    program(home / "bin/make")
    tool, other = program(home / ".local/bin/tool"), program(home / ".local/bin/other")
    write(root, files)
    found = find_program(root, "", argv[0], arguments=argv[1:])
    assert shows(found, tool) and not shows(found, other)
    assert found.last_path[-1] == str(tool.parent) and str(tool.parent) not in found.path


def test_a_script_brings_node_without_a_package_json_and_a_lock_file_brings_uv(root, home):
    node, uv = program(home / ".nvm/versions/node/v20.1.0/bin/node"), program(home / ".local/bin/uv")
    write(root, {"go.sh": "npx prettier", "uv.lock": ""})
    found = find_program(root, "", "sh", arguments=["go.sh"])
    assert shows(found, node) and shows(found, uv)


def test_a_program_beside_a_package_manager_is_shown_too(root, home):
    _, _, tool = [program(home / "bin" / name) for name in ("node", "pnpm", "tool")]
    write(root, {"package.json": '{"scripts": {"lint": "tool"}}'})
    assert shows(find_program(root, "", "pnpm", arguments=["lint"]), tool)
