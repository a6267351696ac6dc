"""Whatever package.json holds, each suite that is found has a known runner, and is run exactly once."""

from devtools_mcp.testing.detection import detect, workspaces
from devtools_mcp.testing.runners.javascript import scripts
from devtools_mcp.testing.runners.registry import RUNNERS
from devtools_mcp.testing.runners.runner import Suite
from tests.stress.fuzz.projects import as_files, project_of

QUICK_INPUTS = 80
MEMBER = {"web/package.json": {"scripts": {"test": "jest --ci"}, "jest": {}}, "web/a.test.js": ""}
CHAIN = {
    "pretest": "tsc",
    "test": "npm run unit && yarn e2e",
    "unit": "A='b c' vitest",
    "e2e": "playwright test",
}
SEEDS = [
    as_files(files)
    for files in (
        {"package.json": {"scripts": CHAIN, "devDependencies": {"vitest": "1"}}, "a.test.js": ""},
        {
            "package.json": {"scripts": {"test": "turbo test"}, "workspaces": {"packages": ["w*", "!a"]}},
            **MEMBER,
        },
        {"package.json": {"scripts": {"test": "cd web; node --test || exit 1"}}, **MEMBER},
        {
            "package.json": {"scripts": {"test": "pnpm -r test"}},
            "pnpm-workspace.yaml": "packages:\n- web",
            **MEMBER,
        },
    )
]
WORDS = [
    *b"' \\\" && | ; [ ] [z-a] ** ! { } \\\\ / .. \\u0000 \\ud800 \xff \xef\xbb\xbf".split(b" "),
    *(b" npm run test ", b"echo ", b" " * 300, b"[" * 600, b"\n"),
]


def check(data):
    with project_of(data, SEEDS) as root:
        found = detect(root)
        suites = workspaces.group(root, [Suite(f"{path} {runner}", runner, path) for path, runner in found])
        manifest = scripts.own_manifest(root)
    own = [suite for suite in suites if suite.has_own_tests]
    members = [member for suite in suites for member in suite.members]
    assert sorted((each.directory, each.runner) for each in own + members) == sorted(found)
    assert all(runner in RUNNERS for _, runner in found)

    runner = scripts.find_runner(manifest, names=["test"]).runner
    assert bool(runner) == (scripts.count_runners(manifest, "test") > 0)
    assert scripts.names_a_runner(manifest) or not runner
