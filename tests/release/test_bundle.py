import hashlib
import io
import json
import os
import re
import runpy
import shutil
import sys
import tomllib
import zipfile

import pytest

from devtools_mcp.dispatch.catalog import TOOLS
from devtools_mcp.dispatch.prompts import PROMPTS
from release import bundle, generate
from release.manifest import BUNDLE, ENTRY_POINT, TAG, manifest
from release.repository import Repository, parse_repository
from tests.release.programs import run, with_clients
from tests.support import CHECKOUT, git, write

ADDRESS = "https://github.com/OWNER/NAME"


def test_the_manifest_lists_the_catalog_and_asks_only_for_the_folder():
    made = manifest()
    assert [tool["name"] for tool in made["tools"]] == list(TOOLS)
    assert [prompt["name"] for prompt in made["prompts"]] == [prompt.name for prompt in PROMPTS]
    form = made["user_config"]
    assert [(key, field["type"]) for key, field in form.items() if field["required"]] == [
        ("project_root", "directory")
    ]
    assert all(field["sensitive"] for key, field in form.items() if key.endswith("_url"))
    assert not any(field.get("default") for field in form.values())
    assert "runtimes" not in made["compatibility"]  # a Mac's own Python would be found too old


def test_no_committed_file_names_a_repository():
    for text in generate.files().values():
        assert set(re.findall(r"https?://([^/]+)", text)) <= {"static.modelcontextprotocol.io"}


@pytest.mark.parametrize("address", [ADDRESS, f"{ADDRESS}.git", f"{ADDRESS}/", f" {ADDRESS}\n"])
def test_an_address_is_taken_as_people_copy_it(address):
    assert parse_repository(address) == Repository(ADDRESS, "OWNER")


@pytest.mark.parametrize(
    "options",
    [["--repository", ""], ["--repository", "https://token@github.com/OWNER/NAME"], ["--tag", "v0.0.0"]],
)
def test_a_wrong_address_or_tag_builds_nothing(options, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["bundle", *options, "--output", str(tmp_path / "dist")])
    with pytest.raises(SystemExit, match=f"OWNER/NAME|{TAG}"):
        bundle.main()
    assert not (tmp_path / "dist").exists()


def test_only_the_product_is_shipped(tmp_path):
    wanted = ["devtools_mcp/a.py", "devtools_mcp/guest/b.cjs", "PRIVACY.md", ENTRY_POINT]
    stray = [
        ".env",
        "devtools_mcp/.env",
        "devtools_mcp/__pycache__/a.pyc",
        "profiles/a.json",
        "release/pins.py",
    ]
    write(tmp_path, dict.fromkeys([*wanted, *stray, ".venv/pyvenv.cfg", "notes.txt"], ""))
    shutil.copy(CHECKOUT / ".mcpbignore", tmp_path)
    assert sorted(bundle.shipped(tmp_path)) == sorted(wanted)


@pytest.mark.parametrize(
    ("switch", "sandbox"),
    [("true", "off"), ("false", None), ("", None), ("${user_config.run_without_sandbox}", None)],
)
def test_only_a_plain_yes_lifts_the_sandbox(switch, sandbox, monkeypatch):
    variables = manifest()["server"]["mcp_config"]["env"]
    [name] = [name for name, value in variables.items() if "run_without_sandbox" in value]
    monkeypatch.setattr(os, "environ", {name: switch})
    monkeypatch.setattr("devtools_mcp.cli.main.main", lambda: os.environ.get("DEVTOOLS_SANDBOX"))
    with pytest.raises(SystemExit) as leaving:
        runpy.run_path(str(CHECKOUT / ENTRY_POINT), run_name="__main__")
    assert leaving.value.code == sandbox


@pytest.mark.full
def test_two_builds_give_the_same_bytes(uv, tmp_path, monkeypatch):
    files = {**bundle.shipped(CHECKOUT), ".mcpbignore": (CHECKOUT / ".mcpbignore").read_bytes()}
    first = bundle.artifacts(write(tmp_path / "one", files), None)
    other = write(tmp_path / "an other", dict(reversed(files.items())))
    for path in other.rglob("*"):
        path.chmod(0o700)
        os.utime(path, (1e9, 1e9))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "another cache"))
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "2020-01-01")
    assert bundle.artifacts(other, None) == first
    assert list(first) == [BUNDLE, f"{BUNDLE}.sha256"]


@pytest.mark.full
def test_a_release_is_valid_and_its_files_agree(uv, tmp_path):
    options = ["--repository", ADDRESS, "--tag", TAG, "--output", tmp_path / "dist"]
    run(sys.executable, "-m", "release.bundle", *options, cwd=CHECKOUT)
    packed = (tmp_path / "dist" / BUNDLE).read_bytes()
    sha256 = hashlib.sha256(packed).hexdigest()
    assert (tmp_path / "dist" / f"{BUNDLE}.sha256").read_text() == f"{sha256}  {BUNDLE}\n"
    listing = json.loads((tmp_path / "dist" / "server.json").read_text())
    [package] = listing["packages"]
    assert package["identifier"] == f"{ADDRESS}/releases/download/{TAG}/{BUNDLE}"
    assert (package["fileSha256"], listing["name"]) == (sha256, "io.github.OWNER/devtools-mcp")
    assert len(listing["description"]) <= 100  # the registry's limit
    archive = zipfile.ZipFile(io.BytesIO(packed))
    archive.extractall(tmp_path / "unpacked")
    assert json.loads(archive.read("manifest.json"))["privacy_policies"] == [
        f"{ADDRESS}/blob/{TAG}/PRIVACY.md"
    ]
    assert "pytest" not in {
        each["name"] for each in tomllib.loads(archive.read("uv.lock").decode())["package"]
    }
    for folder in (tmp_path / "unpacked", CHECKOUT):
        assert (
            "validation passes"
            in run("mcpb", "validate", folder / "manifest.json", env=with_clients()).stdout
        )


@pytest.mark.full
def test_actionlint_accepts_the_workflows(tmp_path):
    shutil.copytree(CHECKOUT / ".github", tmp_path / ".github")
    git(tmp_path, "init", "-q")
    assert "total 0 errors" in run("actionlint", "-verbose", cwd=tmp_path, env=with_clients()).stderr
