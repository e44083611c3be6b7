"""The pages that a site's sitemaps list."""

import asyncio
import gzip
import io
import logging
import zlib
from collections.abc import AsyncIterator

from lxml import etree

from tagwell.collector.crawl_policy import Failed, PoliteClient, Skipped
from tagwell_streams.topics import MIB

logger = logging.getLogger(__name__)
MAX_BYTES, MOST_SITEMAPS = 50 * MIB, 500
Entries = list[tuple[str, str | None]]
"""URLs, each with when it last changed."""


async def listed_pages(client: PoliteClient, origin: str) -> AsyncIterator[Entries]:
    named = list((await client.robots(f"{origin}/")).sitemaps)
    urls = named[:MOST_SITEMAPS] or [f"{origin}/sitemap.xml"]
    failure = None
    for url in urls:
        try:
            answer = await client.get(url, MAX_BYTES)
            if answer.status == 200:
                pages, others = await asyncio.to_thread(_parse, answer.body)
                urls += [x for x, _ in others if x not in urls][: MOST_SITEMAPS - len(urls)]
                yield pages
        except (Skipped, etree.XMLSyntaxError, OSError, EOFError, zlib.error) as error:
            logger.warning("The sitemap %r is left out: %s", url[:200], error)
        except Failed as error:
            failure = error
    if failure:
        raise failure


def _parse(body: bytes) -> tuple[Entries, Entries]:
    if body.startswith(b"\x1f\x8b"):
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES)
    found: dict[str, Entries] = {"url": [], "sitemap": []}
    source, tags = io.BytesIO(body.lstrip()), [f"{{*}}{name}" for name in found]
    for _, entry in etree.iterparse(source, tag=tags, resolve_entities=False, no_network=True):
        if url := entry.findtext("{*}loc"):
            found[etree.QName(entry).localname].append((url.strip(), entry.findtext("{*}lastmod")))
        entry.clear()
    return found["url"], found["sitemap"][:MOST_SITEMAPS]
