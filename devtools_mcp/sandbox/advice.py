"""The narrowest change that would give this machine a stronger sandbox."""

import os
import sys
from pathlib import Path

_WINDOWS = (
    "Windows has no sandbox for project code. For the full one, run the project and this server in WSL2 "
    "(`wsl --install`). To run project code unconfined, a person can set DEVTOOLS_SANDBOX=off for the "
    'server, or put sandbox = "off" in their own config.toml.'
)
_WSL1 = "WSL1 has neither namespaces nor Landlock. In Windows, a person can run `wsl --set-version {} 2`."
_APPARMOR = (
    "AppArmor restricts user namespaces here, as on stock Ubuntu 24.04. A person can allow them for "
    "bubblewrap alone: `sudo apt install bubblewrap apparmor-profiles && sudo install -m 644 "
    "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`."
)
_APPARMOR_READY = (
    "AppArmor allows user namespaces for bubblewrap alone. A person can run `sudo apt install bubblewrap`."
)
_CONTAINER = (
    "This container refuses user namespaces. Landlock needs none: only Linux 6.2 or later on the host, and "
    "Docker 23 or later. For the full sandbox, at the cost of the container's own confinement, a person can "
    "start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined` (`runArgs` in devcontainer.json)."
)
_SYSCTL = "User namespaces are switched off. A person can run `sudo sysctl {}`."


def advice(platform: str = sys.platform, top: Path = Path("/")) -> str | None:
    """None where nothing is known to stand in the way. Reads files under `top`, and runs nothing."""
    if platform == "win32":
        return _WINDOWS
    if platform != "linux":
        return None

    def read(path: str) -> str:
        try:
            return (top / path).read_text(errors="replace").strip()
        except OSError:
            return ""

    if read("proc/sys/kernel/osrelease").endswith("-Microsoft"):
        return _WSL1.format(os.environ.get("WSL_DISTRO_NAME", "DISTRIBUTION"))
    in_container = (top / ".dockerenv").exists() or (top / "run/.containerenv").exists()
    has_seccomp_filter = "Seccomp:\t2" in read("proc/self/status")
    has_masked_proc = " /proc/kcore " in read("proc/self/mounts")
    if in_container and (has_seccomp_filter or has_masked_proc):
        return _CONTAINER
    if read("proc/sys/user/max_user_namespaces") == "0":
        return _SYSCTL.format("user.max_user_namespaces=15000")
    if read("proc/sys/kernel/unprivileged_userns_clone") == "0":
        return _SYSCTL.format("kernel.unprivileged_userns_clone=1")
    if read("proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
        if not (top / "etc/apparmor.d/bwrap-userns-restrict").exists():
            return _APPARMOR
        return None if (top / "usr/bin/bwrap").exists() else _APPARMOR_READY
    return None
