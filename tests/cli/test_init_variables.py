"""`init` proposes the plain variables that an app needs in the sandbox, and never a secret."""

import pytest

from devtools_mcp.cli.init import services
from devtools_mcp.cli.init.variables import MAX_VARIABLES, propose_variables
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.settings.project import load_project
from tests.sandbox.setups import linux_only
from tests.support import CHECKOUT, cli, fake_secret, write

SECRET = fake_secret("example")
LOADER = {"requirements.txt": "python-dotenv"}
WORKFLOW = """
env: {FORCE_COLOR: 1}
jobs:
  test:
    services:
      postgres: {image: postgres, env: {POSTGRES_PASSWORD: ci}}
    steps:
      - run: pytest
        env:
          JWT_KEY: very-not-secret
          DATABASE__HOSTNAME: postgres
          DATABASE__PASSWORD: ${{ secrets.DB }}
      - run: deploy
        env: {DB_USER: live}
"""


@pytest.fixture
def propose(root, monkeypatch):
    monkeypatch.setattr(services, "_obstacle", lambda root, table: "")  # no server need be installed

    def propose(files, loaded=(), hide=()):
        found = services.propose_services(write(root, LOADER | files), [])
        return propose_variables(root, found, list(loaded), list(hide))

    return propose


@linux_only
def test_the_variables_lead_to_the_service(propose):
    example = (
        f"JWT_KEY={SECRET}\nDATABASE__PORT=5455\nURL=postgresql+asyncpg://a:{SECRET}@db/x\nMONGO_DB_PORT=1"
    )
    found = propose({".github/workflows/ci.yml": WORKFLOW, ".env.example": example})
    assert found.tests == {
        "DATABASE__HOSTNAME": "127.0.0.1",
        "DATABASE__PASSWORD": "ci",
        "JWT_KEY": "very-not-secret",
    }
    assert found.programs == found.tests | {
        "DATABASE__PORT": "5432",
        "URL": "postgresql+asyncpg://postgres:ci@127.0.0.1:5432/postgres",
        "MONGO_DB_PORT": "1",
    }


@linux_only
def test_without_ci_the_tests_get_what_leads_to_the_service_unless_their_own_file_sets_it(propose):
    files = {
        "compose.yaml": "services: {cache: {image: redis}}",
        ".env.example": "REDIS_HOST=cache\nREDIS_PORT=1\nDEBUG=1",
        ".env.test": "REDIS_PORT=6379",
    }
    assert propose(files, loaded=[".env.test"]).tests == {"REDIS_HOST": "127.0.0.1"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_plain_values_are_copied(propose, encoding):
    plain = ['A="a b" # why', 'export B=["x", "y"]', "C=file:dev.db", "SECRET_KEY=change-me", "EMPTY= # none"]
    plain.append("METRICS__ENABLED=true")  # not needed to start
    others = [f"D={SECRET}", "API_KEY=hunter2", "E=https://a:b@host", "F=${A}", "PATH=/bin", "G=production"]
    found = propose({".env.example": "\r\n".join(plain + others).encode(encoding)})
    assert found.programs == {"A": "a b", "B": '["x", "y"]', "C": "file:dev.db", "SECRET_KEY": "change-me"}
    assert (found.tests, found.left_out) == ({}, ["D", "API_KEY", "E", "F", "PATH", "G"])


def test_an_example_that_nothing_loads_is_left(propose):
    assert propose({"requirements.txt": "django", ".env.example": "A=1"}).programs == {}


def test_a_long_example_is_cut_and_the_rest_is_named(propose):
    found = propose({".env.example": "".join(f"A{number}=1\n" for number in range(MAX_VARIABLES + 1))})
    assert (len(found.programs), found.left_out) == (MAX_VARIABLES, [f"A{MAX_VARIABLES}"])


@linux_only
def test_an_example_that_is_hidden_or_a_link_is_not_read(root, propose):
    assert propose({".env.sample": "A=1"}, hide=[".env.sample"]).programs == {}
    (root / ".env.example").symlink_to(".env")
    assert propose({".env": "B=real"}).programs == {"A": "1"}


@pytest.mark.full
def test_a_new_file_gets_them_and_an_old_one_gets_advice(root):
    words = ("init", "--yes", "--editor", "claude-code", "--source", str(CHECKOUT))
    cli(write(root, LOADER | {".env.example": "LOG_LEVEL=info"}), *words)
    assert load_project(root).settings.programs.env == {"LOG_LEVEL": "info"}
    assert "# [tests.env]" in (root / "devtools.toml").read_text()
    assert '[programs.env]\n    LOG_LEVEL = "info"' in cli(write(root, {"devtools.toml": ""}), *words).stdout


@pytest.mark.parametrize("table", ["", "[tests.suites.a]", "[services.db]\nkind = 'redis'"])
def test_a_misplaced_env_is_told_where_it_belongs(root, table):
    with pytest.raises(DevtoolsError, match=r"under \[tests\].*under \[programs\].*under \[grants\]"):
        load_project(write(root, {"devtools.toml": f"{table}\nenv = {{ A = '1' }}"}))
