"""Changes refs that are kept in a reftable. It has a folder to itself, which confined git is given."""

import os
from collections.abc import Mapping

from devtools_mcp.git.checkout import Checkout
from devtools_mcp.git.confined import open_history
from devtools_mcp.git.private_dir import as_variables
from devtools_mcp.git.writing import refuse_links


def run(checkout: Checkout, commands: list[list[str]], env: Mapping[str, str] = {}) -> None:
    repository = checkout.repository
    folders = [folder / "reftable" for folder in dict.fromkeys([repository.common_dir, repository.git_dir])]
    for folder in folders:
        refuse_links(folder)
    with open_history(checkout, write=list(filter(os.path.isdir, folders))) as git:
        # Hooks in the config have names of the repository's choosing, so they are looked up.
        keys = git.run(["config", "--null", "--name-only", "--list"]).records
        hooks = {key.rpartition(".")[0] for key in keys if key.startswith("hook.") and key.count(".") > 1}
        hooks_off = as_variables({f"{hook}.enabled": "false" for hook in hooks})
        for words in commands:
            git.run(words, env={**env, **hooks_off})
