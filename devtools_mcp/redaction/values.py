"""Judges a value by itself: generated, made up by a person, ordinary, or a stand-in."""

from devtools_mcp.redaction.patterns import compiled, word_set

# For each letter, those that commonly follow it in English words and in identifiers.
_FOLLOWERS = (
    "abcdgilmnprstuvwy baeiloruy cacehiklortu dadeiorsuy eacdefglmnpqrstvwxy faefilortu gaeghilnorsu "
    "haeiortu iabcdefglmnoprstvxz jaeosu kaeis ladeilostuy mabeimopsu nacdefginostuvy obcdfgiklmnoprstuvw "
    "paehiloprstuy qlu racdegikmnorstuvy sacehiklopqstuwy tacehiloprstuy uabcdeilmnprst vaeio waehinors "
    "xceipt ymnopst zaeio"
)
_CONSONANTS = "bcdfghjklmnpqrstvwxz"
_RUNS = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"  # getHTTP2 has the runs get, HTTP and 2
_INTERLEAVED = r"(?:[A-Za-z][0-9]{1,6}[A-Za-z]{0,9}){4}[A-Za-z]"  # people do not switch to digits this often
_ODD_CHANGE = r"[0-9](?=[a-z])|[a-z](?=[A-Z](?![a-z]{2})[A-Za-z0-9])|[0-9](?=[A-Z]{2})|[A-Z](?=[A-Z][a-z])"
_COUNTING = "01234567890 9876543210 abcdefghijklmnopqrstuvwxyz 0123456789abcdef qwertyuiop asdfghjkl"

# The words that people put together when a value is not meant to protect anything.
_STOCK = word_set("""
    abc access admin another api app auth bad bar baz bearer change ci client confirm correct current database
    db default demo dev development django docker dummy empty example expired fake false first foo for guest
    here in incorrect insecure invalid is it jwt key local localhost mariadb me minio mock mongo my mysql new
    nil no none not null old only or other pass passphrase passwd password please postgres postgresql private
    prod production pw pwd rabbitmq random real redis refresh root sample second secret secure session so some
    string strong super test testing tests the this token top true undefined unsafe user username valid value
    very word wrong
""")
_PLACEHOLDER = (
    r"(?i)x{5}|\*{3}|\.\.\.|\u2026|\u2022|^x+$|redacted|placeholder|example|change[-_ ]?(?:me|this)"
    r"|replace[-_ ]|(?:^|[-_ <])(?:your|insert|todo)[-_ ]|^your|[-_ ]here$"
)
_TEMPLATE = (
    r"[$#%]\{[\w{ ]|\{\{|\{%|<%|\$\([a-z]|%\(\w+\)|\{[\w.\[\]'\"()!:]*\}|^<.*>$|^<[a-z]+$|^\[.*\]$|^\{\w"
    r"|^[$%@]\w+%?$|^\$env:|^%[sdrv]\b|^__\w+__$"
)
_REGEX = r"^\\u[0-9a-fA-F]{4}|\\[dwsbDWSx]|\(\?|\[\^|\.[*+]|\[[aA0]-[zZ9]|^\^.*\$$"
_HOMES = ("/home/", "/Users/", "/tmp/", "/var/", "/run/", "/etc/", "/usr/", "/opt/", "/private/", "/nix/")
_LOCATION = (
    r"(?:~|\.{1,2})?(?:/[a-z_.][\w.@-]*)+/?$|(?:~|\.{1,2})/|[A-Za-z]:[\\/]|\\\\\w|[a-z][a-z0-9+.-]*://|arn:"
    r"|[\w./@-]+\.(?:pem|key|json|txt|crt|p12|ya?ml|[cm]?[jt]sx?|py|html|sock|env|toml|md|css|png|svg)$"
)
_MENTIONS_PASSWORD_OR_URL = r"(?i)pass(?:word|wd)[\w.-]*$|^[a-z]+://"
_CONSTANT_OR_DOTTED_NAME = (
    r"[A-Z0-9]+(?:_[A-Z0-9]+)+|\w+(?:\.[A-Za-z_]\w*)+|V[0-9](?:[a-z]+[0-9])?[A-Z][A-Za-z]+"
)
NUMBER = r"[~^<>=v]{0,2}[0-9]+\.[0-9x*]|0x[0-9a-fA-F]{1,40}$|[0-9]{4}-[0-9]{2}-"  # version, address, date
_LABELLED_DIGEST = r"(?i)(?:sha[0-9]{1,3}|md5|h1)[-:=]|data:|AAAA[BC]3Nza"
_READABLE_PIECE = r"[^\W\d]*+|[0-9]{1,8}|[A-Za-z]{0,12}[0-9]{1,3}[A-Za-z]{0,2}"  # logs, 2024, s3, i18n
_ONLY_IN_PASSWORDS = r"[!#%^&*+]"
_ACRONYM = (
    r"PBKDF2|PBEWith|MD5|DES|Hmac|HMAC|SHA[0-9/]{1,7}|(?:AES|RSA)_?(?:128|256|2048)|[Xx]509|25519"
    r"|PKCS|ECDSA|OAuth|TLSv?1"
)
# Technical terms have digits too, and so have the rules of a form: `min:8`.
_TERM = (
    r"(?i)sha-?[0-9]|md5|pbkdf|argon|base(?:32|64)|utf-?[0-9]|aes-?[0-9]|oauth|x509|pkcs|[hre]s(?:256|384|512)"
    r"|int(?:8|16|32|64)|char[0-9(]|[a-z]:[0-9]|[/(\[]|25519|[a-z]_[0-9]$|^[0-9.]+[a-z]+$"
)
_SYMBOL_INSIDE_WORD = r"\w[!@#$%^&*~]+\w"

