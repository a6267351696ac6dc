"""Values whose name is near them, and values near a name that are not its own."""

import string

import pytest

from devtools_mcp.redaction import Redactor
from tests.redaction.labelled import HEX, Maker

# One case a line. <S> is generated, <H> is hex, <W> is made up, and <D> is a key as Django makes them.
SECRETS = r"""
env("SECRET_KEY", default="<S>")
var apiKey string = "<S>"
define( 'DB_PASSWORD', '<S>' );
password: >⏎  <S>
root:<S>@tcp(db:3306)/x
Access key ID,Secret access key⏎ann,<S>
"key = env(\"API_KEY\", default=\"<S>\")\n",
SECRET_KEY = env("SECRET_KEY", default="<D>")
SECRET_KEY = env.str(⏎    "DJANGO_SECRET_KEY",⏎    default="django-insecure-<D>",⏎)
SECRET_KEY = "<D>"
password = config.get("db", "password", fallback="<W>")
password = env("DB_PASSWORD", default="<W>")
source.setPassword("<W>");
user.set_password('<W>')
ENV.fetch("SMTP_PASSWORD") { "<W>" }
- name: API_TOKEN⏎ ⏎  value: <S>
variable "db_password" {⏎  type = string⏎⏎  default = "<W>"⏎}
password: >⏎  <W>
password: >-⏎  <S>⏎  <S>⏎other: 1
password: |⏎⏎  <S>
api_key: # production⏎  <S>
password = <<EOF⏎<S>⏎EOF
$password = <<<EOT⏎<S>⏎EOT;
TOKEN=$(cat <<'EOF'⏎<S>⏎EOF⏎)
let apiKey: &'static str = "<S>";
val password: String by lazy { "<S>" }
fun apiKey(): String = "<S>"
def api_key⏎  "<S>"⏎end
def get_token():⏎    return "<S>"
func apiKey() string { return "<S>" }
public static String getApiKey() {⏎    return "<S>";⏎}
var apiKey: String { "<S>" }
string ApiKey => "<S>";
const getToken = () => "<S>";
let api_key = "<S>" in
API_KEY_OPENAI = "<S>"
API_KEY_2 = "<H>"
API_KEY_MAPS=<H>
stripe_key = "<S>"
key = "<S>"
PASSWORD_FOR_ADMIN: <S>
api_keys:⏎  - <S> # prod⏎  - disabled⏎  # staging⏎  - <S>
secrets:⏎  stripe: <S>⏎  mailgun: <S>
credentials = {⏎  "user": "ann",⏎  "github": "<S>",⏎}
[credentials]⏎prod = <S>
apiVersion: v1⏎data:⏎  db: <S>⏎kind: Secret
ENV API_TOKEN=<S> \⏎    OTHER_TOKEN=<S>
cmd --password \⏎   <S>
cmd --db-password '<W>'
<entry key="password"><S></entry>
<setting name="ApiKey" serializeAs="String">⏎  <value><S></value>⏎</setting>
<data name="ApiKey" xml:space="preserve">⏎  <value><S></value>
<param name="password"><W></param>
<Parameter value="<S>" name="password"/>
<env-entry-name>apiKey</env-entry-name>⏎<env-entry-type>java.lang.String</env-entry-type>⏎<env-entry-value><S></env-entry-value>
<td>Password</td><td><S></td>
<dt>API key</dt>⏎<dd><S></dd>
<key>password</key><string><S></string>
{"Name": "/prod/db/password", "Type": "SecureString", "Value": "<S>"}
aws ssm put-parameter --name /prod/db/password --type SecureString --value <S>
az keyvault secret set --vault-name v --name DbPassword --value "<S>"
dotnet user-secrets set "Stripe:ApiKey" "<S>"
npm config set //r.io/:_authToken <S>
git config --global github.token <S>
heroku config:set SECRET_KEY=<S>
[Environment]::SetEnvironmentVariable("API_KEY", "<S>", "User")
[string]$ApiKey = "<S>"
$secure = "<S>" | ConvertTo-SecureString -AsPlainText
setenv API_KEY <S>
setenv("API_KEY", "<S>", 1);
os.Setenv("API_KEY", "<H>")
constexpr char kApiKey[] = "<S>";
constexpr std::string_view api_key = R"(<S>)";
const wchar_t* password = L"<W>";
char password[32] = {"<S>"};
#define API_KEY \⏎  "<S>"
-define(API_KEY, "<S>").
{api_key, "<S>"}
(defparameter *api-key* "<S>")
(define password "<S>")
api_key = ~s(<S>)
our $API_KEY = q{<S>};
my $token = qq/<S>/;
set password {<S>}
character(len=32) :: api_key = '<S>'
Api_Key : constant String := "<S>";
01 WS-PASSWORD PIC X(20) VALUE '<S>'.
password = lib.mkDefault "<S>";
local password = std.extVar('x') || '<S>';
password: string | *"<S>"
cy.get('#password').type('<W>')
await page.fill('#password', '<W>')
driver.find_element(By.ID, "password").send_keys("<W>")
expect(token).toBe("<S>")
assertEquals("<S>", user.getToken());
self.assertEqual(user.api_key, "<S>")
UPDATE users SET password = crypt('<W>', gen_salt('bf'))
INSERT INTO users (id, name, password) VALUES⏎ (1, 'a', '<S>'),⏎ (2, 'b', '<W>');
COPY public.users (id, api_key, name) FROM stdin;⏎1<TAB><H><TAB>Ann⏎2<TAB><H><TAB>Bob⏎\.
NAME   TOKEN                 AGE⏎ci     <S>   4d
id,token⏎1,<H>⏎2,<H>
API key: <S>
API Key = <S>
api key for staging: <S>
Secret key⏎<S>
## Password⏎⏎```⏎<S>⏎```
token -> <S>
token<TAB><S>
"password" : "<W>"
password := "<W>"
'password' , '<S>'
user:<S>@tcp(db)/x
user:<W>@tcp(db)/x
user:<S>@(db:3306)/x
user:<S>@db:5432/x
user:<S>@db.corp.io
DSN=user:<S>@10.0.0.1/x
:<S>@redis:6379
GOOSE_DBSTRING=root:<H>@tcp(localhost:3306)/x
mysql://root:<S>@tcp(db:3306)/x
new Client({ auth: { username: "a", pass: "<W>" } })
OpenAI(api_key=os.getenv("K") or "<S>")
const { API_KEY = "<S>" } = process.env
password: ${{ secrets.X || '<S>' }}
password: "{{ lookup('env', 'PW') | default('<S>') }}"
password = var.pw != "" ? var.pw : "<S>"
password = "<S>" if prod else "<S>"
TOKEN = "<S>" \⏎   "<S>"
TOKEN = ("<S>"⏎         "<S>")
token = "<S>" +⏎   "<S>"
X-Api-Key: <S>
passwort = "<S>"
DB_PWD: <S>
accessKeySecret: <S>
"""
HARMLESS = r"""
type Secret = Uint8Array | KeyObject;
function sign(password: Uint8Array, secret: Bytes32): void
implementation 'io.jsonwebtoken:jjwt-api:0.12.5'
implementation("com.nimbusds.secret:oauth2-oidc-sdk:11.9.1")
'password' => 'required|string|min:8|confirmed',
{ password: 'min:12', new_password: 'nullable|between:8,64' }
env:⏎  - name: BUILD⏎    value: <S>⏎  - name: API_TOKEN⏎    valueFrom: vault
token = get_token(user_id="<H>")
token_hash = "<H>"
assert sha1(password) == "<H>"
if token:⏎    commit = "<H>"
password = None⏎checksum = "<S>"
def f(token, request="<S>"):
token = 1; x = "<S>"
{"token": null, "etag": "<S>"}
tokens: 12⏎<S>
password: hunter⏎trace: <S>
actions/checkout@<H>
docker.io/library/postgres:16-alpine3.19@sha256:<H>
git@github.com:ann/x.git
see /home/ann/<S>@2x.png
pkg:npm/left-pad2@1.3.0
.show-password #pass1-text { display: none }
["V1Pod", "V1Secret", "V2beta1Thing", "Form2Field"]
authors:⏎  - <S>
connect(host, "db2prod")
connect(self.signal, "on_click2")
login(request, user, "django.contrib.auth2.Backend")
password = getpass("Password2FA:")
secret = os.getenv("S3_SECRET", "us-east-1a")
auth:⏎  clientId: <S>
"""


