"""Where an environment takes the project's own code from: this checkout, another, or a stale copy."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from devtools_mcp.settings.repository import main_checkout
from devtools_mcp.toolchains.toolchain import text_of

_BUILT = ("*/_version.py", "*/*.so")


@dataclass
class Installs:
    sources: list[str] = field(default_factory=list)  # project folders on the import path, relative
    redirected: list[str] = field(default_factory=list)  # this checkout's folders, in place of the main one's
    notes: list[str] = field(default_factory=list)


def site_folders(prefix: Path, version: tuple[int, int]) -> list[Path]:
    patterns = (f"lib/*{version[0]}.{version[1]}*/site-packages", "Lib/site-packages")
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


def _left_in_main(root: Path, main: Path, source: Path) -> list[str]:
    """Notes on files that an editable install built in the main worktree, which git does not share."""
    built = [path.relative_to(main) for pattern in _BUILT for path in source.glob(pattern)]
    missing = [path for path in built if (root / path).parent.is_dir() and not (root / path).exists()]
    notes = []
    for path in missing[:2]:
        command = shlex.join(["cp", str(main / path), str(root / path)])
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
