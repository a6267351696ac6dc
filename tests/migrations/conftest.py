import subprocess

import pytest

from devtools_mcp.databases.private_servers import program
from tests.migrations.node_projects import make_node_site, node_site  # noqa: F401
from tests.migrations.projects import any_site, make_site, site  # noqa: F401
from tests.migrations.python_projects import make_python_site, python_site  # noqa: F401


@pytest.fixture(scope="session")
def installed_clusters(tmp_path_factory):
    return tmp_path_factory.mktemp("clusters")


@pytest.fixture(autouse=True)
def install_each_server_once(installed_clusters, monkeypatch):
    """initdb and mariadb-install-db are most of a rehearsal's time, and always make the same files."""
    install = program.run

    def install_or_copy(home, argv, read):
        cluster, kept = home.cluster, installed_clusters / argv[0].replace("/", "_")
        if not kept.exists():
            install(home, argv, read)
            subprocess.run(["cp", "-Rp", cluster, kept], check=True)
        else:
            subprocess.run(["cp", "-Rp", kept, cluster], check=True)

    monkeypatch.setattr(program, "run", install_or_copy)
