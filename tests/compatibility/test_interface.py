"""The commands and prompts of the first release. Others may be added; none may change or go."""

import re

import pytest

from devtools_mcp.cli.main import main
from devtools_mcp.dispatch.prompts import PROMPTS

COMMANDS = {
    "": "--toolsets --read-only --log-level",
    "init": "--editor --profile --source --yes --dry-run --user-settings --remove --print --json",
    "doctor": "--json",
    "trust": "--yes --revoke --json",
    "test": "-k --suite --failed -x --list --watch --json",
    "check": "--json",
    "migrate": "--database --yes --list --preview --baseline --json",
    "jobs": "--output --cancel --json",
    "secret": "set list delete --json",
    "audit": "-n --tool --json",
    "clean": "--all --json",
    "call": "--json",
}


def test_the_prompts():
    assert {"fix_failing_tests", "review_migration"} <= {prompt.name for prompt in PROMPTS}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    usage = capsys.readouterr().out.partition("\n\n")[0]
    assert {"--root", *COMMANDS[command].split()} <= set(re.findall(r"[\w-]+", usage))
