"""Finds cargo, and the crates that a person has downloaded. rustup itself is never run: it downloads."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.environment import variable
from devtools_mcp.toolchains import installs
from devtools_mcp.toolchains.installs import home_folder, nearest_file, real
from devtools_mcp.toolchains.toolchain import Toolchain, display_path, table_at, text_of, toml_of

_CREDENTIAL = re.compile(r"(?i)token|secret|passw|credential|://[^/\s]*@|^\s*\[env\b|^\s*env\.", re.MULTILINE)
_CHANNEL = re.compile(r"\w[\w.-]{0,80}")


def find_cargo(root: Path, directory: str = "") -> Toolchain:
    found = next(_candidates(installs.project_folders(root, directory)), None)
    if not found:
        raise DevtoolsError("no_toolchain", "cargo was not found.", "A person can install it from rustup.rs.")
    program, origin = found
    prefix = program.parent.parent
    read = [program, *installs.runtime_folders(program)]
    if (prefix / "lib" / "rustlib").is_dir() and prefix != Path.home() / ".local":
        parts = [prefix / name for name in ("bin", "lib", "libexec", "etc")]
        read += [part for part in parts if not part.is_symlink()]
    # Only parts of cargo's home, because credentials.toml lies there too.
    home = home_folder("CARGO_HOME", ".cargo")
    read += [home / "registry", home / "git", *home.glob("bin/cargo-*")]
    notes = []
    for config in (home / "config.toml", home / "config"):
        if _CREDENTIAL.search(text_of(config)):
            notes.append(f"{config} may hold a credential, so cargo ran without it.")
        else:
            read.append(config)
    return Toolchain(
        program=str(program),
        description=f"{display_path(program, root)} (from {origin})",
        read=installs.existing(path for path in read if real(path).stem != "rustup"),
        path=[str(program.parent)],
        env={"CARGO_HOME": str(home)} if (home / "registry").is_dir() or (home / "git").is_dir() else {},
        notes=notes,
    )


def is_cargo_workspace(manifest: str) -> bool:
    """From the text of a Cargo.toml."""
    return "workspace" in toml_of(manifest)


def target_folder(root: Path, directory: str) -> str:
    """Where cargo builds: beside the workspace's manifest."""
    folders = [folder for folder in installs.project_folders(root, directory) if folder.is_relative_to(root)]
    crates = [folder for folder in folders if (folder / "Cargo.toml").is_file()]
    if not crates:
        return ""
    workspaces = [folder for folder in crates if is_cargo_workspace(text_of(folder / "Cargo.toml"))]
    top = workspaces[0] if workspaces else crates[0]
    return display_path(top / "target", root)


def _candidates(folders: list[Path]) -> Iterator[tuple[Path, str]]:
    rustup = home_folder("RUSTUP_HOME", ".rustup")
    installed = sorted(rustup.glob("toolchains/*"))
    channel, origin = _channel(folders, toml_of(text_of(rustup / "settings.toml")))
    # A name from a project file is only ever compared with what is installed.
    named = re.compile(rf"{re.escape(channel)}(?:\.\d+)?(?:-[a-z].*)?")
    chosen = [each for each in installed if channel and named.fullmatch(each.name)]
    if installed and not chosen and origin.startswith("rust-toolchain"):
        raise DevtoolsError(
            "no_toolchain",
            f"{origin} asks for Rust {channel}, which is not installed.",
            f"A person can run `rustup toolchain install {channel}`.",
        )
    programs = installs.programs_in([toolchain / "bin" for toolchain in chosen], "cargo")
    managed = [(program, origin) for program in programs]
    if origin != "rustup":  # asked for by name, so it goes before PATH
        yield from managed
    for program in installs.installed_programs("cargo"):
        if installs.program_in(program.parent, "rustup"):  # this cargo only passes the call on to rustup
            yield from managed
        elif real(program).stem == "cargo" and installs.is_native(program):
            yield real(program), "PATH"
    yield from managed


def _channel(folders: list[Path], settings: dict[str, Any]) -> tuple[str, str]:
    """The toolchain that rustup would choose, and what chose it. `settings` are rustup's own."""
    if named := variable("RUSTUP_TOOLCHAIN"):
        return named, "RUSTUP_TOOLCHAIN"
    overrides = table_at(settings, "overrides")
    for folder in folders:
        if override := overrides.get(str(folder)):
            return str(override), "rustup's override"
        file = nearest_file([folder], "rust-toolchain", "rust-toolchain.toml")
        if file and (channel := _channel_in(file)):
            return channel, file.name
    return str(settings.get("default_toolchain", "")), "rustup"


def _channel_in(file: Path) -> str:
    """A toolchain file is TOML or, in its older form, the bare name."""
    text = text_of(file)
    channel = str(table_at(toml_of(text), "toolchain").get("channel", text.strip()))
    return channel if _CHANNEL.fullmatch(channel) else ""
