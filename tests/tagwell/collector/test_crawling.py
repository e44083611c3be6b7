"""robots.txt, sitemaps and decoding, with the fetcher in this process and a site on loopback."""

import asyncio
import codecs
import gzip
import json
import sqlite3
from contextlib import asynccontextmanager, closing

import aiohttp
import pytest

from tagwell.collector import frontier
from tagwell.collector.crawl_policy import ROBOTS_BYTES, FetchSkipped, PoliteClient
from tagwell.collector.fetcher import run_fetcher
from tagwell.collector.settings import CollectorSettings
from tagwell.collector.sitemaps import listed_pages
from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell_core.hashing import digest
from tagwell_streams.log import Output
from tests.browser import Site
from tests.tagwell.collector.test_fetcher import moved

RULES = "User-agent: *\nDisallow: /private\n"


@pytest.fixture
def site():
    with Site({"/a": "A", "/z": "Fetched last"}) as running:
        yield running


@asynccontextmanager
async def client_of(*sites):
    settings = CollectorSettings(sites=tuple(x.url for x in sites), fetch_pause_seconds=0)
    async with aiohttp.ClientSession() as session:
        yield PoliteClient(session, settings)


async def fetched(home, site, *paths, until="/z", prepare=None):
    """View the paths, and return the pages that are published up to `until`, by path."""
    settings = {"collector": {"sites": [site.url], "fetch_pause_seconds": 0}}
    Home.open(home).settings_file.write_text(json.dumps(settings))
    views = [json.dumps({"url": site.url + x, "visitor": "v"}).encode() for x in paths]
    async with open_log(Home.open(home), None) as log, asyncio.timeout(60):
        if prepare:
            (home / "fetched").mkdir()
            prepare(home / "fetched" / f"{digest(await log.name())[:12]}.db")
        await log.append([Output("page-views", None, view) for view in views])
        fetching = asyncio.create_task(run_fetcher(Home.open(home), log))
        pages = {}
        async for message in log.read("pages", follow=True):
            page = json.loads(message.value)
            pages[page["url"].removeprefix(site.url)] = page
            if until in pages:
                break
        fetching.cancel()
        await asyncio.wait([fetching])
    return pages


async def test_a_page_is_decoded_as_a_browser_would(home, site):
    quoted = "Zoë’s “café” charges €3"
    japanese = "東京の決済会社が新しいサービスを発表しました"
    cases = {
        "/bad-byte": ("; charset=utf-8", quoted.encode() + b"\xa9", quoted + "\ufffd"),
        "/latin-1": ("; charset=iso-8859-1", quoted.encode("cp1252"), quoted),
        "/meta": ("", b"<meta charset=latin1>" + quoted.encode("cp1252"), quoted),
        "/header-wins": ("; charset=utf-8", b"<meta charset=latin1>" + quoted.encode(), quoted),
        "/bom-wins": ("; charset=iso-8859-1", codecs.BOM_UTF8 + quoted.encode(), quoted),
        "/no-such-charset": ("; charset=base64", quoted.encode(), quoted),
        "/shift-jis": ("; charset=Shift_JIS", f"①{japanese}".encode("cp932"), f"①{japanese}"),
    }
    for path, (charset, body, _) in cases.items():
        site.pages[path] = 200, {"Content-Type": f"text/html{charset}"}, body

    pages = await fetched(home, site, *cases, "/z")

    texts = {path: pages[path]["html"].rpartition(">")[2] for path in cases}
    assert texts == {path: text for path, (*_, text) in cases.items()}


async def test_a_page_that_is_too_costly_to_parse_is_published_with_no_date(home, site):
    date = '<meta property="article:published_time" content="2019-05-04">'
    attributes = " ".join(f"a{number}=1" for number in range(450_000))
    site.pages |= {"/plain": date, "/costly": f"{date}<p {attributes}>"}

    pages = await fetched(home, site, "/costly", "/plain", "/z")

    assert [pages[x]["published_at"] for x in ("/plain", "/costly")] == ["2019-05-04", None]


async def test_rules_are_matched_against_the_query_in_the_sites_order(home, site):
    site.pages |= {
        "/robots.txt": "User-agent: *\nDisallow: /p?token=\nDisallow: /p?b=",
        "/p": "P",
        "/away": moved("/p?token=3&a=1"),
    }

    pages = await fetched(home, site, "/p?token=2&a=1", "/away", "/p?z=1&utm_id=1&b=2", "/z")

    assert [path for path, _ in site.requests if path.startswith("/p")] == ["/p?z=1&b=2"]
    assert set(pages) == {"/p?b=2&z=1", "/z"}


