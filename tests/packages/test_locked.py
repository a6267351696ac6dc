"""Poetry, PDM and Pipenv projects, on a machine that has none of the three."""

import json

import pytest
from packaging.requirements import Requirement

from devtools_mcp.packages import trusting
from devtools_mcp.packages.managers.locked import edits, pdm, pipenv, poetry
from devtools_mcp.packages.managers.locked.poetry_versions import alternatives
from devtools_mcp.packages.managers.locked.selection import select
from devtools_mcp.text import parse_toml
from tests.packages.locks import READERS, files_of, hash_of
from tests.packages.projects import Person, ask, bare, changes, install, preview, switch_on, version_of
from tests.support import write


def read(files, manifest, lock=""):
    return files.read(parse_toml(manifest), lock, files.pins_in(lock))


def chosen(project, python="3.12"):
    found = select(project, {"python_version": python, "python_full_version": f"{python}.0"}, False, [])
    assert not found.unlocked and not found.gaps
    return {name: pin.version for name, pin in found.pins.items()}


@pytest.mark.full
@pytest.mark.parametrize("manager", ["poetry", "pdm"])
def test_it_installs_the_locked_versions_and_the_project(root, registry, manager):
    switch_on(write(root, files_of(manager, registry)))
    registry.publish("gamma", "1.1.0")

    done = install(root)

    assert changes(done).keys() == {"app", "beta", "gamma"} and not done["files"]
    assert "dev=true also installs the other groups and extras: raw." in done["notes"]
    assert bare(root, ".venv/bin/python", "-c", "import app, gamma; print(gamma.version)") == "1.0.0"


@pytest.mark.full
def test_adding_and_removing_keep_the_locked_versions_and_edit_only_the_manifest(root, registry):
    files = files_of("pipenv", registry)
    switch_on(write(root, files))
    registry.publish("gamma", "1.1.0")
    registry.publish_wheel("delta", "2.0.0", needs=["gamma"])

    done = install(root, dev=True)
    assert changes(done).keys() == {"beta", "gamma", "raw"} and "OUT OF DATE" not in str(done["notes"])
    bare(root, ".venv/bin/python", "-c", "import raw")

    assert preview(root, add=["delta"])["risks"] == ["1 package that nobody has accepted: delta 2.0.0."]
    done = ask(root, Person(), add=["delta"], confirm=True).data
    assert changes(done) == {"delta": "added"} and version_of(root, "uv", "gamma") == "1.0.0"
    assert "Pipfile.lock is left OUT OF DATE" in done["notes"][0] and "`pipenv lock`" in done["notes"][0]
    assert 'delta = ">=2.0.0"' in (root / "Pipfile").read_text()

    assert changes(install(root, remove=["delta"])) == {"delta": "removed"}
    assert {path: (root / path).read_text() for path in files} == files


@pytest.mark.full
def test_a_preview_builds_nothing_and_takes_no_file_that_is_not_locked(root, registry):
    files = files_of("pipenv", registry)
    switch_on(write(root, files))
    registry.publish_source("other", "1.0.0", {})

    assert "raw 1.0.0 (runs code to install)" in ask(root, dev=True).text
    registry.publish_wheel("raw", "1.0.0")  # after it was locked
    assert "raw 1.0.0 (runs code to install)" in ask(root, dev=True).text
    assert "other has no wheel" in ask(root, add=["other"]).text

    swapped = files["Pipfile.lock"].replace(hash_of(registry, "beta"), hash_of(registry, "alpha"))
    assert ask(write(root, {"Pipfile.lock": swapped})).data["code"] == "lock_mismatch"


@pytest.mark.full
def test_what_pipenv_locked_for_a_later_python_is_not_left_out(root, registry):
    files = files_of("pipenv", registry)
    lock = json.loads(files["Pipfile.lock"])
    lock["default"]["gamma"] = {"version": "==2.0.0", "markers": "python_version >= '3.50'"}
    switch_on(write(root, files | {"Pipfile.lock": json.dumps(lock)}))

    shown = preview(root)

    assert changes(shown).keys() == {"beta", "gamma"}
    assert shown["notes"][0] == "Locked for a later Python, so not at the locked version: gamma."


@pytest.mark.full
def test_with_no_lock_file_only_what_was_required_when_trusted_is_accepted(root, registry):
    switch_on(write(root, {"Pipfile": '[packages]\nbeta = "*"\n', "package.json": "{}"}))
    assert 'manager="pipenv" or manager="npm"' in ask(root).text

    shown = preview(root, manager="pip", add=["alpha"])

    assert shown["risks"] == ["1 package that nobody has accepted: alpha 1.0.0."]
    assert changes(shown).keys() == {"alpha", "beta", "gamma"} and "no Pipfile.lock" in shown["notes"][0]


