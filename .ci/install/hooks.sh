#!/bin/sh
# The real hook managers that commit_changes runs: pre-commit, husky with lint-staged, and lefthook.
set -eu
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"
folder="$tools/hooks"
from_npm="husky@9.1.7 husky4@npm:husky@4.3.8 lint-staged@15.5.2 lefthook@1.13.6 prettier@3.6.2"
from_pypi="pre-commit==4.3.0"

if [ "$(cat "$folder/installed" 2>/dev/null)" != "$from_npm $from_pypi" ]; then
    mkdir -p "$folder"
    npm install --prefix "$folder" --ignore-scripts --no-package-lock --no-audit --no-fund $from_npm
    "$tools/uv/bin/uv" venv --quiet --allow-existing --python "${PYTHON:-python3}" "$folder/python"
    "$tools/uv/bin/uv" pip install --quiet --compile-bytecode --python "$folder/python" $from_pypi
    echo "$from_npm $from_pypi" >"$folder/installed"
fi
