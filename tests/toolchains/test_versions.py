from pathlib import Path

import pytest

from devtools_mcp.toolchains.versions import newest_first, parse_version


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("go1.22.1", (1, 22, 1)),
        ("5.15.0-1051.2-azure", (5, 15, 0)),
        ("pg_dump (PostgreSQL) 18beta1", (18,)),
        ("pg_dump (PostgreSQL) 16.2 (Ubuntu 16.2-1.pgdg22.04+1)", (16, 2)),
        ("latest", ()),
    ],
)
def test_the_first_version_is_read(text, version):
    assert parse_version(text) == version


def test_other_digits_in_a_path_do_not_decide_its_order():
    folders = [Path(f"/home/u9/toolchain@v0.0.1-go{number}.linux-amd64") for number in ("1.9.2", "1.22.0")]
    assert newest_first(folders) == folders[::-1]
