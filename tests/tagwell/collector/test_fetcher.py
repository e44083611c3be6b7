import gzip
import json
import sqlite3
import time
from contextlib import closing, suppress

import pytest

from tests.browser import Site
from tests.stack import Stack, listens, wait_for

pytestmark = pytest.mark.slow


def moved(to):
    return 302, {"Location": to}, ""


def sitemap(kind, *urls):
    entries = "".join(f"<{kind}><loc> {url} </loc></{kind}>" for url in urls)
    return f'<set xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</set>'


@pytest.fixture
def sites():
    with Site() as listed, Site({"/": "Not ours"}) as other:
        yield listed, other
        assert other.requests == []


def start(home, site, runtime=None, **settings):
    settings = {"sites": [site.url], "fetch_pause_seconds": 0, "sitemaps": False} | settings
    stack = Stack(home, runtime, collector=settings)
    stack.start("collector")
    wait_for(lambda: listens(stack.ports["collector"]))
    return stack


def view(stack, *urls):
    stack.send("page-views", *({"url": url, "visitor": "v"} for url in urls))


def in_frontier(stack, condition):
    """Count the fetcher's pages that meet an SQL condition, or give None before it has any."""
    for path in stack.path.glob("fetched/*.db"):
        with closing(sqlite3.connect(path)) as sql, suppress(sqlite3.OperationalError):
            return sql.execute(f"SELECT count(*) FROM pages WHERE {condition}").fetchone()[0]


def published(stack, site):
    async def read(log):
        return [json.loads(x.value) async for x in log.read("pages")]

    return [(x["url"].removeprefix(site.url), x.get("html")) for x in stack.on_log(read)]


def test_only_what_may_be_fetched_is(home, sites, runtime):
    site, other = sites
    site.pages |= {
        "/robots.txt": "User-agent: *\nDisallow: /private\nDisallow: /*.secret$",
        "/moved": moved("/latin"),
        "/latin": (
            200,
            {"Content-Type": "text/html; charset=windows-1252"},
            "Café".encode("cp1252"),
        ),
        "/away": moved(other.url),
        "/sneaky": moved("/private/a"),
        "/loop": moved("/loop"),
        "/huge": "x" * 6_000_000,
        "/report": (200, {"Content-Type": "application/pdf"}, "%PDF"),
        "/from-cms": "Stale",
        "/z": "The end",
    }
    with start(home, site, runtime) as stack:
        stack.send("pages", {"url": f"{site.url}/from-cms", "text": "Fresh"})
        wait_for(lambda: in_frontier(stack, "theirs"))
        paths = "moved?utm_source=x moved moved#/route away sneaky loop huge report from-cms"
        paths += " private/a a.secret"
        # Pages that are viewed together are fetched in the order of their URLs.
        view(stack, other.url, *(f"{site.url}/{x}" for x in [*paths.split(), "z"]))
        wait_for(lambda: ("/z", "The end") in published(stack, site))
        assert sorted(published(stack, site)) == [
            ("/from-cms", None),
            ("/moved", "Café"),
            ("/z", "The end"),
        ]
    asked = [path for path, _ in site.requests]
    assert not {"/private/a", "/a.secret", "/from-cms"} & set(asked)
    assert (asked.count("/robots.txt"), asked.count("/moved")) == (1, 1)


def test_a_page_is_fetched_again_conditionally_and_removed_when_it_is_gone(home, sites):
    site, _ = sites
    with start(home, site, refetch_hours=0) as stack:
        for version, status in (("one", 200), ("one", 304), ("two", 200), (None, 404)):
            site.pages = {"/a": (200, {"ETag": f'"{version}"'}, version)} if version else {}
            site.requests.clear()
            view(stack, f"{site.url}/a")
            wait_for(lambda status=status: ("/a", status) in site.requests)
            wait_for(lambda: not in_frontier(stack, "rank IS NOT NULL"))
        wait_for(lambda: len(published(stack, site)) == 3)
        assert published(stack, site) == [("/a", "one"), ("/a", "two"), ("/a", None)]


def test_sitemaps_backfill_a_site_at_the_pace_that_it_asks_for(home, sites):
    site, other = sites
    site.pages |= {
        "/robots.txt": f"User-agent: *\nCrawl-delay: 0.4\nSitemap: {site.url}/index.xml",
        "/index.xml": sitemap(
            "sitemap",
            f"{other.url}/s.xml",
            f"{site.url}/bad.xml",
            f"{site.url}/down.xml",
            f"{site.url}/s.xml.gz",
        ),
        "/bad.xml": "<html",
        "/s.xml.gz": gzip.compress(
            sitemap("url", other.url, f"{site.url}/a", f"{site.url}/b").encode()
        ),
        "/a": "A",
        "/b": "B",
        "/down.xml": (500, {}, ""),
    }
    with start(home, site, sitemaps=True) as stack:
        wait_for(lambda: site.requests)
        began = time.monotonic()
        wait_for(lambda: len(published(stack, site)) == 2)
        assert time.monotonic() - began > 1
        assert published(stack, site) == [("/a", "A"), ("/b", "B")]


def test_nothing_is_fetched_while_robots_txt_cannot_be_read(home, sites):
    site, _ = sites
    site.pages |= {"/robots.txt": (500, {}, ""), "/a": "A"}
    with start(home, site) as stack:
        view(stack, f"{site.url}/a")
        wait_for(lambda: "was not fetched" in stack.logs())
    assert site.requests == [("/robots.txt", 500)]


def test_a_page_has_its_own_date_and_a_bad_row_does_not_keep_it_from_being_fetched(home, sites):
    site, _ = sites
    site.pages["/a"] = '<head><meta property="article:published_time" content="2019-05-04"></head>A'
    with start(home, site) as stack:
        stack.send("pages", {"url": f"{site.url}/a"})
        view(stack, f"{site.url}/a")
        [fetched] = wait_for(lambda: stack.events("pages")[1:])
    assert fetched["published_at"] == "2019-05-04"