async def test_a_sitemaps_query_keeps_its_order_too(home, site):
    site.pages |= {
        "/robots.txt": "User-agent: *\nDisallow: /p?token=",
        "/sitemap.xml": f"{site.url}/p?token=2&a=1\n{site.url}/p?z=1&b=2",
        "/p": "P",
    }

    await fetched(home, site, until="/p?b=2&z=1")

    assert [path for path, _ in site.requests if path.startswith("/p")] == ["/p?z=1&b=2"]


async def test_a_frontier_of_format_1_keeps_its_waiting_pages(home, site):
    def write_format_1(path):
        with closing(sqlite3.connect(path)) as sql, sql:
            sql.executescript(frontier.TABLES.replace(",\n    request_url TEXT", ""))
            sql.execute("PRAGMA user_version = 1")
            row = f"{site.url}/waiting", site.host
            sql.execute("INSERT INTO pages VALUES (?, ?, 0, 0, 0, 0, 0, '', '', '', '')", row)

    site.pages["/waiting"] = "Waiting"

    assert set(await fetched(home, site, "/z", prepare=write_format_1)) == {"/waiting", "/z"}


async def test_a_stream_that_was_created_again_is_read_from_its_start(home, site):
    def read_far(path):
        saved = frontier.Frontier(path)
        with closing(saved.sql):
            saved.advance("page-views", {0: 1000})

    assert set(await fetched(home, site, "/z", prepare=read_far)) == {"/z"}


async def test_the_start_of_a_long_robots_txt_is_obeyed_but_no_line_that_was_cut(site):
    last = "Disallow: /"
    comment = "#" * (ROBOTS_BYTES - len(RULES) - len(last) - 1) + "\n"
    site.pages["/robots.txt"] = RULES + comment + last + "b" * ROBOTS_BYTES
    async with client_of(site) as client:
        assert (await client.get(f"{site.url}/a", 100)).body == b"A"
        with pytest.raises(FetchSkipped, match="forbids"):
            await client.get(f"{site.url}/private", 100)


async def test_a_robots_txt_is_followed_to_a_listed_host(site):
    with Site({"/rules.txt": RULES}) as other:
        site.pages["/robots.txt"] = moved(f"{other.url}/rules.txt")
        async with client_of(site, other) as client:
            assert (await client.get(f"{site.url}/a", 100)).body == b"A"
            with pytest.raises(FetchSkipped, match="forbids"):
                await client.get(f"{site.url}/private", 100)


@pytest.mark.parametrize("target", ["{other}/robots.txt", "/robots.txt", "http://["])
async def test_while_robots_txt_cannot_be_followed_only_listed_pages_are_fetched(
    target, home, site, caplog
):
    with Site() as other:
        site.pages |= {
            "/robots.txt": moved(target.format(other=other.url)),
            "/sitemap.xml": f"{site.url}/z",
            "/unsubscribe": "Done",
        }
        pages = await fetched(home, site, "/unsubscribe", "/z")
    assert set(pages) == {"/z"}
    assert "/unsubscribe" not in [path for path, _ in site.requests]
    assert other.requests == []
    assert "List the other host in collector.sites" in caplog.text


ATOM = 'xmlns="http://www.w3.org/2005/Atom"'
SITEMAPS = {
    "rss": """<?xml version="1.0"?><rss version="2.0"><channel>
        <link>SITE/home</link><image><url>SITE/logo</url></image>
        <item><link>SITE/a</link><guid>SITE/?p=1</guid><pubDate>DATE</pubDate></item>
        <item><guid>SITE/b</guid></item>
        <item><guid isPermaLink="false">17</guid></item></channel></rss>""",
    "atom": f"""<feed {ATOM}><link rel="self" href="SITE/feed"/>
        <entry><link rel="edit" href="SITE/edit"/><link href="/a"/><updated>DATE</updated></entry>
        <entry xml:base="/c/d/"><link rel="alternate" href="../../b"/></entry>
        <entry><link href="http://["/></entry></feed>""",
    "xml": """\ufeff\n<urlset><url><loc>SITE/a</loc><lastmod>DATE</lastmod></url>
        <url><loc>SITE/b</loc></url></urlset>""",
    "text": "\ufeffSITE/a\r\n\r\nnot a URL\r\n  SITE/b  ",
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", SITEMAPS)
async def test_each_kind_of_sitemap_lists_its_pages(kind, pack, site):
    site.pages["/sitemap.xml"] = pack(SITEMAPS[kind].replace("SITE", site.url).encode())
    async with client_of(site) as client:
        [entries] = [x async for x in listed_pages(client, site.url)]
    date = None if kind == "text" else "DATE"
    assert entries == [(f"{site.url}/a", date), (f"{site.url}/b", None)]
