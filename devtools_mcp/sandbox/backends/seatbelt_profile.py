"""The Seatbelt profile: everything is denied but what stands here. A later rule overrules an earlier one.

No path is ever part of the text. Each is a parameter, so no file name can become a rule.
"""

import sys

from devtools_mcp.sandbox.backends import path_rules
from devtools_mcp.toolchains import macos

assert sys.platform != "win32"

_HOMEBREW = (
    *macos.HOMEBREW_LIBRARIES,
    *("bin", "sbin", "include", "libexec", "etc/openssl@3", "etc/ca-certificates", "etc/gitconfig"),
)
SYSTEM = (
    # Not all of /usr: on Intel, /usr/local is Homebrew's, with its databases' files.
    *("/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share"),
    *("/bin", "/sbin", "/etc", "/nix/store", "/private/var/select", "/private/var/db/timezone"),
    # Not all of /System: the users' own files lie under /System/Volumes/Data.
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/private/var/db/dyld"),
    *("/Library/Apple", "/Library/Developer/CommandLineTools", "/Library/Frameworks", "/Library/Java"),
    *("/Library/Python", "/Library/Preferences/com.apple.dt.Xcode.plist"),
    *(f"{prefix}/{name}" for prefix in macos.HOMEBREW_PREFIXES for name in _HOMEBREW),
)

BASE = r"""(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
; The default does not cover these. With pidinfo, another process's environment can be read.
(deny process-info*)
(allow process-info* (target same-sandbox))
(deny process-info-pidinfo)
(allow process-info-pidinfo (target same-sandbox))
; Nor these: F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file that is open only for reading.
(deny system-fcntl (fcntl-command 80 110))
(allow file-read-metadata)
(allow file-read*
  (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/autofs_nowait"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/dtracehelper")
  (subpath "/dev/fd"))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name-prefix "net.routetable.") (sysctl-name-prefix "kern.sysv.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.version" "kern.usrstack64"
    "kern.secure_kernel" "kern.iossupportversion" "kern.ipc.somaxconn" "sysctl.proc_cputype"
    "sysctl.proc_translated" "vm.loadavg"))
; The other way to a process's environment. Either one is enough, so both are shut.
(deny sysctl-read (sysctl-name-regex #"procargs"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow ipc-posix-sem ipc-posix-shm ipc-sysv-shm ipc-sysv-sem)
; Users and groups, and the system's proxy settings, without which uv panics. Nothing that starts a program.
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.SystemConfiguration.configd"))
; Only the terminals that it made itself carry this extension.
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))
"""

_LOOPBACK = """(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""

_NETWORK = """(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.networkd")
  (global-name "com.apple.dnssd.service") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.ocspd"))
"""


def build(
    allowed: path_rules.PathRules, ports: list[int], network: bool, loopback: bool
) -> tuple[str, dict[str, str]]:
    """The profile and its parameters."""
    names: dict[str, str] = {}

    def parameter(path: str) -> str:
        name = names.setdefault(path, f"P{len(names)}")
        return f'(param "{name}")'

    reading = "file-read* file-map-executable"
    rules = [f"(allow {reading} (subpath {parameter(path)}))" for path in allowed.read]
    rules.append(f"(deny {reading} (subpath {parameter(allowed.project)}))")
    rules += [f"(allow {reading} (subpath {parameter(path)}))" for path in allowed.installed]
    rules += [f"(deny {reading} (subpath {parameter(path)}))" for path in allowed.withheld]
    # The way to `installed` leads through the project.
    rules.append(f"(allow file-read-metadata (subpath {parameter(allowed.project)}))")
    for path in map(parameter, allowed.write):
        rules += [
            f"(allow {reading} file-write* (subpath {path}))",
            f"(deny file-write-unlink (literal {path}))",  # we read it later: it must not become a link
            f"(allow network-bind network-inbound (local unix-socket (subpath {path})))",
            f"(allow network-outbound (remote unix-socket (subpath {path})))",
        ]
    rules += [f"(allow file-read-data (literal {parameter(path)}))" for path in allowed.listed]
    # By `remote`: an outbound rule on `local` would admit every address.
    rules += [f'(allow network-outbound (remote ip "localhost:{port:d}"))' for port in ports]
    text = BASE + "\n".join(rules) + "\n"
    if network:
        text += _NETWORK
    elif loopback:
        text += _LOOPBACK
    return text, {name: path for path, name in names.items()}
