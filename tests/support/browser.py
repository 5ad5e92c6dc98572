"""A real, headless Chromium that can reach nothing but loopback."""

import os
import shutil
import socket
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--enable-unsafe-swiftshader",  # WebGL without a GPU
]
HOSTILE = "<img src=x onerror=alert(1)> **$x$** {{7*7}} & 丘"


def find_chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Chromium on PATH")
    return path


@contextmanager
def open_page(url, width=800, height=600):
    """Yields the page, and a growing list of every address that it asks for."""
    path = find_chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(120_000)
        addresses = []
        page.context.on("request", lambda request: addresses.append(request.url))
        page.on("websocket", lambda connection: addresses.append(connection.url))
        page.goto(url)
        yield page, addresses
        browser.close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
