"""Finds the hooks that git would run for a commit."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.visibility import Visibility
from devtools_mcp.toolchains.toolchain import text_of

BEFORE_COMMIT = ("pre-commit", "prepare-commit-msg", "commit-msg")  # in their order

_AFTER_COMMIT = ("post-commit", "post-rewrite", "reference-transaction")
_SETTINGS_OF_MANAGERS = (
    *(".pre-commit-config.yaml", "*lefthook*.*", ".config/lefthook*"),
    *(".lintstagedrc*", ".huskyrc*", "husky.config.*"),
)
_INSTALLED_BY = {
    ".pre-commit-config.yaml": "pre-commit install --install-hooks",
    ".husky/pre-commit": "npx husky",
    "lefthook.yml": "lefthook install",
}


@dataclass
class Hooks:
    folder: Path
    files: list[Path] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)  # they, and the files that say what they run
    notes: list[str] = field(default_factory=list)


def find_hooks(checkout: Checkout, visibility: Visibility) -> Hooks:
    _refuse_hooks_in_config(checkout)
    hooks = Hooks(_folder_of(checkout))
    for name in BEFORE_COMMIT:
        file = hooks.folder / name
        if _would_run(file):
            hooks.files.append(file)
            hooks.sources += dict.fromkeys([file, _script_of(file)])
        elif os.path.isfile(_script_of(file)) and os.path.isfile(file):
            hooks.notes.append(f"The {name} hook is not executable, so git ignores it.")
    if hooks.files:
        top = checkout.repository.top
        hooks.sources += [path for pattern in _SETTINGS_OF_MANAGERS for path in top.glob(pattern)]
        hooks.sources += hooks.folder.glob("husky.local.sh")  # husky 4 names its package manager there
        _refuse_hidden(checkout, hooks.sources, visibility)
    else:
        hooks.notes += _notes_on_uninstalled(checkout.repository.top)
    hooks.notes += notes_on_unrun(checkout, _AFTER_COMMIT)
    return hooks


def notes_on_unrun(checkout: Checkout, names: tuple[str, ...]) -> list[str]:
    folder = _folder_of(checkout)
    found = [name for name in names if _would_run(folder / name)]
    if not found:
        return []
    return [
        f"Hooks that were not run, as nothing that they do would outlast the sandbox: {', '.join(found)}."
    ]


def cannot_run(reason: str) -> DevtoolsError:
    message = f"Nothing was committed: {reason}, and hooks are never skipped."
    return DevtoolsError("hook_cannot_run", message, "A person can commit in a terminal.")


def _notes_on_uninstalled(top: Path) -> list[str]:
    """In a fresh clone, git runs none of the hooks that the project has committed."""
    commands = dict(_INSTALLED_BY)
    if "husky install" in text_of(top / "package.json"):  # before version 9, `husky` alone does nothing
        commands[".husky/pre-commit"] = "npx husky install"
    return [
        f"No hook ran: `{name}` is not installed in this clone. A person can run `{command}`; "
        "until then, run its checks yourself."
        for name, command in commands.items()
        if os.path.isfile(top / name)
    ]


def _folder_of(checkout: Checkout) -> Path:
    repository = checkout.repository
    named = checkout.config.get("core.hookspath")
    if not named:
        return repository.common_dir / "hooks"
    return Path(os.path.normpath(repository.top / os.path.expanduser(named)))


def _would_run(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.X_OK) and os.path.isfile(_script_of(file))


def _script_of(file: Path) -> Path:
    """husky installs a stub for every hook, which does nothing unless the project has that script."""
    is_stub = file.parent.name == "_" and os.path.isfile(file.parent / "h")
    return file.parent.parent / file.name if is_stub else file


def _refuse_hooks_in_config(checkout: Checkout) -> None:
    config = checkout.config
    for name in config.subsections("hook"):
        events = set(config.get_all(f"hook.{name}.event"))
        if events.intersection(BEFORE_COMMIT) and config.is_on(f"hook.{name}.enabled", default=True):
            raise cannot_run(f"the hook `{name[:80]}` is set in git's config, and only hook files run here")


def _refuse_hidden(checkout: Checkout, sources: list[Path], visibility: Visibility) -> None:
    """A manager that does not find its script or its settings would pass without a word."""
    for path in sources:
        if path.is_relative_to(checkout.root) and not path.is_relative_to(checkout.repository.common_dir):
            relative = path.relative_to(checkout.root)
            if not set(visibility.scan.hidden).isdisjoint(map(str, [relative, *relative.parents])):
                raise cannot_run("a file that the hooks need is hidden from the sandbox")
