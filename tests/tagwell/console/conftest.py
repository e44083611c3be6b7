"""A whole running Tagwell for each module of browser tests, and a tab whose saves are slow."""

import pytest
from playwright.sync_api import expect

from tests.browser import Site, console_tab, start_console_stack, url_of
from tests.stack import Stack

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def site():
    with Site() as running:
        yield running


@pytest.fixture(scope="module")
def stack(served, site, tmp_path_factory):
    settings = {"collector": {"sites": [site.url]}, "discovery": {"llm": {"model": None}}}
    # The site takes no POST, so this destination fails once it has an event.
    settings["destinations"] = [{"name": "crm", "streams": ["events.drift"], "webhook": site.url}]
    with Stack(tmp_path_factory.mktemp("up"), **settings) as stack:
        start_console_stack(stack, served)
        stack.url = url_of(stack)
        yield stack


@pytest.fixture
def page(browser):
    with console_tab(browser) as opened:
        yield opened
