"""Debian's Chromium, and a small site on loopback for it and for the fetcher to visit."""

import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

# Without "Headless", which marks a visitor as a bot.
AGENT = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/141.0.0.0 Safari/537.36"
)


@contextmanager
def open_browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@contextmanager
def tab(browser, **options):
    """Fails if a script throws."""
    with browser.new_context(user_agent=AGENT, **options) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


def loaded(page, url=None):
    if url:
        page.goto(url)
    page.wait_for_selector("main:has(section):not(:has([aria-busy]))")


class Site:
    """`pages` maps a path to a body, or to a status, headers and a body."""

    def __init__(self, pages=None):
        self.pages, self.requests = pages or {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                found = site.pages.get(self.path.partition("?")[0], (404, {}, ""))
                status, headers, body = found if isinstance(found, tuple) else (200, {}, found)
                if "ETag" in headers and self.headers["If-None-Match"] == headers["ETag"]:
                    status, body = 304, ""
                site.requests.append((self.path, status))
                self.send_response(status)
                for name, value in ({"Content-Type": "text/html"} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode() if isinstance(body, str) else body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
