"""A declared argv with a JUnit XML report: written by real runners, and by a hostile one."""

import json

import pytest

from devtools_mcp.guest.junit.report import BadReport, read_cases
from tests.support import call, fake_secret, require, write
from tests.testing.projects import SAMPLES, TOOLS, counts, install_node_modules, places, run

PASSING = '<testsuite><testcase classname="A" name="é"/></testsuite>'


def declare(root, argv, report="", more=""):
    write(
        root, {"devtools.toml": f'{more}\n[tests.suites.own]\nargv = {json.dumps(argv)}\nreport = "{report}"'}
    )


@pytest.mark.full
def test_pytests_report_is_grouped_and_its_ids_go_back(root):
    sample = SAMPLES["pytest"]
    sample.build(root)
    declare(root, ["python", "-m", "pytest", "--tb=line", "--junitxml={report}", "{path}"])
    result = run(root)
    assert result["counts"] == counts(passed=1, failed=2, skipped=1)
    ids = sorted(test for cause in result["failures"] for test in cause["tests"])
    assert ids[0] == "tests/test_lib.py::tests.test_lib.Half::test_odd_one"
    assert run(root, test_path=ids[0])["counts"] == counts(failed=1)
    picked = run(root, name="even")
    assert picked["passed"] and any("more tests than were asked for" in note for note in picked["notes"])


@pytest.mark.full
def test_phpunits_report(root):
    require("phpunit")
    tests = """<?php
        require __DIR__ . '/../src/half.php';
        class HalfTest extends PHPUnit\\Framework\\TestCase {
            function testEven() { $this->assertSame(2, half(4)); }
            function testWrong() { $this->assertSame(3, half(4)); }
            function testOdd() { half(1); }
            function testLater() { $this->markTestSkipped(); }
        }"""
    library = "<?php\nfunction half($n) { if ($n % 2) throw new DomainException('odd'); return $n / 2; }"
    write(root, {"tests/HalfTest.php": tests, "src/half.php": library})
    declare(root, ["phpunit", "--log-junit", "out/junit.xml", "tests"], "out/*.xml")
    result = run(root)
    assert result["counts"] == counts(passed=1, failed=1, errors=1, skipped=1)
    assert places(result) == {("src/half.php", 2), ("tests/HalfTest.php", 5)}
    assert run(root, only="failed")["counts"] == counts(failed=1, errors=1) and not (root / "out").exists()
    write(root, {"src/half.php": "<?php\n\nfunction ("})
    declare(root, ["php", "-l", "src/half.php"], "out/*.xml")
    assert places(run(root)) == {("src/half.php", 3)}


@pytest.mark.full
def test_mochas_report(root):
    install_node_modules(root)
    files = SAMPLES["jest"].files
    write(root, {name: files[name] for name in ("lib.js", "test/lib.test.js")})
    write(root, {"package.json": "{}"})
    declare(root, ["mocha", "--reporter=xunit", "--reporter-option", "output={report}", "{path}"])
    result = run(root, test_path="test/lib.test.js")
    assert result["counts"] == counts(passed=1, failed=2, skipped=1) and places(result) == {("lib.js", 3)}


@pytest.mark.full
def test_playwrights_report_names_files_from_its_own_folder(root, view):
    install_node_modules(root, TOOLS.with_name("runners-scripts"))
    header = 'const { test, expect } = require("@playwright/test");\n'
    files = {
        "package.json": "{}",
        "playwright.config.js": 'module.exports = { testDir: "tests",'
        ' reporter: [["junit", { outputFile: "o.xml" }]] };',
        "tests/app.spec.ts": header + 'test("a", () => { expect(1).toBe(2); });',
        "tests/other.spec.ts": header + 'test("b", () => {});',
    }
    declare(write(root, files), ["playwright", "test", "{path}"], "o.xml")
    result = run(root, test_path="tests/app.spec.ts")
    assert result["counts"] == counts(failed=1)
    assert result["failures"][0]["tests"] == ["tests/app.spec.ts::a"]


def test_a_report_from_an_earlier_run_is_no_pass(root):
    require("true")
    declare(write(root, {"junit.xml": PASSING}), ["true"], "junit.xml")
    result = run(root)
    assert not result["passed"] and "wrote no new report" in result["failures"][0]["message"]


def test_a_passing_report_does_not_excuse_a_failing_command(root):
    require("sh")
    declare(write(root, {"a.xml": PASSING}), ["sh", "-c", "cp a.xml {report}; exit 3"])
    result = run(root)
    assert (result["passed"], result["exit_code"], result["counts"]) == (False, 3, counts(passed=1))
    assert call(root, "list_tests").data["code"] == "unsupported"


@pytest.mark.full
def test_a_hang_keeps_the_reports_written_so_far(root):
    require("sh")
    declare(write(root, {"a.xml": PASSING}), ["cp", "a.xml", "{report}"])
    seconds = max(2, 2 * run(root)["seconds"])
    argv = ["sh", "-c", "cp a.xml {report}; sleep 600"]
    declare(root, argv, more=f"[tests]\ntimeout_seconds = {seconds}")
    result = run(root)
    assert (result["code"], result["counts"]) == ("timeout", counts(passed=1))


def test_a_report_cannot_point_at_a_secret_file(root, home):
    require("cp")
    secret = fake_secret(1)
    cases = "".join(
        f'<testcase name="a" file="{path}" line="1"><failure>{path}:1</failure></testcase>'
        for path in (".env", home / "notes.txt", "../home/notes.txt")
    )
    write(home, {"notes.txt": secret})
    declare(
        write(root, {".env": f"A={secret}", "a.xml": f"<testsuite>{cases}</testsuite>"}),
        ["cp", "a.xml", "{report}"],
    )
    result = run(root)
    assert result["counts"] == counts(failed=3) and places(result) == {(None, None)}
    assert secret not in json.dumps(result)


@pytest.mark.parametrize(
    ("xml", "reason"),
    [
        ('<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>', "DOCTYPE"),
        ('<!DOCTYPE a [<!ENTITY a SYSTEM "decoy.txt">]><testsuite>&a;</testsuite>', "DOCTYPE"),
        (PASSING[:-5], "unclosed"),
        ("", "no element"),
        ("<html/>", "starts with <html>"),
        ('<?xml version="1.0" encoding="nosuch"?><testsuite/>', "encoding"),
    ],
)
def test_bad_xml_is_refused_with_its_reason(tmp_path, xml, reason):
    (tmp_path / "a.xml").write_text(xml, encoding="utf-8")
    with pytest.raises(BadReport, match=reason):
        read_cases(tmp_path / "a.xml")


@pytest.mark.parametrize(
    "data",
    [
        PASSING.encode("utf-8-sig"),
        f'<?xml version="1.0" encoding="UTF-16"?>\r\n{PASSING}'.encode("utf-16"),
        f'<?xml version="1.0" encoding="ISO-8859-1"?>{PASSING}'.encode("latin-1"),
        PASSING.replace("/>", "><system-out>\x1b[0m&#27;</system-out><flakyFailure/></testcase>").encode(),
        ("<testsuite>" * 20_000 + PASSING + "</testsuite>" * 20_000).encode(),
    ],
    ids=["bom", "utf-16", "latin-1", "colour and a pass on retry", "deep"],
)
def test_reports_as_runners_really_write_them(tmp_path, data):
    (tmp_path / "a.xml").write_bytes(data)
    assert [(case.name, case.outcome) for case in read_cases(tmp_path / "a.xml")] == [("é", "passed")]
