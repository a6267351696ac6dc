"""What a MySQL URL says about TLS, in the spelling of any of the usual drivers."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from devtools_mcp.databases.connection import refuse_unknown_tls_options, system_certificates, tls_failed
from devtools_mcp.databases.url import DatabaseUrl

if TYPE_CHECKING:
    import ssl

_MODE_KEYS = ("ssl-mode", "ssl_mode", "sslmode", "sslaccept", "tls", "ssl")
_AUTHORITY_KEYS = ("sslrootcert", "ssl_ca", "ssl-ca", "sslca", "sslcert", "serversslcert")
_CERTIFICATE_KEYS = ("ssl_cert", "ssl-cert")
_KEY_KEYS = ("ssl_key", "ssl-key")
_SWITCHES = (
    "usessl",
    "requiressl",
    "ssl_disabled",
    "ssl_verify_cert",
    "ssl_verify_identity",
    "ssl_check_hostname",
)
_KNOWN = {*_MODE_KEYS, *_AUTHORITY_KEYS, *_CERTIFICATE_KEYS, *_KEY_KEYS, *_SWITCHES}
# Any other value, such as `true`, `strict` or `verify_identity`, asks for every check.
_MODES = {
    **dict.fromkeys(("disabled", "disable", "none", "false", "0"), "disable"),
    **dict.fromkeys(("preferred", "prefer"), "prefer"),
    **dict.fromkeys(("required", "require", "skip_verify", "accept_invalid_certs", "trust"), "require"),
    **dict.fromkeys(("verify_ca", "verifyca"), "verify-ca"),
}


@dataclass(frozen=True)
class Tls:
    mode: str  # as libpq names them: disable, prefer, require, verify-ca or verify-full
    authority: str = ""  # paths of files
    certificate: str = ""
    key: str = ""


def tls_of(url: DatabaseUrl) -> Tls:
    refuse_unknown_tls_options(url, _KNOWN)
    options = url.options
    authority = _first(options, _AUTHORITY_KEYS)
    certificate = _first(options, _CERTIFICATE_KEYS)
    mode = _stated_mode(options)
    if not mode:
        has_checks = any(
            key in options for key in ("ssl_verify_cert", "ssl_verify_identity", "ssl_check_hostname")
        )
        mode = "verify-full" if authority or certificate or has_checks else "prefer"
    if mode == "require" and authority:
        mode = "verify-full"
    if mode.startswith("verify"):
        mode = _without_waived_checks(mode, options)
    if url.host.startswith("/") and mode != "disable":  # a socket needs none
        mode = "prefer"
    if mode.startswith("verify") and authority in ("", "system"):
        authority = system_certificates() or ""
    return Tls(mode, authority, certificate, _first(options, _KEY_KEYS))


def tls_options(url: DatabaseUrl) -> dict[str, Any]:
    """PyMySQL's arguments. Without any, it uses TLS where the server offers it."""
    tls = tls_of(url)
    if tls.mode == "disable":
        return {"ssl_disabled": True}
    if tls.mode == "prefer":
        return {}
    try:
        return {"ssl": _context(tls)}
    except OSError as error:
        raise tls_failed(url, f"a certificate's file cannot be used ({error})") from None


def _stated_mode(options: dict[str, str]) -> str:
    if _says(options, "ssl_disabled", True):
        return "disable"
    if written := _first(options, _MODE_KEYS).lower().replace("-", "_"):
        if re.search(r'rejectunauthorized"?\s*:\s*false', written):  # Node's mysql2 takes JSON
            return "require"
        return _MODES.get(written, "verify-full")
    # The older switches of MySQL's JDBC driver.
    if _says(options, "usessl", False):
        return "disable"
    if _says(options, "verifyservercertificate", True):
        return "verify-ca"
    if _says(options, "requiressl", True):
        return "require"
    return ""


def _without_waived_checks(mode: str, options: dict[str, str]) -> str:
    if _says(options, "ssl_verify_cert", False) or _says(options, "trustservercertificate", True):
        return "require"
    waives_name = _says(options, "ssl_check_hostname", False) or _says(options, "ssl_verify_identity", False)
    if waives_name or _says(options, "disablesslhostnameverification", True):
        return "verify-ca"
    return mode


def _context(tls: Tls) -> "ssl.SSLContext":
    import ssl

    context = ssl.create_default_context(cafile=tls.authority or None)
    context.check_hostname = tls.mode == "verify-full"
    if tls.mode == "require":
        context.verify_mode = ssl.CERT_NONE
    if tls.certificate:
        context.load_cert_chain(tls.certificate, tls.key or None)
    return context


def _says(options: dict[str, str], key: str, value: bool) -> bool:
    return options.get(key, "").lower() in (("true", "1", "yes") if value else ("false", "0", "no"))


def _first(options: dict[str, str], keys: tuple[str, ...]) -> str:
    return next((options[key] for key in keys if key in options), "")
