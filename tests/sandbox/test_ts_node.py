"""ts-node looks for tsconfig.json above the real path of the file that it is given."""

import json

from devtools_mcp.sandbox.views.ts_node import entry_files
from tests.sandbox.setups import each_view, unix_only
from tests.support import write

pytestmark = unix_only


def install(root, script):
    files = {f"node_modules/orm/{name}.js": name for name in ("cli", "register")}
    write(root, {**files, "package.json": json.dumps({"scripts": {"a": script}}), "tsconfig.json": "{}"})
    (root / "node_modules/.bin").mkdir()
    (root / "node_modules/.bin/orm").symlink_to("../orm/cli.js")


@each_view
def test_the_config_is_above_the_file_that_a_script_names(bench):
    install(bench.root, "A=1 ts-node ./node_modules/.bin/orm migration:run")
    script = """
        folder = os.path.dirname(os.path.realpath("node_modules/.bin/orm"))
        say([read(folder + "/" + path) for path in ("../../tsconfig.json", "cli.js", "register.js")])
    """
    assert bench.run(script).said == ["{}", "cli", "register"]


def test_only_an_installed_entry_file_is_copied(root):
    install(root, "ts-node -r node_modules/orm/register node_modules/orm/cli node_modules/../tsconfig.json")
    assert entry_files([str(root / "node_modules")]) == {str(root / "node_modules/orm/cli.js")}
