"""Random changes, made in the sandbox and applied, leave the same tree as made directly in a twin."""

import inspect
import os
import random
import shutil
import subprocess
import sys

import pytest

from tests.changes.helpers import SETUPS, apply, snippet, tree
from tests.sandbox.setups import on


def mutate(seed, steps):
    """Runs in the working folder, and depends only on the seed and the tree."""
    import os
    import random
    import shutil

    chance = random.Random(seed)
    names = ["a", "b.txt", "c d", "é", "-x", "E", "f\ng"]
    for _ in range(steps):
        paths = sorted(
            os.path.join(top, name) for top, folders, files in os.walk(".") for name in folders + files
        )
        paths = [path for path in paths if path != "./devtools.toml"]
        links = [path for path in paths if os.path.islink(path)]
        files = [path for path in paths if os.path.isfile(path) and path not in links]
        folders = [path for path in paths if os.path.isdir(path) and path not in links]
        new = os.path.join(chance.choice([".", *folders]), chance.choice(names))
        content = chance.choice([b"", b"same", chance.randbytes(chance.randrange(1, 3000))])
        old = chance.choice(paths or [new])
        step = chance.choice(["add", "add", "folder", "edit", "delete", "rename", "mode", "link", "swap"])

        def remove(path):
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            (shutil.rmtree if is_folder else os.remove)(path)

        def put(path, content=content):
            with open(path, "wb") as file:
                file.write(content)

        if step in ("add", "folder", "link", "rename") and os.path.lexists(new):
            continue
        if step == "add":
            put(new)
        elif step == "folder":
            os.mkdir(new)
        elif step == "link":
            os.symlink(chance.choice(["nowhere", "no/where"]), new)
        elif step == "edit" and files:
            put(chance.choice(files))
        elif step == "mode" and files + folders:
            path = chance.choice(files + folders)
            os.chmod(path, chance.choice([0o755, 0o700] if path in folders else [0o755, 0o644, 0o600]))
        elif step == "delete" and paths:
            remove(old)
        elif step == "rename" and paths and not new.startswith(old + "/"):
            os.rename(old, new)
        elif step == "swap" and paths:
            remove(old)
            if old in folders:
                put(old)
            else:
                os.mkdir(old)
                put(os.path.join(old, "inner"))


def mutate_in(folder, seed, steps):
    code = f"{inspect.getsource(mutate)}\nmutate({seed}, {steps})"
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)


@on(*SETUPS)
@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 14), marks=pytest.mark.full)], ids=str)
def test_the_trees_are_equal_after_the_apply_and_as_before_after_the_undo(backend, root, tmp_path, seeds):
    twin = tmp_path / "twin"
    for seed in seeds:
        mutate_in(root, f"'start {seed}'", 40)
        shutil.copytree(root, twin, symlinks=True)
        before, steps = tree(root), random.Random(seed).randrange(3, 30)

        mutate_in(twin, seed, steps)
        ran = snippet(root, f"{inspect.getsource(mutate)}\nmutate({seed}, {steps})")
        assert tree(root) == before and not ran.data["skipped"], ran.text
        if tree(twin) != before:
            done = apply(root, ran)
            assert done.text.startswith("APPLIED:") and tree(root) == tree(twin), (seed, done.text)
            undone = apply(root, ran, undo=True)
            assert undone.text.startswith("UNDONE:") and tree(root) == before, (seed, undone.text)
        shutil.rmtree(twin)
        assert not [name for name in os.listdir(root) if name.startswith(".devtools")]
