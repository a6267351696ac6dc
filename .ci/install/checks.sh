#!/bin/sh
# The real ESLint, TypeScript and Pyright, whose output run_check reads; Prettier and tsx for run_program.
set -eu
folder="$(cd "$(dirname "$0")/../.." && pwd)/.tools/checks"
packages="eslint@9.39.1 typescript@5.9.3 pyright@1.1.407 prettier@3.6.2 tsx@4.20.6"

if [ "$(cat "$folder/installed" 2>/dev/null)" != "$packages" ]; then
    mkdir -p "$folder"
    npm install --prefix "$folder" --ignore-scripts --no-package-lock --no-audit --no-fund $packages
    echo "$packages" >"$folder/installed"
fi

# Biome and flake8, for the checks that init proposes.
if [ ! -x "$folder-biome/node_modules/.bin/biome" ]; then
    mkdir -p "$folder-biome"
    npm install --prefix "$folder-biome" --ignore-scripts --no-package-lock --no-audit --no-fund @biomejs/biome@2.6.12
fi
if [ ! -x "$folder-flake8/bin/flake8" ]; then
    python3 -m venv --clear "$folder-flake8"
    "$folder-flake8/bin/python" -m pip install --quiet "flake8==7.5.0"
fi

# A git that can keep refs in a reftable.
[ -x "$folder-git/bin/git" ] || micromamba create -q -y -p "$folder-git" -c conda-forge git=2.56.0
