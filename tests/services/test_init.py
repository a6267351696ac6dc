"""init proposes services from compose files and CI workflows."""

import tomllib

import pytest

from devtools_mcp.cli.init import services
from tests.sandbox.setups import linux_only
from tests.support import CHECKOUT, cli, fake_secret, require, write

pytestmark = linux_only

COMPOSE = """
x-login: &login
  POSTGRES_USER: ${DB_USER:-shop}
  POSTGRES_PASSWORD: ${DB_PASSWORD}
services:
  web: {build: ., environment: ["DATABASE_URL=postgres://shop@db/shop"]}
  db:
    image: docker.io/library/postgres:16-alpine
    environment: *login
    ports: ["127.0.0.1:${DB_PORT:-5433}:5432"]
  admin: {image: rediscommander/redis-commander}
"""
WORKFLOW = f"""
on: push
jobs:
  test:
    services:
      mysql:
        image: mysql:8
        env: {{MYSQL_ROOT_PASSWORD: {fake_secret("ci")}, MYSQL_DATABASE: 2024}}
        ports: [3306]
      cache:
        image: redis
        ports: [{{published: 6380, target: 6379}}]
"""
GITLAB = "variables: {MARIADB_USER: app, MARIADB_PASSWORD: app}\ntest:\n  services: [{name: 'mariadb:11'}]\n"
SHOP = {"kind": "postgresql", "port": 5433, "user": "shop", "database": "shop", "url_env": "DATABASE_URL"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"compose.yaml": COMPOSE}, {"db": SHOP}),
        ({"docker-compose.yml": COMPOSE.replace("\n", "\r\n").encode("utf-16")}, {"db": SHOP}),
        (
            {".github/workflows/ci.yml": WORKFLOW},
            {
                "mysql": {"kind": "mysql", "port": 3306, "database": "2024"},
                "redis": {"kind": "redis", "port": 6380},
            },
        ),
        (
            {".gitlab-ci.yml": GITLAB},
            {"mysql": {"kind": "mariadb", "port": 3306, "user": "app", "password": "app"}},
        ),
        ({"compose.prod.yaml": COMPOSE, "compose.yaml": "services: [1, {a: ]", "a-compose.yml": "- 1"}, {}),
    ],
)
def test_proposals(root, files, expected):
    found = services.propose_services(write(root, files), [])
    assert {name: each.table for name, each in found.items()} == expected


@pytest.mark.full
def test_a_new_file_gets_them_in_place_of_a_grant_and_an_old_one_gets_advice(root):
    require("redis-server")
    write(root, {"compose.yaml": "services:\n  cache:\n    image: redis:7\n    ports:\n      - 6380:6379\n"})
    words = ("init", "--yes", "--editor", "claude-code", "--source", str(CHECKOUT))
    said = cli(root, *words).stdout
    written = tomllib.loads((root / "devtools.toml").read_text())
    assert written == {"services": {"redis": {"kind": "redis", "port": 6380}}} and "Not granted" not in said
    write(root, {"devtools.toml": ""})
    assert "[services.redis]" in cli(root, *words).stdout and not (root / "devtools.toml").read_text()
