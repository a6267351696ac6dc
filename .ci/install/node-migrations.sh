#!/bin/sh
# A project's packages: the real drizzle-kit, Knex and TypeORM, with a driver for each engine.
set -eu
folder="$(cd "$(dirname "$0")/../.." && pwd)/.tools/node-migrations"
drivers="pg@8 mysql2@3"

install_packages() {
    if [ "$(cat "$1/installed" 2>/dev/null)" != "$2" ]; then
        mkdir -p "$1"
        npm install --prefix "$1" --ignore-scripts --legacy-peer-deps --no-package-lock --no-audit --no-fund $2
        echo "$2" >"$1/installed"
    fi
}
install_packages "$folder" "drizzle-kit@0.31.11 drizzle-orm@0.45.4 knex@3.3.0 typeorm@1.1.4 better-sqlite3@12
    tsx@4.23.16 ts-node@10.9.2 typescript@5 $drivers"
# Drizzle 1.0 has a folder for each migration, and another history table.
install_packages "$folder-drizzle1" "drizzle-kit@1.0.0-rc.6 drizzle-orm@1.0.0-rc.6 $drivers"

# Its prebuilt binary is not on npm. Without optimisation it builds in a minute, with Node's own headers.
if [ ! -f "$folder/node_modules/better-sqlite3/build/Release/better_sqlite3.node" ]; then
    headers="$(dirname "$(dirname "$(readlink -f "$(command -v node)")")")"
    CFLAGS=-O0 CXXFLAGS=-O0 npm_config_nodedir="$headers" npm_config_build_from_source=true \
        npm rebuild --prefix "$folder" better-sqlite3
fi
if [ ! -d "$folder-drizzle1/node_modules/better-sqlite3" ]; then
    for package in better-sqlite3 bindings file-uri-to-path; do
        cp -R "$folder/node_modules/$package" "$folder-drizzle1/node_modules/"
    done
fi
