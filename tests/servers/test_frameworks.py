"""The real uvicorn, Django, Express and Vite, through a real client."""

import subprocess

import pytest

from tests.sandbox.setups import on
from tests.servers.apps import BACKENDS, free_port, is_open
from tests.support import CHECKOUT, add_environment, connect, missing, processes_with, write

TOOLS = (CHECKOUT / ".tools" / "servers").resolve()

STARLETTE = """
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

def fail(request):
    raise ValueError("planted")

app = Starlette(routes=[Route("/", lambda request: PlainTextResponse("first")), Route("/fail", fail)])
"""
DJANGO_URLS = """
from django.http import HttpResponse
from django.urls import path

def fail(request):
    raise ValueError("planted")

urlpatterns = [path("", lambda request: HttpResponse("first")), path("fail", fail)]
"""
MANAGE = """
import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
"""
EXPRESS = """
const app = require("express")()
app.get("/", (request, response) => response.send("first"))
app.get("/fail", () => {
  throw new Error("planted")
})
app.listen(process.argv[2])
"""
# Each: its files, its argv without the port, the file to edit, and a failing path with its cause.
APPS = {
    "uvicorn": (
        {"app.py": STARLETTE},
        ["uvicorn", "app:app", "--reload", "--port"],
        "app.py",
        "/fail",
        "app.py:6",
    ),
    "django": (
        {
            "manage.py": MANAGE,
            "urls.py": DJANGO_URLS,
            "settings.py": "DEBUG = SECRET_KEY = ROOT_URLCONF = 'urls'",
        },
        ["python", "manage.py", "runserver"],
        "urls.py",
        "/fail",
        "urls.py:5",
    ),
    "express": ({"app.js": EXPRESS, "package.json": "{}"}, ["node", "app.js"], "app.js", "/fail", "app.js:4"),
    "vite": (
        {
            "index.html": "<p>first</p>",
            "src/bad.ts": "const a = 1\nconst = 2\n",
            "package.json": '{"scripts": {"dev": "vite"}}',
        },
        ["npm", "run", "dev", "--", "--port"],
        "index.html",
        "/src/bad.ts",
        "src/bad.ts:2",
    ),
}


@pytest.mark.full
@pytest.mark.anyio
@pytest.mark.parametrize("name", APPS)
@on(*BACKENDS)
async def test_it_starts_answers_shows_an_edit_reports_a_500_and_stops(backend, root, name):
    if not (TOOLS / "installed").exists():
        missing("uvicorn, Django, Express and Vite")
    files, argv, edited, failing, place = APPS[name]
    write(root, files)
    if "package.json" in files:
        subprocess.run(["cp", "-a", TOOLS / "node_modules", root], check=True)
    else:
        add_environment(root, source=TOOLS / "python")
    port = free_port()

    async with connect(root) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            while result.structured_content.get("code") == "server_starting":  # on a busy machine
                result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content[0].text
            return result.structured_content

        started = await call("start_server", argv=[*argv, str(port)])
        while started["status"] == "working" and started["progress"] and not started["ports"]:
            started = await call("get_job", job_id=started["job_id"])
        assert started["ports"][:1] == [port], started
        assert "first" in (await call("send_request", path="/"))["body"]
        write(root, {edited: files[edited].replace("first", "second")})
        after_edit = await call("send_request", path="/")
        assert "second" in after_edit["body"] and after_edit["restarted"]

        failed = await call("send_request", path=failing)
        assert failed["status_code"] == 500 and not failed["restarted"]
        assert [f"{each['file']}:{each['line']}" for each in failed["problems"]] == [place], failed["log"]
        assert (await call("cancel_job", job_id=started["job_id"]))["status"] == "cancelled"
        assert not is_open(port) and not processes_with(f"{argv[-1]} {port}")
