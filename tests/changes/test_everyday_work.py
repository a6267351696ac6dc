"""What people do in a terminal, through a real client: each is run, applied and undone."""

import json
import shutil

import pytest

from tests.changes.helpers import SETUPS, tree
from tests.sandbox.setups import on
from tests.support import CHECKOUT, commit_all, connect, git, missing, write

pytestmark = [pytest.mark.full, pytest.mark.anyio]

PACKAGE = {"scripts": {"prebuild": "node -e \"require('fs').mkdirSync('dist')\"", "build": "tsc"}}
TYPESCRIPT = {"compilerOptions": {"outDir": "dist", "types": [], "lib": ["es5"]}, "include": ["web"]}
FILES = {
    ".gitignore": ".venv\nnode_modules\ndist\n",
    "shop/__init__.py": "",
    "shop/cart.py": "import os\n\nTOTAL = 42\n\n\ndef broken():\n    return missing\n",
    "shop/deep/notes.txt": "notes",
    "web/price.ts": "export const price  :  number = 7",
    "web/other.ts": "export const  other = 1",
    "package.json": json.dumps(PACKAGE),
    "tsconfig.json": json.dumps(TYPESCRIPT),
    "run.sh": "echo hello\n",
    "rename.py": "import os\nos.rename('shop', 'store')\n",
}
MOVED = {"shop/cart.py": "deleted", "store/cart.py": "added", "store/deep/notes.txt": "added"}


@on(*SETUPS)
async def test_run_apply_and_undo(backend, python_root):
    root = write(python_root, FILES)
    if not (modules := CHECKOUT / ".tools/checks/node_modules").joinpath("tsx").is_dir():
        missing("tsx and Prettier")
    shutil.copytree(modules, root / "node_modules", symlinks=True, ignore=shutil.ignore_patterns("pyright"))
    commit_all(root)
    async with connect(root) as client:

        async def tool(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        async def work(argv, expected, check, exit_code=0):
            before = tree(root)
            ran = await tool("run_program", argv=argv)
            assert ran["exit_code"] == exit_code and not ran["skipped"], ran
            assert expected.items() <= {each["path"]: each["kind"] for each in ran["changes"]}.items(), ran
            assert tree(root) == before
            done = await tool("apply_changes", job_id=ran["job_id"])
            assert done["applied"] and check(), done
            assert (await tool("apply_changes", job_id=ran["job_id"], undo=True))["applied"]
            assert tree(root) == before
            return ran

        python = await tool(
            "run_program", argv=["python", "-"], input="from shop.cart import *\nprint(TOTAL)"
        )
        source = "import { price } from './web/price'\nconst twice: number = price * 2\nconsole.log(twice)"
        typescript = await tool("run_program", argv=["tsx", "-e", source])
        assert [(each["output"], each["changes"]) for each in (python, typescript)] == [
            ("42", []),
            ("14", []),
        ]

        fixed = await work(
            ["ruff", "check", "--fix", "--select=F", "shop"],
            {"shop/cart.py": "modified"},
            lambda: "import os" not in (root / "shop/cart.py").read_text(),
            exit_code=1,
        )
        assert [(each["file"], each["line"]) for each in fixed["problems"]] == [("shop/cart.py", 6)]
        assert "-import os\n" in fixed["diff"]
        formatted = await work(
            ["prettier", "--write", "web/price.ts"],
            {"web/price.ts": "modified"},
            lambda: (root / "web/price.ts").read_text() == "export const price: number = 7;\n",
        )
        assert formatted["changes_count"] == 1
        await work(["npm", "run", "build"], {"dist/price.js": "added"}, (root / "dist/other.js").is_file)

        def is_moved():
            return (root / "store/deep/notes.txt").read_text() == "notes" and not (root / "shop").exists()

        for argv in (["mv", "shop", "store"], ["git", "mv", "shop", "store"], ["python", "rename.py"]):
            await work(argv, MOVED, is_moved)
        await work(["rm", "-r", "shop"], {"shop/cart.py": "deleted"}, lambda: not (root / "shop").exists())
        await work(
            ["chmod", "+x", "run.sh"], {"run.sh": "mode"}, lambda: (root / "run.sh").stat().st_mode & 0o100
        )

        write(root, {"run.sh": "an edit that was never committed"})
        await work(
            ["git", "restore", "run.sh"], {"run.sh": "modified"}, lambda: not git(root, "status", "-s")
        )
        git(root, "commit", "-qam", "Edit")
        await work(
            ["git", "revert", "-n", "HEAD"],
            {"run.sh": "modified"},
            lambda: (root / "run.sh").read_text() == FILES["run.sh"],
        )
