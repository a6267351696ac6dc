"""What can be checked of the Windows path on any system. The contract suite does the rest, on Windows."""

import ast
import os

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox.backends.registry import BACKENDS
from devtools_mcp.sandbox.policy import Command
from devtools_mcp.sandbox.programs import windows_program
from tests.support import CHECKOUT, write

UNIX_ONLY = {"fcntl", "grp", "posix", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty"}


class Windows:
    platform, name = "win32", "nt"


def on_windows(test):
    """The value of a condition on Windows; None if it turns on more than the system."""
    if isinstance(test, ast.BoolOp):
        decisive, values = isinstance(test.op, ast.Or), [on_windows(each) for each in test.values]
        return decisive if decisive in values else None if None in values else not decisive
    if ast.unparse(test).startswith(("sys.platform", "os.name")):
        return bool(eval(ast.unparse(test), {"sys": Windows, "os": Windows}))
    return None


def imports(nodes, found):
    """Collect what these statements may import on Windows. False if they never reach their end there."""
    for node in nodes:
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Return | ast.Raise) or (
            isinstance(node, ast.Assert) and on_windows(node.test) is False
        ):
            return False
        elif isinstance(node, ast.If) and (taken := on_windows(node.test)) is not None:
            if not imports(node.body if taken else node.orelse, found):
                return False
        else:
            for part in ("body", "orelse", "handlers", "finalbody", "cases"):
                imports(getattr(node, part, ()), found)
    return True


def offenders(sources):
    found = {name: [] for name in sources}
    usable = {name for name, source in sources.items() if imports(ast.parse(source).body, found[name])}
    barred = UNIX_ONLY | set(sources) - usable
    return usable, sorted((name, each) for name in usable for each in found[name] if each in barred)


def test_no_unix_only_module_is_imported_on_the_windows_path():
    sources = {
        ".".join(path.relative_to(CHECKOUT).with_suffix("").parts): path.read_text(encoding="utf-8")
        for path in (CHECKOUT / "devtools_mcp").rglob("*.py")
    }
    usable, found = offenders(sources)
    assert found == []
    assert f"devtools_mcp.sandbox.backends.{BACKENDS['off']['win32'].partition(':')[0]}" in usable


def test_that_check_sees_through_functions_and_modules():
    sources = {
        "unix": "import fcntl, sys\nassert sys.platform != 'win32'",
        "late": "def f():\n    with x:\n        import unix",
        "guarded": "def f():\n    if sys.platform == 'win32':\n        return\n    import pwd",
        "plain": "import resource",
    }
    assert offenders(sources)[1] == [("late", "unix"), ("plain", "resource")]


def test_a_program_is_found_on_the_commands_path_and_not_in_its_folder(root):
    write(root, {"tool.exe": "", "bin/tool.cmd": "", "bin/tool": ""})
    path = os.pathsep.join([".", str(root / "bin")])
    assert windows_program(Command(["tool", "a b"]), str(root), path) == str(root / "bin" / "tool.cmd")


@pytest.mark.parametrize("argument", ["a&b", 'a"b', "%PATH%", "a\nb", "a|b"])
def test_an_argument_never_becomes_a_command_through_a_batch_file(root, argument):
    write(root, {"tool.cmd": "", "other.exe": ""})
    with pytest.raises(DevtoolsError, match="batch file"):
        windows_program(Command(["tool", argument]), str(root), str(root))
    assert windows_program(Command(["other", argument]), str(root), str(root))
