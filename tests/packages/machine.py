"""The real package managers, with none of this machine's settings."""

import os
import shutil
import sys

from tests.support import CHECKOUT, missing, write

_PROGRAMS = {"uv": "uv/bin/uv", "pnpm": "runners-scripts/node_modules/pnpm/bin/pnpm.cjs"}
_SETTINGS = ("uv_", "pip_", "npm_", "pnpm_", "netrc")


def own_environment(home):
    """The variables to run with. It links the managers into `home`."""
    tools = (CHECKOUT / ".tools").resolve()
    programs = home / "bin"
    programs.mkdir()
    for name, path in _PROGRAMS.items():
        (programs / name).symlink_to(tools / path if (tools / path).exists() else missing(name))
    if not shutil.which("npm"):
        missing("npm")
    # Its base Python has tomllib, which the tests' build backend uses.
    (programs / "python3").symlink_to(os.path.realpath(sys.executable))
    env = {name: value for name, value in os.environ.items() if not _is_setting(name.lower())}
    return env | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}


def _is_setting(name):
    return name.startswith(_SETTINGS) or name.endswith("_proxy")


def use(home, server):
    """Names it in the user's own settings for all four managers."""
    index = server.url.replace("//", f"//user:{server.token}@" if server.token else "//") + "/simple"
    login = f"{server.url.removeprefix('http:')}/npm/:_authToken={server.token}\n" if server.token else ""
    files = {
        ".npmrc": f"registry={server.url}/npm/\naudit=false\nupdate-notifier=false\n{login}",
        ".config/pip/pip.conf": f"[global]\nindex-url = {index}\nextra-index-url =\n",
        ".config/uv/uv.toml": f'[[index]]\nurl = "{index}"\ndefault = true\n',
    }
    write(home, files)
