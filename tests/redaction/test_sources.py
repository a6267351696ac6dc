import base64
import codecs
import json

import pytest

from devtools_mcp.redaction import Redactor, Secret, secrets_in_environment, secrets_in_file, secrets_in_url
from tests.redaction.labelled import HEX, PRIVATE, Maker, pem

make = Maker(13)
TOKEN, OTHER = make(32), make(32)
CHOSEN = "hunter2" + "-Winter!"


def values(secrets):
    return {secret.value for secret in secrets}


def test_the_environment_gives_secret_names_and_embedded_credentials():
    github = "gh" + "p_" + make(36)
    environ = {
        "STRIPE_KEY": TOKEN,
        "PGPASSWORD": "postgres",
        "DATABASE_URL": f"postgres://app:{CHOSEN}@db/shop",
        "ALERT_WEBHOOK": f"https://chat.test/hooks/{OTHER}",
        "INNOCENT": github,
    }
    assert secrets_in_environment(environ) == [
        Secret("STRIPE_KEY", TOKEN),
        Secret("PGPASSWORD", "postgres"),
        Secret("DATABASE_URL", CHOSEN),
        Secret("ALERT_WEBHOOK", OTHER),
        Secret("INNOCENT", github),
    ]


def test_the_ordinary_environment_gives_nothing():
    environ = {
        "PATH": "/usr/bin:/bin",
        "PWD": "/srv/shop2",
        "OLDPWD": "C:\\shop",
        "SSH_AUTH_SOCK": f"/tmp/ssh-{make(10)}/agent.1",
        "GOOGLE_APPLICATION_CREDENTIALS": "/Users/Ann Lee/keys/shop.json",
        "TLS_KEY": "certs/server.key",
        "SSH_ASKPASS": "ksshaskpass",
        "MAX_TOKEN": "4096",
        "USE_AUTH": "True",
        "EMPTY_SECRET": "",
        "TOKEN_URL": "https://auth.test/oauth2/token",
        "GITHUB_SHA": make(40, HEX),
        "GPG_KEY": make(40, HEX).upper(),
        "TERM_SESSION_ID": make.uuid(),
        "GIT_AUTHOR_NAME": "Ann Lee",
        "HTTP_PROXY": "http://proxy.test:3128/a@b",
        "GIT_CONFIG_KEY_0": "safe.directory",
        "STARSHIP_SESSION_KEY": "",
    }
    assert secrets_in_environment(environ) == []


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgres://app:a%40b%2Fc9@db/x", {"a%40b%2Fc9", "a@b/c9"}),
        ("mysql://app:Xk3@pq77@db:3306/x", {"Xk3", "Xk3@pq77"}),
        ("postgres://ann@corp:otter9@db/x", {"otter9"}),
        ("postgres://app:a/b#c9@db/x", {"a/b#c9"}),
        ("redis://:otter9@[::1]:6379", {"otter9"}),
        ("postgres://db/x?user=app&password=ot%21ter&ssl=1", {"ot%21ter", "ot!ter"}),
        ("host=db password=otter9 user=app", {"otter9"}),
        ("host=db password=ot;ter9 user=app", {"ot;ter9"}),
        (r"host=db password = 'it\'s 9' user=app", {r"it\'s 9", "it's 9"}),
        ("Server=db;User Id=sa;Password=blue otter;Encrypt=1", {"blue otter"}),
        ("DRIVER={x};PWD={a;b9};UID=app", {"a;b9"}),
        ("app:otter9@tcp(db:3306)/x", {"otter9"}),
        ("postgres://app@db:5432/x", set()),
        ("sqlite:///a@b.db", set()),
        ("host=db passfile=/run/pgpass", set()),
    ],
)
def test_urls_and_connection_strings(url, expected):
    assert values(secrets_in_url("DB", url)) == expected


