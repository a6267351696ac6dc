"""Judges a name: does a variable, field, header or option by this name hold a secret?"""

from functools import lru_cache

from devtools_mcp.redaction.patterns import compiled, word_set

# People choose passwords and secrets, so those may read like words. The other kinds are generated.
CHOSEN_KINDS = ("password", "secret")

_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode")
_PASSWORD_WORDS = word_set("dbpass keypass pass pgpass pw pwd requirepass smtppass sshpass storepass")
_CREDENTIAL_WORDS = word_set("auth authorization credential credentials creds passwords secrets")
# Words that may follow the one that decides: SECRET_KEY_BASE, client-key-data, API_TOKEN_PROD.
_SUFFIXES = word_set("""
    admin b backup base bytes confirmation data dev encoded hex live local new old plain previous primary
    prod production raw ro rw secondary stage staging str string test v val value
""")
# Words that make a key a credential.
_KEY_KINDS = tuple(word_set("""
    access account admin api app application auth client consumer crypt deploy encryption fernet functions
    hmac jwt licence license master priv private role secret service shared signing subscription webhook write
"""))  # fmt: skip
# Words that make a key or a token a mere identifier.
_PUBLIC = word_set("""
    cache continuation cursor dedup foreign gpg idempotency lock next object page pagination partition primary
    pub public publishable routing row site sort
""")


def words_of(name: str) -> list[str]:
    """`dbPassword`, `DB_PASSWORD` and `db-password` all give `db` and `password`."""
    words = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)
    return [word.lower() for word in words]


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str | None:
    """What a name says that it holds: `password`, `secret`, `token`, `key`, `credential`, or nothing."""
    words = words_of(name)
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
        stem = "".join(words).removesuffix("s").removesuffix("key")
        is_variable = name.isupper() and has_prefix  # STRIPE_KEY, whatever the provider
        return "key" if stem.endswith(_KEY_KINDS) or is_variable else None
    if last in _CREDENTIAL_WORDS:
        return "credential"
    return None
