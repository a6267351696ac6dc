"""Signs a commit outside the sandbox, where the user's keys and agents are. No project code runs there."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.git import objects, private_dir
from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.config import GitConfig, is_true
from devtools_mcp.storage import private_folder
from devtools_mcp.text import shorten, strip_ansi
from devtools_mcp.toolchains.installs import is_in_project

SECONDS = 60  # someone may have to touch a key, or type its passphrase

_COMMANDS = (
    *("gpg.program", "gpg.openpgp.program", "gpg.x509.program"),
    *("gpg.ssh.program", "gpg.ssh.defaultkeycommand"),
)
_CHOICES = ("gpg.format", "user.signingkey")  # these name no command, so the repository may set them


@dataclass(frozen=True)
class Signer:
    settings: dict[str, str]


def signer_for(config: GitConfig, opted_in: bool, user_file: Path) -> Signer | None:
    """None if git would not sign. `user_file` is the user's config.toml."""
    if not config.is_on("commit.gpgsign"):
        return None
    if not opted_in:
        raise DevtoolsError(
            "signing_required",
            "Nothing was committed: git's config asks for a signature, which is made outside the sandbox.",
            f"A person can allow it with `sign_commits = true` in {user_file}, or commit in a terminal.",
        )
    for key in _COMMANDS:
        if config.get(key) != config.own.get(key):
            raise DevtoolsError(
                "signing_required",
                f"Nothing was committed: the repository's own config sets `{key}`, and a command that it "
                "names never runs outside the sandbox.",
                "A person can move the setting to their global git config, or commit in a terminal.",
            )
    settings = {key: config.own.get(key) for key in _COMMANDS}
    settings |= {key: config.get(key) for key in _CHOICES}
    return Signer({key: value for key, value in settings.items() if value})


def notes_on(config: GitConfig) -> list[str]:
    if is_true(config.own.get("commit.gpgsign")) and not config.is_on("commit.gpgsign"):
        return ["It is not signed: this repository's config switches the user's `commit.gpgSign` off."]
    return []


def sign(checkout: Checkout, signer: Signer, words: list[str], message: bytes, env: dict[str, str]) -> str:
    """Runs `git commit-tree` in an empty repository that borrows the objects, and stores the commit."""
    with tempfile.TemporaryDirectory(dir=private_folder(checkout.state / "git")) as scratch:
        folder = Path(scratch)
        (folder / "refs").mkdir()
        (folder / "objects" / "info").mkdir(parents=True)
        (folder / "objects/info/alternates").write_bytes(bytes(checkout.repository.common_dir / "objects"))
        (folder / "HEAD").write_text("ref: refs/heads/unborn\n")
        (folder / "config").write_text(private_dir.format_of(checkout))
        env = {**_environment(checkout), **env, **private_dir.as_variables(signer.settings)}
        env |= {"GIT_DIR": scratch, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        argv = [str(checkout.program), *words, "--gpg-sign"]
        try:
            done = subprocess.run(
                argv, input=message, env=env, cwd=folder, capture_output=True, timeout=SECONDS
            )
        except subprocess.TimeoutExpired:
            raise _failed(f"it took over {SECONDS} s, and may be waiting for a passphrase.") from None
        if done.returncode:
            raise _failed(shorten(strip_ansi(done.stderr.decode(errors="replace")).strip(), 2000))
        objects.store(checkout.repository, folder / "objects")
    return done.stdout.decode().strip()


def _environment(checkout: Checkout) -> dict[str, str]:
    """The user's own, but with no folder on PATH in which the agent could put a `gpg`."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    folders = filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep))
    outside = [folder for folder in folders if not is_in_project(Path(folder), checkout.repository.top)]
    return {**env, "PATH": os.pathsep.join(outside)}


def _failed(reason: str) -> DevtoolsError:
    return DevtoolsError(
        "signing_failed",
        f"Nothing was committed, because signing failed: {reason}",
        "A person can unlock the key, or commit in a terminal.",
    )
