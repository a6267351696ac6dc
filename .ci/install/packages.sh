#!/bin/sh
# npm 10, which comes with Node.js 20 and 22. It runs a workspace's `prepare` in spite of --ignore-scripts.
set -eu
folder="$(cd "$(dirname "$0")/../.." && pwd)/.tools/npm10"

if [ ! -x "$folder/node_modules/.bin/npm" ]; then
    mkdir -p "$folder"
    npm install --prefix "$folder" --ignore-scripts --no-package-lock --no-audit --no-fund npm@10.9.2
fi
