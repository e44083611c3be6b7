"""Debian's Chromium, and a small site on loopback for it and for the fetcher to visit."""

import os
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

from tests.stack import listens, wait_for

# Without "Headless", which marks a visitor as a bot.
AGENT = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/141.0.0.0 Safari/537.36"
)
MARKUP = "<img src=x onerror=alert(1)> wrangler"
SLOW_SAVES = """{
    const send = fetch;
    window.fetch = async (url, options) => {
        const saves = options?.method && url !== "/api/try";
        if (saves) await new Promise((resolve) => setTimeout(resolve, 400));
        return send(url, options);
    };
}"""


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


@contextmanager
def console_tab(browser, **options):
    """A tab in which every save takes 400 ms longer. It fails if a native dialog opens."""
    with tab(browser, **options) as page:
        dialogs = []
        page.on("dialog", lambda dialog: dialogs.append(dialog.message) or dialog.dismiss())
        page.add_init_script(SLOW_SAVES)
        yield page
        assert not dialogs


def url_of(stack, role="console"):
    wait_for(lambda: listens(stack.ports[role]))
    return f"http://127.0.0.1:{stack.ports[role]}"


def start_console_stack(stack, served, **environment):
    """Start every role, with the models that `served` has built, and wait until they listen."""
    shutil.copytree(served.path / "models", stack.path / "models", copy_function=os.link)
    stack.start("up", **environment)
    for role in ("console", "collector", "model_server"):
        url_of(stack, role)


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
