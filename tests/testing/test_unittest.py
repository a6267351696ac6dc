"""What is special about unittest and Django."""

import pytest

from tests.support import call, write
from tests.testing.projects import (
    MANAGE,
    SAMPLES,
    SETTINGS,
    counts,
    install_django,
    install_python,
    places,
    run,
)

DECLARED = SAMPLES["unittest"].files["devtools.toml"]


def test_subtests_fixtures_and_a_folder_that_is_no_package(root):
    tests = """
        import unittest

        class Subtests(unittest.TestCase):
            def test_two(self):
                for n in (1, 2):
                    with self.subTest(n=n):
                        self.assertEqual(n, 1)

            @unittest.expectedFailure
            def test_surprise(self): ...

        class Broken(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                raise OSError("no setup")
            def test_never(self): ...
    """
    install_python(write(root, {"devtools.toml": DECLARED, "tests/test_a.py": tests}))
    result = run(root)
    assert (result["counts"], result["not_run"]) == (counts(failed=2, errors=1), 1)
    by_test = {cause["tests"][0]: cause for cause in result["failures"]}
    assert "n=2" in by_test["tests/test_a.py::Subtests::test_two"]["message"]
    assert by_test["tests/test_a.py::Broken"]["line"] == 15
    assert run(root, only="failed")["counts"] == result["counts"]


@pytest.mark.full
def test_the_pattern_is_that_of_the_projects_own_commands_if_they_agree(root):
    case = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): self.assertTrue({})"
    files = {"devtools.toml": DECLARED, "test_a.py": case.format(True), "b_test.py": case.format(False)}
    install_python(write(root, {**files, "tox.ini": "commands = python -m unittest discover -p '*_test.py'"}))
    assert run(root)["counts"] == counts(failed=1)
    assert run(write(root, {"Makefile": "test: ; python -m unittest"}))["counts"] == counts(passed=1)


def test_a_skipped_class_or_module_does_not_spoil_a_pass(root):
    tests = """
        import unittest
        class A(unittest.TestCase):
            def test_a(self): ...
        class B(A):
            @classmethod
            def setUpClass(cls):
                raise unittest.SkipTest("not here")
    """
    skipping = "import unittest\nraise unittest.SkipTest('not here')"
    install_python(write(root, {"devtools.toml": DECLARED, "test_a.py": tests, "test_b.py": skipping}))
    result = run(root)
    assert (result["passed"], result["counts"]) == (True, counts(passed=1, skipped=2))
    assert "test_a.py::A::test_a" in run(root, name="tset_a")["next"]


def test_one_error_from_a_library_is_one_cause_and_equal_assertions_are_not(root):
    tests = """
        import json, unittest
        class A(unittest.TestCase):
            def test_a(self): json.loads("")
            def test_b(self): json.loads("")
            def test_c(self): self.assertIn("a long enough value", "another long value")
            def test_d(self): self.assertIn("a long enough value", "another long value")
    """
    install_python(write(root, {"devtools.toml": DECLARED, "test_a.py": tests}))
    assert [(cause["line"], cause["count"]) for cause in run(root)["failures"]] == [(3, 2), (5, 1), (6, 1)]


def test_missing_django_names_the_install_command(root, tmp_path):
    import venv

    venv.create(write(root, {"manage.py": MANAGE}) / ".venv", symlinks=True)
    reply = call(root, "run_tests")
    assert reply.data["code"] == "runner_missing" and "pip install django" in reply.data["next"]


@pytest.mark.full
def test_django_keeps_the_projects_runner_and_makes_its_database(root):
    runner = """
        import os
        from django.test.runner import DiscoverRunner
        class Mine(DiscoverRunner):
            def setup_test_environment(self):
                os.environ["MINE"] = "yes"
                super().setup_test_environment()
    """
    tests = """
        import os
        from django.test import TestCase
        from shop.models import Item
        class Items(TestCase):
            def test_saved(self):
                Item.objects.create()
                self.assertEqual((Item.objects.count(), os.environ["MINE"]), (1, "yes"))
    """
    files = {
        "manage.py": MANAGE,
        "settings.py": SETTINGS + 'INSTALLED_APPS = ["shop"]\nTEST_RUNNER = "runner.Mine"',
        "runner.py": runner,
        "shop/__init__.py": "",
        "shop/models.py": "from django.db import models\nclass Item(models.Model): ...",
        "shop/tests.py": tests,
    }
    write(root / "backend", files)
    install_django(root)
    result = run(root, test_path="backend/shop/tests.py::Items::test_saved")
    assert (result["passed"], result["counts"]) == (True, counts(passed=1))
    write(root, {"backend/shop/models.py": "\n\nfrom django.db import models\nnosuch"})
    assert places(run(root)) == {("backend/shop/models.py", 2)}


@pytest.mark.full
def test_django_is_pointed_to_its_test_settings_and_counts_as_the_bare_runner(root):
    tests = """
        import unittest
        from django.conf import settings
        from django.test import SimpleTestCase

        def fail(*_): raise OSError("broken")

        class A(SimpleTestCase):
            setUpClass = classmethod(fail)
            def test_one(self): ...
            def test_two(self): ...
        class B(SimpleTestCase):
            @unittest.skip("after a class's error")
            def test_skipped(self): ...
        class C(SimpleTestCase):
            _post_teardown = fail
            def test_passes_first(self): ...
        class D(SimpleTestCase):
            def test_settings(self): assert settings.FOR_TESTS
    """
    files = {"manage.py": MANAGE, "settings.py": SETTINGS, "tests.py": tests, "app/__init__.py": ""}
    files["app/settings_tests.py"] = "def test_that_is_no_settings_module(): ..."
    files["app/testing_settings.py"] = "from settings import *\nFOR_TESTS = True"
    install_django(write(root, files))
    assert 'env={"DJANGO_SETTINGS_MODULE": "app.testing_settings"}' in run(root, name="settings")["notes"][0]

    env = {"DJANGO_SETTINGS_MODULE": "app.testing_settings"}
    reply = call(root, "run_tests", env=env)
    assert "2 passed, 2 errors (2 outside any test), 1 skipped, 2 not run" in reply.text
    assert "DJANGO_SETTINGS_MODULE" not in reply.text
    bare = call(root, "run_program", argv=["python", "manage.py", "test"], env=env).data["output"]
    assert "Ran 3 tests" in bare and "(errors=2, skipped=1)" in bare
