"""Tries the sandbox on decoys, and says what it lacks."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace

from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.doctor.finding import Finding, ok, problem, warning
from devtools_mcp.sandbox.advice import advice
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.sandbox.process import open_process
from devtools_mcp.sandbox.selftest import self_test
from devtools_mcp.settings.schema import Grants
from devtools_mcp.settings.user import user_config_path
from devtools_mcp.storage import private_folder

_WHERE_CHOSEN = "DEVTOOLS_SANDBOX, or `sandbox` in {}"


def check(context: DoctorContext) -> Iterator[Finding]:
    project = context.project
    chosen = _WHERE_CHOSEN.format(user_config_path())
    with tempfile.TemporaryDirectory(dir=private_folder(project.cache)) as empty:
        policy = replace(policy_for(project, Grants(), may_keep=False), root=empty)
        with open_process(policy) as process:
            backend, name, lacks = process.backend, process.sandbox_name, process.lacks
    *guards, ordinary = self_test(project.cache, backend)
    expected = [ordinary] if backend == "off" else [ordinary, *guards]
    failed = [each for each in expected if not each.ok]
    if failed:
        listed = "".join(f"\n- {each.check}: {each.detail}" for each in failed)
        step = advice() or f"Choose another sandbox with {chosen}, and please report this."
        yield problem(f"{name} failed its self-test:{listed}", step)
        return
    context.can_run_code = True
    if backend == "off":
        yield warning(
            "It is off: project code can reach your files and the network.", advice() or f"Unset {chosen}."
        )
        return
    yield ok(f"{name}: decoys could not be read, written or connected to, and an ordinary command passed.")
    if lacks:
        unforce = f"Unset {chosen}, so that the strongest is used." if project.user.sandbox != "auto" else ""
        step = advice() or unforce or "This system has none stronger. A Linux machine or VM has."
        yield warning(f"It lacks: {'; '.join(lacks)}.", step)
