import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from devtools_mcp.redaction import Redactor, Secret, holds_mask
from devtools_mcp.redaction.shapes import _SHAPES
from tests.redaction.labelled import HEX, PRIVATE, Maker, pem

make = Maker(11)
TOKEN, OTHER = make(40), make(40)
CHOSEN = "hunter2" + "-Winter!"


def test_nested_data_is_copied_with_keys_and_values_masked():
    redactor = Redactor([Secret("S", TOKEN), Secret("S", OTHER)])
    data = {
        "rows": [[1, None, TOKEN], (True, 2.5)],
        TOKEN: 1,
        OTHER: 2,
        3: {"password": CHOSEN, "user": "ann"},
    }
    assert redactor.redact_data(data) == {
        "rows": [[1, None, "[REDACTED:S]"], (True, 2.5)],
        "[REDACTED:S]": 1,
        "[REDACTED:S-2]": 2,
        3: {"password": "[REDACTED:password]", "user": "ann"},
    }
    assert data["rows"][0][2] == TOKEN


def test_secrets_survive_json():
    first = Redactor([Secret("S", TOKEN)])
    assert Redactor(json.loads(json.dumps(first.secrets))).secrets == first.secrets


def test_holds_mask():
    assert holds_mask("a [REDACTED:DB_PASSWORD] b")
    assert not holds_mask("REDACTED [REDACTED] [REDACTED:")


def test_threads_share_a_fresh_redactor():
    redactor = Redactor([Secret("S", TOKEN)])
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(redactor.redact, [TOKEN[at : at + 9] for at in range(30)] * 5)) == {
            "[REDACTED:S]"
        }


def test_importing_loads_only_the_standard_library_and_compiles_no_rule():
    code = (
        "import sys; before = set(sys.modules)\n"
        "from devtools_mcp.redaction import Redactor, patterns\n"
        "Redactor().redact('3 tests ran')\n"
        "print({name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names,"
        " patterns.compiled.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'devtools_mcp'} 0"


def test_every_prefix_in_the_table_is_found():
    bodies = [make(size) for size in (35, 36, 43, 64, 120)] + [make(size, HEX) for size in (32, 40, 48, 64)]
    bodies += [make(size, "BCDFGHJKLMNPQRSTVWXZ23456") for size in (16, 27, 58)]
    bodies += [f"7{make(30)}", f"{make(22)}.{make(43)}", f"{make(24, HEX)}-{make(34, HEX)}"]
    bodies += [f"{make(64, HEX)}-{make(16)}", f"{make(20)}.{make(30)}.{make(43)}", "BQUklWQVRF" + make(80)]
    for kind, prefixes, _ in _SHAPES:
        for prefix in prefixes.split():
            assert f"a [REDACTED:{kind}] b" in {
                Redactor().redact(f"a {prefix}{body} b") for body in bodies
            }, prefix


@pytest.mark.parametrize(
    ("frame", "value", "kind"),
    [
        ("line\\n{}", "gh" + "p_" + make(36), "github-token"),
        ("a%3D{}", "gh" + "p_" + make(36), "github-token"),
        ("got {} back", make(3) + "8Q" + "~" + make(34), "azure-secret"),
        ("got {} back", make(14) + ".atlas" + "v1." + make(67), "terraform-token"),
        ("pg://app:{}@db/x and ann@shop.test", CHOSEN, "password"),
        ("['pg://app:{}@db','ann@shop.test']", CHOSEN, "password"),
        ("pg://ann@corp:{}@db/x", CHOSEN, "password"),
        ("pg://app:{}@[::1]/x", "a/b" + make(9), "password"),
        ("pg://app:{}@db/x", "123456" + make(9), "password"),
        ("pg://app:{}@db/x", make(5) + "#?" + make(5), "password"),
        ("pg://app:{}@db/x", "sunshine", "password"),
        ("host=db password={} port=1", "sunshine", "password"),
        ("host=db password='{}' port=1", CHOSEN, "password"),
        ("DB_PASSWORD={}\r\n", "sunshine", "password"),
        ("DB_PASSWORD={}", make(300), "password"),
        ("\u0130\U0001f600 PASSWORD: {} # note", CHOSEN, "password"),
        ("redis-cli -h db -a {} ping", CHOSEN, "password"),
        ("sshpass -p '{}' ssh db", CHOSEN, "password"),
        ("https://maps.test/api?key={}&q=1", make(30), "key"),
        ('get(url, auth=("ci", "{}"))', CHOSEN, "password"),
        ('API_KEY = (\n    "{}"\n)', make(30), "key"),
        ('const key = process.env.API_KEY || "{}";', make(30), "key"),
        ('{{"name": "DB_PASSWORD", "value": "{}"}}', CHOSEN, "password"),
        ("<Map apiKey={{'{}'}} />", make(30), "key"),
        ("TOKEN ?= {}", make(30), "token"),
        ("GITHUB_PAT={}", make(30), "token"),
        ("DB_PW={}", CHOSEN, "password"),
        ("AWS4-HMAC-SHA256 SignedHeaders=host, Signature={}", make(64, HEX), "signature"),
        ("Private-Lines: 1\n{}\n", make(64), "private-key"),
        (pem(PRIVATE, "{}").replace("\n", ""), make(300), "private-key"),
    ],
)
def test_only_the_secret_is_replaced(frame, value, kind):
    assert Redactor().redact(frame.format(value)) == frame.format(f"[REDACTED:{kind}]")


@pytest.mark.parametrize(
    "line",
    [
        "        SECRET_KEY=base.SECRET_KEY_INSECURE_PREFIX + suffix,",
        "readonly DEPTH_PASS: 0x0B96;\nreadonly OTHER: 1;",
        "def sign(self, private_key: ed25519.Ed25519PrivateKey, data):",
        "proxy_passwd = unquote(proxy_passwd)",
        "secret: process.env.S3_SECRET!,",
        "existingSecret: postgres-auth-v2",
        "the password sha256 digest",
        "password: form1Value",
        "password: 2024-12-25T10:00:00Z",
        "a library identified by 'name'.",
        'to get dates, pass `dtype="datetime64[ns]"`',
        'var i="Unknown token ",l=(0,y.default)(u,6),D=l[0],p=l[1],b=l[2];"P"',
        "if(t.auth){e.auth=t.auth}if(t.ca){e.ca=t.ca}if(c.x9(t))",
        "postgres://postgres:postgres@localhost/test",
    ],
)
def test_source_that_resembles_a_credential_stays(line):
    assert Redactor().redact(line) == line


def test_what_one_redactor_remembers_is_bounded_and_its_own():
    value = "plum-" + "Orchard-71"
    unaware, aware = Redactor(), Redactor([Secret("NAME", value)])
    assert [each.redact(value) for each in (unaware, aware, aware)] == [value, *["[REDACTED:NAME]"] * 2]
    for number in range(5000):
        aware.redact(f"word {number}")
    assert len(aware._cache) < 5000