@pytest.mark.full
@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"Pipfile": '[[source]]\nurl = "http://127.0.0.1:9/simple"\n'}, "names the registry"),
        ({"Pipfile": '[packages]\na = {git = "file:///a"}\n'}, "comes from git"),
        ({"Pipfile": "", "Pipfile.lock": '{"default": {"a": {"version": "==1\\n-e ."}}}'}, "cannot be read"),
        ({"Pipfile": "packages = 1"}, "`Pipfile` cannot be read"),
        ({"poetry.lock": "[[package]]\n"}, "`poetry.lock` cannot be read: 'name' is missing"),
    ],
)
def test_what_cannot_be_installed_is_refused_with_its_cause(root, registry, files, why):
    switch_on(write(root, files))

    assert why in ask(root).text and not registry.requests


@pytest.mark.parametrize("manager", READERS)
def test_files_as_windows_wrote_them_hold_the_same_packages(root, registry, manager):
    files = files_of(manager, registry)
    clean = trusting.held_now(write(root, files))
    write(root, {name: text.replace("\n", "\r\n").encode("utf-16") for name, text in files.items()})

    assert any(" beta 1.0.0 " in key for key in clean) and trusting.held_now(root) == clean


@pytest.mark.parametrize(
    ("constraint", "meaning"),
    [
        ("^1.2.3", [">=1.2.3,<2"]),
        ("^0.2", [">=0.2,<0.3"]),
        ("^0.0", [">=0.0,<0.1"]),
        ("~1.2.3 || ~2", [">=1.2.3,<1.3", ">=2,<3"]),
        (">= 2.7, !=3.0.* <4", [">=2.7,!=3.0.*,<4"]),
        ("1.2.*", ["==1.2.*"]),
        ("~=1.2", ["~=1.2"]),
        ("*", [""]),
    ],
)
def test_poetrys_ranges(constraint, meaning):
    assert alternatives(constraint) == meaning


def test_poetrys_extras_and_versions_for_each_python_are_followed():
    lock = """package = [
    {name = "A", version = "1", extras = {x = ["b (>=1)"], y = ["c"]}, dependencies = {b = [
        {version = "<2", markers = "python_version < '3.11'", optional = true},
        {version = ">=2", markers = "python_version >= '3.11'", optional = true},
    ], c = {version = "*", optional = true}}},
    {name = "b", version = "1"}, {name = "b", version = "2"}, {name = "c", version = "1"}]"""
    project = read(poetry, '[project]\ndependencies = ["a[x] (>=1,<2)"]', lock)

    assert chosen(project) == {"a": "1", "b": "2"} and chosen(project, "3.10") == {"a": "1", "b": "1"}


def test_pdm_installs_the_groups_and_extras_that_it_locked():
    manifest = 'project.optional-dependencies = {x = ["a"]}\ndependency-groups = {dev = ["b"]}'
    lock = 'metadata.groups = ["default", "x"]\npackage = [{name = "a", version = "1"}]'

    assert chosen(read(pdm, manifest, lock)) == {"a": "1"}


def test_pdms_extras_have_entries_of_their_own():
    lock = """package = [
    {name = "a", version = "1", extras = ["x"], dependencies = ["a==1", "b"]}, {name = "a", version = "1"},
    {name = "b", version = "1"}, {name = "c", version = "1", path = "./c", editable = true}]"""
    manifest = (
        '[project]\nname = "app"\noptional-dependencies = {t = ["a[x]"]}\n[tool.pdm.dev-dependencies]\n'
    )
    project = read(pdm, manifest + 'dev = ["app[t]", "-e file:///${PROJECT_ROOT}/c#egg=c"]', lock)

    assert chosen(project).keys() == {"a", "b", "c"} and project.pins[2].folder == "./c"


@pytest.mark.parametrize(
    ("files", "before", "after"),
    [
        (poetry, "", '[tool.poetry.group.dev.dependencies]\na = "==2"\n'),
        (pdm, "", '[dependency-groups]\ndev = ["a==2"]\n'),
        (pdm, '[project]\ndependencies = ["A[x]<2"]\n', '[project]\ndependencies = ["A[x]==2"]\n'),
        (pipenv, '[packages]\nA = {extras = ["x"]}\n', '[packages]\nA = {extras = ["x"], version = "==2"}\n'),
    ],
)
def test_an_addition_goes_where_its_manager_looks(files, before, after):
    assert edits.with_added(files, read(files, before), before, [Requirement("a==2")], dev=True) == after
