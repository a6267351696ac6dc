"""Builds the one-click bundle. The same sources give the same bytes."""

import argparse
import hashlib
import io
import os
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import tomlkit
from pathspec import GitIgnoreSpec

from devtools_mcp import __version__
from release import CHECKOUT, as_json
from release.listing import listing
from release.manifest import BUNDLE, TAG, manifest
from release.repository import Repository, parse_repository

_UNIX = 3  # in a zip's record of the system that made it
_FILE_ATTRIBUTES = (stat.S_IFREG | 0o644) << 16  # a zip keeps the Unix mode in the upper half
# uv's variables that say how this machine downloads, and not from where.
_HARMLESS_UV_VARIABLES = ("UV_CACHE_DIR", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_HTTP_TIMEOUT")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bundle", description=__doc__)
    parser.add_argument("--repository", metavar="URL", help="fill in the addresses, and write server.json")
    parser.add_argument("--tag", default=TAG, help="refuse unless this is the tag of the package's version")
    parser.add_argument("--output", metavar="DIR", type=Path, default=CHECKOUT / "dist")
    options = parser.parse_args()
    if options.tag != TAG:
        raise SystemExit(f"The tag is {options.tag}, but the package's version calls for {TAG}.")
    repository = None if options.repository is None else parse_repository(options.repository)
    made = artifacts(CHECKOUT, repository)
    options.output.mkdir(parents=True, exist_ok=True)
    for name, content in made.items():
        (options.output / name).write_bytes(content)
        print(options.output / name)


def artifacts(checkout: Path, repository: Repository | None) -> dict[str, bytes]:
    files = shipped(checkout)
    files["manifest.json"] = as_json(manifest(repository)).encode()
    files["pyproject.toml"] = without_development(files["pyproject.toml"])
    files["uv.lock"] = lock(files["pyproject.toml"])
    bundle = archive(files)
    sha256 = hashlib.sha256(bundle).hexdigest()
    made = {BUNDLE: bundle, f"{BUNDLE}.sha256": f"{sha256}  {BUNDLE}\n".encode()}
    if repository:
        made["server.json"] = as_json(listing(repository, sha256)).encode()
    return made


def shipped(checkout: Path) -> dict[str, bytes]:
    """The files that .mcpbignore leaves."""
    patterns = (checkout / ".mcpbignore").read_text("utf-8").splitlines()
    is_ignored = GitIgnoreSpec.from_lines(patterns).match_file
    files = {}
    for top, folders, names in os.walk(checkout):
        here = Path(top).relative_to(checkout)
        folders[:] = [name for name in folders if not is_ignored((here / name).as_posix() + "/")]
        for name in names:
            path = (here / name).as_posix()
            if not is_ignored(path):
                files[path] = (checkout / path).read_bytes()
    return files


def archive(files: dict[str, bytes]) -> bytes:
    """Not compressed: the bytes would then depend on which zlib made them."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)  # dated 1980
            entry.create_system = _UNIX
            entry.external_attr = _FILE_ATTRIBUTES
            zipped.writestr(entry, files[name])
    return buffer.getvalue()


def without_development(pyproject: bytes) -> bytes:
    """`uv run` would install the group `dev` on every user's machine."""
    project: Any = tomlkit.parse(pyproject).unwrap()
    kept = {key: project[key] for key in ("build-system", "project")}
    # Spelt out, or `uv lock` would have to build the package to learn it.
    kept["project"].pop("dynamic")
    kept["project"]["version"] = __version__
    kept["tool"] = {"hatch": project["tool"]["hatch"]}
    return tomlkit.dumps(kept).encode()


def lock(pyproject: bytes) -> bytes:
    """Adds each file's hash to the pins. The builder's own index settings must not reach users."""
    env = {name: value for name, value in os.environ.items() if _is_harmless(name)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pyproject.toml").write_bytes(pyproject)
        command = ["uv", "lock", "--no-config", "--python", sys.executable]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{done.stderr}No bundle was built.")
        return Path(folder, "uv.lock").read_text("utf-8").encode()


def _is_harmless(variable: str) -> bool:
    return not variable.startswith("UV_") or variable in _HARMLESS_UV_VARIABLES


if __name__ == "__main__":
    main()
