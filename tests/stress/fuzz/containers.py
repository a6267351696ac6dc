"""Whatever compose and CI files hold, the services that init proposes make valid settings."""

import tomllib

import tomlkit

from devtools_mcp.cli.init.services import propose_services
from devtools_mcp.settings.schema import Service
from tests.stress.fuzz.projects import as_files, project_of

QUICK_INPUTS = 40
COMPOSE = """services:
  db: &db
    image: "postgres:16"
    ports: ["${PORT:-5433}:5432", {published: 1, target: 2}]
    environment: [POSTGRES_USER=app, "POSTGRES_PASSWORD=${P:-pw}", DATABASE_URL=postgres://db]
  other: *db
"""
GITHUB = """jobs:
  test:
    services:
      db: {image: mysql, env: {MYSQL_DATABASE: app, MYSQL_USER: app}, ports: [3307:3306/tcp]}
"""
GITLAB = 'variables: {POSTGRES_DB: app}\ntest:\n  services: [redis, {name: "a/postgis@sha256:0"}]\n'
SEEDS = [
    as_files({"compose.yaml": COMPOSE}),
    as_files({".github/workflows/ci.yml": GITHUB}),
    as_files({".gitlab-ci.yml": GITLAB, ".env": "CACHE_URL=redis://localhost"}),
    # These once raised another exception.
    as_files({"compose.yaml": 'a: "\\UFFFFFFFF"', ".gitlab-ci.yml": 'a: "\\U00110000"'}),
]
WORDS = [
    *b"[ ] { } , : \" ' # &a *a *db <<: ? ${ 0 99999 \0 \xff \xd9\xa3 \\ud800 \\UFFFFFFFF \\U00110000".split(
        b" "
    ),
    *(b"\n", b"\r", b"\t", b"\n---\n", b"%YAML 1.1\n", b"!!int ", b"!%ff ", b"- ", b"[" * 30),
]


def check(data):
    with project_of(data, SEEDS) as root:
        proposals = propose_services(root, [".env"])
    for proposal in proposals.values():
        written = tomllib.loads(tomlkit.dumps(proposal.table))
        assert written == proposal.table and 0 < Service.model_validate(written).port < 1 << 16
    assert len({each.table["port"] for each in proposals.values()}) == len(proposals)
