"""Playwright with a real browser, and beside a package's other tests."""

import base64
import json
import socket
import subprocess
import sys

import pytest

from devtools_mcp.jobs import images
from devtools_mcp.jobs.output import OutputWriter
from devtools_mcp.redaction import Redactor
from tests.support import RawServer, require, write
from tests.testing.projects import HEADERS, SAMPLES, TOOLS, counts, install_node_modules, places, run
from tests.testing.test_javascript import project

PNG = b"\x89PNG\r\n\x1a\n"
SERVER = """
    require("http").createServer((_, reply) => {
      reply.setHeader("content-type", "text/html");
      reply.end("<h1>Hello</h1>");
    }).listen(PORT, "127.0.0.1");
"""
CONFIG = """
    module.exports = {
      webServer: { command: "node server.js", url: "http://127.0.0.1:PORT" },
      use: { baseURL: "http://127.0.0.1:PORT", channel: "chromium" },
      reporter: "html",
      timeout: 120000,
    };
"""
PAGE_TESTS = """
    const { test, expect } = require("@playwright/test");
    test("greets", async ({ page }) => {
      await page.goto("/");
      await expect(page.locator("h1")).toHaveText("Hello");
      require("assert").throws(() => require("fs").readFileSync(LOGINS));
    });
    test("parts", async ({ page }) => {
      await page.goto("/");
      expect(await page.textContent("h1")).toBe("Goodbye");
    });
"""


def install_chromium(root):
    """The system's, in the place to which `playwright install` would download its own."""
    if sys.platform != "linux":
        pytest.skip("the browser is Debian's")
    ask = ["node", "-p", "require('playwright-core').chromium.executablePath()"]
    place = subprocess.run(ask, cwd=root, capture_output=True, text=True, check=True).stdout.strip()
    program = root / place  # which is absolute
    write(program.parent, {program.name: f'#!/bin/sh\nexec {require("chromium")} "$@"\n'})
    program.chmod(0o755)
    return next(folder for folder in program.parents if folder.name == "ms-playwright")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@pytest.mark.full
def test_the_browser_and_the_web_server_start_and_a_failure_has_its_screenshot(root, view):
    install_node_modules(write(root, {"package.json": "{}"}), TOOLS.with_name("runners-playwright"))
    browsers, port = install_chromium(root), free_port()
    write(browsers, {"mcp-chrome/Cookies": "decoy"})
    files = {
        "server.js": SERVER.replace("PORT", port),
        "playwright.config.js": CONFIG.replace("PORT", port),
        "e2e/page.spec.js": PAGE_TESTS.replace("LOGINS", json.dumps(str(browsers / "mcp-chrome/Cookies"))),
    }
    result = run(write(root, files))
    assert result["counts"] == counts(passed=1, failed=1) and places(result) == {("e2e/page.spec.js", 9)}
    [cause] = result["failures"]
    assert 'Expected: "Goodbye"\nReceived: "Hello"' in cause["message"] and "screenshots" in result["next"]

    with RawServer(root) as server:
        server.initialize()
        arguments = {"job_id": result["job_id"], "test": cause["tests"][0]}
        answer = server.request("tools/call", {"name": "read_job_output", "arguments": arguments})
    text, image = answer["result"]["content"]
    assert "not redacted" in text["text"]
    assert image["mimeType"] == "image/png" and base64.b64decode(image["data"]).startswith(PNG)


def test_only_a_few_small_images_are_kept(tmp_path):
    writer = OutputWriter(tmp_path, Redactor())
    writer.image("text", b"API_KEY=value")
    writer.image("large", PNG + bytes(images.MAX_IMAGE_BYTES))
    for number in range(images.MAX_IMAGES + 1):
        writer.image(f"t{number}", PNG)
    assert [test for test, _ in images.stored(tmp_path)] == [f"t{n}" for n in range(images.MAX_IMAGES)]


@pytest.mark.full
def test_the_oldest_playwright_with_a_retry_and_a_test_that_is_meant_to_fail(root):
    tests = """it("flaky", () => { expect(it.info().retry).toBe(1); });
        it("known", () => { it.fail(); expect(1).toBe(2); });
        it("mended", () => { it.fail(); });"""
    files = {"package.json": '{"scripts": {"test": "playwright test --retries=1"}}'}
    write(root, {**files, "a.spec.js": HEADERS["playwright"] + tests})
    install_node_modules(root, TOOLS.with_name("runners-old"))
    result = run(root)
    assert result["counts"] == counts(passed=2, failed=1)
    assert result["failures"][0]["tests"] == ["a.spec.js::mended"]
    assert "only on a retry" in " ".join(result["notes"])


@pytest.mark.full
def test_tests_that_the_test_script_leaves_out_are_named_and_run_on_request(root):
    project(root, "node", {"unit/a.test.js": 'it("a", () => {});'})
    scripts = {"test": "node --test unit", "e2e:ui": "playwright test --ui", "test:e2e": "playwright test"}
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        "playwright.config.js": 'module.exports = { testDir: "e2e" };',
        "e2e/b.spec.js": HEADERS["playwright"] + 'it("b", () => { expect(1).toBe(2); });',
    }
    SAMPLES["playwright"].install(write(root, files))
    whole = run(root)
    assert whole["counts"] == counts(passed=1) and 'suite="playwright"' in " ".join(whole["notes"])
    assert run(root, test_path="e2e")["counts"] == counts(failed=1)
    assert run(root, only="failed")["counts"] == counts(failed=1)
