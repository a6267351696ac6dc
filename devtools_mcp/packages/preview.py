"""The work of a preview: resolve, download and judge, with no code of a package or of the project running."""

import difflib
import os
import posixpath
import time
from collections import Counter
from dataclasses import asdict

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.packages import detect, report, review
from devtools_mcp.packages.accepted import key_of, load_accepted
from devtools_mcp.packages.commit import check_place, state_of
from devtools_mcp.packages.managers.manager import Manager
from devtools_mcp.packages.managers.registry import MANAGERS
from devtools_mcp.packages.model import Prepared, Unsupported, for_a_person
from devtools_mcp.packages.plans import KEY, Plan, plan_store
from devtools_mcp.packages.proxy import Proxy
from devtools_mcp.packages.releases import Releases
from devtools_mcp.packages.spec import InstallFields, PreviewSpec
from devtools_mcp.packages.stage import Network, Stage, StepFailed, working_alone
from devtools_mcp.storage import private_folder, remove_tree, write_json
from devtools_mcp.text import decode_plain, few, plural, shorten
from devtools_mcp.toolkit.pending import LIFETIME_SECONDS, needs_approval

MAX_ROUNDS = 6  # an older version may bring other young packages with it
_DIFF_CHARACTERS = 1200
_MAX_COUNTS = 10
_LOCKS = ("uv.lock", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml")


def preview(job: RunningJob, spec: PreviewSpec) -> InstallFields:
    manager = MANAGERS[spec.wish.manager]
    with working_alone(spec.folder):
        plan_store(job.state).discard(KEY)
        stage = Stage(job, spec, job.id)
        for earlier in stage.folder.parent.glob("*"):
            job.afterwards.callback(remove_tree, earlier)
        try:
            return _preview(stage, spec, manager)
        except Unsupported as error:
            raise for_a_person(
                error.message, manager.command(spec.wish), job.root / spec.wish.directory
            ) from None
        finally:
            if not (stage.folder / "read.json").exists():
                job.afterwards.callback(remove_tree, stage.folder)


def _preview(stage: Stage, spec: PreviewSpec, manager: Manager) -> InstallFields:
    for word in spec.wish.add:
        manager.check_name(word, is_new=True)
    for word in spec.wish.remove:
        manager.check_name(word, is_new=False)
    registries = manager.user_registries()
    registries.trusted = spec.registries
    stage.job.add_secrets(registries.secrets)

    fields: InstallFields = {"stage": "preview"}
    with Proxy(registries.addresses) as proxy:
        cutoff = time.time() - spec.min_age_days * review.DAY_SECONDS if spec.min_age_days else float("inf")
        network = Network(registries, proxy, Releases(registries, proxy), cutoff)
        try:
            prepared, found = _prepare(stage, spec, manager, network)
        except StepFailed as failure:
            report.describe_failure(fields, stage, failure)
            if proxy.unreachable and failure.code == "install_failed":
                fields.update({"code": "registry_unreachable", "retryable": True})
            report.describe(fields, stage, [*proxy.unreachable.values(), *_refusals(proxy)])
            return fields

    prepared.notes[:0] = [
        *detect.left_out(stage.job.root, spec.wish),
        *review.only_declared(spec.wish, prepared),
    ]
    notes = [*prepared.notes, *review.undated(found), *_refusals(proxy)]
    if network.too_young:
        names = few(sorted(network.too_young))
        notes.append(f"Versions younger than {spec.min_age_days} days were passed over for {names}.")
    plan = _save(stage, spec, prepared, found)
    report.describe_plan(fields, stage, plan)
    fields["diff"] = _diff(stage, prepared, plan.files)
    fields["risks"] = plan.risks
    fields["approval_required"] = needs_approval(spec.approval, plan.risks)
    fields["next"] = spec.how_to_confirm
    if fields["approval_required"]:
        fields["next"] += f" A person must approve that, when asked or with `{spec.how_to_approve}`."
    report.describe(fields, stage, notes)
    return fields


def _prepare(
    stage: Stage, spec: PreviewSpec, manager: Manager, network: Network
) -> tuple[Prepared, review.Review]:
    """Managers' own age limits would also move what is locked, so one is set only once it is needed."""
    accepted = load_accepted(stage.job.root)
    held_before = manager.held(stage.originals)
    for _ in range(MAX_ROUNDS):
        stage.clear()
        try:
            prepared = manager.prepare(stage, network)
        except StepFailed as failure:
            if network.too_young and failure.code == "install_failed" and not network.proxy.unreachable:
                break
            raise
        stage.job.progress("Asking the registry about what is new", now=True)
        found = review.review(prepared, accepted, held_before, network)
        if not found.too_young:
            return prepared, found
        young = sorted(package.label for package in found.too_young)
        if all(package.name in network.too_young for package in found.too_young):
            break
        for package in found.too_young:
            network.too_young[package.name] = network.releases.versions_after(package, network.cutoff)
    raise DevtoolsError(
        "too_young",
        f"Nothing was installed: {few(young)} came out less than {spec.min_age_days} days ago, "
        "and no older version could take its place.",
        "Ask for an older version, or wait. A person can lower `min_age_days` under [packages].",
    )


def _save(stage: Stage, spec: PreviewSpec, prepared: Prepared, found: review.Review) -> Plan:
    originals = stage.originals
    changed = sorted(path for path, data in prepared.files.items() if data != originals.read(path))
    for path in changed:
        private_folder((stage.files / path).parent)
        (stage.files / path).write_bytes(prepared.files[path])
    for path in prepared.environments:
        check_place(originals.top / path)
    plan = Plan(
        id=stage.job.id,
        stage=stage.folder.name,
        expires=time.time() + LIFETIME_SECONDS,
        wish=asdict(spec.wish),
        settings=spec.settings,
        state=state_of(originals, prepared.before),
        files=changed,
        environments=prepared.environments,
        scripts=prepared.scripts,
        builds=prepared.builds,
        packages=review.rows_of(found, prepared),
        risks=review.risks_of(found, prepared),
        to_accept=sorted(map(key_of, found.risky)),
        implied=sorted(map(key_of, found.implied)),
        notes=prepared.notes,
    )
    write_json(stage.folder / "read.json", {"paths": sorted(originals.seen)})
    plan_store(stage.job.state).save(KEY, plan)
    return plan


def _diff(stage: Stage, prepared: Prepared, paths: list[str]) -> str:
    """Of the manifests. A lock file gets only a count: the list of packages says what its diff would."""
    lines: list[str] = []
    counts = {}
    for path in paths:
        old, new = (decode_plain(data or b"") for data in (stage.originals.read(path), prepared.files[path]))
        name = posixpath.join(stage.wish.top, path)
        counts[name] = _count(old.splitlines(), new.splitlines())
        if os.path.basename(path) not in _LOCKS:
            old_lines, new_lines = (stage.job.clean(text).splitlines() for text in (old, new))
            lines += difflib.unified_diff(old_lines, new_lines, f"a/{name}", f"b/{name}", n=1, lineterm="")
    diff = "\n".join(lines)
    stage.job.output.write(f"==== Diff ====\n{diff}\n".encode())
    is_cut = len(diff) > _DIFF_CHARACTERS
    unshown = [
        f"{name}: {count}" for name, count in counts.items() if is_cut or posixpath.basename(name) in _LOCKS
    ]
    return "\n".join([shorten(diff, _DIFF_CHARACTERS), *unshown[:_MAX_COUNTS]]).strip()


def _count(old: list[str], new: list[str]) -> str:
    """A line that only moves is not counted, as a true diff of a large lock file is too slow."""
    added, removed = (Counter(new) - Counter(old)).total(), (Counter(old) - Counter(new)).total()
    if not added and not removed:
        return "only the order or the ends of lines change"
    return f"about {plural(added, 'line')} added and {removed:,} removed"


def _refusals(proxy: Proxy) -> list[str]:
    return [f"A request was refused. {reason}" for reason in list(proxy.refused)[:3]]
