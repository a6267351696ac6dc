"""The git folder that hooks work in. They may stash and stage there, and none of it comes back."""

import io
import os
import shutil
from pathlib import Path

from devtools_mcp.commits.spec import CommitSpec
from devtools_mcp.git import index, private_dir
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.config import MAX_BYTES
from devtools_mcp.git.confined import Git, open_history, with_nuls
from devtools_mcp.git.refs import HEADS, Head
from devtools_mcp.sandbox.paths import SandboxPaths
from devtools_mcp.storage import read_small
from devtools_mcp.workspace.scan import without_credentials

_INDEX = "hook-index"
_LEFT_OUT = (b"include", b"includeif", b"extensions")  # sections


def prepare_index(git: Git, tree: str) -> list[str]:
    """An index that holds just the commit, as git gives hooks. Returns its paths."""
    output = os.path.join(git.paths.exchange, _INDEX)
    git.run(["read-tree", "--reset", "-i", f"--index-output={output}", tree])  # it keeps the files' times
    return git.run(["ls-files", "-z"], env=index.named(git, _INDEX)).records


def mark_absent(git: Git, paths: list[str]) -> None:
    """Or a hook would take hidden files for deleted, and a stash would bring them back."""
    if paths:
        words = ["update-index", "--skip-worktree", "-z", "--stdin"]
        git.run(words, input=with_nuls(paths), env=index.named(git, _INDEX))


def create(paths: SandboxPaths, spec: CommitSpec, git: Git, head: Head) -> None:
    """In the exchange folder of the hooks' sandbox. `git` is the one that built the tree."""
    checkout, repository = spec.checkout, spec.checkout.repository
    exchange = Path(paths.exchange_outside)
    prefix = paths.root.removesuffix(paths.policy.root)  # of a relocated copy
    for folder in ("refs", "info"):
        (exchange / folder).mkdir()
    private_dir.add_objects_folder(paths, f"{prefix}{repository.common_dir}")
    for folder_of_objects in Path(git.paths.exchange_outside, "objects").glob("[0-9a-f][0-9a-f]"):
        shutil.copytree(folder_of_objects, exchange / "objects" / folder_of_objects.name)
    paths.put("HEAD", os.fsencode(f"ref: {HEADS}{head.branch}\n" if head.branch else f"{head.commit}\n"))
    paths.put("packed-refs", _refs(checkout))
    paths.put("index", *index.content_of(git, _INDEX))
    for name in ("info/exclude", "info/attributes", "info/lefthook.checksum", "shallow"):
        private_dir.copy_file(paths, repository.common_dir, name)

    settings = {
        **private_dir.file_settings(paths, checkout),
        "user.name": spec.identity["GIT_COMMITTER_NAME"],
        "user.email": spec.identity["GIT_COMMITTER_EMAIL"],
        "core.worktree": paths.root,
        "core.bare": "false",
        "core.fsmonitor": "",
        "core.splitindex": "false",
        "core.checkstat": "minimal",  # a view's files have other inodes and change times
        "core.trustctime": "false",
        "commit.gpgsign": "false",
        "gc.auto": "0",
    }
    paths.put("config", _config(checkout, settings) + private_dir.format_of(checkout).encode())


def _refs(checkout: Checkout) -> bytes:
    with open_history(checkout) as git:
        words = [
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ]
        return git.run(words).printed


def _config(checkout: Checkout, settings: dict[str, str]) -> bytes:
    """The repository's, without credentials as tests get it, and with `settings`."""
    from dulwich.config import ConfigFile

    text = without_credentials(read_small(checkout.repository.common_dir / "config", MAX_BYTES) or b"")
    config = ConfigFile.from_file(io.BytesIO(text), expand_includes=False)
    for section in list(config.sections()):
        if section[0].lower() in _LEFT_OUT:
            del config[section]
    for key, value in settings.items():
        name_of_section, _, name = key.partition(".")
        config.set(name_of_section, name, os.fsencode(value))
    written = io.BytesIO()
    config.write_to_file(written)
    return written.getvalue()
