"""Made-up page views, and ways to send them and wait for them."""

import asyncio
import random
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

import msgspec
from more_itertools import chunked

from benchmarks.datasets import Row, load
from benchmarks.speed.figures import distilled_home
from tagwell_streams.log import Log, Output
from tagwell_streams.topics import internal
from tests.stack import Broker, Stack

PAGES = 300
ACTIVE_VISITORS = 2000
VIEWS_A_VISITOR = 5
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/{}.0.0.0 Safari/537.36"
PATHS = {
    "pages": ["pages", internal("pages"), internal("page-views")],
    "companies": ["companies", internal("companies")],
    "page-views": ["page-views", internal("page-views"), internal("profiles")],
}


@contextmanager
def running(data: Path) -> Iterator[Stack]:
    """A broker, a model server and a worker, with the default settings."""
    models = distilled_home(data).registry.root
    with TemporaryDirectory() as folder, Broker(Path(folder, "kafka")) as broker:
        kafka = {"partitions": None, "session_timeout_seconds": 15}
        with Stack(Path(folder, "home"), broker, kafka=kafka) as stack:
            copytree(models, stack.path / "models")
            stack.broker, stack.server, stack.worker = broker, stack.serve(), stack.start("worker")
            yield stack


def known_pages(data: Path) -> list[Row]:
    rows = enumerate(load(data, "bbc/test")[:PAGES])
    return [{"url": _url(n), "title": x["title"], "text": x["text"]} for n, x in rows]


def views() -> Iterator[Row]:
    """The n-th page is read 1/n as often as the first. Visitors come, read a few and go."""
    rng, weights = random.Random(0), list(accumulate(1 / n for n in range(1, PAGES + 1)))
    visitors = [str(uuid.uuid4()) for _ in range(ACTIVE_VISITORS)]
    while True:
        [page], seat = rng.choices(range(PAGES), cum_weights=weights), rng.randrange(len(visitors))
        agent = AGENT.format(100 + seat % 40)
        yield {"id": uuid.uuid4().hex, "url": _url(page), "visitor": visitors[seat]} | {
            "user_agent": agent
        }
        if rng.random() < 1 / VIEWS_A_VISITOR:
            visitors[seat] = str(uuid.uuid4())


def _url(n: int) -> str:
    return f"https://site-{n % 20}.example/news/2026/the-story-with-the-number-{n}"


def encoded(stream: str, rows: Sequence[Row]) -> list[Output]:
    return [Output(stream, None, msgspec.json.encode(row)) for row in rows]


async def rate(log: Log, stream: str, outputs: Sequence[Output]) -> float:
    """A second, from the first send until every stage on their way has finished them."""
    began = time.monotonic()
    for some in chunked(outputs, 10_000):
        await log.append(some)
    async with asyncio.timeout(3600):
        for step in PATHS[stream]:
            await log.handled(step)
    return len(outputs) / (time.monotonic() - began)
