"""What is special about go test."""

import os
import subprocess
import zipfile

import pytest

from tests.support import call, require, write
from tests.testing.projects import counts, install_go, places, run

pytestmark = pytest.mark.full


def project(root, files):
    header = 'package m\nimport "testing"\n'
    sources = {name: header + text if name.endswith("_test.go") else text for name, text in files.items()}
    write(root, {"go.mod": "module example.com/m\ngo 1.19\n", **sources})
    install_go(root)


def test_a_subtest_is_one_cause_and_runs_again_by_its_id(root):
    tests = """func TestA(t *testing.T) {
        t.Run("[x] 1+1", func(t *testing.T) { t.Log("before"); t.Error("wrong sum") })
        t.Run("a/b|c", func(t *testing.T) { t.Parallel(); t.Fail() })
        t.Run("empty", func(t *testing.T) { t.Fatal("") })
        t.Run("x/11", func(t *testing.T) {})
    }"""
    project(root, {"a_test.go": tests})
    result = run(root)
    assert result["counts"] == counts(passed=1, failed=4)  # Go counts the parent too
    assert result["not_run"] == 0 and all(cause["message"] for cause in result["failures"])
    ids = ["a_test.go::TestA/[x]_1+1", "a_test.go::TestA/a/b|c", "a_test.go::TestA/empty"]
    assert sorted(test for cause in result["failures"] for test in cause["tests"]) == ids
    alone = run(root, test_path=ids[0])
    assert alone["counts"] == counts(failed=2) and places(alone) == {("a_test.go", 4)}
    assert alone["failures"][0]["message"].startswith("wrong sum")
    assert run(root, only="failed")["counts"] == counts(failed=4)
    assert '"Action"' not in call(root, "read_job_output", job_id=result["job_id"]).data["content"]


def test_a_panic_has_its_line_and_the_dropped_tests_are_counted(root):
    tests = (
        'func TestA(t *testing.T) { t.Run("s", func(*testing.T) { put() }) }\nfunc TestLater(*testing.T) {}'
    )
    library = "package m\nfunc put() {\n var m map[int]int; m[1] = 1\n}"
    project(root, {"a.go": library, "a_test.go": tests, "b/b_test.go": "func TestB(*testing.T) {}"})
    result = run(root)
    [cause] = result["failures"]
    assert (cause["file"], cause["line"], cause["tests"]) == ("a.go", 3, ["a_test.go::TestA/s"])
    assert "nil map" in cause["message"] and (result["not_run"], result["counts"]["passed"]) == (1, 1)


def test_a_crash_before_any_test_is_an_error(root):
    project(root, {"b/a_test.go": 'func init() { panic("early") }\nfunc TestA(*testing.T) {}'})
    result = run(root)
    assert result["counts"] == counts(errors=1) and places(result) == {("b/a_test.go", 3)}


def test_a_pass_is_never_taken_from_gos_cache(root):
    project(root, {"a_test.go": 'import "time"\nfunc TestA(t *testing.T) { t.Log("at", time.Now()) }'})
    jobs = [run(root)["job_id"] for _ in range(2)]
    first, second = (
        call(root, "read_job_output", job_id=job, search=": at ").data["content"] for job in jobs
    )
    assert first and first != second


def test_a_folder_without_packages_is_an_empty_run(root):
    project(root, {"a_test.go": "func TestA(*testing.T) {}", "notes/a.txt": ""})
    result = run(root, test_path="notes")
    assert not result["passed"] and not result["failures"]


def test_a_missing_module_names_the_command(root):
    manifest = "module example.com/m\ngo 1.19\nrequire example.com/lib v1.0.0\n"
    project(root, {"go.mod": manifest, "a.go": 'package m\nimport _ "example.com/lib"'})
    reply = call(root, "run_tests")
    assert reply.data["code"] == "dependencies_missing" and "`go mod " in reply.data["next"]


def test_a_downloaded_module_is_read_from_the_home_folder(root, tmp_path):
    proxy = write(tmp_path / "proxy/example.com/lib/@v", {"v1.0.0.mod": "module example.com/lib\n"})
    write(proxy, {"v1.0.0.info": '{"Version": "v1.0.0"}'})
    with zipfile.ZipFile(proxy / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/lib@v1.0.0/lib.go", "package lib")
    manifest = "module example.com/m\ngo 1.19\nrequire example.com/lib v1.0.0\n"
    project(root, {"go.mod": manifest, "a_test.go": 'import _ "example.com/lib"\nfunc TestA(*testing.T) {}'})
    env = {"GOPROXY": (tmp_path / "proxy").as_uri(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    subprocess.run([require("go"), "mod", "tidy"], cwd=root, env={**os.environ, **env}, check=True)
    assert run(root)["passed"]
