"""The work of a confirm: builds and scripts with no network, then the move into the project."""

import contextlib
import importlib
import time
from collections.abc import Iterator
from dataclasses import replace

from devtools_mcp.changes.recorder import Recorder
from devtools_mcp.changes.report import report as report_changes
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.packages import report
from devtools_mcp.packages.accepted import accept
from devtools_mcp.packages.commit import check_unchanged, commit
from devtools_mcp.packages.managers.node_scripts import ScriptFailed
from devtools_mcp.packages.managers.registry import MANAGERS
from devtools_mcp.packages.model import Unsupported, for_a_person
from devtools_mcp.packages.plans import KEY, Plan, plan_store, preview_required
from devtools_mcp.packages.spec import ConfirmSpec, InstallFields, InstallStandbySpec
from devtools_mcp.packages.stage import Stage, StepFailed, working_alone
from devtools_mcp.sandbox.process import import_backends
from devtools_mcp.storage import remove_tree
from devtools_mcp.toolkit.pending import LIFETIME_SECONDS

_CHANGES_CHARACTERS = 1000


def confirm(job: RunningJob, spec: ConfirmSpec) -> InstallFields:
    with working_alone(spec.folder):
        plans = plan_store(job.state)
        plan = plans.load(KEY)
        if plan.id != spec.plan_id:
            raise preview_required("another preview has replaced the one that was confirmed")
        plans.use_up(KEY, plan)
        stage = Stage(job, spec, plan.stage)
        fields: InstallFields = {"stage": "confirm", "applied": False}
        try:
            _install(fields, stage, spec, plan)
        except StepFailed as failure:
            report.describe_failure(fields, stage, failure)
            if isinstance(failure, ScriptFailed) and failure.folder != plan.with_network:
                _offer_network(fields, stage, spec, plan, failure.folder)
            report.describe(fields, stage, [])
        except Unsupported as error:
            command = MANAGERS[spec.wish.manager].command(spec.wish)
            raise for_a_person(error.message, command, job.root / spec.wish.directory) from None
        finally:
            if not fields.get("approval_required"):
                job.afterwards.callback(remove_tree, stage.folder)
        return fields


@contextlib.contextmanager
def ready(spec: InstallStandbySpec) -> Iterator[None]:
    """Imports ahead what a confirm needs, while its preview is at work."""
    importlib.import_module("devtools_mcp.changes.transaction")
    import_backends()
    yield


def _install(fields: InstallFields, stage: Stage, spec: ConfirmSpec, plan: Plan) -> None:
    job, manager, top = stage.job, MANAGERS[spec.wish.manager], stage.originals.top
    check_unchanged(stage, plan, manager.installed(top))
    accept(job.root, [*plan.implied, *(plan.to_accept if spec.is_approved else [])])
    recorder = Recorder(job, spec.scope)
    with manager.finish(stage, plan, spec.network_policy, recorder) as notes:
        job.progress("Moving it into the project", now=True)
        stage.check_stop("Moving it into the project")
        check_unchanged(stage, plan, manager.installed(top))  # builds can take minutes
        commit(stage, plan)
        fields.update({"applied": True, "manager": spec.wish.manager, "packages_count": len(plan.packages)})
        # Stored at once, so that a kill from here on cannot hide it.
        job.progress("Installed", result=lambda: fields, now=True)
    report.describe_plan(fields, stage, plan)
    report.describe(fields, stage, [*notes, *plan.notes])
    fields["next"] = report_changes(fields, job, recorder, spec.policy, _CHANGES_CHARACTERS).how_to_apply


def _offer_network(fields: InstallFields, stage: Stage, spec: ConfirmSpec, plan: Plan, failed: str) -> None:
    """Keeps the stage, for a second confirm that goes on from the script that failed."""
    folders = list(plan.scripts)
    risk = (
        f"The install script of {plan.scripts[failed]} would run with the WHOLE NETWORK. "
        "It sees the manifests and the installed packages, and no other file of the project."
    )
    rest = replace(
        plan,
        id=stage.job.id,
        expires=time.time() + LIFETIME_SECONDS,
        scripts={folder: plan.scripts[folder] for folder in folders[folders.index(failed) :]},
        risks=[risk],
        to_accept=[],
        with_network=failed,
    )
    plan_store(stage.job.state).save(KEY, rest)
    fields.update({"code": "script_failed", "risks": [risk], "approval_required": True})
    fields["next"] += (
        " It had no network. If the output shows that it needs one, confirm again, and a person can approve "
        f"that, when asked or with `{spec.how_to_approve}`."
    )
