"""A project's secrets: in the system keyring, else in the environment."""

import contextlib
import re
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.folders import config_folder, project_key
from devtools_mcp.settings.launch import command_line
from devtools_mcp.settings.repository import main_checkout
from devtools_mcp.storage import check_version, private_folder, read_json, write_json

INDEX_VERSION = 1
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,199}")


def variable_for(name: str) -> str:
    """The environment variable that stands in for a secret where there is no keyring."""
    return re.sub(r"\W", "_", name).upper()


def index_path(root: Path) -> Path:
    """Keyrings cannot list their entries, so the names (never the values) are kept here."""
    return config_folder() / "secrets" / f"{project_key(main_checkout(root))}.json"


def secret_names(root: Path) -> list[str]:
    try:
        path = index_path(root)
        index = read_json(path) or {}
        check_version(index.get("version", INDEX_VERSION), INDEX_VERSION, path)
        return [str(name) for name in index.get("names", [])]
    except (OSError, ValueError, TypeError):
        return []


def find_secret(root: Path, name: str) -> str | None:
    # Only stored names reach the keyring: asking it is slow and can open a dialog.
    if name in secret_names(root):
        import keyring

        with contextlib.suppress(Exception):  # not only KeyringError: D-Bus and Windows raise their own
            if value := keyring.get_password(_service(root), name):
                return value
    return variable(name) or variable(variable_for(name))


def missing_secret(root: Path, name: str) -> DevtoolsError:
    return DevtoolsError(
        "secret_missing",
        f"The secret `{name}` is in neither the keyring nor the server's environment.",
        f"A person can run `{command_line(root, 'secret', 'set', name)}`, "
        f"or on a machine without a keyring set {variable_for(name)} for the server.",
    )


def set_secret(root: Path, name: str, value: str) -> None:
    import keyring

    if not _NAME.fullmatch(name):
        raise DevtoolsError(
            "invalid_arguments", "That is not a name for a secret.", "Use letters, digits, `_`, `.` and `-`."
        )
    names = secret_names(root)
    try:
        keyring.set_password(_service(root), name, value)
        stored = keyring.get_password(_service(root), name)
    except Exception as error:
        raise _no_keyring(name, type(error).__name__) from None
    if stored != value:  # the null backend drops it, and many people set that for pip and Poetry
        raise _no_keyring(name, "it did not keep the value")
    _save_names(root, {*names, name})


def delete_secret(root: Path, name: str) -> None:
    import keyring

    names = secret_names(root)
    if name not in names:
        stored = ", ".join(names) or "none"
        raise DevtoolsError("not_found", f"This project has no secret `{name}`.", f"Stored: {stored}.")
    try:
        if keyring.get_password(_service(root), name) is not None:
            keyring.delete_password(_service(root), name)
    except Exception as error:
        raise _no_keyring(name, type(error).__name__) from None
    _save_names(root, set(names) - {name})


def _service(root: Path) -> str:
    return f"devtools-mcp:{project_key(main_checkout(root))}"


def _save_names(root: Path, names: set[str]) -> None:
    path = index_path(root)
    private_folder(path.parent)
    write_json(path, {"version": INDEX_VERSION, "names": sorted(names)})


def _no_keyring(name: str, why: str) -> DevtoolsError:
    return DevtoolsError(
        "no_keyring",
        f"This machine has no usable keyring ({why}).",
        f"Set {variable_for(name)} in the server's environment instead.",
    )
