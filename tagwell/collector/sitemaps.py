"""Reads the pages that a site's sitemaps list, as XML, RSS, Atom or text."""

import asyncio
import codecs
import gzip
import io
import logging
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress
from urllib.parse import urljoin

from lxml import etree

from tagwell.collector.crawl_policy import FetchFailed, FetchSkipped, PoliteClient
from tagwell_streams.topics import MIB

logger = logging.getLogger(__name__)
MAX_BYTES = 50 * MIB
MAX_SITEMAPS = 500
DATE_TAGS = {"url": "lastmod", "sitemap": "lastmod", "item": "pubDate", "entry": "updated"}
"""For each element that lists a URL, the child that says when it last changed."""
Entries = list[tuple[str, str | None]]
"""URLs, each with when it last changed."""


async def listed_pages(client: PoliteClient, origin: str) -> AsyncIterator[Entries]:
    """Yield each sitemap's pages. Raises FetchFailed at the end if any could not be reached."""
    rules = await client.robots(f"{origin}/")
    named = list(rules.sitemaps) if rules else []
    urls = named[:MAX_SITEMAPS] or [f"{origin}/sitemap.xml"]
    failure = None
    for url in urls:
        try:
            response = await client.get(url, MAX_BYTES)
            if response.status == 200:
                pages, nested = await asyncio.to_thread(_parse, response.body, response.url)
                unseen = [sitemap for sitemap, _ in nested if sitemap not in urls]
                urls += unseen[: MAX_SITEMAPS - len(urls)]
                yield pages
        except (FetchSkipped, etree.XMLSyntaxError, OSError, EOFError, zlib.error) as error:
            logger.warning("The sitemap %r is left out: %s", url[:200], error)
        except FetchFailed as error:
            failure = error
    if failure:
        raise failure


def _parse(body: bytes, url: str) -> tuple[Entries, Entries]:
    """Return the pages and the other sitemaps that the sitemap at `url` lists."""
    if body.startswith(b"\x1f\x8b"):
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES)
    body = body.removeprefix(codecs.BOM_UTF8).lstrip()
    if body.startswith((b"<", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _parse_xml(body, url)
    lines = body.decode(errors="replace").splitlines()
    return [(line.strip(), None) for line in lines if "://" in line], []


def _parse_xml(body: bytes, url: str) -> tuple[Entries, Entries]:
    pages: Entries = []
    sitemaps: Entries = []
    tags = [f"{{*}}{name}" for name in DATE_TAGS]
    parser = etree.iterparse(io.BytesIO(body), tag=tags, resolve_entities=False, no_network=True)
    for _, entry in parser:
        kind = etree.QName(entry).localname
        link = _feed_link(entry, url) if kind in ("item", "entry") else entry.findtext("{*}loc")
        if link:
            changed = entry.findtext(f"{{*}}{DATE_TAGS[kind]}")
            (sitemaps if kind == "sitemap" else pages).append((link.strip(), changed))
        entry.clear()
    return pages, sitemaps[:MAX_SITEMAPS]


def _feed_link(entry: etree._Element, feed_url: str) -> str | None:
    """Return the page of an RSS item or an Atom entry, as an absolute URL."""
    links = [
        link for link in entry.iterfind("{*}link") if link.get("rel", "alternate") == "alternate"
    ]
    # An RSS item may have only a guid, which is a URL unless it says otherwise.
    guids = [guid for guid in entry.iterfind("guid") if guid.get("isPermaLink") != "false"]
    for link in links + guids:
        target = (link.get("href") or link.text or "").strip()
        if target:
            with suppress(ValueError):
                return urljoin(urljoin(feed_url, link.base or ""), target)
    return None
