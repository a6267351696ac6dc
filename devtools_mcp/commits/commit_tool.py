"""commit_changes: its arguments, its result, and the job that it starts."""

import os
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from devtools_mcp.changes.results import WithChanges
from devtools_mcp.changes.scope import scope_of
from devtools_mcp.commands.checks import Problem
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.settings.user import user_config_path
from devtools_mcp.text import plural
from devtools_mcp.toolkit.call import Call
from devtools_mcp.toolkit.run_result import RunResult
from devtools_mcp.toolkit.tool import Arguments
from devtools_mcp.toolkit.waiting import keep_standby, start_job

if TYPE_CHECKING:
    from devtools_mcp.commits.spec import CommitSpec


class CommitChanges(Arguments):
    message: Annotated[str, Field(max_length=100_000)]
    paths: Annotated[list[Annotated[str, Field(max_length=8192)]], Field(max_length=1000)] = []
    amend: bool = False


class Committed(WithChanges, RunResult):
    committed: bool = False
    commit: str = ""
    branch: str | None = None
    subject: str = ""
    files: list[str] = []  # that differ from the commit before the call
    files_count: int = 0
    signed: bool = False
    hooks: list[str] = []  # that ran and passed
    problems: list[Problem] = []
    undo: str = ""  # a command for a person

    def text(self) -> str:
        if not self.committed:
            stopped = self.status != "completed"
            headline = self.unfinished_line() if stopped else f"NOT COMMITTED ({self.code})."
            problems = [problem.text() for problem in self.problems]
            lines = [headline, *problems, *self.output_lines(), *self.change_lines()]
            return "\n".join([*lines, *self.footer_lines()])
        signed = ", signed" if self.signed else ""
        lines = [
            f"COMMITTED {self.commit[:12]} on {self.branch or 'a detached HEAD'}{signed}: {self.subject}"
        ]
        more = ", ..." if self.files_count > len(self.files) else ""
        lines.append(
            f"{plural(self.files_count, 'path')}: {', '.join(self.files) or 'only the message'}{more}"
        )
        if self.hooks:
            lines.append(f"Hooks that passed: {', '.join(self.hooks)}")
        lines.append(f"To undo it and keep the files, a person runs `{self.undo}`.")
        return "\n".join([*lines, *self.footer_lines()])


async def commit_changes(call: Call, arguments: CommitChanges) -> Committed:
    from devtools_mcp.commits.spec import CommitStandbySpec

    if not arguments.message.strip() and (arguments.message or not arguments.amend):
        step = 'Say what the commit does. With `amend`, "" keeps the message.'
        raise DevtoolsError("invalid_arguments", "`message` is empty.", step)
    if "\0" in arguments.message:
        raise DevtoolsError("invalid_arguments", "`message` holds a NUL character.", "Take it out.")
    spec = await call.in_thread(_spec_for, call, arguments)
    timeout = call.project.settings.tests.timeout_seconds
    summary = call.redactor.redact(arguments.message).strip().partition("\n")[0]
    result = await start_job(
        call, spec, Committed, timeout=timeout, summary=summary, standby=CommitStandbySpec
    )
    keep_standby(call, CommitStandbySpec())
    return result


def _spec_for(call: Call, arguments: CommitChanges) -> "CommitSpec":
    from devtools_mcp.commits import identity, signing
    from devtools_mcp.commits.spec import CommitSpec
    from devtools_mcp.files.view import View
    from devtools_mcp.git.checkout import checkout_of
    from devtools_mcp.git.visibility import find_path

    project = call.project
    view = View(project.root, call.redactor, project.settings.files.hide, project.settings.files.roots)
    if "" in (path.strip() for path in arguments.paths):
        raise DevtoolsError("invalid_arguments", "`paths` holds an empty path.", "Leave `paths` out for all.")
    asked = [find_path(view, path) for path in arguments.paths]
    checkout = checkout_of(project)
    config = checkout.config
    config.refuse_if_unreadable()
    if config.get("i18n.commitencoding", "utf8").lower().replace("-", "") != "utf8":
        message = "Nothing was committed: `i18n.commitEncoding` asks for messages that are not in UTF-8."
        raise DevtoolsError("unsupported", message, "A person can commit in a terminal.")
    # Without `env` under [tests]: it needs no trust, and HUSKY=0 or SKIP would switch hooks off.
    policy = policy_for(project, project.settings.grants, may_keep=False, test_env=False)
    return CommitSpec(
        checkout=checkout,
        message=arguments.message,
        places=[each.path for each in asked],
        missing=[each.path for each in asked if not os.path.lexists(project.root / each.path)],
        amend=arguments.amend,
        identity=identity.for_commit(config),
        signer=signing.signer_for(config, project.user.sign_commits, user_config_path()),
        scope=scope_of(call),
        # What a hook builds from edits that are never applied must not look up to date to a check or a test.
        policy=policy.with_own_cache("hooks"),
        python=project.settings.tests.python,
        trust_command=project.command_line("trust"),
        notes=signing.notes_on(config),
    )
