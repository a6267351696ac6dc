"""A registry on loopback that speaks both PyPI's and npm's protocol, and the packages to put in it."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

# A build backend, so that no test needs a real one. It runs the project's build_hook.py, if there is one.
BACKEND = """
import os, runpy, tomllib, zipfile

def _build(folder, files):
    if os.path.exists("build_hook.py"):
        runpy.run_path("build_hook.py")
    project = tomllib.load(open("pyproject.toml", "rb"))["project"]
    name, version = project["name"], project.get("version", "3.1")
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\\n" for each in project.get("dependencies", []))
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{needs}"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(f"{folder}/{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return os.path.basename(wheel.filename)

def build_wheel(folder, config_settings=None, metadata_directory=None):
    return _build(folder, {name: open(f"src/{name}").read() for name in os.listdir("src")})

def build_editable(folder, config_settings=None, metadata_directory=None):
    return _build(folder, {os.path.basename(os.getcwd()) + ".pth": os.path.abspath("src")})
"""
BUILD_SYSTEM = '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n'


class Registry(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, token=""):
        super().__init__(("127.0.0.1", 0), Handler)
        self.token = token
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}
        self.requests = []
        self.on_request = lambda path: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that is killed leaves in the middle."""

    def publish(self, name, version, needs=(), days_old=100, scripts=None, files=None):
        """For Python and for Node.js. Either way the package gives its version, and has a program."""
        self.publish_wheel(name, version, needs, days_old, files)
        self.publish_node(name, version, needs, days_old, scripts, files)

    def publish_wheel(self, name, version, needs=(), days_old=100, files=None):
        info = f"{name}-{version}.dist-info"
        requires = "".join(f"Requires-Dist: {each}\n" for each in needs)
        files = {
            f"{name}/__init__.py": f"version = '{version}'\ndef main():\n    print(version)\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
            **(files or {}),
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
        self._list(name, f"{name}-{version}-py3-none-any.whl", data.getvalue(), days_old)

    def publish_source(self, name, version, files, needs=()):
        project = f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {json.dumps(needs)}\n'
        requires = "".join(f"Requires-Dist: {each}\n" for each in needs)
        files = {
            "pyproject.toml": project + BUILD_SYSTEM,
            "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n{requires}",
            f"src/{name}.py": f"version = '{version}'\n",
            **files,
        }
        self._list(name, f"{name}-{version}.tar.gz", _tar(f"{name}-{version}", files), 100)

    def publish_node(self, name, version, needs=(), days_old=100, scripts=None, files=None):
        manifest = {"name": name, "version": version, "bin": {name: "cli.js"}, "scripts": scripts or {}}
        manifest["dependencies"] = dict.fromkeys(needs, "*")
        files = {
            "package.json": json.dumps(manifest),
            "index.js": f"exports.version = '{version}'",
            "cli.js": f"#!/usr/bin/env node\nconsole.log('{version}')",
            **(files or {}),
        }
        data = _tar("package", files)
        path = f"/npm/{name}/-/{name}-{version}.tgz"
        self.pages[path] = data
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        listing = self.pages.setdefault(f"/npm/{name}", {"name": name, "versions": {}, "time": {}})
        listing["versions"][version] = {
            **manifest,
            "dist": {"tarball": self.url + path, "integrity": integrity},
        }
        listing["time"][version] = _stamp(days_old)
        listing["dist-tags"] = {"latest": version}

    def _list(self, name, filename, data, days_old):
        path = f"/files/{filename}"
        self.pages[path] = data
        listing = {"meta": {"api-version": "1.1"}, "name": name, "files": []}
        self.pages.setdefault(f"/simple/{name}/", listing)["files"].append(
            {
                "filename": filename,
                "url": self.url + path,
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
                "upload-time": _stamp(days_old),
            }
        )


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server, unquote(self.path)
        registry.requests.append(path)
        registry.on_request(path)
        basic = base64.b64encode(f"user:{registry.token}".encode()).decode()
        logins = (f"Bearer {registry.token}", f"Basic {basic}")
        page = registry.pages.get(path)
        if registry.token and self.headers["Authorization"] not in logins:
            self.send_error(401)
        elif page is None:
            self.send_error(404)
        else:
            body = page if isinstance(page, bytes) else json.dumps(page).encode()
            is_index = path.startswith("/simple/")
            self.send_response(200)
            self.send_header("Content-Type", f"application/{'vnd.pypi.simple.v1+' if is_index else ''}json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        """Quiet."""


def _stamp(days_old):
    return (datetime.now(UTC) - timedelta(days=days_old, minutes=1)).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def _tar(top, files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{top}/{path}")
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()
