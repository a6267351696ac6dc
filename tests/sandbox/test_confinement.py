from types import SimpleNamespace

import pytest

from devtools_mcp.sandbox.confinement import policy_for
from devtools_mcp.settings.project import load_project
from devtools_mcp.settings.schema import Grants

NAMES = ["LANG", "HTTPS_PROXY", "LOGIN", "SSH_AUTH_SOCK", "AWS_PROFILE", "LANGFUSE_SECRET_KEY", "PYTHONPATH"]


@pytest.mark.parametrize(
    ("grants", "passed"),
    [({}, ["LANG"]), ({"network": True}, ["LANG", "HTTPS_PROXY"]), ({"env": ["LOGIN"]}, ["LANG", "LOGIN"])],
)
def test_only_allow_listed_and_granted_variables_are_passed_on(root, monkeypatch, grants, passed):
    for name in NAMES:
        monkeypatch.setenv(name, "decoy")
    env = policy_for(load_project(root), Grants(**grants), may_keep=False).env
    seen = [name for name in NAMES if name in env]
    assert seen == passed


@pytest.mark.parametrize(("platform", "has_homebrew"), [("darwin", True), ("linux", False)])
def test_homebrew_comes_before_the_system_on_a_mac(root, monkeypatch, platform, has_homebrew):
    monkeypatch.setattr("devtools_mcp.sandbox.confinement.sys", SimpleNamespace(platform=platform))
    path = policy_for(load_project(root), Grants(), may_keep=False).env["PATH"]
    before_the_system = path.partition("/usr/bin")[0]
    assert ("/opt/homebrew/bin" in before_the_system) is has_homebrew
