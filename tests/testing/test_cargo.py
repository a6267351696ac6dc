"""What is special about cargo test."""

import subprocess

import pytest

from tests.support import call, commit_all, require, write
from tests.testing.projects import CARGO, counts, places, run

pytestmark = pytest.mark.full


@pytest.fixture(autouse=True)
def _cargo():
    require("cargo")


def test_a_workspace_with_modules_doctests_and_a_private_build(root):
    library = "mod parts;\n/// ```\n/// assert_eq!(half::f(), 2);\n/// ```\npub fn f() -> u8 { 1 }"
    parts = """
        #[test] fn returns() -> Result<(), String> { Err("refused".into()) }
        #[test] #[should_panic] fn calm() {}
        #[test] fn same() {}
    """
    files = {
        "Cargo.toml": CARGO + '[workspace]\nmembers = ["crates/b"]',
        "src/lib.rs": library,
        "src/parts.rs": parts,
        "crates/b/Cargo.toml": CARGO.replace("half", "b"),
        "crates/b/src/lib.rs": "mod parts { #[test] fn same() {} }",
    }
    result = run(write(root, files))
    assert result["counts"] == counts(passed=2, failed=3)
    ids = {test for cause in result["failures"] for test in cause["tests"]}
    assert ids == {"src/parts.rs::parts::returns", "src/parts.rs::parts::calm", "src/lib.rs::f (line 2)"}
    assert {("src/parts.rs", 1), ("src/parts.rs", 2), ("src/lib.rs", 2)} == places(result)
    assert run(root, test_path="src/lib.rs::f (line 2)")["counts"] == counts(failed=1)
    assert run(root, test_path="src/parts.rs")["counts"] == counts(passed=1, failed=2)
    again = run(root, test_path="crates")
    assert again["counts"] == counts(passed=1) and not (root / "target").exists()
    assert "Compiling" not in call(root, "read_job_output", job_id=again["job_id"]).data["content"]


def test_a_stack_overflow_is_named_and_later_binaries_still_run(root):
    deep = (
        "#[allow(unconditional_recursion)] fn f(n: u64) -> u64 { f(n + 1) + 1 }\n#[test] fn deep() { f(0); }"
    )
    result = run(write(root, {"Cargo.toml": CARGO, "src/lib.rs": deep, "tests/a.rs": "#[test] fn a() {}"}))
    [cause] = result["failures"]
    assert cause["tests"] == ["src/lib.rs::deep"] and "overflowed its stack" in cause["message"]
    assert result["counts"] == counts(passed=1, failed=1)


def test_a_harness_of_its_own_gets_no_options(root):
    files = {
        "Cargo.toml": CARGO + '[[test]]\nname = "own"\nharness = false',
        "src/lib.rs": '#[test] fn a() {}\n#[test] fn b() { assert_eq!(1, 2, "as text"); }',
        "tests/own.rs": 'fn main() {\n panic!("{} arguments", std::env::args().count()) }',
    }
    result = run(write(root, files))
    assert result["counts"] == counts(passed=1, failed=1, errors=1)
    assert places(result) == {("src/lib.rs", 2), ("tests/own.rs", 2)}
    assert "1 arguments" in [cause["message"] for cause in result["failures"]]


def test_nightly_features_stay_off(root):
    result = run(
        write(root, {"Cargo.toml": CARGO, "src/lib.rs": "#![feature(never_type)]\n#[test] fn a() {}"})
    )
    assert not result["passed"] and "stable" in result["failures"][0]["message"]


def test_a_missing_crate_names_the_command(root):
    write(root, {"Cargo.toml": CARGO + '[dependencies]\nitoa = "1"', "src/lib.rs": ""})
    reply = call(root, "run_tests")
    assert reply.data["code"] == "dependencies_missing" and "`cargo fetch`" in reply.data["next"]


def test_a_fetched_crate_is_read_from_the_home_folder_and_credentials_are_not(root, home, tmp_path):
    other = write(
        tmp_path / "other", {"Cargo.toml": CARGO.replace("half", "other"), "src/lib.rs": "pub fn f() {}"}
    )
    commit_all(other)
    credentials = write(home, {".cargo/credentials.toml": ""}) / ".cargo/credentials.toml"
    test = f'#[test] fn a() {{ other::f(); assert!(std::fs::read("{credentials}").is_err()); }}'
    manifest = f'{CARGO}[dependencies]\nother = {{ git = "{other.as_uri()}" }}'
    write(root, {"Cargo.toml": manifest, "src/lib.rs": test})
    subprocess.run([require("cargo"), "fetch"], cwd=root, check=True)
    assert run(root)["passed"]


def test_a_broken_manifest_has_its_line(root):
    result = run(write(root, {"Cargo.toml": CARGO + "oops", "src/lib.rs": ""}))
    assert places(result) == {("Cargo.toml", 5)}
