"""Judges a name: does a variable, field, header or option by this name hold a secret?"""

from functools import lru_cache

from devtools_mcp.redaction.patterns import compiled, word_set
from devtools_mcp.redaction.values import looks_random

# People choose passwords and secrets, so those may read like words. The other kinds are generated.
CHOSEN_KINDS = ("password", "secret")

_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "passwort")
_PASSWORD_WORDS = word_set("""
    bindpw dbpass dbpw dbpwd keypass masterauth pass pgpass psk pw pwd requirepass rootpw smtppass sshpass
    storepass userpwd
""")
_CREDENTIAL_WORDS = word_set("auth authorization credential credentials creds passwords secrets")
# Words that may follow the one that decides: SECRET_KEY_BASE, client-key-data, API_TOKEN_PROD.
_SUFFIXES = word_set("""
    admin b backup base bytes confirmation data dev encoded hex live local new old plain previous primary
    prod production raw ro rw secondary stage staging stdin str string test v val value
""")
# Words that make a key a credential.
KEY_KINDS = tuple(word_set("""
    access account admin aes api app application auth cipher client consumer crypt decryption deploy developer
    encryption fernet functions hmac jwt licence license master priv private role sdk secret security service
    shared signing subscription webhook write
"""))  # fmt: skip
# Words that make a key or a token a mere identifier.
_PUBLIC = word_set("""
    cache continuation cursor dedup foreign gpg idempotency lock next object page pagination partition primary
    pub public publishable routing row site sort
""")
# Words that say that a value identifies or describes something, and so protects nothing.
_IDENTIFIERS = word_set("""
    address algorithm alphabet arn build cert certificate chars charset checksum commit digest etag exp
    fingerprint guid hash hashed hexdigest id identifier ids integrity kid md nonce pattern pub public ref
    regex rev revision sha ssh thumbprint trace uid uri url username uuid version
""")
_HINTS = {"password": "password", "passwd": "password", "secret": "secret", "token": "token", "apikey": "key"}


def words_of(name: str) -> list[str]:
    """`dbPassword`, `DB_PASSWORD` and `db-password` all give `db` and `password`."""
    words = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)
    return [word.lower() for word in words]


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str | None:
    """What a name says that it holds: `password`, `secret`, `token`, `key`, `credential`, or nothing."""
    if _is_noise(name):
        return None
    words = words_of(name)
    if words[-3:] == ["to", "secure", "string"]:  # PowerShell
        return "password"
    while len(words) > 1 and words[-1] in _SUFFIXES:
        words.pop()
    if not words:
        return None
    last = words[-1]
    has_prefix = len(words) > 1
    if last.endswith(_PASSWORD_ENDINGS) or last in _PASSWORD_WORDS:
        return "password"
    if last.endswith("secret") or words[-2:] == ["secret", "key"] or last == "secretkey":
        return "secret"
    if _PUBLIC.intersection(words[-2:]) or words[-3:] == ["public", "key", "token"]:
        return None
    if last.endswith("token") or last in ("jwt", "bearer") or (last == "pat" and has_prefix):
        return "token"
    if last.endswith(("key", "keys")):
        is_variable = name.isupper() and has_prefix  # STRIPE_KEY, whatever the provider
        return "key" if is_variable or names_a_credential_key(name) else None
    if last in _CREDENTIAL_WORDS:
        return "credential"
    if last == "salt" and has_prefix and name.isupper():
        return "key"
    return None


def names_a_credential_key(name: str) -> bool:
    """`API_KEY` does. `S3_KEY` and `STRIPE_KEY` leave it open."""
    stem, key, _ = "".join(words_of(name)).rpartition("key")
    return bool(key) and stem.endswith(KEY_KINDS)


@lru_cache(maxsize=4096)
def hint_in(name: str) -> str | None:
    """The kind that a name merely suggests: `maps_key`, `PASSWORD_FOR_ADMIN`, `API_KEY_OPENAI`."""
    words = words_of(name)
    if _is_noise(name) or not words:
        return None
    if _PUBLIC.intersection(words) or _IDENTIFIERS.intersection(words):
        return None
    if words[-1] in ("name", "names", "file", "path", "type", "prefix"):
        return None
    for word in words:
        if kind := _HINTS.get(word.removesuffix("s")):
            return kind
    return "key" if "key" in words or "keys" in words else None


def names_an_identifier(text: str) -> bool:
    """`request_id`, `sha256(`, `public key`: what follows may look generated, but is no secret."""
    return not _IDENTIFIERS.isdisjoint(words_of(text))


def _is_noise(name: str) -> bool:
    """Generated text spells `pw` and `key` now and then."""
    return name.isalnum() and not name.isalpha() and looks_random(name, shortest=20)
