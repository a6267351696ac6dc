"""No released error code has gone, and the manual lists none that the source cannot give."""

import ast
import re

from tests.support import CHECKOUT

RELEASED = """
    invalid_arguments invalid_cursor invalid_pattern unknown_tool tool_off rate_limited repeated_failure
    not_found outside_root hidden invalid_path no_root invalid_settings untrusted secret_missing read_only
    approval_required not_approved plan_stale dry_run_required no_sandbox sandbox_failed no_interpreter
    no_toolchain runner_missing program_missing timeout worker_died unknown_job job_expired job_damaged
    database_required database_unreachable database_login_failed query_refused sql_error busy queue_full
    migration_locked lock_timeout state_unwritable newer_format internal_error
"""
TAKE_A_CODE_FIRST = re.compile(r"(?:Devtools|Sql)Error|MustWait|CodeFailed|Refusal|__init__|_broken")


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "value", "")


def values_given_as_a_code(node):
    """Where the source puts a code: first in an error, or under the name `code`."""
    if isinstance(node, ast.Call):
        if TAKE_A_CODE_FIRST.fullmatch(str(name_of(node.func))):
            yield from node.args[:1]
        yield from (keyword.value for keyword in node.keywords if keyword.arg == "code")
    elif isinstance(node, ast.Dict):
        yield from (
            value for key, value in zip(node.keys, node.values, strict=True) if name_of(key) == "code"
        )
    elif isinstance(node, ast.Assign):
        names = [str(name_of(target)) for target in node.targets]
        if any(name == "code" or name.endswith("CODES") for name in names):
            yield node.value


def words_in(value):
    if isinstance(value, ast.IfExp):
        return words_in(value.body) | words_in(value.orelse)
    if isinstance(value, ast.Dict):
        return {word for each in value.values for word in words_in(each)}
    is_word = isinstance(value, ast.Constant) and re.fullmatch(r"[a-z_]+", str(value.value))
    return {value.value} if is_word else set()


def codes_in_the_source():
    codes = set()
    for path in (CHECKOUT / "devtools_mcp").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            for value in values_given_as_a_code(node):
                codes |= words_in(value)
    return codes


def codes_in_the_manual():
    rows = re.findall(r"(?m)^\| (`.*?) \|", (CHECKOUT / "docs" / "errors.md").read_text("utf-8"))
    return set(re.findall(r"`(\w+)`", " ".join(rows)))


def test_no_released_code_has_gone():
    assert not set(RELEASED.split()) - codes_in_the_source()


def test_the_manual_lists_the_released_codes_and_only_real_ones():
    assert set(RELEASED.split()) <= codes_in_the_manual() <= codes_in_the_source()
