#!/bin/sh
# The real test runners: vitest, jest, Django, Go and Rust; mocha and PHPUnit write JUnit reports.
set -eu
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"
folder="$tools/runners"
mkdir -p "$tools/bin"

install_packages() {
    if [ "$(cat "$1/installed" 2>/dev/null)" != "$2" ]; then
        mkdir -p "$1"
        npm install --prefix "$1" --ignore-scripts --no-package-lock --no-audit --no-fund $2
        echo "$2" >"$1/installed"
    fi
}
install_packages "$folder" "vitest@4.1.12 jest@30.5.2 mocha@11.7.5"
# This pair loads plugins in another way.
install_packages "$folder-vitest3" "vitest@3.2.7 vite@6.4.6"
# The oldest that works.
install_packages "$folder-vitest1" "vitest@1.6.1"
# What test scripts call. pnpm is there twice: one to install for all projects, and one for a project to pin.
install_packages "$folder-scripts" "pnpm@10.34.10 pinned-pnpm@npm:pnpm@10.20.0 yarn@1.22.22 cross-env@10.1.0
    dotenv-cli@11.1.0 npm-run-all2@8.0.4 c8@10.1.3 turbo@2.11.14 @playwright/test@1.66.1"

# jest 29 as pnpm lays it out: only its shim lets a test find a hoisted package.
if [ ! -x "$folder-pnpm/node_modules/.bin/jest" ]; then
    mkdir -p "$folder-pnpm"
    echo '{"devDependencies": {"jest": "29.7.0"}}' >"$folder-pnpm/package.json"
    node "$folder-scripts/node_modules/pnpm/bin/pnpm.cjs" install --dir "$folder-pnpm" --ignore-scripts \
        --ignore-workspace --store-dir "$folder-pnpm/store" --package-import-method copy
fi

if ! ls "$folder"/django/lib/*/site-packages/django-5.2.8.dist-info >/dev/null 2>&1; then
    python3 -m venv --clear "$folder/django"
    "$folder/django/bin/python" -m pip install --quiet "django==5.2.8"
fi

# For an environment that uv makes with no network.
[ -d "$folder-wheels" ] || "$folder/django/bin/python" -m pip download --quiet --dest "$folder-wheels" "pytest==8.4.2"

[ -x "$tools/go/bin/go" ] || micromamba create -q -y -p "$tools/go" -c conda-forge go-nocgo=1.26.3
ln -sf ../go/bin/go "$tools/bin/go"

if ! command -v cargo >/dev/null; then
    [ -x "$tools/rust/bin/cargo" ] || micromamba create -q -y -p "$tools/rust" -c conda-forge rust=1.95
    ln -sf ../rust/bin/cargo "$tools/bin/cargo"
fi

if ! command -v phpunit >/dev/null; then
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends phpunit
fi
