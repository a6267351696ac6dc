"""Brings the objects that our own git has made into the repository. Nothing refers to them yet."""

import os
from pathlib import Path

from devtools_mcp.git.writing import create_like_its_folder, make_folders, refuse_links, write_failed
from devtools_mcp.settings.repository import Repository


def store(repository: Repository, source: Path) -> None:
    """`source` is a folder of loose objects, beside which no hook or other project code has run."""
    try:
        for path in source.glob("[0-9a-f][0-9a-f]/*"):
            folder = repository.common_dir / "objects" / path.parent.name
            refuse_links(folder)
            make_folders(folder)
            temporary = folder / f"tmp_obj_{os.urandom(6).hex()}"  # by this name git prunes what a kill left
            create_like_its_folder(temporary, path.read_bytes(), rights=0o444)
            os.replace(temporary, folder / path.name)
    except OSError as error:
        raise write_failed(error) from None