DOTENV = f"""\
FIRST_TOKEN={TOKEN}
# a comment
DEBUG=true
PORT=8000
APP_NAME=shop
HOST=db-1.c9x2.eu-west-1.rds.test
MODEL=gpt-4o-mini-2024-07-18
RELEASE_SHA={make(40, HEX)}
export DB_PASSWORD = "{CHOSEN}"  # the real one
MAIL_PASSWORD='K\u00e4se #1 Brot'
PARTNER={OTHER} # innocent name
# OLD_SECRET=Copper7otter
REFERENCE_SECRET=${{DB_PASSWORD}}
NOTE_SECRET="first line 1
second line 2"
"""
IN_DOTENV = {TOKEN, CHOSEN, "K\u00e4se #1 Brot", OTHER, "Copper7otter", "first line 1\nsecond line 2"}


@pytest.mark.parametrize(
    "data",
    [
        DOTENV.encode(),
        DOTENV.rstrip().encode("utf-8-sig"),
        DOTENV.replace("\n", "\r\n").encode("cp1252"),
        DOTENV.replace("\n", "\r").encode(),
        DOTENV.replace("\n", "\r\n").encode("utf-16"),
        DOTENV.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + DOTENV.encode("utf-16-be"),
    ],
    ids=["clean", "bom", "windows", "cr", "utf-16", "utf-16 without bom", "utf-16-be"],
)
def test_dotenv_however_it_was_saved(data):
    assert values(secrets_in_file(".env", data)) == IN_DOTENV


def test_an_unclosed_quote_does_not_swallow_the_next_setting():
    text = f'A_SECRET="{CHOSEN}\nB={TOKEN}\nC="x"\n'
    assert values(secrets_in_file(".env", text.encode())) == {CHOSEN, TOKEN}


BASIC = base64.b64encode(f"ci:{CHOSEN}".encode()).decode()


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (".npmrc", f"registry=https://r.test/\n//r.test/:_authToken={TOKEN}\n", {TOKEN}),
        (".npmrc", f"_auth={BASIC}\n", {BASIC, CHOSEN}),
        (".netrc", f"machine a.test\n  login ann\n  password {CHOSEN}\n", {CHOSEN}),
        (".pgpass", "# host\ndb:5432:*:app:ot\\:ter9\n", {"ot:ter9"}),
        (".pypirc", f"[pypi]\nusername = __token__\npassword = {TOKEN}\n", {TOKEN}),
        (".my.cnf", f'[client]\nuser=app\npassword="{CHOSEN}"\n', {CHOSEN}),
        (".git-credentials", f"https://ann:{TOKEN}@git.test\n", {TOKEN}),
        (".htpasswd", f"ann:$apr1${TOKEN}\n", {f"$apr1${TOKEN}"}),
        ("config/master.key", f"{TOKEN}\n", {TOKEN}),
        ("a.key", f"{TOKEN}abc=\n", {f"{TOKEN}abc="}),
        ("credentials", f"[default]\nregion=eu-west-1\naws_secret_access_key={TOKEN}\n", {TOKEN}),
        ("secrets.json", json.dumps({"a": [{"password": CHOSEN, "b": TOKEN, "c": "shop"}]}), {CHOSEN, TOKEN}),
        ("secrets.json", f'{{"password": "{CHOSEN}", // broken', {CHOSEN}),
        (".dockercfg", json.dumps({"r.test": {"auth": BASIC}}), {BASIC, CHOSEN}),
        (
            "secrets.yml",
            f"db:\n  password: {CHOSEN}\n  k: |\n    {TOKEN}\nl:\n  - {OTHER}\n",
            {CHOSEN, TOKEN, OTHER},
        ),
        (
            "secrets.toml",
            f'[db]\npassword = """{CHOSEN}"""\nl = ["{TOKEN}", "{OTHER}"]\n',
            {CHOSEN, TOKEN, OTHER},
        ),
        ("cert.pem", pem("CERTIFICATE", make.key_body()), set()),
        ("store.p12", "0\x82\0\0\x01" + TOKEN, set()),
        (".env", "", set()),
        (".env", f'A_SECRET="${{B}}"\nDB_PASSWORD\xa0=\xa0"{CHOSEN}"', {CHOSEN}),
    ],
)
def test_credential_files(name, text, expected):
    assert values(secrets_in_file(name, text.encode())) == expected


