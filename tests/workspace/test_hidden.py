import pytest

from devtools_mcp.workspace import hidden

SECRET = """
example.com.key .env.dist.local
.env .ENV .env.local .env.production .envrc prod.env .env~ .env.bak server.key Server.PEM id_rsa
id_ed25519 id_rsa.bak server.key.old server.key~ .server.key.swp .npmrc .pypirc .netrc .pgpass
.secret_key .webui_secret_key
credentials.json secrets.yaml terraform.tfstate store.p12 service-account.json \uff0eenv .e\u200cnv
"""
ORDINARY = """
.env.example .env.sample .env.template env.py .env.d.ts id_rsa.pub keys.py secrets.py credentials.py
.gitignore .gitattributes .editorconfig environment.yml monkey README.md notes.bak
"""


@pytest.mark.parametrize("name", SECRET.split())
def test_secret_files(name):
    assert hidden.is_secret_file(name)
    assert hidden.reason(f"deep/{name}", False)


@pytest.mark.parametrize("name", ORDINARY.split())
def test_ordinary_files(name):
    assert not hidden.reason(name, False)


def test_folders():
    for path in (".git", "lib/.Git/config", ".aws/config", "a/.ssh"):
        assert hidden.reason(path, True)
    for path in (".github", ".env", "credentials"):  # an environment and a package
        assert not hidden.reason(path, True)
        assert not hidden.reason(f"{path}/module.py", False)


@pytest.mark.parametrize(
    ("patterns", "named", "free"),
    [
        (["customers/**"], ["customers/", "Customers/a/b.csv"], ["customers.py", "a/customers/b", "/"]),
        (["customers"], ["customers", "a/customers/b"], ["customers2"]),
        (["data/"], ["data/", "a/data/x"], ["data"]),
        (["./data\\raw"], ["data/raw/x"], ["a/data/raw"]),
        (["*.CSV", "!public.csv"], ["a/b.csv"], ["a/public.csv"]),
        (["data/**", "!data/readme.md"], ["data/x"], ["data/", "data/readme.md"]),
        (["!data/x", "!data/", "data/**"], ["data/", "data/x"], []),
        (["#notes", "caf\u00e9/"], ["#notes", "CAFE\u0301/x"], ["cafe/x"]),
    ],
)
def test_patterns(patterns, named, free):
    matches = hidden.matcher(patterns)
    assert [path for path in named + free if matches(path)] == named


def test_no_pattern_backtracks():
    matches = hidden.matcher(["*a" * 60 + "*b", "**/a/" * 40 + "b"])
    assert not matches("a" * 250)
    assert not matches("a/" * 100 + "c")
    assert matches("a" * 250 + "b")
    assert matches("a/" * 100 + "b")
