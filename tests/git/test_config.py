"""Our reading of git's settings, against git's own."""

import subprocess

import pytest

from devtools_mcp.git.checkout import checkout_of
from devtools_mcp.settings.project import load_project
from tests.support import git, write

NAME = "[user]\nname = Included\n"
OWN = "[user]\nname = Own\n"


@pytest.mark.parametrize(
    "config",
    [
        OWN + "[include]\npath = more\n",
        "[include]\npath = ~/more\n" + OWN,
        OWN + '[includeIf "gitdir:{parent}/"]\npath = more\n',
        OWN + '[includeIf "gitdir:{parent}/other/"]\npath = more\n',
        OWN + '[includeIf "gitdir:project/"]\npath = more\n',
        OWN + '[includeIf "gitdir:project"]\npath = more\n',
        OWN + '[includeIf "gitdir:**/project/.git"]\npath = more\n',
        OWN + '[includeIf "gitdir:PROJECT/"]\npath = more\n',
        OWN + '[includeIf "gitdir/i:PROJECT/"]\npath = more\n',
        OWN + '[includeIf "onbranch:ma*"]\npath = more\n',
        OWN + '[includeIf "onbranch:work/"]\npath = more\n',
        OWN + '[includeIf "hasconfig:remote.*.url:git@example.com:team/**"]\npath = more\n',
        OWN + '[includeIf "hasconfig:remote.*.url:https://example.com/**"]\npath = more\n',
        '\ufeff[USER]\r\n\tName = "Zoë  \\"Z\\"" ; comment\r\n',
        "[user]\nname = Two \\\nLines\n",
    ],
    ids=range(15),
)
def test_the_name_is_the_one_that_git_takes(root, home, config):
    git(root, "init", "-q")
    git(root, "remote", "add", "origin", "git@example.com:team/app.git")
    write(home, {".gitconfig": config.format(parent=root.parent).encode(), "more": NAME})
    theirs = subprocess.check_output(["git", "config", "user.name"], cwd=root, encoding="utf-8").strip()
    assert checkout_of(load_project(root)).config.get("user.name") == theirs


def test_settings_in_the_environment_outrank_the_repositorys(root, monkeypatch):
    git(root, "init", "-q")
    git(root, "config", "commit.gpgSign", "false")
    for name, value in {"COUNT": "1", "KEY_0": "Commit.gpgSign", "VALUE_0": "true"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert git(root, "config", "commit.gpgsign") == "true\n"
    assert checkout_of(load_project(root)).config.is_on("commit.gpgsign")