def filled(case):
    make = Maker(case)
    values = []
    text = case.replace("⏎", "\n").replace("<TAB>", "\t")
    for mark, value in (
        ("<S>", lambda: make(28)),
        ("<H>", lambda: make(40, HEX)),
        ("<W>", make.human),
        ("<D>", lambda: make(50, string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)")),
    ):
        while mark in text:
            values.append(value())
            text = text.replace(mark, values[-1], 1)
    return text, values


def shows(value, text):
    return any(value[at : at + 8] in text for at in range(len(value) - 7))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_value_near_its_name_is_masked(line_end):
    missed = []
    for case in SECRETS.strip().split("\n"):
        text, values = filled(case)
        text = text.replace("\n", line_end)
        shown = Redactor().redact(text)
        if any(shows(value, shown) for value in values):
            missed.append(case)
        assert Redactor().redact(shown) == shown
    assert missed == []


def test_a_value_that_is_not_the_names_stays():
    for case in HARMLESS.strip().split("\n"):
        text, _ = filled(case)
        assert Redactor().redact(text) == text


@pytest.mark.parametrize(
    "frame",
    [
        'env:\n  - value: "<S>"\n    name: API_TOKEN',
        "env:\r\n- value: <W>\r\n  name: DB_PASSWORD",
        '{\n  "value": "<S>",\n  "key": "client_secret"\n}',
    ],
)
def test_a_record_may_give_its_value_before_its_name(frame):
    text, values = filled(frame)
    assert not shows(values[0], Redactor().redact(text))


def test_only_the_value_is_replaced():
    frame = 'SECRET_KEY = env("SECRET_KEY", default="{}")  # see docs'
    assert Redactor().redact(frame.format(Maker(1)(30))) == frame.format("[REDACTED:secret]")


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("id,api_token,commit", "7,{},{}"),
        ("| id | password | commit |\n|---|---|---|", "| 7 | {} | {} |"),
        ("api_keys:", "  - {}"),
        ("secrets:", "  service: {}"),
        ("kind: Secret\ndata:", "  service: {}"),
        ("INSERT INTO users (id, password, revision) VALUES", "(7, '{}', '{}'),"),
        ("COPY users (id, password, revision) FROM stdin;", "7\t{}\t{}"),
    ],
)
def test_a_heading_holds_for_all_its_rows_in_a_stream_too(heading, row):
    make = Maker(2)
    values, commit = [make(32) for _ in range(60)], make(40, HEX)
    lines = [f"{line}\n" for line in [heading, *(row.format(value, commit) for value in values)]]
    shown, stream = Redactor().redact("".join(lines)), Redactor().stream()
    assert not any(shows(value, shown) for value in values)
    assert shown.count(commit) == "".join(lines).count(commit)
    assert "".join(map(stream.feed, lines)) + stream.close() == shown


def test_a_value_with_a_line_end_in_it_keeps_its_lines():
    frame = "INSERT INTO users (id, token) VALUES (1, '{}\n{}');"
    shown = Redactor().redact(frame.format(Maker(3)(20), Maker(4)(20)))
    assert shown == frame.format("[REDACTED:token]", "[REDACTED:token-2]")
