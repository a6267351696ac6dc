"""devtools-mcp secret set|list|delete"""

import sys
from argparse import ArgumentParser, Namespace

from devtools_mcp.cli.output import add_json_option, say, say_json
from devtools_mcp.errors import DevtoolsError

MAX_BYTES = 64 * 1024


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("set", "list", "delete"))
    parser.add_argument("name", nargs="?", help="for set, the value is asked for, or read from a pipe")
    parser.add_argument("value", nargs="*", help="never: other programs can read a command line")
    add_json_option(parser)


def run(options: Namespace) -> int:
    from devtools_mcp.settings import secrets
    from devtools_mcp.settings.root import find_root

    root = find_root(options.root)
    if options.value or "=" in (options.name or ""):
        raise DevtoolsError(
            "invalid_arguments",
            "A secret's value is never taken from the command line, where the shell's history keeps it.",
            "Give only the name; the value is asked for, or read from a pipe.",
        )
    if options.action != "list" and not options.name:
        raise DevtoolsError(
            "invalid_arguments", "No secret was named.", f"Use `secret {options.action} NAME`."
        )
    if options.action == "set":
        secrets.set_secret(root, options.name, _read_value(options.name))
    elif options.action == "delete":
        secrets.delete_secret(root, options.name)
    names = secrets.secret_names(root)
    if options.json:
        say_json({"secrets": names})
    elif options.action == "list":
        say("\n".join(names) or "This project has no secrets in the keyring.")
    elif options.action == "set":
        say(f"Stored {options.name}.")
    else:
        say(f"Deleted {options.name}.")
    return 0


def _read_value(name: str) -> str:
    import getpass

    from devtools_mcp.text import decode

    if sys.stdin.isatty():
        value = getpass.getpass(f"Value of {name}: ")
    else:
        value = decode(sys.stdin.buffer.read(MAX_BYTES + 1)).rstrip("\r\n")
    if not value or len(value.encode()) > MAX_BYTES or "\0" in value:
        message = f"A secret is text of 1 to {MAX_BYTES:,} bytes; nothing was stored."
        raise DevtoolsError("invalid_arguments", message, "Type the value, or pipe it in.")
    return value
