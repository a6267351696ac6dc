"""The repository that a release is made from. No committed file names one."""

import re
from dataclasses import dataclass

_ADDRESS = re.compile(r"(https://github\.com/([A-Za-z0-9_-]+)/[\w.-]+?)(?:\.git)?/?", re.ASCII)


@dataclass(frozen=True)
class Repository:
    url: str
    owner: str


def parse_repository(address: str) -> Repository:
    found = _ADDRESS.fullmatch(address.strip())
    if not found:
        raise SystemExit("--repository takes an address of the form https://github.com/OWNER/NAME.")
    return Repository(url=found[1], owner=found[2])
