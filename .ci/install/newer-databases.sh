#!/bin/sh
# PostgreSQL 18 with and without pgvector, and Oracle's MySQL, beside the servers that Debian has.
set -eu
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"

# They stay off PATH, so that each test chooses which servers this machine seems to have.
install() {
    if [ "$(cat "$1/installed" 2>/dev/null)" != "$2" ]; then
        rm -rf "$1"
        micromamba create -q -y -p "$1" --override-channels -c conda-forge $2
        echo "$2" >"$1/installed"
    fi
}
install "$tools/newer-databases" "postgresql=18.6 pgvector=0.8.1 mysql-server=9.6.0"
install "$tools/bare-postgresql" "postgresql=18.6"