# A value is judged by this many characters, so that a huge one takes no longer.
_JUDGED_FOR_RANDOMNESS = 160
_JUDGED_FOR_TEMPLATE = 200
_JUDGED_FOR_LOCATION = 300
_LONGEST_STOCK = 80
_MOST_STOCK_DIGITS = 6
_SHORTEST_MADE_UP = 6
_SHORTEST_NOISE = 10


def _common_pairs() -> frozenset[str]:
    pairs: set[str] = set()
    for letter, *followers in map(list, _FOLLOWERS.split()):
        pairs.update(letter + follower for follower in followers)
    return frozenset(pairs)


_COMMON_PAIRS = _common_pairs()


def is_word(letters: str) -> bool:
    """Whether a run of letters could be read aloud: it has a vowel, and at most one pair in four is rare."""
    letters = letters.lower()
    if len(letters) < 3 or not letters.strip(_CONSONANTS):
        return False
    pairs = len(letters) - 1
    rare_pairs = pairs - _count_common_pairs(letters)
    return rare_pairs <= pairs // 4


def _count_common_pairs(lowered: str) -> int:
    count = 0
    for at in range(len(lowered) - 1):
        if lowered[at : at + 2] in _COMMON_PAIRS:
            count += 1
    return count


def is_sequence(value: str) -> bool:
    """Whether it is mostly counting or repetition: `abcdef123456`, `00000000`."""
    lowered = value.lower()
    triples = len(lowered) - 2
    predictable = 0
    for at in range(triples):
        triple = lowered[at : at + 3]
        if triple in _COUNTING or triple[0] == triple[1] == triple[2]:
            predictable += 1
    fewest_distinct = min(len(lowered) // 3 + 1, 6)
    return predictable > triples / 2 or len(set(lowered)) < fewest_distinct


def looks_random(value: str, shortest: int = 12) -> bool:
    """Whether a machine generated it, or a long enough part of it."""
    value = value[:_JUDGED_FOR_RANDOMNESS]
    if len(value) < shortest or " " in value or not value.isascii() or is_sequence(value):
        return False
    is_number_or_time = not value.strip("0123456789.:+-TZ")
    if is_number_or_time:
        return value.isdigit() and len(value) >= 20  # longer than a timestamp or a 64-bit id
    is_hex_or_uuid = not value.lower().strip("0123456789abcdef-")
    if is_hex_or_uuid:
        return True

    runs = compiled(_RUNS).findall(value)
    if not runs:
        return False
    has_digit = any(map(str.isdigit, value))
    if not has_digit and _reads_as_name(value, runs):
        return False
    if compiled(_INTERLEAVED).search(value):
        return True
    return _is_mostly_noise(runs, shortest) or _changes_oddly(value)


def _changes_oddly(value: str) -> bool:
    """Generated letters spell a word now and then, but change case in ways that names do not."""
    if len(value) < 20 or not value.isalnum():
        return False
    without_acronyms = compiled(_ACRONYM).sub("-", value)
    return len(compiled(_ODD_CHANGE).findall(without_acronyms)) >= max(3, len(value) // 8)


def _is_mostly_noise(runs: list[str], shortest: int) -> bool:
    """Noise is what is neither a word nor a year. A long stretch of it may be a smaller share."""
    total = sum(map(len, runs))
    noise = 0
    for run in runs:
        is_year = len(run) == 4 and run.startswith(("19", "20"))
        if not is_year and not is_word(run):
            noise += len(run)
    least_share = 0.4 if noise >= 20 else 0.55
    return noise >= shortest * 0.6 and noise > total * least_share


def _reads_as_name(value: str, runs: list[str]) -> bool:
    """`XMLHttpRqst`, `db_pwd_cfg`: abbreviations, but not the short runs of generated letters."""
    is_one_case = value.islower() or value.isupper()
    if is_one_case and max(map(len, runs)) < 12:
        return True
    letters = sum(map(len, runs))
    pairs = letters - len(runs)
    common_pairs = sum(_count_common_pairs(run.lower()) for run in runs)
    # Random letters change case about every second letter, and fewer than half of their pairs are common.
    return letters >= len(runs) * 2.8 and common_pairs > pairs * 0.62


def is_placeholder(value: str) -> bool:
    """`your-key-here`, `xxxxxxxx`, `${TOKEN}`, `<password>`: it stands for a value and is none."""
    if compiled(_PLACEHOLDER).search(value):
        return True
    template = compiled(_TEMPLATE).search(value[:_JUDGED_FOR_TEMPLATE])
    if template is None:
        return False
    # Generated passwords hold braces and dollar signs by chance.
    judged = template[0] if len(template[0]) >= 6 else value
    return not looks_random(judged, shortest=14)


def is_location(value: str) -> bool:
    """A path, a file name or a URL."""
    if value.startswith(_HOMES):
        return True
    if not compiled(_LOCATION).match(value[:_JUDGED_FOR_LOCATION]):
        return False
    # One in 64 values in base64 starts with a slash.
    return not (value.startswith("/") and looks_random(value))


def is_stock(value: str) -> bool:
    """`postgres`, `test-secret-key`, `password123`: found in source and output for many other reasons."""
    if len(value) > _LONGEST_STOCK or not value.isascii():
        return False
    words = compiled("[a-z]+").findall(value.lower())
    if not all(_is_made_of_stock_words(word) for word in words):
        return False
    digits = sum(map(str.isdigit, value))
    return digits <= _MOST_STOCK_DIGITS


def _is_made_of_stock_words(letters: str) -> bool:
    """As `mysecretpassword` is."""
    ends = {0}  # the positions that a chain of stock words can reach
    for end in range(1, len(letters) + 1):
        if any(letters[start:end] in _STOCK for start in ends):
            ends.add(end)
    return len(letters) in ends


def is_ordinary(value: str) -> bool:
    """Whether masking it everywhere would blank innocent text."""
    if len(value) < 6:
        return True
    if len(set(value)) < 4 and value.isascii():
        return True
    is_short_name = len(value) < 16 and compiled(r"[\w.-]+").fullmatch(value)
    if is_short_name and (is_stock(value) or is_sequence(value)):
        return True
    if value.isdigit():
        return len(value) < 10
    if len(value) > 12 or not value.isascii():
        return False
    letters = value.replace("_", "").replace("-", "")
    is_cased_like_a_word = letters.islower() or letters.isupper() or letters.istitle()
    return letters.isalpha() and is_cased_like_a_word and not looks_random(value, shortest=10)


def is_regex(value: str) -> bool:
    return compiled(_REGEX).search(value) is not None


def looks_chosen(value: str) -> bool:
    """Whether it reads like a password that a person made up, and not like a label or a name."""
    beyond_ascii = sum(1 for character in value if not character.isascii())
    if beyond_ascii > 2 or is_regex(value):  # a translated label, or a rule for passwords
        return False
    has_letter = any(map(str.isalpha, value))
    if not has_letter or compiled(_MENTIONS_PASSWORD_OR_URL).search(value):
        return False
    has_digit = any(map(str.isdigit, value))
    if has_digit:
        return compiled(_CONSTANT_OR_DOTTED_NAME).fullmatch(value) is None
    return compiled(_SYMBOL_INSIDE_WORD).search(value) is not None


def is_generated(value: str) -> bool:
    """Whether it could be a generated secret, for a value that no assignment vouches for."""
    value = value[:_JUDGED_FOR_LOCATION]
    if value.isdigit() or not looks_random(value) or _is_harmless(value):
        return False
    return is_digest(value) or not _is_pieced_together(value)


def is_made_up(value: str) -> bool:
    """Whether it could be a person's password, for a value that no assignment vouches for."""
    if not _SHORTEST_MADE_UP <= len(value) <= _LONGEST_STOCK or " " in value or not looks_chosen(value):
        return False
    return not (_is_harmless(value) or is_stock(value) or is_sequence(value) or compiled(_TERM).search(value))


def is_readable(value: str) -> bool:
    """Whether it is words and short numbers with separators, as a path, a slug or a constant is."""
    if compiled(r"[^\w ./\\:,{}<>|-]").search(value) or is_digest(value):
        return False
    return not is_generated(value) and all(
        map(compiled(_READABLE_PIECE).fullmatch, compiled(r"[\W_]+").split(value))
    )


def is_digest(value: str) -> bool:
    """Hex or a UUID, which is far more often a hash or an id than a secret."""
    return not value.lower().removeprefix("0x").strip("0123456789abcdef-")


def _is_harmless(value: str) -> bool:
    if compiled(NUMBER).match(value) or compiled(_LABELLED_DIGEST).match(value) or "://" in value:
        return True
    return is_placeholder(value) or is_location(value) or is_regex(value)


def _is_pieced_together(value: str) -> bool:
    """Names, hosts and paths are short pieces with separators between them. Base64 mixes its cases."""
    if compiled(_ONLY_IN_PASSWORDS).search(value):
        return "${" in value or compiled("[0-9A-Z].*[0-9A-Z]").search(value) is None
    if value.startswith("/") and "." in value:
        return True
    pieces = compiled(rf"{_ACRONYM}|[^A-Za-z0-9]").split(value)
    noise = sum(len(piece) for piece in pieces if _is_noise(piece))
    return noise < _SHORTEST_NOISE


def _is_noise(piece: str) -> bool:
    if len(piece) >= _SHORTEST_NOISE:
        return looks_random(piece, _SHORTEST_NOISE)
    return compiled(r"[a-z0-9][A-Z](?![a-z]{3})|[A-Z]{2}[a-z]|[0-9][a-z]+[0-9]").search(piece) is not None
