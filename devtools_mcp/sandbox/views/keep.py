"""Brings the writes that `keep` allows back into the project. What it reads is untrusted."""

import contextlib
import os
import stat
import sys
from dataclasses import dataclass, field

from devtools_mcp.sandbox.views.view import View
from devtools_mcp.workspace.hidden import SECRET_FOLDERS, fold, is_secret_file, matcher
from devtools_mcp.workspace.scan import Scan

MAX_FILE_BYTES = 64 << 20
MAX_TOTAL_BYTES = 512 << 20
MAX_FILES = 20_000

# What runs outside the sandbox, or decides what may: no grant lets a run write these.
_PROTECTED = SECRET_FOLDERS | {
    *(".git", ".gitmodules", ".githooks", ".husky", ".pre-commit-config.yaml"),
    *(".github", ".gitlab-ci.yml", ".devcontainer", ".envrc"),
    *(".venv", "venv", "pyvenv.cfg", "conda-meta", "site-packages", "node_modules", "__pycache__"),
    *(".pdm-python", "devtools.toml", ".mcp.json", ".vscode", ".idea", ".zed", ".cursor"),
    *(".claude", ".claude-plugin", ".codex", ".gemini"),
}
_LITTER = (".coverage", ".tsbuildinfo", ".pyc")


@dataclass
class Writes:
    """The files that a command wrote in its view of the project, as relative paths."""

    kept: list[str] = field(default_factory=list)
    discarded: list[str] = field(default_factory=list)


def copy_back(view: View) -> Writes:
    """Once the command has ended: bring back what the policy keeps, and name the rest."""
    policy, scan = view.policy, view.scan
    keeps, hides = matcher(policy.keep), matcher(policy.hide)
    installed = tuple(f"{top}/" for top in scan.installed)
    writes = Writes()
    bytes_left = MAX_TOTAL_BYTES
    for change in view.changes():
        path = change.path
        if not (change.after and change.written) or path.startswith(installed):
            continue
        wanted = keeps(path) and not hides(path) and not protected(path, scan)
        fits = change.after.size <= min(bytes_left, MAX_FILE_BYTES)
        if wanted and fits and _copy_file(change.written, path, policy.root):
            writes.kept.append(path)
            bytes_left -= change.after.size
        elif not path.endswith(_LITTER):
            writes.discarded.append(path)
        if len(writes.kept) + len(writes.discarded) >= MAX_FILES:
            break
    return Writes(sorted(writes.kept), sorted(writes.discarded))


def protected(path: str, scan: Scan) -> bool:
    folded = fold(path)
    parts = [part.rstrip(". ") for part in folded.split("/")]
    return (
        any(part in _PROTECTED for part in parts)
        or is_secret_file(parts[-1])
        or folded.endswith((".pth", ".code-workspace"))
        or any(f"{folded}/".startswith(f"{fold(top)}/") for top in (*scan.installed, *scan.hidden))
    )


def _copy_file(written: str, path: str, root: str) -> bool:
    """Write by folder descriptor, following no link, and replace the file in one step."""
    if sys.platform == "win32":  # where there is no throwaway view to copy from
        return False
    *folders, name = path.split("/")
    partial = f".{os.urandom(6).hex()}.part"
    with contextlib.ExitStack() as stack:
        try:
            folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, folder)
            for step in folders:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(step, dir_fd=folder)
                folder = os.open(step, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                stack.callback(os.close, folder)
            mode = None
            with contextlib.suppress(FileNotFoundError):
                mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
            if mode is not None and not stat.S_ISREG(mode):
                return False
            source = stack.enter_context(open(written, "rb"))
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with open(os.open(partial, flags, 0o666, dir_fd=folder), "wb") as target:
                stack.callback(_remove, partial, folder)
                target.write(source.read(MAX_FILE_BYTES))
                if mode is not None:
                    os.fchmod(target.fileno(), mode & 0o777)
            os.replace(partial, name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            return False
    return True


def _remove(name: str, folder: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(name, dir_fd=folder)
