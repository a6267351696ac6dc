"""Writes every file in the repository that is made from the catalog."""

from release import CHECKOUT, as_json, limits, reference
from release import profiles as profiles
from release.listing import listing
from release.manifest import manifest


def files() -> dict[str, str]:
    """Path in the repository -> content."""
    bundle = {"manifest.json": as_json(manifest()), "server.json": as_json(listing())}
    return {**reference.files(), **limits.files(), **profiles.files(), **bundle}


if __name__ == "__main__":
    for name, content in files().items():
        path = CHECKOUT / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8", newline="\n")