@pytest.mark.parametrize(
    "wrap", [str, lambda key: json.dumps({"private_key": key}), lambda key: f'SIGNING_KEY="{key}"']
)
def test_a_line_of_a_key_file_is_masked_without_its_markers(wrap):
    body = make.key_body()
    key = pem(PRIVATE, body)
    redactor = Redactor(secrets_in_file("server.key", wrap(key).encode()))
    assert {redactor.redact(line) for line in body.split()} == {"[REDACTED:private-key]"}
    assert redactor.redact(key.split("\n")[0]) == key.split("\n")[0]


HARMLESS_SETTINGS = """
S3_KEY=uploads/avatars
S3_KEY=uploads/avatars/2024
S3_KEY=exports/daily-report.csv
S3_KEY=user-uploads
S3_KEY=UserUploads
REDIS_KEY=myapp:jobs:v2
QUEUE_KEY=orders-high-priority
STORAGE_KEY=myapp_settings_v2
TRANSLATION_KEY=common.errors.notFound
JIRA_PROJECT_KEY=PLATFORM
SONAR_PROJECT_KEY=acme_web-frontend
FEATURE_FLAG_KEY=new-checkout-flow
SESSION_KEY=connect.sid
HASH_KEY=customerId
TF_STATE_KEY=envs/prod/eu-west-1/terraform
AUTH=oauth2-proxy
SMTP_AUTH=CRAM-MD5
DB_AUTH=scram-sha-256
NEXT_AUTH=credentials-provider
DB_SECRET=prod/db/main
TLS_PRIVATE_KEY=certs/server
CSRF_TOKEN=X-CSRF-Token
PAD_TOKEN=<|endoftext|>
JWT=HS256
USE_CREDENTIALS=same-origin
AWS_CREDENTIALS=instance-profile
BUCKET=myapp-prod-assets-2024
S3_BUCKET=acme-assets-7f3a9c2e1b4d
MODEL=meta-llama/Llama-3.1-8B-Instruct
LLM=Qwen/Qwen2.5-7B-Instruct
EMBEDDER=sentence-transformers/all-MiniLM-L6-v2
TZ=America/Argentina/Buenos_Aires
DB_HOST=mydb.c9akciq32xyz.us-east-1.rds.amazonaws.com
TENANT_ID=3f2504e0-4f89-41d3-9a0c-0305e82c3301
STRIPE_PRICE_ID=price_1MoBy5LkdIwHu7ixZhnattbh
CONTRACT_ADDRESS=0x71C7656EC7ab88b098defB751B7401B5f6d8976F
DATE_FORMAT=YYYY-MM-DDTHH:mm:ssZ
CIPHERS=ECDHE-RSA-AES256-GCM-SHA384
DJANGO_SETTINGS_MODULE=config.settings.production
USER_AGENT=Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36
JAVA_OPTS=-Xmx512m -XX:+UseG1GC -XX:MaxGCPauseMillis=200
ALGO=PBKDF2WithHmacSHA256
LOG_FORMAT=%(asctime)s:%(levelname)s
ADMIN_EMAIL=j.kowalczyk1984@example.org
API_KEY_HEADER=X-Api-Key
PASSWORD_HASHER=argon2id-default
PRIMARY_KEY=customer_id
API_KEY=development
LOCALES=en-US,de-DE,fr-FR,pt-BR
"""


def test_a_harmless_setting_is_not_masked_in_source():
    for setting in HARMLESS_SETTINGS.strip().split("\n"):
        source = f'path = "{setting.partition("=")[2]}/x.png"'
        assert Redactor(secrets_in_file(".env", setting.encode())).redact(source) == source


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("STRIPE_KEY", CHOSEN),
        ("API_KEY", "my-company-shared-value"),
        ("JWT_SECRET", "correct-horse-battery"),
        ("DB_PASSWORD", "a/b/c-horse9"),
        ("BASIC_AUTH", "admin:sunshine"),
        ("S3_KEY", f"{TOKEN[:9]}/{TOKEN[9:]}"),
        ("SESSION_ID", make(32, HEX)),
        ("PARTNER_ID", TOKEN),
    ],
)
def test_a_secret_that_resembles_one_is_still_learnt(name, value):
    assert value in values(secrets_in_file(".env", f"{name}={value}".encode()))
