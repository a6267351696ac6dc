#!/bin/sh
# The real uvicorn, Django, Express and Vite for start_server; Redis for [services].
set -eu
folder="$(cd "$(dirname "$0")/../.." && pwd)/.tools/servers"
python_packages="uvicorn==0.58.0 starlette==1.11.2 django==5.2.20 pytest==8.4.2 psycopg[binary]==3.3.11 pymysql==1.2.4"
node_packages="express@5.3.0 vite@8.4.6"

if [ "$(cat "$folder/installed" 2>/dev/null)" != "$python_packages $node_packages" ]; then
    python3 -m venv --clear "$folder/python"
    set -f
    "$folder/python/bin/python" -m pip install --quiet $python_packages
    npm install --prefix "$folder" --ignore-scripts --no-package-lock --no-audit --no-fund $node_packages
    echo "$python_packages $node_packages" >"$folder/installed"
fi

if ! command -v redis-server >/dev/null; then
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends redis-server
fi
