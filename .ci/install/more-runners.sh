#!/bin/sh
# mocha 12, Playwright with Debian's Chromium, bun, and pytest's plugins for coverage and snapshots.
set -eu
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"
mkdir -p "$tools/bin"

install_packages() {
    if [ "$(cat "$1/installed" 2>/dev/null)" != "$2" ]; then
        mkdir -p "$1"
        npm install --prefix "$1" --ignore-scripts --no-package-lock --no-audit --no-fund $2
        echo "$2" >"$1/installed"
    fi
}
install_packages "$tools/runners-mocha" "mocha@12.0.3"
install_packages "$tools/runners-playwright" "@playwright/test@1.66.1"
install_packages "$tools/runners-old" "mocha@8.4.0 @playwright/test@1.40.1"
install_packages "$tools/runners-bun" "bun@1.5.0"

if ! command -v chromium >/dev/null; then
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends chromium
fi

plugins="pytest==9.2.0 pytest-cov==7.1.0 syrupy==8.0.1"
if [ "$(cat "$tools/pytest-plugins/installed" 2>/dev/null)" != "$plugins" ]; then
    python3 -m venv --clear "$tools/pytest-plugins"
    "$tools/pytest-plugins/bin/python" -m pip install --quiet $plugins
    echo "$plugins" >"$tools/pytest-plugins/installed"
fi
