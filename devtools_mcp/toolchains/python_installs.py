"""Where an environment takes the project's own code from: this checkout, another, or a stale copy."""

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.settings.repository import main_checkout
from devtools_mcp.settings.shell import shell_line
from devtools_mcp.toolchains.installs import is_system, real
from devtools_mcp.toolchains.toolchain import text_of

_BUILT = ("*/_version.py", "*/*.so")
_COPY = "copy" if sys.platform == "win32" else "cp"


@dataclass
class Installs:
    sources: list[str] = field(default_factory=list)  # project folders on the import path, relative
    redirected: list[str] = field(default_factory=list)  # this checkout's folders, in place of the main one's
    linked: list[Path] = field(default_factory=list)  # packages in uv's cache, which the environment links to
    notes: list[str] = field(default_factory=list)


def site_folders(prefix: Path, version: tuple[int, ...]) -> list[Path]:
    patterns = (
        f"lib/*{version[0]}.{version[1]}*/site-packages",
        "Lib/site-packages",  # Windows
        "lib/python/site-packages",  # the user's own, for a framework build on macOS
    )
    return [folder for pattern in patterns for folder in prefix.glob(pattern)]


def inspect(root: Path, sites: list[Path]) -> Installs:
    found = Installs()
    main = main_checkout(root)
    outside = []
    for site in sites:
        names = sorted(os.listdir(site))
        for target in _editable_targets(site, names):
            if target.is_relative_to(root):
                if target.is_dir():
                    found.sources.append(target.relative_to(root).as_posix())
            elif main != root and target.is_relative_to(main):
                found.redirected.append(str(root / target.relative_to(main)))
                found.notes += _left_in_main(root, main, target)
            elif target.is_dir():
                outside.append(str(target))
        _add_linked(found, root, site, names)
        for name in names:
            if name.endswith(".dist-info") and _is_copy_of(site / name, {root, main}):
                found.notes.append(
                    f"{name.partition('-')[0]} is installed as a copy, so the tests may import that copy and "
                    "miss your edits. A person can reinstall it as editable (`pip install -e .`)."
                )
    if outside:
        found.notes.append(
            f"The environment imports code from outside this project: "
            f"{', '.join(dict.fromkeys(outside[:3]))}. "
            "The sandbox shows it only if `read` under [grants] names it. If that is another checkout of "
            "this project, its code is tested in place of this one's: "
            "a person can install this checkout instead."
        )
    return found


def _add_linked(found: Installs, root: Path, site: Path, names: list[str]) -> None:
    """An installer may link each file of a package to its cache, as with uv's `--link-mode symlink`."""
    elsewhere = []
    for name in names:
        if not name.endswith(".dist-info") or not os.path.islink(f"{site}/{name}/METADATA"):
            continue
        package = real(site / name / "METADATA").parent.parent
        if package.is_relative_to(root) or is_system(package):
            continue
        cache = package.parent.parent
        # The agent can write a link, so its target is shown only if that is one package in uv's cache.
        is_in_uv_cache = package.parent.name.startswith("archive-v") and (cache / "CACHEDIR.TAG").is_file()
        if is_in_uv_cache and (package / name).is_dir():
            # By the path that the link takes, which the sandbox then retraces.
            link = os.readlink(site / name / "METADATA")
            written = Path(os.path.normpath(site / name / link)).parent.parent
            found.linked.append(written if real(written) == package else package)
        else:
            elsewhere.append(str(package.parent))
    if elsewhere:
        found.notes.append(
            "The environment's packages are links out of the project. The sandbox shows them only with "
            f'read = ["{elsewhere[0]}"] under [grants].'
        )


def _left_in_main(root: Path, main: Path, source: Path) -> list[str]:
    """Notes on files that an editable install built in the main worktree, which git does not share."""
    built = [path.relative_to(main) for pattern in _BUILT for path in source.glob(pattern)]
    missing = [path for path in built if (root / path).parent.is_dir() and not (root / path).exists()]
    notes = []
    for path in missing[:2]:
        command = shell_line([_COPY, str(main / path), str(root / path)])
        notes.append(
            f"{path.as_posix()} was built by the install in the main worktree, and this one lacks it. "
            f"A person can run `{command}`, or give this worktree an environment of its own."
        )
    return notes


def _editable_targets(site: Path, names: list[str]) -> list[Path]:
    """The folders that .pth files and setuptools' finders add to the import path."""
    paths = []
    for name in names:
        if name.endswith(".pth"):
            lines = [line.strip() for line in text_of(site / name).splitlines()]
            paths += [line for line in lines if line and not line.startswith(("#", "import ", "import\t"))]
        elif name.startswith("__editable__") and name.endswith("_finder.py"):
            mapping = re.search(r"(?m)^MAPPING\b.*", text_of(site / name))
            packages = re.findall(r": '([^']+)'", mapping[0]) if mapping else []
            paths += [os.path.dirname(package) for package in packages]
    targets = (Path(os.path.normpath(site / path)) for path in paths[:500] if len(path) < 1000)
    return [target for target in dict.fromkeys(targets) if not target.is_relative_to(site)]


def _is_copy_of(distribution: Path, checkouts: set[Path]) -> bool:
    origin = text_of(distribution / "direct_url.json")
    ours = any(f'"{checkout.as_uri()}"' in origin for checkout in checkouts)
    return ours and not re.search(r'"editable": ?true', origin)
